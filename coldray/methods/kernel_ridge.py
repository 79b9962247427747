"""Kernel ridge regression from content to the interactions themselves."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator
from scipy import sparse

from coldray.core.content import Content
from coldray.core.parameters import Positive, Width
from coldray.core.scores import Scores, row_blocks, total
from coldray.core.training import Grid, Size, Training, Transfer
from coldray.methods.distinct import once_per_content
from coldray.methods.search import Neighbours, search
from coldray.methods.smoother import Basis, Pool, basis, basis_memory, cholesky, pool, solve

# Below float32's precision beside the diagonal's 1, and far above its subnormal numbers, which are slow.
_NEGLIGIBLE = 1e-9
_NEIGHBOURS = 20


@dataclass(frozen=True)
class KernelRidge:
    """R (K + alpha I)⁻¹ K(warm, cold), with K the cosine similarity to a power.

    Beyond twice `landmarks` distinct warm items, K has rank `landmarks`, and each cold item's nearest warm items
    make up for the similarity that this loses, such as that of rare words.
    """

    alpha: Positive = 3.0
    power: Width = 2
    landmarks: Width = 1_500
    grid: ClassVar[Grid] = {"power": (1, 2, 3), "alpha": (1.0, 3.0, 10.0)}
    needs_donor: ClassVar[bool] = False

    def fit(self, train: Training, rng: Generator) -> Transfer:
        items = train.shared.once(pool, train.warm, int(rng.integers(2**63)))
        space = train.shared.once(basis, items, CosinePower(self.power), self.landmarks)
        factor = cholesky(space.gram, self.alpha)

        def transfer(cold: Content) -> Scores:
            embedded = train.shared.once(space.embed, cold)
            scores = space.smooth(train.warm.interactions, solve(factor, embedded))
            if space.exact:
                return scores
            near = train.shared.once(search, items.content, cold, _NEIGHBOURS).nearest(_NEIGHBOURS)
            missed = _missed(near, self.power, items, space, embedded)
            # Exact for a cluster of equally similar items that no landmark sees.
            damping = self.alpha + 1 + missed @ items.counts
            weights = sparse.diags_array(1 / damping) @ missed @ items.spread(np.ones_like(items.counts)).T
            return total([scores, Scores.product(train.warm.interactions, weights.T)])

        return once_per_content(train, transfer)

    def memory(self, size: Size) -> int:
        # Tuning keeps a basis per power, and the weights of the cold items can take as much as one more.
        return (len(self.grid["power"]) + 1) * basis_memory(size, self.landmarks)


def _missed(near: Neighbours, power: int, items: Pool, space: Basis, embedded: np.ndarray) -> sparse.csr_array:
    """How far the low-rank kernel falls short between each cold item and its neighbours, (cold, distinct)."""
    missed = near.similarity.power(power)
    first = np.unique(items.place, return_index=True)[1]
    for item, span in enumerate(map(slice, missed.indptr[:-1], missed.indptr[1:])):
        missed.data[span] -= space.features[first[missed.indices[span]]] @ embedded[:, item]
    missed.data = np.maximum(missed.data, 0) * near.share
    return missed


@dataclass(frozen=True)
class CosinePower:
    """The cosine similarity to a power, as float32 (first items, second items)."""

    power: int

    def __call__(self, first: Content, second: Content) -> np.ndarray:
        kernel = np.empty((len(first), len(second)), np.float32)
        for rows in row_blocks(len(first), 8 * len(second)):
            cosine = first.take(rows).cosine(second).astype(np.float32)
            cosine *= np.abs(cosine) > _NEGLIGIBLE ** (1 / self.power)
            kernel[rows] = cosine
            for _ in range(self.power - 1):
                kernel[rows] *= cosine
        return kernel
