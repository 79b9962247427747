"""Popularity that fades."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from coldray.core.scores import Scores, same_for_all
from coldray.core.training import Grid, Warm
from coldray.ranking.rules import ByTrend, pair_ages, usual_half_life
from coldray.utils.constraints import Positive

# Far below any score that matters, and far above where float32 would round old items to one value.
_MOST_HALVINGS = 60


@dataclass(frozen=True)
class Trending:
    """The same for every user: the sum over an item's interactions of 2^(-age / half_life), in days.

    Without a `half_life` it is the age of the newest twentieth of the interactions, which follows the log's own pace.
    In a launch the sums move on with each visit.
    """

    half_life: Positive | None = None

    needs_time: ClassVar[bool] = True
    grid: ClassVar[Grid] = {"half_life": (0.25, 1.0, 4.0, None, 16.0, 64.0, 256.0)}

    def fit(self, warm: Warm, rng: Generator) -> Scores:
        ages = pair_ages(warm)
        half_life = self.half_life or usual_half_life(ages)
        faded = np.exp2(-np.minimum(ages / half_life, _MOST_HALVINGS))
        at_the_fit = same_for_all(warm.users, np.bincount(warm.weights.indices, faded, warm.weights.shape[1]))
        return at_the_fit.by_visit(ByTrend(half_life))
