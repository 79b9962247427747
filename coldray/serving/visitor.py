"""Who a list is for, and when."""

from typing import NamedTuple

import numpy as np

from coldray.ingest.new_events import EventRows
from coldray.ranking.state import Feed, History, LiveState
from coldray.serving.served_state import ServedState


class Visitor(NamedTuple):
    """A `user` of the state, or -1, who visits `at` some time.

    They have `taken` some items, and `had` those and more.
    """

    user: int
    at: int
    taken: History
    had: np.ndarray

    def without(self, item: int) -> "Visitor":
        """The same, had they not taken an item."""
        return self._replace(taken=History(*(column[self.taken.items != item] for column in self.taken)))


def visitor_of(state: ServedState, user_id: str | None, history: EventRows | None, at: int) -> Visitor:
    """A user with all that is known of them, and with the rows of a `history` that it adds to that."""
    user = -1 if user_id is None else state.users.places.get(user_id, -1)
    taken, passed = state.live.history(user), state.passed.history(user).items
    if history is not None:
        items = state.items.find(history.item)
        is_new = (items >= 0) & ~state.holds(history)
        passed = np.concatenate([passed, items[items >= 0]])
        times = history.time if state.has_times else np.zeros_like(history.time)
        taken = _merged(
            state, taken, History(*(own[is_new & (history.weight > 0)] for own in (items, times, history.weight)))
        )
        user = user if user >= 0 else _twin(state, taken)
    return Visitor(user, at, taken, np.concatenate([taken.items, passed]))


def _merged(state: ServedState, known: History, more: History) -> History:
    """Two histories as one, by the state's own rules."""
    items, times, weights = map(np.concatenate, zip(known, more, strict=True))
    distinct, places = np.unique(items, return_inverse=True)
    own = LiveState(np.zeros(1, np.uint64), state.live.items.key[distinct], state.live.duplicates)
    feed = Feed(np.zeros(len(items), np.int32), places.astype(np.int32), times, weights)
    own.add(feed.in_order(own.users.key, own.items.key))
    merged = own.history(0)
    return merged._replace(items=distinct[merged.items])


def _twin(state: ServedState, taken: History) -> int:
    """The user whose history this is to the microsecond, or -1. They must not be their own nearest neighbour."""
    if not len(taken.items):
        return -1
    rarest = state.live.items.pairs[taken.items].argmin()
    for user in state.live.takers(int(taken.items[rarest]), int(taken.times[rarest])):
        is_as_long = state.live.users.pairs[user] == len(taken.items)
        if is_as_long and all(map(np.array_equal, state.live.history(user)[:2], taken[:2])):
            return user
    return -1
