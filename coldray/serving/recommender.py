"""One visit's list, from a model's rankers and its served state."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse

from coldray.core.scores import ByVisit, Scores, as_fitted, as_scores, checked_block, without_visits
from coldray.core.training import Transfer
from coldray.core.visits import Visitors
from coldray.linalg.top_k import highest
from coldray.ranking.lists import BLEND, NONE, RAW, SLOTS, merged
from coldray.ranking.live_ranker import LiveRanker
from coldray.ranking.replay import checked_scores, visit_keys
from coldray.ranking.rules import ByTrend, by_newest
from coldray.ranking.seen_visit import SeenVisit
from coldray.ranking.votes import taken_together
from coldray.serving.rankers import Rankers
from coldray.serving.served_state import Listing, ServedState
from coldray.serving.visitor import Visitor
from coldray.utils.time_units import NEVER, now

Role = Literal["whole", "donor", "joining", "new", "content"]
# With so many events, an item's behaviour counts as much as its content.
_EVENTS_FOR_HALF = 10


class Scored(NamedTuple):
    """Some items of the state, with a float32 score for each."""

    items: np.ndarray
    scores: np.ndarray

    def take(self, some: slice | np.ndarray) -> "Scored":
        return Scored(self.items[some], self.scores[some])

    @classmethod
    def joined(cls, parts: Iterable["Scored"]) -> "Scored":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


NOTHING = Scored(np.empty(0, np.int64), np.empty(0, np.float32))


class Recommender:
    """`content` is the method that scores items by their content alone. It is not safe from several threads."""

    def __init__(self, rankers: Rankers, content: Transfer, state: ServedState) -> None:
        self.rankers, self.state, self._content = rankers, state, content
        self._listing: Listing | None = None
        self._made: dict[Role, tuple[np.ndarray, Scores]] = {}

    def available(self, at: int) -> np.ndarray:
        """The mask of the items that have appeared and are not retired. A release that is yet to come hides one."""
        times = self.state.times
        is_announced = (times.released > max(at, now())) & (times.released < NEVER)
        return np.asarray((times.appears < at) & (at < times.retired) & ~is_announced)

    def top(self, visitor: Visitor, allowed: np.ndarray, k: int, policy: str, slots: int | None) -> Scored:
        """The list of some `allowed` items. Its last `slots` go to items without an event, by their content."""
        if slots is not None and policy.startswith(SLOTS):
            policy = NONE
        slots = self.rankers.slots if slots is None else slots
        reserved = allowed & self._is_reserved(slots)
        rest = self.by_policy(visitor, allowed & ~reserved, k, policy)
        if (room := max(slots, k - len(rest.items))) and reserved.any():
            fresh = self.best(self.scored("content", visitor, reserved), min(room, k))
            return Scored.joined([rest.take(slice(k - len(fresh.items))), fresh])
        return rest

    def by_policy(self, visitor: Visitor, allowed: np.ndarray, k: int, policy: str, *, fill: bool = True) -> Scored:
        """The list that a launch scores under a policy. Where that ends early, the other new items may `fill` it."""
        old, new = (self.best(side, k) for side in self.sides(visitor, allowed, policy, k))
        if policy == NONE and fill and len(old.items) < k and self.rankers.donor:
            new = self.best(self.scored("joining", visitor, allowed, k), k)
        if not len(new.items):
            return old
        scores = np.full((2, 1, k), -np.inf, np.float32)
        scores[0, 0, : len(old.items)], scores[1, 0, : len(new.items)] = old.scores, new.scores
        by_chance = self.rankers.chances if policy == BLEND else None
        order = (by_chance.merged(*scores) if by_chance else merged(scores[0], scores[1], policy))[0]
        order = np.where(order < k, order, order - k + len(old.items))[order >= 0]
        both = Scored.joined([old, new])
        others = np.setdiff1d(np.arange(len(both.items)), order) if fill else order[:0]
        return both.take(np.concatenate([order, others])[:k])

    def sides(self, visitor: Visitor, allowed: np.ndarray, policy: str, k: int) -> tuple[Scored, Scored]:
        """The scored items that a policy merges. A ranker of all candidates has them all on the first side."""
        first = self.scored(role := self._role(policy), visitor, allowed, k)
        return first, self.scored("joining", visitor, allowed, k) if role == "donor" and policy != NONE else NOTHING

    def scored(self, role: Role, visitor: Visitor, allowed: np.ndarray, k: int = 1) -> Scored:
        """The allowed items that one ranker scores, in the order in which a launch offers them.

        The scores of the best `k` do not depend on which others are allowed.
        """
        plain, scores = self._before_the_visit(role, visitor, allowed)
        if not isinstance(scores, ByVisit) or not self._replays:
            return plain
        adjusted = checked_scores(scores.score(self.seen(visitor, plain.items), plain.scores), len(plain.items))
        if isinstance(scores.score, LiveRanker) and scores.score.is_short_of(adjusted, k):
            best = np.sort(np.argsort(-adjusted, kind="stable")[:k])
            adjusted[best] = scores.score(self.seen(visitor, plain.items[best]), plain.scores[best], whole=True)
        return Scored(plain.items, np.asarray(adjusted, np.float32))

    def best(self, scored: Scored, k: int) -> Scored:
        """The best k, in order. A tie goes to the item with more events, and then by the keys."""
        if len(scored.items) > k:
            scored = scored.take(np.flatnonzero(scored.scores >= highest(scored.scores[None], k)[0, -1]))
        side = self.state.live.items
        return scored.take(np.lexsort((side.key[scored.items], -side.pairs[scored.items], -scored.scores))[:k])

    def parts(self, visitor: Visitor, item: int, policy: str) -> dict[str, float]:
        """Each signal's part of the score that an item has in the default list."""
        role, only = self._role(policy), np.arange(len(self.state.items)) == item
        if self._is_reserved(self.rankers.slots)[item]:
            role = "content"
        elif role == "donor" and item >= self.state.fitted:
            role = "joining"
        plain, scores = self._before_the_visit(role, visitor, only)
        scorer = scores.score if isinstance(scores, ByVisit) and self._replays else None
        if isinstance(scorer, LiveRanker):
            return scorer.parts(self.seen(visitor, plain.items), plain.scores)
        name = "donor" if role == "donor" else "content"
        name = "trending" if isinstance(scorer, ByTrend) else "newest" if scorer is by_newest else name
        return {name: float(self.scored(role, visitor, only).scores[0])} if len(plain.items) else {}

    def cosines(self, item: int) -> np.ndarray:
        """The cosine of each item's content with this one's, and 0 where either has none."""
        listing, found = self.state.listing, np.zeros(len(self.state.items))
        if listing.described and listing.row[item] >= 0:
            by_row = listing.described.content.cosine(listing.content(np.array([item])))[:, 0]
            found = np.where(listing.row >= 0, by_row[listing.row], 0)
        return found

    def similar(self, item: int, allowed: np.ndarray, k: int) -> Scored:
        """By content and by behaviour, each as a share of its highest. Behaviour counts more as events arrive."""
        live = self.state.live
        both = np.array([self.cosines(item), taken_together(live.links, live.users, live.items, item)[: len(allowed)]])
        both[:, item] = 0
        both /= np.maximum(both.max(axis=1, keepdims=True), 1e-12)
        share = live.items.pairs[item] / (live.items.pairs[item] + _EVENTS_FOR_HALF)
        items = np.flatnonzero(allowed)
        items = items[items != item]
        return self.best(Scored(items, ((1 - share) * both[0] + share * both[1])[items].astype(np.float32)), k)

    def seen(self, visitor: Visitor, items: np.ndarray) -> SeenVisit:
        """The visit, as a ranker sees it.

        The state cannot go back before its last row. And its clock waits once the feed has been silent for longer than
        it ever was, since no ranker has learnt what to make of that.
        """
        state, moment, born = self.state, 1, np.zeros(len(items), np.int64)
        if pace := self.rankers.pace:
            born, moment = state.times.appears[items], min(max(visitor.at, state.latest), state.latest + pace.patience)
            if waited := max(visitor.at - moment, 0):
                born = np.where(born > state.latest, np.maximum(born - waited, state.latest), born)
        taken = visitor.taken._replace(times=np.minimum(visitor.taken.times, moment))
        return SeenVisit(state.live, state.inventory, visitor.user, moment, items, np.minimum(born, moment), taken)

    @property
    def _replays(self) -> bool:
        """Whether its study showed visits to its rankers."""
        return self.rankers.donor is not None and self.rankers.can_fold

    def _role(self, policy: str) -> Role:
        if not self.rankers.donor:
            return "content"
        return "whole" if self.rankers.whole and policy == self.rankers.whole_policy in (RAW, BLEND) else "donor"

    def _is_reserved(self, slots: int) -> np.ndarray:
        """The items that get a place only by their content: those without an event, or that no replay has met."""
        count = len(self.state.items)
        if not self.rankers.donor or not (slots or self.rankers.slots):
            return np.zeros(count, bool)
        return self.state.live.items.pairs[:count] == 0 if slots else self.state.times.first_row == NEVER

    def _before_the_visit(self, role: Role, visitor: Visitor, allowed: np.ndarray) -> tuple[Scored, Scores | None]:
        """A ranker's scores of the allowed items, before the visit adjusts them.

        It is None if there is no such item.
        """
        items, scores = self._ranker(role)
        if scores is None or not len(columns := np.flatnonzero(allowed[items])):
            return NOTHING, None
        state, taken = self.state, visitor.taken
        rows = np.array([visitor.user if visitor.user < state.fitted_users else -1])
        warm = np.flatnonzero(taken.items < state.fitted)
        if self.rankers.pace or (self.rankers.can_fold and rows[0] < 0 and len(warm)):
            warm = warm[np.argsort(taken.items[warm])]
            parts = taken.weights[warm], taken.items[warm], np.array([0, len(warm)], np.int32)
            key = state.live.users.key[[visitor.user]] if visitor.user >= 0 else np.ones(1, np.uint64)
            keys = visit_keys(key, np.array([visitor.at]))
            own = without_visits(scores).for_visitors(Visitors(sparse.csr_array(parts, (1, state.fitted)), rows, keys))
        else:
            own = as_fitted(without_visits(scores), rows)
        return Scored(items[columns], checked_block(own, slice(0, 1))[0, columns]), scores

    def _ranker(self, role: Role) -> tuple[np.ndarray, Scores | None]:
        """A ranker's items and its scores of them, which last until items are added."""
        state, listing = self.state, self.state.listing
        if listing is not self._listing:
            self._listing, self._made = listing, {}
        if role not in self._made:
            warm = np.arange(state.fitted if self.rankers.donor else 0)
            if role == "donor":
                return warm, self.rankers.donor
            others = len(warm) + np.flatnonzero(listing.row[len(warm) :] >= 0)
            others = others[np.argsort(state.live.items.key[others], kind="stable")]
            if not len(items := np.concatenate([warm, others]) if role == "whole" else others):
                return items, None
            rankers = self.rankers
            transfer = {"whole": rankers.whole, "joining": rankers.joining, "new": rankers.new}.get(
                role
            ) or self._content
            scores = as_scores(transfer(listing.content(items)), (state.fitted_users, len(items)), "the method")
            self._made[role] = items, scores
        return self._made[role]
