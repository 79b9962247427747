"""A verdict's decision, from which every sentence and bar of a first screen is made."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic

from coldray.analysis.cells import mean_of_known
from coldray.analysis.stats.decision import Decision, Key
from coldray.analysis.stats.intervals import Estimate, Series, estimate
from coldray.analysis.stats.relative import Relative, relative_gain
from coldray.trials.design import Design


@dataclass(frozen=True)
class Answer(Generic[Key]):
    """What is `chosen` against a `baseline`, of the methods or the lists that `noun` says were tried."""

    decision: Decision[Key]
    chosen: Key
    baseline: Key
    noun: str
    name: Callable[[Key], str]
    series: Callable[[Key], Series]
    design: Design

    def level(self, key: Key) -> float:
        return float(mean_of_known(self.series(key).values))

    def gain(self, key: Key, over: Key) -> Estimate:
        return estimate(self.series(key) - self.series(over), self.design)

    def relative(self, key: Key, over: Key) -> Relative | None:
        return relative_gain(self.series(key), self.series(over), self.design)
