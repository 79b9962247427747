"""Saved models taken through later events, visit by visit, by the very calls that serve them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from coldray.data.dataset import Passed
from coldray.errors import InputError
from coldray.ingest.outliers import bots
from coldray.methods.baselines import Zeros
from coldray.methods.steps import AtVisits, chain
from coldray.metrics.places import rank_sums
from coldray.ranking.lists import BLEND, NONE, RAW, expected_lists
from coldray.ranking.rules import ByTrend, by_newest
from coldray.ranking.state import Feed
from coldray.ranking.top_places import TopPlaces
from coldray.serving.live_model import LiveModel, blaming
from coldray.serving.rankers import Pace, Rankers
from coldray.serving.recommender import Recommender, Scored
from coldray.serving.visitor import visitor_of
from coldray.trials.visit_log import VisitLog
from coldray.utils.seeds import stream
from coldray.utils.time_units import NEVER, iso, now


@dataclass(frozen=True, eq=False)
class LaterVisit:
    """A visit's user and time, the items that it took, and those that its user had before."""

    user: str
    time: int
    labels: list[str]
    had: list[str]


class Follower:
    """A copy of a model that follows a log. `rows` are the log's, as the model reads them and in time order."""

    def __init__(self, model: LiveModel, interactions: Any, items: Any) -> None:
        self.model, self.policy = model, model._policy
        update = model._read_update(interactions, items, now())
        if update.events is None:
            raise InputError("The interactions have no rows.")
        if update.events.rules.time is None:
            raise InputError(f"{update.events.table.name} has no time column, which a replay needs.")
        rows, self.recommender = update.events.rows, model._recommender_of(model._saved_state())
        users, counts = np.unique(rows.user, return_counts=True)
        of_bots = np.isin(rows.user, np.setdiff1d(users[bots(counts)], model._parts.event_rules.keep_users or []))
        # A row without a time has been given the present one.
        rows = rows.take(~of_bots & (rows.time != update.now))
        self.rows, self._fed = rows.take(np.argsort(rows.time, kind="stable")), 0
        if update.items:
            # An item without a release date appears with its first row.
            self.recommender.state.add_items(*update.items, NEVER + 1)

    def see(self, until: int) -> None:
        """Take in the rows before a time."""
        if (stop := int(self.rows.time.searchsorted(until))) > self._fed:
            self.recommender.state.add_events(self.rows.take(slice(self._fed, stop)))
            self._fed = stop

    def rules(self, half_life: float) -> dict[str, Recommender]:
        """The two rules, on this one's state."""
        state, pace = self.recommender.state, self.recommender.rankers.pace
        assert pace
        found = {}
        for name, rule in (("newest", by_newest), ("trending", ByTrend(half_life))):
            ranker, donor = chain(Zeros(state.fitted_users), AtVisits(rule)), self.recommender.rankers.donor
            found[name] = Recommender(
                Rankers(ranker, ranker, donor, ranker, RAW, pace=replace(pace, patience=NEVER)), ranker, state
            )
        return found


def later_visits(follower: Follower, start: int, gap: int, most: int | None) -> tuple[list[LaterVisit], int]:
    """A seeded sample of the visits from `start` on that took a candidate, and the number of users who made any."""
    follower.see(NEVER)
    state, rows = follower.recommender.state, follower.rows
    rows = rows.take(state.items.find(rows.item) >= 0)
    given = Feed(state.users.find(rows.user), state.items.find(rows.item), rows.time, rows.weight)
    # What the model held before counts too, for a log that has only the latest events.
    held = (own.take(own.time < start) for own in (state.live.feed(), state.passed.feed()))
    feed = Feed(*map(np.concatenate, zip(given, *held, strict=True))).in_order(
        state.live.users.key, state.live.items.key
    )
    events, passed = feed.take(feed.weight > 0), feed.take(feed.weight == 0)
    log = VisitLog.of(events, Passed(*passed[:3]), len(state.users), state.times, gap).between(start, NEVER, cut=False)
    labelled, ids = np.flatnonzero(np.diff(log.labels.indptr)), np.array(state.items.ids, object)

    def visit(row: int) -> LaterVisit:
        user, first = log.users[row], log.had.indptr[log.users[row]]
        labels, had = np.unique(log.labels[[row]].indices), log.had.indices[first : first + log.had_counts[row]]
        return LaterVisit(state.users.ids[user], int(log.times[row]), ids[labels].tolist(), ids[had].tolist())

    sampled = np.sort(stream("replayed visits").permutation(labelled)[:most])
    return list(map(visit, sampled)), len(np.unique(log.users[labelled]))


def ndcg_of(recommender: Recommender, policy: str, visit: LaterVisit, k: int) -> float:
    """What a visit's list earns, over all orders of tied items."""
    state, allowed = recommender.state, np.append(recommender.available(visit.time), False)
    # The extra place takes the items that this model does not know.
    allowed[state.items.find(visit.had)] = False
    visitor, labels = visitor_of(state, visit.user, None, visit.time), state.items.find(visit.labels)
    discounts = rank_sums(k).discounts
    ideal = discounts[min(len(labels), k)]
    if policy == BLEND and recommender.rankers.chances:
        listed = recommender.by_policy(visitor, allowed[:-1], k, policy).items
        return float(np.diff(discounts)[: len(listed)] @ np.isin(listed, labels) / ideal)
    old, new = (_top_places(side, labels, k) for side in recommender.sides(visitor, allowed[:-1], policy, k))
    return float(expected_lists(old, new, NONE if policy == BLEND else policy).gains.sum() / ideal)


def _top_places(side: Scored, labels: np.ndarray, k: int) -> TopPlaces:
    columns = np.flatnonzero(np.isin(side.items, labels))
    hits = sparse.csr_array((np.ones(len(columns)), columns, [0, len(columns)]), (1, len(side.items)))
    return TopPlaces.of_block(side.scores[None], hits, k)


def replayed(
    followers: Sequence[Follower], of_rules: Follower, visits: Sequence[LaterVisit], pace: Pace, k: int
) -> Iterator[list[float]]:
    """For each visit, the NDCG of each model and then of each rule. `of_rules` is the follower that has a pace."""
    rankers = [(one.recommender, one.policy) for one in followers]
    rankers += [(rule, RAW) for rule in of_rules.rules(pace.half_life).values()]
    names = [*(one.model._card.entry for one in followers), "newest", "trending"]
    for visit in visits:
        for follower in followers:
            follower.see(visit.time - pace.delay)
        values = []
        for name, ranker in zip(names, rankers, strict=True):
            with blaming(f"{name}, at {iso(visit.time)},"):
                values.append(ndcg_of(*ranker, visit, k))
        yield values
