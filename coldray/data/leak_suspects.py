"""Features that may have been derived from interactions."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import special

from coldray.data.dataset import Dataset, Feature, is_present

# benchmarks/suspects.py counts the hits and false alarms of these thresholds.
SPEARMAN_THRESHOLD = 0.3
# Honest categories differ in popularity too, and there are many ways for them to do so.
RATIO_THRESHOLD = 0.5
# A mean rating hardly tracks popularity, so numbers are compared with each item's mean weight as well.
MEAN_WEIGHT_THRESHOLD = 0.5
_MOST_GENRES, _MOST_GENRES_OF_AN_ITEM = 100, 8
# Chance gives a correlation of about 1 / sqrt(items), so a small catalogue needs a stronger one.
_STANDARD_ERRORS = 3.5


def leak_suspects(dataset: Dataset, popularity: np.ndarray) -> list[str]:
    """A warning for each feature that tracks `popularity`, which has one number per item of the catalogue.

    Items with no interaction are in no split, and do not count.
    """
    active = popularity > 0
    events, warnings = dataset.events, []
    counts = np.bincount(events.item, minlength=len(popularity))
    mean_weight = np.bincount(events.item, events.weight, len(popularity)) / np.maximum(counts, 1)
    for feature in dataset.features:
        if found := _tracked(feature, active, popularity[active], mean_weight[active]):
            what, tracks = found
            warnings.append(
                f"The {what} of feature {feature.name!r} tracks {tracks}: if it comes from "
                "interactions, a new item will not have it and the results are too good, so remove it from `features`."
            )
    return warnings


def _tracked(
    feature: Feature, active: np.ndarray, popularity: np.ndarray, mean_weight: np.ndarray
) -> tuple[str, str] | None:
    """The measure of a feature that tracks the active items' interactions, if one does, and what it tracks."""
    found = [(_correlation(measure[active], popularity), what) for what, measure in _measures(feature)]
    correlation, what = max(found, key=lambda pair: abs(pair[0]))
    if abs(correlation) >= SPEARMAN_THRESHOLD:
        return what, f"item popularity (Spearman {correlation:.2f})"
    if feature.kind == "category":
        if (ratio := _correlation_ratio(feature.values[active], popularity)) >= RATIO_THRESHOLD:
            return "value", f"item popularity (correlation ratio {ratio:.2f})"
    elif feature.kind == "number":
        correlation = _correlation(feature.values[active], mean_weight)
        if correlation >= MEAN_WEIGHT_THRESHOLD:
            return "value", f"the items' mean weight (Spearman {correlation:.2f})"
    return None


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
