"""Methods that learn a map from content to the donor's scores or factors."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from coldray.core.scores import Product, Scores
from coldray.core.training import Grid, Size, Training, Transfer
from coldray.methods.ridge import ridge
from coldray.methods.steps import once_per_content
from coldray.utils.constraints import NonNegative, Positive

ALPHA_GRID: Grid = {"alpha": (0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0)}


@dataclass(frozen=True)
class _ByRidge:
    alpha: Positive = 10.0
    grid: ClassVar[Grid] = ALPHA_GRID


@dataclass(frozen=True)
class Linmap(_ByRidge):
    """Ridge regression, with an intercept, from content to the donor's scores."""

    def fit(self, train: Training, rng: Generator) -> Transfer:
        return once_per_content(ridge(train, self.alpha))

    def memory(self, size: Size) -> int:
        return ridge_memory(size)


def ridge_memory(size: Size) -> int:
    """The bytes that a regression on the donor's scores takes."""
    if size.wide and not size.factors:
        return 8 * size.warm * (size.warm + 2 * size.cold)
    # Conjugate gradients keep some arrays with a row for each item or each column, and tuning keeps each solution.
    columns = size.dense + (size.words or size.warm)
    iterating = max(10_000 * min(size.warm, columns), 3_000 * columns) + 2_000 * size.warm
    return size.wide * iterating + 8 * size.dense * (size.warm + min(size.dense, size.warm))


@dataclass(frozen=True)
class LinmapEmb(_ByRidge):
    """Ridge regression, with an intercept, from content to the item factors, times the user factors."""

    def fit(self, train: Training, rng: Generator) -> Transfer:
        _ = train.factors  # Skips the cell where the donor has none.
        return once_per_content(ridge(train, self.alpha))


@dataclass(frozen=True)
class MagnitudeScaling(_ByRidge):
    """`linmap_emb` with each vector's norm n moved to (n + strength × mean warm norm) / (1 + strength)."""

    strength: NonNegative = 1.0
    grid: ClassVar[Grid] = {**ALPHA_GRID, "strength": (0.0, 0.25, 1.0, 4.0, 16.0)}

    def fit(self, train: Training, rng: Generator) -> Transfer:
        warm_norm = np.linalg.norm(train.factors[1], axis=1).mean()
        return once_per_content(ridge(train, self.alpha), TowardsNorm(warm_norm, self.strength))


@dataclass(frozen=True, eq=False)
class TowardsNorm:
    """Moves the length of each item's vector towards `norm`."""

    norm: np.floating
    strength: float

    def __call__(self, scores: Product) -> Scores:
        norms = np.linalg.norm(scores.items, axis=1, keepdims=True)
        moved = (norms + self.strength * self.norm) / (1 + self.strength)
        return scores.with_items(scores.items * moved / np.where(norms > 0, norms, 1))
