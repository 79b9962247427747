"""Features that may have been derived from interactions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from coldray.data.dataset import Events, Feature, is_present

# benchmarks/suspects.py counts the hits and false alarms of these thresholds.
SPEARMAN_THRESHOLD = 0.3
# Honest categories differ in popularity too, and there are many ways for them to do so.
RATIO_THRESHOLD = 0.5
# A mean rating hardly tracks popularity, so numbers are compared with each item's mean weight as well.
MEAN_WEIGHT_THRESHOLD = 0.5
# Cheap items and old ones do get more interactions, so a falling correlation must be stronger to be a plain leak.
_PLAIN_RISING, _PLAIN_FALLING = 0.5, -0.8
_MOST_GENRES, _MOST_GENRES_OF_AN_ITEM = 100, 8
# Chance gives a correlation of about 1 / sqrt(items), so a small catalogue needs a stronger one.
_STANDARD_ERRORS = 3.5


@dataclass(frozen=True)
class Suspect:
    """A feature of which some measure `tracks` the interactions, with a correlation of some `strength`."""

    name: str
    tracks: str
    strength: float

    @property
    def is_plain(self) -> bool:
        """Whether no honest content would do so."""
        return not _PLAIN_FALLING < self.strength < _PLAIN_RISING

    @property
    def flag(self) -> str:
        return (
            f"The feature {self.name!r} may give the answer away: {self._finding}. If it comes from interactions, a "
            "new item will not have it and these results are too good, so remove it from `features`."
        )

    @property
    def left_out(self) -> str:
        return (
            f"The column {self.name!r} is left out as a leak: {self._finding}. If a new item has it before anybody has "
            "taken it, name it under `features`."
        )

    @property
    def _finding(self) -> str:
        return f"its {self.tracks} (correlation {self.strength:.2f})"


def leak_suspects(features: Sequence[Feature], events: Events) -> dict[str, Suspect]:
    """By name, the features that track their items' numbers of events, or the mean of their weights.

    Items with no event are in no split, and do not count.
    """
    counts = np.bincount(events.item, minlength=len(features[0].values))
    active = counts > 0
    mean_weight = np.bincount(events.item, events.weight, len(counts))[active] / counts[active]
    found = (_strongest(feature, active, counts[active], mean_weight) for feature in features)
    return {one.name: one for one in found if one}


def _strongest(feature: Feature, active: np.ndarray, popularity: np.ndarray, mean_weight: np.ndarray) -> Suspect | None:
    found = [
        (f"{what} tracks item popularity", _correlation(measure[active], popularity), SPEARMAN_THRESHOLD)
        for what, measure in _measures(feature)
    ]
    if feature.kind == "category":
        found.append(
            ("value tracks item popularity", _correlation_ratio(feature.values[active], popularity), RATIO_THRESHOLD)
        )
    elif feature.kind == "number":
        rising = max(_correlation(feature.values[active], mean_weight), 0)
        found.append(("value tracks the items' mean weight", rising, MEAN_WEIGHT_THRESHOLD))
    suspects = (Suspect(feature.name, tracks, own) for tracks, own, least in found if abs(own) >= least)
    return max(suspects, key=lambda one: abs(one.strength), default=None)


def _measures(feature: Feature) -> Iterator[tuple[str, np.ndarray]]:
    yield "presence", is_present(feature).astype(float)
    if feature.kind in ("number", "date"):
        yield "value", feature.values
    elif feature.kind == "text" or (feature.kind == "tags" and not _are_genres(feature.values)):
        yield "length", np.fromiter(map(len, feature.values), dtype=float)
    elif feature.kind == "vector":
        yield "norm", np.linalg.norm(feature.values, axis=1)


def _are_genres(tags: np.ndarray) -> bool:
    """Whether nearly every item has a few tags from a short list. Users' own tags are many and sparse."""
    lengths = np.fromiter(map(len, tags), dtype=int)
    few_each = np.mean(lengths > 0) >= 0.8 and np.quantile(lengths, 0.99) <= _MOST_GENRES_OF_AN_ITEM
    return bool(few_each) and len(set().union(*tags)) <= _MOST_GENRES


def _correlation(measure: np.ndarray, popularity: np.ndarray) -> float:
    """Spearman's correlation, or 0 where it is undefined or could be chance."""
    known = np.isfinite(measure)
    measure, popularity = measure[known], popularity[known]
    if len(measure) < 2 or np.ptp(measure) == 0 or np.ptp(popularity) == 0:
        return 0.0
    correlation = float(np.corrcoef(pd.Series(measure).rank(), pd.Series(popularity).rank())[0, 1])
    return correlation if abs(correlation) * np.sqrt(len(measure) - 1) >= _STANDARD_ERRORS else 0.0


def _correlation_ratio(labels: np.ndarray, popularity: np.ndarray) -> float:
    """The root of the share of popularity ranks that the labels explain, less what chance explains."""
    ranks = pd.Series(popularity).rank()
    groups = ranks.groupby(["|".join(row) for row in labels])
    if not 1 < groups.ngroups < len(labels) or np.ptp(popularity) == 0:
        return 0.0
    # Kruskal and Wallis's statistic. scipy.stats has it, and would add a second to every process's start.
    statistic = (len(ranks) - 1) * groups.transform("mean").var() / ranks.var()
    explained = (statistic - groups.ngroups + 1) / (len(labels) - groups.ngroups)
    return float(np.sqrt(explained)) if special.chdtrc(groups.ngroups - 1, statistic) < 5e-4 else 0.0
