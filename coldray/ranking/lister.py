"""Whole lists as they are served. A study takes the expectation over ties, and here they fall one way."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from coldray.core.scores import Scores, checked_block, of_users, row_blocks
from coldray.errors import InputError
from coldray.linalg.top_k import TopK
from coldray.ranking import blend
from coldray.ranking.blend import ChanceModel
from coldray.ranking.lists import BLEND, NONE, RAW, merge, slot_priorities, slots_policy
from coldray.ranking.top_places import TopPlaces


@dataclass(frozen=True, eq=False)
class Blend:
    """What `blend` has learnt. Scores become quantiles among those of the `reference` users."""

    old: ChanceModel | None
    new: ChanceModel | None
    of_items: float
    reference: np.ndarray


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

    def __call__(
        self, users: np.ndarray, top_new: Callable[[np.ndarray], TopK], policy: str
    ) -> tuple[np.ndarray, np.ndarray]:
        """The items in the lists of some ascending users, and their scores, both (users, k).

        `top_new` gives some users' top k new items, which the lists number after the warm ones. Where a list has
        ended, the score is -inf.
        """
        learnt = self.blend if policy == BLEND else None
        everyone = np.union1d(users, learnt.reference) if learnt else users
        (old_items, old), (new_items, new) = self._top_warm(everyone).best(), top_new(everyone).best()
        rows = np.searchsorted(everyone, users)
        if policy == RAW:
            priorities = old[rows], new[rows]
        elif learnt and learnt.old and learnt.new:
            reference = np.searchsorted(everyone, learnt.reference)
            of_old = learnt.old.chances(_untied(old[rows]), _untied(old[reference]))
            of_new = learnt.new.chances(_untied(new[rows]), _untied(new[reference]))
            priorities = blend.priorities(of_old, of_new, learnt.of_items)
        else:
            priorities = slot_priorities(self.k, int(policy.partition("=")[2] or 0))

        order = merge(old[rows], new[rows], priorities, shuffle_ties=policy == RAW)
        items = np.take_along_axis(np.hstack([old_items, self.history.shape[1] + new_items])[rows], order, axis=1)
        scores = np.take_along_axis(np.hstack([old, new])[rows], order, axis=1)
        return np.where(order < 0, 0, items), np.where(order < 0, -np.inf, scores)

    def _top_warm(self, users: np.ndarray) -> TopK:
        scores = of_users(self.donor, users)
        top = TopK(*scores.shape, self.k)
        for rows in row_blocks(len(users), 8 * scores.shape[1]):
            is_seen = self.history[users[rows]].toarray()
            top.offer(rows, slice(None), np.where(is_seen, -np.inf, checked_block(scores, rows)))
        return top


def _untied(scores: np.ndarray) -> TopPlaces:
    """The places of a top k whose ties have been broken."""
    return TopPlaces(scores, np.isfinite(scores).astype(np.int32), np.zeros(scores.shape, np.int32))
