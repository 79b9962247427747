"""A gain in per cent of the baseline, with Fieller's interval."""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from coldray.analysis.stats.intervals import Series, estimate
from coldray.trials.design import Design

# Beyond this many times the baseline, a per cent tells more of the baseline's nearness to 0 than of the gain.
_MOST_TIMES = 20


class Relative(NamedTuple):
    """A gain and its 95% interval, as shares of the baseline: 0.25 is 25% more.

    `high` is infinite where the baseline is so uncertain that it could be next to nothing.
    """

    gain: float
    low: float
    high: float

    def worded(self, minus: str = "-") -> tuple[str, str]:
        """The gain and its range in per cent, with a decimal where they are small."""
        gain, low, high = (format(one, "+.1%" if abs(one) < 0.095 else "+,.0%").replace("-", minus) for one in self)
        return gain, f"{low} or more" if math.isinf(self.high) else f"{low} to {high}"


def relative_gain(own: Series, baseline: Series, design: Design) -> Relative | None:
    """On the splits that both have. It is None without an interval, or where the baseline is too near 0.

    The interval holds each ratio r for which own - r × baseline cannot be told from 0 (Fieller 1954). So it allows for
    the baseline's own noise, and leaves out 0% exactly when the interval of the plain gain leaves out 0.
    """
    own, baseline = own - baseline.times(0), baseline - own.times(0)
    level, floor = estimate(own, design), estimate(baseline, design)
    if not (np.isfinite(floor.margin) and floor.mean * _MOST_TIMES > level.mean >= 0):
        return None

    def beyond(ratio: float) -> float:
        left = estimate(own - baseline.times(ratio), design)
        return float(abs(left.mean) - left.margin)

    def end(outside: float) -> float:
        return middle if beyond(middle) >= 0 else brentq(beyond, middle, outside, xtol=1e-9)

    middle, far = float(level.mean / floor.mean), 10.0 * _MOST_TIMES
    low, high = end(0.0) if beyond(0.0) > 0 else 0.0, end(far) if beyond(far) > 0 else math.inf
    # "-100% or more" would say nothing.
    return None if low < 1 and math.isinf(high) else Relative(middle - 1, low - 1, high - 1)
