"""EASE, the closed-form item-to-item model."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator
from scipy.linalg import lapack

from coldray.core.scores import Product, Scores, row_blocks
from coldray.core.training import Grid, Size, Warm
from coldray.core.visits import interactions_of
from coldray.linalg.cholesky import gram_cholesky, gram_memory
from coldray.utils.constraints import Positive


@dataclass(frozen=True)
class Ease:
    """S = R B, with B = I - P / diag(P) and P = (RᵀR + l2 I)⁻¹ (Steck 2019). It has no factors."""

    l2: Positive = 500.0
    has_factors: ClassVar[bool] = False
    grid: ClassVar[Grid] = {"l2": (2.0, 8.0, 32.0, 125.0, 500.0, 2_000.0, 8_000.0)}
    # The time grows with the cube of the items, and the popular ones decide the best l2.
    draft_items: ClassVar[float] = 0.3

    def fit(self, warm: Warm, rng: Generator) -> Scores:
        upper, _ = lapack.spotri(gram_cholesky(warm.interactions, self.l2), overwrite_c=True)
        inverse = upper.T
        for rows in row_blocks(len(inverse), 4 * len(inverse)):
            inverse[rows, rows.start :] += np.triu(upper[rows, rows.start :], 1)
        inverse /= -inverse.diagonal()[:, None]
        np.fill_diagonal(inverse, 0)
        return Product(warm.interactions, inverse, interactions_of)

    def memory(self, size: Size) -> int:
        # One copy is built, and one goes to the object store.
        return 2 * gram_memory(size.warm, size.interactions)
