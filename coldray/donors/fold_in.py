"""The factors that ALS gives a history, with the items' factors held fixed."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.linalg import lapack

from coldray.core.visits import Visitors

# Keeps the system positive definite where there is no regularization.
_JITTER = 1e-6


@dataclass(frozen=True, eq=False)
class AlsFoldIn:
    """The exact solution x of (VᵀV + regularization I + Σ (c - 1) v vᵀ) x = Σ c v, with c = alpha × weight.

    The sums go over a history's items, whose factors v are rows of `items`.
    """

    items: np.ndarray
    regularization: float
    alpha: float

    @cached_property
    def _gram(self) -> np.ndarray:
        gram = (self.items.T @ self.items).astype(np.float64)
        return gram + max(self.regularization, _JITTER * gram.diagonal().max()) * np.eye(len(gram))

    def __call__(self, visitors: Visitors) -> np.ndarray:
        if self not in visitors.folded:
            weights, factors = visitors.weights, np.zeros((len(visitors.rows), len(self._gram)), np.float32)
            for row, (start, stop) in enumerate(pairwise(weights.indptr.tolist())):
                if stop > start:
                    taken, confidence = self.items[weights.indices[start:stop]], self.alpha * weights.data[start:stop]
                    system = self._gram + (taken.T * (confidence - 1)) @ taken
                    factors[row] = lapack.dposv(system.T, confidence @ taken, overwrite_a=True)[1]
            visitors.folded[self] = factors
        return visitors.folded[self]
