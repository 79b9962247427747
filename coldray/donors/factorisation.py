"""Matrix factorisation."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from implicit.cpu.bpr import BayesianPersonalizedRanking
from numpy.random import Generator
from scipy import sparse

from coldray.core.scores import Scores, folding_product
from coldray.core.training import Grid, Size, Warm
from coldray.donors.fast_als import alternate
from coldray.donors.fold_in import AlsFoldIn
from coldray.utils.constraints import Count, NonNegative, Positive, Width


@dataclass(frozen=True)
class Als:
    """Alternating least squares, with confidence alpha × weight (Hu, Koren and Volinsky 2008).

    The `fast` solver takes the same steps as the library implicit, and rounds differently.
    """

    factors: Width = 64
    regularization: NonNegative = 0.05
    iterations: Count = 20
    alpha: Positive = 1.0
    solver: Literal["implicit", "fast"] = "fast"

    grid: ClassVar[Grid] = {
        "alpha": (0.0625, 0.25, 1.0, 4.0, 16.0, 64.0, 256.0),
        "regularization": (0.25, 1.0, 4.0, 16.0, 64.0, 256.0, 1024.0),
        # With a fitting regularisation, further iterations change little.
        "iterations": (10,),
    }
    version: ClassVar[int] = 4
    tuned_for_transfer: ClassVar[bool] = True

    def draft(self) -> Self:
        return replace(self, iterations=min(self.iterations, 3))

    def fit(self, warm: Warm, rng: Generator) -> Scores:
        if self.solver == "fast":
            users, items = alternate(self.alpha * warm.weights, self.factors, self.regularization, self.iterations, rng)
            return self._folding(users, items)
        model = AlternatingLeastSquares(
            factors=self.factors,
            regularization=self.regularization,
            alpha=self.alpha,
            iterations=self.iterations,
            num_threads=1,
            random_state=rng,
        )
        return self._folding(*_train(model, warm.weights))

    def _folding(self, users: np.ndarray, items: np.ndarray) -> Scores:
        return folding_product(users, items, AlsFoldIn(items, self.regularization, self.alpha))

    def memory(self, size: Size) -> int:
        return _memory(size, self.factors)


@dataclass(frozen=True)
class Bpr:
    """Bayesian personalised ranking (Rendle et al. 2009). The last factor is the item's bias."""

    factors: Width = 64
    learning_rate: Positive = 0.01
    regularization: NonNegative = 0.01
    iterations: Count = 100

    grid: ClassVar[Grid] = {"learning_rate": (0.0025, 0.01, 0.04), "regularization": (0.002, 0.01, 0.05)}

    version: ClassVar[int] = 2
    tuned_for_transfer: ClassVar[bool] = True

    def draft(self) -> Self:
        # Fewer iterations would favour longer steps.
        return replace(self, factors=min(self.factors, 16))

    def fit(self, warm: Warm, rng: Generator) -> Scores:
        # On several threads its updates race, and no seed fixes the result.
        model = BayesianPersonalizedRanking(**vars(self), num_threads=1, random_state=rng)
        return folding_product(*_train(model, warm.interactions), fold=None)

    def memory(self, size: Size) -> int:
        return _memory(size, self.factors)


def _train(model: Any, matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    # implicit takes only a writable csr_matrix with 32-bit indices.
    parts = (matrix.data.copy(), matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32))
    model.fit(sparse.csr_matrix(parts, shape=matrix.shape), show_progress=False)
    return model.user_factors, model.item_factors


def _memory(size: Size, factors: int) -> int:
    return 24 * size.interactions + 12 * factors * (size.users + size.warm + factors)
