"""The whole lists of a model of format 1, which has no live state. It keeps the `blend` that it learnt."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from coldray.core.scores import Scores, row_blocks
from coldray.linalg.top_k import highest
from coldray.ranking.lists import NONE, merge, merged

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
        ranks = np.log(np.arange(1, scores.shape[1] + 1)) - np.log(np.arange(1, reference.shape[1] + 1)).mean()
        x = np.stack(np.broadcast_arrays(1.0, quantiles, ranks), axis=-1)
        return x @ self.coefficients, np.einsum("uki,cij,ukj->cuk", x, self.covariances, x).max(axis=0)


@dataclass(frozen=True, eq=False)
class ChanceBlend:
    """A model for each side. A new item takes a place only where its chance is higher by two standard errors.

    Quantiles are among the `warm` scores of the best places of the `reference` users, so they do not depend on which
    new items are offered. Loading works those out.
    """

    old: ChanceModel | None
    new: ChanceModel | None
    of_items: float
    reference: np.ndarray
    warm: np.ndarray | None = None

    def merged(self, old: np.ndarray, new: np.ndarray) -> np.ndarray:
        """As `coldray.ranking.lists.merged`."""
        if not (self.old and self.new) or self.warm is None:
            return merged(old, new, NONE)
        (of_old, old_variance), (of_new, new_variance) = (
            self.old.chances(old, self.warm),
            self.new.chances(new, self.warm),
        )
        doubt = _STANDARD_ERRORS * np.sqrt(new_variance + old_variance[:, -1:] + self.of_items)
        return merge(old, new, (np.minimum.accumulate(of_old, axis=1), np.minimum.accumulate(of_new - doubt, axis=1)))


@dataclass(frozen=True, eq=False)
class FrozenLists:
    """The warm side of lists of `k` places: the `donor`'s scores, and the `history` that is not shown again."""

    donor: Scores
    history: sparse.csr_array
    k: int
    blend: ChanceBlend | None = None

    def chances(self) -> ChanceBlend | None:
        """Its blend, with the warm scores."""
        if not self.blend:
            return None
        users, top = self.blend.reference, []
        for rows in row_blocks(len(users), 8 * self.donor.shape[1]):
            top.append(
                highest(np.where(self.history[users[rows]].toarray(), -np.inf, self.donor.block(users[rows])), self.k)
            )
        return replace(self.blend, warm=np.vstack(top) if top else None)
