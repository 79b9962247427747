"""The two rules that need no model, as functions of a visit."""

import math
from dataclasses import dataclass

import numpy as np

from coldray.core.training import Warm
from coldray.core.visits import Visit
from coldray.errors import Unsupported

_RECENT = 0.05
# Scores are float32. Below 2 to this power, a count is replaced by a number of the same order that float32 can hold.
_LEAST_LOGARITHM = -80


def by_newest(visit: Visit, scores: np.ndarray) -> np.ndarray:
    """The latest candidate first."""
    return -visit.ages


@dataclass(frozen=True)
class ByTrend:
    """The sum of 2^(-age / `half_life`) over a candidate's seen pairs."""

    half_life: float

    def __call__(self, visit: Visit, scores: np.ndarray) -> np.ndarray:
        logarithms = visit.log_decayed(self.half_life).astype(np.float32)
        held = np.maximum(logarithms, _LEAST_LOGARITHM)
        return np.exp(held * math.log(2)) / (1 + (held - logarithms))


def pair_ages(warm: Warm) -> np.ndarray:
    """The pairs' ages in days, counted from the newest, so that a pause before the cutoff does not fade all alike."""
    if warm.ages is None:
        raise Unsupported("needs the interactions' times")
    return warm.ages.data.astype(np.float64) - warm.ages.data.min()


def usual_half_life(ages: np.ndarray) -> float:
    """The age of the newest twentieth of the pairs, which follows the log's own pace."""
    return float(np.quantile(ages[ages > 0], _RECENT)) if ages.any() else 1.0
