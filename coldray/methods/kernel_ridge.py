"""Kernel ridge regression from content to the interactions themselves."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator
from scipy import linalg

from coldray.core.content import Content
from coldray.core.parameters import Positive, Width
from coldray.core.scores import Scores
from coldray.core.training import Grid, Training, Transfer
from coldray.methods.distinct import once_per_content


@dataclass(frozen=True)
class KernelRidge:
    """R (K + alpha I)⁻¹ K(warm, cold), with K the cosine similarity to a power."""

    alpha: Positive = 3.0
    power: Width = 2
    grid: ClassVar[Grid] = {"power": (1, 2, 3), "alpha": (1.0, 3.0, 10.0)}
    needs_donor: ClassVar[bool] = False

    def fit(self, train: Training, rng: Generator) -> Transfer:
        warm = train.warm
        kernel = warm.content.cosine(warm.content).astype(np.float32) ** self.power
        kernel.flat[:: len(kernel) + 1] += self.alpha
        factor = linalg.cho_factor(kernel.T, overwrite_a=True, check_finite=False)

        def transfer(cold: Content) -> Scores:
            similar = warm.content.cosine(cold).astype(np.float32) ** self.power
            return Scores.product(warm.interactions, linalg.cho_solve(factor, similar, check_finite=False))

        return once_per_content(train, transfer)
