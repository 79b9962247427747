"""Kernel ridge regression from content to the interactions themselves."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from coldray.core.content import Content
from coldray.core.parameters import Positive, Width
from coldray.core.scores import Scores, row_blocks
from coldray.core.training import Grid, Size, Training, Transfer
from coldray.methods.distinct import once_per_content
from coldray.methods.smoother import basis, basis_memory, cholesky, pool, solve

# Below float32's precision beside the diagonal's 1, and far above its subnormal numbers, which are slow.
_NEGLIGIBLE = 1e-9


@dataclass(frozen=True)
class KernelRidge:
    """R (K + alpha I)⁻¹ K(warm, cold), with K the cosine similarity to a power.

    Beyond twice `landmarks` distinct warm items, K has rank `landmarks`.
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
            return space.smooth(train.warm.interactions, solve(factor, train.shared.once(space.embed, cold)))

        return once_per_content(train, transfer)

    def memory(self, size: Size) -> int:
        # Tuning keeps a basis per power, and the weights of the cold items can take as much as one more.
        return (len(self.grid["power"]) + 1) * basis_memory(size, self.landmarks)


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
