"""Popularity that fades."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from coldray.core.scores import Scores, same_for_all
from coldray.core.training import Grid, Warm
from coldray.errors import Unsupported
from coldray.utils.constraints import Positive

_RECENT = 0.05
# Far below any score that matters, and far above where float32 would round old items to one value.
_MOST_HALVINGS = 60


@dataclass(frozen=True)
class Trending:
    """The same for every user: the sum over an item's interactions of 2^(-age / half_life), in days.

    Without a `half_life` it is the age of the newest twentieth of the interactions, which follows the log's own pace.
    """

    half_life: Positive | None = None

    needs_time: ClassVar[bool] = True
    grid: ClassVar[Grid] = {"half_life": (0.25, 1.0, 4.0, None, 16.0, 64.0, 256.0)}

    def fit(self, warm: Warm, rng: Generator) -> Scores:
        if warm.ages is None:
            raise Unsupported("needs the interactions' times")
        # Counting from the newest event changes no order, and keeps a pause before the cutoff from fading all alike.
        ages = warm.ages.data.astype(np.float64) - warm.ages.data.min()
        half_life = self.half_life or (np.quantile(ages[ages > 0], _RECENT) if ages.any() else 1.0)
        faded = np.exp2(-np.minimum(ages / half_life, _MOST_HALVINGS))
        return same_for_all(warm.users, np.bincount(warm.ages.indices, faded, warm.ages.shape[1]))
