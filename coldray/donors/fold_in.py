"""The factors that ALS gives a history, with the items' factors held fixed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from coldray.core.visits import Visitors
from coldray.donors.fast_als import entries_of, improve
from coldray.utils.lanes import whole_lanes

# Keeps the system positive definite where there is no regularization.
_JITTER = 1e-6
_MOST_STEPS, _TOLERANCE = 200, 1e-4


@dataclass(frozen=True, eq=False)
class AlsFoldIn:
    """The solution x of (VᵀV + regularization I + Σ (c - 1) v vᵀ) x = Σ c v, with c = alpha × weight.

    The sums go over a history's items, whose factors v are rows of `items`.
    """

    items: np.ndarray
    regularization: float
    alpha: float

    @cached_property
    def _whitened(self) -> tuple[np.ndarray, np.ndarray]:
        """The items in a basis where all but the sum is the identity, so that few steps solve it, and the way back."""
        gram = (self.items.T @ self.items).astype(np.float64)
        values, vectors = np.linalg.eigh(gram)
        ridge = max(self.regularization, _JITTER * values.max(), np.finfo(np.float32).tiny)
        basis = whole_lanes(vectors / np.sqrt(np.maximum(values, 0) + ridge))
        return self.items @ basis, basis.T

    def __call__(self, visitors: Visitors) -> np.ndarray:
        if self not in visitors.folded:
            items, back = self._whitened
            factors, entries = np.zeros((len(visitors.rows), len(back)), np.float32), entries_of(visitors.weights)
            entries[2][:] *= self.alpha
            improve(factors, items, np.ones(len(back), np.float32), entries, _MOST_STEPS, _TOLERANCE)
            visitors.folded[self] = factors @ back
        return visitors.folded[self]

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_whitened"}
