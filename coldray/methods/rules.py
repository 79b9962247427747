"""The rules that a team would use at a launch without any model."""

from dataclasses import dataclass
from typing import ClassVar

from numpy.random import Generator

from coldray.core.training import Grid, Training, Transfer
from coldray.methods.baselines import Zeros
from coldray.methods.steps import AtVisits, chain
from coldray.ranking.rules import ByTrend, by_newest, pair_ages, usual_half_life
from coldray.ranking.state import HALF_LIVES
from coldray.utils.constraints import Positive


class _Rule:
    needs_donor: ClassVar[bool] = False
    weigh_features: ClassVar[bool] = False
    needs_time: ClassVar[bool] = True
    needs_visits: ClassVar[bool] = True
    is_rule: ClassVar[bool] = True
    is_simple: ClassVar[bool] = True


@dataclass(frozen=True)
class NewestRule(_Rule):
    """The latest candidate first."""

    def fit(self, train: Training, rng: Generator) -> Transfer:
        return chain(Zeros(train.warm.users), AtVisits(by_newest))


@dataclass(frozen=True)
class TrendingRule(_Rule):
    """The sum of 2^(-age / half_life) over a candidate's seen pairs, in days.

    Without a `half_life` it is the age of the newest twentieth of the pairs.
    """

    half_life: Positive | None = None
    grid: ClassVar[Grid] = {"half_life": HALF_LIVES}

    def fit(self, train: Training, rng: Generator) -> Transfer:
        half_life = self.half_life or usual_half_life(pair_ages(train.warm))
        return chain(Zeros(train.warm.users), AtVisits(ByTrend(half_life)))
