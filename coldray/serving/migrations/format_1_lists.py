"""The whole lists of a model of format 1, which has no live state. It keeps the `blend` that it learnt."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from coldray.core.scores import Scores, checked_block, of_users, row_blocks
from coldray.linalg.top_k import TopK
from coldray.ranking.lists import BLEND, NONE, merge, merged

_STANDARD_ERRORS = 2.0


@dataclass(frozen=True, eq=False)
class ChanceModel:
    """The log chance of a label, as `coefficients` · (1, the score's quantile, log rank), with two covariances."""

    coefficients: np.ndarray
    covariances: np.ndarray

    def chances(self, scores: np.ndarray, reference: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log chance of each user's top places, and its variance. Quantiles are among the `reference` scores."""
        known = np.sort(reference[np.isfinite(reference)])
        places = sum(np.searchsorted(known, scores, side) for side in ("left", "right")) / 2
        quantiles = places / len(known) - 0.5 if len(known) else np.zeros(scores.shape)
        ranks = np.log(np.arange(1, scores.shape[1] + 1))
        x = np.stack(np.broadcast_arrays(1.0, quantiles, ranks - ranks.mean()), axis=-1)
        return x @ self.coefficients, np.einsum("uki,cij,ukj->cuk", x, self.covariances, x).max(axis=0)


@dataclass(frozen=True, eq=False)
class ChanceBlend:
    """A model for each side. A new item takes a place only where its chance is higher by two standard errors."""

    old: ChanceModel | None
    new: ChanceModel | None
    of_items: float
    reference: np.ndarray


@dataclass(frozen=True, eq=False)
class FrozenLists:
    """The warm side of lists of `k` places: the `donor`'s scores, and the `history` that is not shown again."""

    donor: Scores
    history: sparse.csr_array
    k: int
    blend: ChanceBlend | None = None

    @property
    def has_blend(self) -> bool:
        return self.blend is not None

    def lists(
        self, users: np.ndarray, top_new: Callable[[np.ndarray], TopK], policy: str
    ) -> tuple[np.ndarray, np.ndarray]:
        """As `LiveLists.lists`. `top_new` gives some ascending users' top k new items."""
        learnt = self.blend if policy == BLEND else None
        everyone = np.union1d(users, learnt.reference) if learnt else users
        (old_items, old), (new_items, new) = self._top_warm(everyone).best(), top_new(everyone).best()
        rows = np.searchsorted(everyone, users)
        if learnt and learnt.old and learnt.new:
            reference = np.searchsorted(everyone, learnt.reference)
            of_old, old_variance = learnt.old.chances(old[rows], old[reference])
            of_new, new_variance = learnt.new.chances(new[rows], new[reference])
            doubt = _STANDARD_ERRORS * np.sqrt(new_variance + old_variance[:, -1:] + learnt.of_items)
            priorities = np.minimum.accumulate(of_old, axis=1), np.minimum.accumulate(of_new - doubt, axis=1)
            order = merge(old[rows], new[rows], priorities)
        else:
            order = merged(old[rows], new[rows], NONE if policy == BLEND else policy)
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
