"""Kernel ridge regression from content to the interactions themselves."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from numpy.random import Generator
from scipy import sparse

from coldray.core.content import Content
from coldray.core.precomputation import Precomputation
from coldray.core.scores import Scores, row_blocks, total
from coldray.core.training import Grid, SharedWork, Size, Training, Transfer, Warm, shared_work
from coldray.linalg.neighbour_search import Finder, Neighbourhood
from coldray.linalg.similarity import Units
from coldray.methods.distinct import once_per_content
from coldray.methods.kernel.residual import LowRankResidual
from coldray.methods.kernel.smoother import (
    MOST_WARM_BY_DEFAULT,
    Basis,
    Smoother,
    basis,
    basis_memory,
    cholesky,
    pool,
    solve,
)
from coldray.utils.constraints import Positive, Width

# Below float32's precision beside the diagonal's 1, and far above its subnormal numbers, which are slow.
_NEGLIGIBLE = 1e-9
_NEIGHBOURS = 20
DRAFT_LANDMARKS = 400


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
    by_default_up_to: ClassVar[int] = MOST_WARM_BY_DEFAULT

    def fit(self, train: Training, rng: Generator) -> Transfer:
        items = train.shared.once(pool, train.warm, int(rng.integers(2**63)))
        space = train.shared.once(basis, items, CosinePower(self.power), self.landmarks)
        smoother, shortfall = train.shared.once(_smoother, space, train.warm), None
        if not space.exact:
            find = Finder(items.content, _NEIGHBOURS, _NEIGHBOURS, train.shared, train.exact_up_to)
            shortfall = LowRankResidual.of(items, find, CosinePower(self.power), self.alpha + 1)
        factor = cholesky(space.gram, self.alpha)
        return once_per_content(train, KernelScores(space.embed, factor, smoother, shortfall, train.shared))

    def draft(self) -> Self:
        return replace(self, landmarks=min(self.landmarks, DRAFT_LANDMARKS))

    def precomputations(self, shared: SharedWork, size: Size) -> list[Precomputation]:
        tested = [Neighbourhood(_NEIGHBOURS)] * (size.warm > 2 * self.landmarks)
        return [*tested, *(Neighbourhood(_NEIGHBOURS, of_validation=True) for _ in tested if shared.grid)]

    def memory(self, size: Size) -> int:
        # Tuning keeps a basis per power, and the weights of the cold items can take as much as one more.
        return (len(self.grid["power"]) + 1) * basis_memory(size, self.landmarks)


def _smoother(space: Basis, warm: Warm) -> Smoother:
    return space.smoother(warm.interactions)


@dataclass(frozen=True, eq=False)
class KernelScores:
    """`factor` is the lower one of the basis's gram + alpha I. Only a low-rank basis has a `shortfall`."""

    embed: Callable[[Content], np.ndarray]
    factor: np.ndarray
    smoother: Smoother
    shortfall: LowRankResidual | None
    shared: SharedWork = shared_work()

    def __call__(self, cold: Content) -> Scores:
        embedded = self.shared.once(self.embed, cold)
        scores = self.smoother(solve(self.factor, embedded))
        if self.shortfall is None or self.smoother.features is None:
            return scores
        weights = self.shortfall(cold, self.shortfall.find(cold), self.smoother.features, embedded)
        return total([scores, Scores.product(self.smoother.targets, weights.T)])


@dataclass(frozen=True)
class CosinePower:
    """The cosine similarity to a power, as float32 (first items, second items)."""

    power: int

    def __call__(self, first: Content, second: Content) -> np.ndarray:
        kernel = np.empty((len(first), len(second)), np.float32)
        units, others = (
            Units.of(first),
            second.cache.once(("units", second.key), lambda: Units.of(second), travels=False),
        )
        for rows in row_blocks(len(first), 8 * len(second), 2**20):
            cosine = units.cosines(rows, others).astype(np.float32)
            cosine *= np.abs(cosine) > _NEGLIGIBLE ** (1 / self.power)
            kernel[rows] = cosine
            for _ in range(self.power - 1):
                kernel[rows] *= cosine
        return kernel

    def of_pairs(self, cold: Content, warm: Content, cosines: sparse.csr_array) -> np.ndarray:
        return cosines.data**self.power
