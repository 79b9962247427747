"""The tests behind a verdict, on one metric's series by entry. docs/statistics.md gives the reasons."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from coldray.analysis.stats.intervals import LEVEL, Estimate, Series, estimate, holm
from coldray.trials.design import Design

Outcome = Literal["better", "worse", "inconclusive", "not_enough_data"]
ALPHA = 1 - LEVEL


@dataclass(frozen=True)
class Decision:
    """`leader` is the entry to ship if the outcome is `better`, and otherwise the one with the highest gain."""

    outcome: Outcome
    leader: int | None = None


def against_baseline(gains: Mapping[int, Estimate]) -> Decision:
    """Two-sided tests of every entry's gain, at 5% with Holm's correction."""
    entries = list(gains)
    mean, p = np.array([gain.mean for gain in gains.values()]), holm(np.array([gain.p for gain in gains.values()]))

    def highest(among: np.ndarray) -> int:
        # Rounding makes entries that are equal in theory tie, and the first one listed wins.
        return entries[int(np.argmax(np.where(among, mean.round(7), -np.inf)))]

    if np.isnan(p).all():
        return Decision("not_enough_data")
    if (above := (p < ALPHA) & (mean > 0)).any():
        return Decision("better", highest(above))
    return Decision("worse" if (p < ALPHA).all() else "inconclusive", highest(~np.isnan(p)))


def tied_with(best: int, series: Mapping[int, Series], design: Design) -> list[int]:
    """The entries that may truly be the best, though `best` was picked: Gupta's subset, by Bonferroni's bound.

    The truly best entry is left out only if one of its m - 1 rivals seems significantly above it, whichever of
    them is picked. So each test is one-sided at 5% / (m - 1). Stepping down, as Holm does, would break that.
    """
    leads = {entry: estimate(series[best] - own, design) for entry, own in series.items() if entry != best}
    return [entry for entry, lead in leads.items() if not (lead.mean > 0 and lead.p / 2 < ALPHA / len(leads))]
