"""What a launch tells a donor or method of the visits that it replays. Nothing here is from a visit's future."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from coldray.core.content import Content


class Visit(ABC):
    """What is known as one visit begins.

    It is given to the function of `Scores.by_visit`, and is valid during that call. An array with a value for each
    candidate has them in one order, which is that of the scores.
    """

    @property
    @abstractmethod
    def time(self) -> np.datetime64:
        """The time at which the visit begins, in UTC."""

    @property
    @abstractmethod
    def ages(self) -> np.ndarray:
        """Each candidate's age in days."""

    @property
    @abstractmethod
    def events(self) -> np.ndarray:
        """Each candidate's seen events, counting one for each user."""

    def decayed(self, half_life: float) -> np.ndarray:
        """Each candidate's sum of 2^(-age / `half_life`) over those events. Both lengths are in days."""
        logarithms = self.log_decayed(half_life)
        # What would underflow is slow to compute.
        return np.exp2(logarithms, out=np.zeros(len(logarithms)), where=logarithms > np.finfo(float).minexp)

    @abstractmethod
    def log_decayed(self, half_life: float) -> np.ndarray:
        """The base-2 logarithm of `decayed`, which is quicker and never underflows. It is -inf without an event."""

    @property
    @abstractmethod
    def content(self) -> Content:
        """The candidates' content."""

    @property
    @abstractmethod
    def history(self) -> Content:
        """The content of the items that the user is seen to have taken, from the latest on. It may be empty."""

    @property
    @abstractmethod
    def history_ages(self) -> np.ndarray:
        """The days since the user last took each of those items."""


@dataclass(frozen=True, eq=False)
class Visitors:
    """The users of some visits, as a fitted donor or method can fold them in. Each array has a row for each visit.

    `weights` is the seen history, on the warm items of the fit. `rows` are the users' rows in the fit, or -1. `keys`
    are random bits. `folded` keeps what was worked out for them, under the function that did so.
    """

    weights: sparse.csr_array
    rows: np.ndarray
    keys: np.ndarray
    folded: dict[Any, Any] = field(default_factory=dict)

    @cached_property
    def interactions(self) -> sparse.csr_array:
        """The history as a 0/1 matrix."""
        parts = np.ones(self.weights.nnz, np.float32), self.weights.indices, self.weights.indptr
        return sparse.csr_array(parts, shape=self.weights.shape)


def interactions_of(visitors: Visitors) -> sparse.csr_array:
    """The fold of scores whose user side is the interactions themselves."""
    return visitors.interactions
