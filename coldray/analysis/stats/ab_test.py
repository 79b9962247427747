"""The size of an A/B test that would detect a gain, from the variance among users."""

import math
from dataclasses import dataclass

from scipy import special

from coldray.analysis.stats.significance import ALPHA
from coldray.utils.phrases import plural

POWER = 0.8
OFFLINE = "An offline gain is not an online one."


@dataclass(frozen=True)
class AbTest:
    """The `users_per_arm` that detect a `gain` at 5% with a power of 80%, and the `days` of traffic for that.

    Each figure has a second one, for half of that gain.
    """

    gain: float
    users_per_arm: int
    days: float
    users_per_arm_for_half: int
    days_for_half: float

    def duration(self, *, for_half: bool = False) -> str:
        """The days in words."""
        days = self.days_for_half if for_half else self.days
        return "more than a year" if days > 365 else plural(math.ceil(days), "day")

    def __str__(self) -> str:
        return (
            f"An A/B test needs about {self.users_per_arm:,} users in each arm to detect that gain, which is "
            f"{self.duration()} of this log's traffic, and {self.users_per_arm_for_half:,} to detect half of it "
            f"({self.duration(for_half=True)}). {OFFLINE}"
        )


def ab_test(gain: float, variance: float, users: int, users_per_day: float) -> AbTest | None:
    """`variance` is that over so many `users` of one arm's mean, plus the other's. A loss has no test."""
    if not (gain > 1e-9 and variance > 0 and users_per_day > 0):
        return None
    needed = users * variance * ((special.ndtri(1 - ALPHA / 2) + special.ndtri(POWER)) / gain) ** 2
    days = 2 * needed / users_per_day
    return AbTest(float(gain), math.ceil(needed), round(days, 1), math.ceil(4 * needed), round(4 * days, 1))
