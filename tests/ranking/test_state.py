"""The live state against pandas, whatever the order and the batches in which events arrive."""

import numpy as np
import pandas as pd
import pytest

from coldray.ranking.state import HALF_LIVES, Feed, LiveState
from coldray.ranking.votes import neighbour_votes, sequence_votes
from coldray.utils.time_units import DAY

USERS, ITEMS = 30, 25
KEYS = [np.random.default_rng(count).permutation(count).astype(np.uint64) for count in (USERS, ITEMS)]


def drawn(seed, count=500):
    rng = np.random.default_rng(seed)
    user, item = (rng.integers(most, size=count, dtype=np.int32) for most in (USERS - 1, ITEMS - 1))
    return Feed(user, item, (19_000 + rng.integers(12, size=count)) * DAY, rng.integers(1, 6, count).astype(np.float32))


def fed(events, duplicates="max", batches=1):
    state = LiveState(*KEYS, duplicates)
    for some in np.array_split(np.arange(len(events.time)), batches):
        state.add(events.take(some))
    return state


@pytest.mark.parametrize("duplicates", ["max", "sum", "last"])
@pytest.mark.parametrize("batches", [1, 7, 500])
def test_histories_and_counts_are_those_of_the_merged_pairs(duplicates, batches):
    events = drawn(batches)
    state, table = fed(events, duplicates, batches), pd.DataFrame(events._asdict()).sort_values(["time", "weight"])
    pairs = table.groupby(["user", "item"]).agg(time=("time", "max"), weight=("weight", duplicates)).reset_index()
    pairs = pairs.assign(key=KEYS[1][pairs["item"]]).sort_values(["time", "key"], ascending=False)
    for user in range(USERS):
        own = pairs[pairs["user"] == user]
        assert [column.tolist() for column in state.history(user)] == [
            own[c].tolist() for c in ("item", "time", "weight")
        ]
    assert state.items.pairs.tolist() == np.bincount(pairs["item"], minlength=ITEMS).tolist()
    now = 19_012 * DAY
    for half_life in (HALF_LIVES[3], HALF_LIVES[-1], 2.5):
        expected = np.bincount(pairs["item"], 2 ** ((pairs["time"] - now) / DAY / half_life), ITEMS)
        np.testing.assert_allclose(2 ** (state.level(half_life) - now / DAY / half_life), expected, rtol=1e-8)


def test_a_half_life_that_was_asked_for_once_is_kept_up():
    events = drawn(0)
    state = fed(events.take(slice(200)))
    state.level(2.5)
    state.add(events.take(slice(200, None)))
    np.testing.assert_allclose(state.level(2.5), fed(events).level(2.5), rtol=1e-12)


def test_votes_do_not_depend_on_the_order_of_arrival_and_a_states_feed_makes_it_again():
    events = drawn(1, 250)
    first = fed(events)
    states = first, fed(events.take(np.arange(250)[::-1]), batches=9), fed(first.feed())
    for user in range(USERS):
        history = first.history(user).items
        near = [neighbour_votes(one.links, one.users, one.items, user, history).tolist() for one in states]
        next_to = [sequence_votes(one.links, one.items, user, history).tolist() for one in states]
        assert near[0] == near[1] == near[2] and next_to[0] == next_to[1] == next_to[2]
        assert any(near[0]) == any(next_to[0]) == bool(len(history))


def test_neighbours_vote_by_their_squared_overlap():
    state = fed(drawn(2, 200))
    histories = [state.history(user).items for user in range(USERS)]
    worth = {item: 1 / (1 + place / 3) / np.log(2 + state.items.pairs[item]) for place, item in enumerate(histories[0])}
    nearness = np.array([sum(worth.get(item, 0) for item in own) ** 2 / max(len(own), 1) for own in histories[1:]])
    expected = sum(near * np.bincount(own, minlength=ITEMS) for near, own in zip(nearness, histories[1:], strict=True))
    found = neighbour_votes(state.links, state.users, state.items, 0, histories[0])
    np.testing.assert_allclose(found, expected / nearness.sum(), rtol=1e-5)
