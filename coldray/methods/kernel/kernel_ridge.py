"""Kernel ridge regression from content to the interactions themselves."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from numpy.random import Generator
from scipy import sparse

from coldray.core.content import Content
from coldray.core.scores import Foldable, Scores, row_blocks, total
from coldray.core.training import Grid, Size, Training, Transfer
from coldray.linalg.cholesky import cholesky, solve
from coldray.linalg.neighbour_search import Finder
from coldray.linalg.similarity import Units
from coldray.methods.kernel.residual import LowRankResidual
from coldray.methods.kernel.smoother import Smoother, basis, basis_memory, pool, transfer_memory
from coldray.methods.steps import once_per_content
from coldray.utils.constraints import Positive, Width

# Below float32's precision beside the diagonal's 1, and far above its subnormal numbers, which are slow.
_NEGLIGIBLE = 1e-9
_DRAFT_LANDMARKS = 250


@dataclass(frozen=True)
class KernelRidge:
    """R (K + alpha I)⁻¹ K(warm, cold), with K the cosine similarity to a power.

    Beyond twice `landmarks` distinct warm items, K has rank `landmarks`, and each cold item's `k` nearest warm items
    make up for the similarity that this loses, such as that of rare words.
    """

    alpha: Positive = 3.0
    power: Width = 2
    landmarks: Width = 1_000
    grid: ClassVar[Grid] = {"power": (1, 2, 3), "alpha": (1.0, 3.0, 10.0)}
    k: ClassVar[int] = 20
    needs_donor: ClassVar[bool] = False
    version: ClassVar[int] = 2

    def fit(self, train: Training, rng: Generator) -> Transfer:
        kernel, once = CosinePower(self.power), train.warm.content.cache.once_per_grid
        items = once(pool, train.warm, int(rng.integers(2**63)))
        space = once(basis, items, kernel, self.landmarks)
        residual = None
        if not space.exact:
            find = Finder(items.content, self.k, self.k, train.exact_up_to)
            residual = LowRankResidual.of(items, find, kernel, self.alpha + 1)
        factor = cholesky(space.gram, self.alpha)
        return once_per_content(KernelScores(space.embed, factor, once(space.smoother, train.warm), residual))

    def draft(self) -> Self:
        return replace(self, landmarks=min(self.landmarks, _DRAFT_LANDMARKS))

    def memory(self, size: Size) -> int:
        # A grid that is searched whole keeps a basis per power.
        return len(self.grid["power"]) * basis_memory(size, self.landmarks) + transfer_memory(size, self.landmarks)


@dataclass(frozen=True, eq=False)
class KernelScores:
    """`factor` is the lower one of the basis's gram + alpha I. Only a low-rank basis has a `residual`."""

    embed: Callable[[Content], np.ndarray]
    factor: np.ndarray
    smoother: Smoother
    residual: LowRankResidual | None

    def __call__(self, cold: Content) -> Scores:
        embedded, weights = cold.cache.once_per_grid(self.embed, cold), None
        if self.residual and self.smoother.features is not None:
            weights, embedded = self.residual(cold, self.residual.find(cold), self.smoother.features, embedded)
        coefficients = solve(self.factor, embedded)

        def scores(smoother: Smoother) -> Scores:
            smooth = smoother(coefficients)
            return smooth if weights is None else total([smooth, Scores.product(smoother.targets, weights.T)])

        return Foldable(scores(self.smoother), lambda visitors: scores(self.smoother.for_visitors(visitors)))


@dataclass(frozen=True)
class CosinePower:
    """The cosine similarity to a power, as float32 (first items, second items)."""

    power: int

    def __call__(self, first: Content, second: Content) -> np.ndarray:
        kernel = np.empty((len(first), len(second)), np.float32)
        units = Units.of(first)
        others = second.cache.once(("units", second.key), lambda: Units.of(second))
        for rows in row_blocks(len(first), 8 * len(second), 2**20):
            cosine = units.cosines(rows, others).astype(np.float32)
            cosine *= np.abs(cosine) > _NEGLIGIBLE ** (1 / self.power)
            kernel[rows] = cosine
            for _ in range(self.power - 1):
                kernel[rows] *= cosine
        return kernel

    def of_pairs(self, cold: Content, warm: Content, cosines: sparse.csr_array) -> np.ndarray:
        return cosines.data**self.power
