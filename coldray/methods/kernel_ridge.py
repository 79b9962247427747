"""Kernel ridge regression from content to the interactions themselves."""

from dataclasses import dataclass
from typing import ClassVar

from numpy.random import Generator

from coldray.core.content import Content
from coldray.core.parameters import Positive, Width
from coldray.core.scores import Scores
from coldray.core.training import Grid, Size, Training, Transfer
from coldray.methods.distinct import once_per_content
from coldray.methods.kernels import CosinePower
from coldray.methods.smoother import basis, cholesky, pool, seed_from, smooth, smoother_memory, solve


@dataclass(frozen=True)
class KernelRidge:
    """R (K + alpha I)⁻¹ K(warm, cold), with K the cosine similarity to a power."""

    alpha: Positive = 3.0
    power: Width = 2
    landmarks: Width = 1_500
    grid: ClassVar[Grid] = {"power": (1, 2, 3), "alpha": (1.0, 3.0, 10.0)}
    needs_donor: ClassVar[bool] = False

    def fit(self, train: Training, rng: Generator) -> Transfer:
        items = train.shared.once(pool, train.warm, seed_from(rng))
        space = train.shared.once(basis, items, CosinePower(self.power), self.landmarks)
        factor, targets = cholesky(space.gram, self.alpha), train.warm.interactions @ items.members

        def transfer(cold: Content) -> Scores:
            return smooth(targets, space.features, solve(factor, train.shared.once(space.embed, cold)))

        return once_per_content(train, transfer)

    def memory(self, size: Size) -> int:
        return 3 * smoother_memory(size, self.landmarks)
