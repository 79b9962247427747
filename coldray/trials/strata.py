"""Strata: popularity bucket × category, over the items that can be tested."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from coldray.data.tokens import folded
from coldray.errors import InputError, suggest

MOST_CATEGORIES = 100
NO_CATEGORY, OTHER_CATEGORIES = "(none)", "(other)"


@dataclass(frozen=True, eq=False)
class Strata:
    """`of_item` is each catalogue item's stratum, or -1. `bucket` and `category` describe each stratum.

    `positives` counts the users of each one's items. Strata are ordered by bucket. `category_names` is empty
    where the study has no category.
    """

    of_item: np.ndarray
    bucket: np.ndarray
    category: np.ndarray
    positives: np.ndarray
    bucket_names: tuple[str, ...]
    category_names: tuple[str, ...]

    @property
    def sizes(self) -> np.ndarray:
        """N_h: the items in each stratum."""
        return self.count(np.flatnonzero(self.of_item >= 0))

    def count(self, items: np.ndarray) -> np.ndarray:
        """How many of these testable items each stratum holds."""
        return np.bincount(self.of_item[items], minlength=len(self.bucket))

    def weights(self, target: str | Mapping[str, float]) -> np.ndarray:
        """w_h, summing to 1. A weight given to a bucket or category is spread over its items."""
        sizes = self.sizes
        if isinstance(target, str):
            weights = sizes if target == "population" else np.ones(len(sizes))
        else:
            part, given = self.by_name(target, "target")
            weights = np.nan_to_num(given) * sizes / np.bincount(part, sizes)[part]
        # An item that nobody took has no item metrics.
        weights = weights * (self.positives > 0)
        if not weights.sum():
            raise InputError("target: every weight is zero. Give a bucket or category a positive weight.")
        return weights / weights.sum()

    def by_name(self, given: Mapping[str, float], key: str) -> tuple[np.ndarray, np.ndarray]:
        """For values by bucket name or by category name: each stratum's part, and its value or NaN."""
        for part, names in ((self.bucket, self.bucket_names), (self.category, self.category_names)):
            if names and set(given) <= set(names):
                return part, np.array([given.get(name, np.nan) for name in names])[part]
        known = (*self.bucket_names, *self.category_names)
        for name in given:
            if name not in known:
                raise InputError(f"{key}: {name!r} is no bucket and no category. {suggest(name, known)}")
        raise InputError(f"{key}: name either buckets or categories, not both.")


def stratify(eligible: np.ndarray, popularity: np.ndarray, categories: np.ndarray | None, buckets: int) -> Strata:
    """The strata of the `eligible` items. `popularity` and `categories` cover the whole catalogue."""
    bucket, bucket_names = popularity_buckets(popularity[eligible], buckets)
    category, names = (0, ()) if categories is None else _rarest_categories(categories[eligible])
    width = max(len(names), 1)
    present, stratum = np.unique(bucket * width + category, return_inverse=True)
    of_item = np.full(len(popularity), -1)
    of_item[eligible] = stratum
    positives = np.bincount(stratum, popularity[eligible]).astype(np.int64)
    return Strata(of_item, present // width, present % width, positives, bucket_names, names)


def popularity_buckets(popularity: np.ndarray, most: int) -> tuple[np.ndarray, tuple[str, ...]]:
    """Each item's quantile bucket, closed on the right, and the buckets' ranges as their names.

    Items without a user have a bucket of their own, beyond `most`.
    """
    ordered = np.sort(popularity[popularity > 0])
    quantiles = ordered[(np.arange(1, most + 1) * len(ordered) - 1) // most] if len(ordered) else ordered
    tops = np.union1d(quantiles, popularity[popularity == 0][:1])
    bucket = np.searchsorted(tops, popularity)
    bottoms = [popularity[bucket == b].min() for b in range(len(tops))]
    # A spreadsheet would read "2-3" as a date.
    names = (f"{low}" if low == top else f"{low} to {top}" for low, top in zip(bottoms, tops, strict=True))
    return bucket, tuple(names)


def _rarest_categories(categories: np.ndarray) -> tuple[np.ndarray, tuple[str, ...]]:
    spellings = Counter(name for names in categories for name in names)
    usual = {folded(name): name for name in sorted(spellings, key=lambda name: (spellings[name], name))}
    rows = [{usual[folded(name)] for name in names} for names in categories]
    sizes = Counter(name for row in rows for name in row)
    rarest = [min(row, key=lambda name: (sizes[name], name), default=NO_CATEGORY) for row in rows]
    used = Counter(rarest)
    kept = set(sorted(used, key=lambda name: (-used[name], name))[:MOST_CATEGORIES])
    names, index = np.unique([name if name in kept else OTHER_CATEGORIES for name in rarest], return_inverse=True)
    return index, tuple(names.tolist())


def miss_chance(prevalence: float | np.ndarray, draws: int) -> float | np.ndarray:
    """The chance that an unstratified draw of this many items holds none of a class."""
    return (1 - prevalence) ** draws
