"""What a metric is. Each of its forms follows from another of the kernel's counts."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from coldray.metrics.places import Hits, Rankings
from coldray.utils.phrases import plural

Unit = Literal["user", "item", "split"]
# Whom a mean is over: all who have a positive, or only those for whom a negative competes with it.
WITH_POSITIVE, WITH_NEGATIVE = "with a positive", "with a negative too"


@dataclass(frozen=True)
class Metric:
    """A metric under its name in a study, such as `ndcg@10`. The class's docstring defines it in the report.

    It is a mean over users, a mean over test items, or one value per split, as `unit` says. Where more of it is not
    simply better, it cannot `decide` a verdict. One that is `on_request` costs a pass of its own over the scores.
    """

    name: str
    unit: ClassVar[Unit] = "user"
    among: ClassVar[str] = WITH_POSITIVE
    bounds: ClassVar[tuple[float, float]] = (0, 1)
    decides: ClassVar[bool] = True
    on_request: ClassVar[bool] = False

    @property
    def k(self) -> int:
        """Its cutoff, or 0 where it has none."""
        return int(self.name.partition("@")[2] or 0)

    def too_few(self, candidates: int) -> str:
        """A warning if the top k holds a third of a split's candidates or more, and else nothing."""
        if 3 * self.k < candidates:
            return ""
        return (
            f"With {plural(candidates, 'candidate')} in a split, the top {self.k} holds "
            f"{min(self.k / candidates, 1):.0%} of them, so {self.name} is high for any order and says little of a "
            "larger catalogue. Lower k, or test more items in each split."
        )


class HitMetric(Metric, ABC):
    """A user's value is the sum over their positives in the top k. An item's is the mean over its users."""

    @abstractmethod
    def of_hits(self, hits: Hits) -> np.ndarray:
        """What each of these positives earns, expected over all orders of tied candidates."""


class RankingMetric(Metric, ABC):
    """A value per user, from the first positive of their full ranking."""

    @abstractmethod
    def of_rankings(self, rankings: Rankings) -> np.ndarray:
        """Each ranking's value."""
