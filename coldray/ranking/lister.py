"""Whole lists as they are served. A study takes the expectation over ties, and here they fall one way."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from coldray.core.scores import Scores
from coldray.errors import InputError
from coldray.linalg.top_k import Top, top_items
from coldray.ranking import blend
from coldray.ranking.blend import ChanceModel
from coldray.ranking.lists import BLEND, NONE, RAW, slot_priorities, slots_policy
from coldray.ranking.top_places import TopPlaces
from coldray.utils.seeds import stream

_MASKED = np.finfo(np.float32).min


@dataclass(frozen=True, eq=False)
class Blend:
    """What `blend` has learnt. Scores become quantiles among those of the `reference` users."""

    old: ChanceModel | None
    new: ChanceModel | None
    of_items: float
    reference: np.ndarray


class Best(NamedTuple):
    """Each user's first k items and their scores, (users, k). Past a user's last candidate, the score is -inf."""

    items: np.ndarray
    scores: np.ndarray

    @classmethod
    def of(cls, blocks: list[Top], users: int, k: int) -> "Best":
        best = cls(np.zeros((users, k), np.int64), np.full((users, k), -np.inf, np.float32))
        for rows, items, scores in blocks:
            best.items[rows, : items.shape[1]] = items
            best.scores[rows, : items.shape[1]] = np.where(scores == _MASKED, -np.inf, scores)
        return best

    def leaders(self, rows: np.ndarray) -> TopPlaces:
        scores = self.scores[rows]
        return TopPlaces(scores, np.isfinite(scores).astype(np.int32), np.zeros(scores.shape, np.int32))


def checked_policy(policy: str, k: int) -> str:
    if (spelled := policy.lower().replace(" ", "")) not in (NONE, RAW, BLEND, *map(slots_policy, range(1, k + 1))):
        raise InputError(f"There is no policy {policy!r}. Choose none, raw, blend, or slots=1 up to slots={k}.")
    return spelled


@dataclass(frozen=True, eq=False)
class Lister:
    """The warm side of lists of `k` places: the `donor`'s scores, and the `history` that is not shown again."""

    donor: Scores
    history: sparse.csr_array
    k: int
    blend: Blend | None = None

    def __call__(self, users: np.ndarray, best_new: Callable[[np.ndarray], list[Top]], policy: str) -> Best:
        """The lists of some ascending users. New items are numbered after the warm ones."""
        learnt = self.blend if policy == BLEND else None
        everyone = np.union1d(users, learnt.reference) if learnt else users
        old, new = (Best.of(side(everyone), len(everyone), self.k) for side in (self._best_warm, best_new))
        rows, ties = np.searchsorted(everyone, users), np.arange(2 * self.k)
        if policy == RAW:
            priorities, ties = (old.scores[rows], new.scores[rows]), stream("ties").permutation(ties)
        elif learnt and learnt.old and learnt.new:
            reference = np.searchsorted(everyone, learnt.reference)
            sides = (learnt.old, old), (learnt.new, new)
            of_old, of_new = (model.chances(side.leaders(rows), side.leaders(reference)) for model, side in sides)
            priorities = blend.priorities(of_old, of_new, learnt.of_items)
        else:
            priorities = slot_priorities(self.k, int(policy.partition("=")[2] or 0))

        items = np.hstack([old.items[rows], self.history.shape[1] + new.items[rows]])
        scores = np.hstack([old.scores[rows], new.scores[rows]])
        priority = np.where(np.isfinite(scores), np.hstack(priorities), -np.inf)
        order = np.lexsort((np.broadcast_to(ties, priority.shape), -priority))[:, : self.k]
        scores[priority == -np.inf] = -np.inf
        return Best(np.take_along_axis(items, order, 1), np.take_along_axis(scores, order, 1))

    def _best_warm(self, users: np.ndarray) -> list[Top]:
        def unseen(rows: np.ndarray) -> np.ndarray:
            return np.where(self.history[users[rows]].toarray(), _MASKED, self.donor.block(users[rows]))

        return list(top_items(Scores.blockwise((len(users), self.history.shape[1]), unseen), self.k))
