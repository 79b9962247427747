"""Sums of metrics, from which means over any users or items follow."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Sums:
    """Each metric's total, and the number of users or items that it is over. Both are (..., metrics)."""

    totals: np.ndarray
    counts: np.ndarray

    @property
    def means(self) -> np.ndarray:
        """NaN where nothing was summed."""
        return ratio(self.totals, self.counts)

    def apply(self, function: Callable[[np.ndarray], np.ndarray]) -> "Sums":
        """The same linear operation on the totals and on the counts."""
        return Sums(function(self.totals), function(self.counts))

    def sum(self, axis: int | tuple[int, ...]) -> "Sums":
        return self.apply(lambda values: values.sum(axis))

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(self.totals + other.totals, self.counts + other.counts)

    def __getitem__(self, index: Any) -> "Sums":
        return self.apply(lambda values: values[index])


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """`top / bottom`, NaN where `bottom` is zero."""
    return top / np.where(bottom > 0, bottom, np.nan)
