"""Intervals for new items and new users like these. docs/statistics.md derives the formula."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from coldray.analysis.cells import mean_of_known, variance_of_known
from coldray.metrics.sums import Sums, ratio
from coldray.scenarios.design import Design

LEVEL = 0.95
# Other items would also be other training data, which no split can show. The factor is from simulation.
_AS_TRAINING_TOO = 1.5


@dataclass(frozen=True, eq=False)
class Series:
    """`values` is (splits, ...), NaN where a split has none.

    `shifts` is (splits, user groups, ...): how far a value moves when a group of users is left out, NaN
    where the group holds none of its users. It is None for what is no mean over users.
    """

    values: np.ndarray
    shifts: np.ndarray | None = None

    def __sub__(self, other: "Series") -> "Series":
        """Paired differences, on the splits that both have."""
        shifts = None if self.shifts is None or other.shifts is None else self.shifts - other.shifts
        return Series(self.values - other.values, shifts)

    def column(self, index: int) -> "Series":
        return Series(self.values[..., index], None if self.shifts is None else self.shifts[..., index])


@dataclass(frozen=True, eq=False)
class Estimate:
    """A mean over splits. `variance` is that of the mean, and NaN where it cannot be told.

    Of it, `monte_carlo` is the part that more seeds remove. `users` is the user jackknife alone.
    """

    splits: Any
    mean: Any
    sd: Any
    variance: Any
    freedom: Any
    monte_carlo: Any
    users: Any

    @property
    def margin(self) -> Any:
        return special.stdtrit(self.freedom, (1 + LEVEL) / 2) * np.sqrt(self.variance)

    @property
    def low(self) -> Any:
        return self.mean - self.margin

    @property
    def high(self) -> Any:
        return self.mean + self.margin

    @property
    def p(self) -> Any:
        """The two-sided p-value of a true mean of zero. A difference of mere rounding is none."""
        size = np.where(np.abs(self.mean) < 1e-12, 0, np.abs(self.mean))
        return 2 * special.stdtr(self.freedom, -size / np.maximum(np.sqrt(self.variance), 1e-150))


def over_users(values: np.ndarray, sums: Sums) -> Series:
    """A series of means over users, from their (splits, user groups, ..., metrics) sums."""
    totals, count = sums.totals, sums.counts
    all_count = count.sum(axis=1, keepdims=True)
    mean = ratio(totals.sum(axis=1, keepdims=True), all_count)
    return Series(values, ratio(count * mean - totals, np.where(count > 0, all_count - count, 0)))


def estimate(series: Series, design: Design, share: np.ndarray | None = None) -> Estimate:
    """The mean of a series, with its variance over items, users and seeds.

    `share` replaces the design's, for a series of some of the items.
    """
    values = series.values
    splits, mean, spread = (~np.isnan(values)).sum(axis=0), mean_of_known(values), variance_of_known(values)
    users, interaction, user_freedom = _user_terms(series)
    if design.fixed:
        variance = users if series.shifts is not None else np.full_like(mean, np.nan)
        return Estimate(splits, mean, np.sqrt(spread), variance, user_freedom, np.nan * mean, users)

    share = np.asarray(design.share) if share is None else share
    odds, by_seed = ratio(share, 1 - share), values.reshape(-1, design.folds, *values.shape[1:])
    if design.relation == "draws":
        items, both, monte_carlo, item_freedom = spread * odds, interaction * odds, spread / splits, splits - 1
    else:
        # A seed tests every item once, so only its folds differ by their items, and only seeds by chance.
        items, both = (
            mean_of_known(variance_of_known(by_seed, axis=1)) * share,
            interaction * odds * ratio(splits - 1, splits),
        )
        seed_means = mean_of_known(by_seed, axis=1)
        seeds = (~np.isnan(seed_means)).sum(axis=0)
        monte_carlo = np.where(seeds > 1, ratio(variance_of_known(seed_means), seeds), spread / splits)
        item_freedom = splits - seeds
    # The luck of one user with one item shows in both terms, and counts once.
    both = np.minimum(both, np.minimum(items, users))
    over_splits, over_groups = _AS_TRAINING_TOO * (items - both) + both + monte_carlo, users - both
    variance = over_splits + over_groups
    freedom = ratio(variance**2, ratio(over_splits**2, item_freedom) + over_groups**2 / user_freedom)
    return Estimate(splits, mean, np.sqrt(spread), variance, np.nan_to_num(freedom, nan=1), monte_carlo, users)


def _user_terms(series: Series) -> tuple[Any, Any, Any]:
    """The user jackknife of the mean over splits, that of one split's departure from it, and their freedom.

    Only groups that hold users count.
    """
    if series.shifts is None:
        return 0.0, 0.0, np.inf
    held = ~np.isnan(series.shifts)
    groups, splits = held.any(axis=0).sum(axis=0), (~np.isnan(series.values)).sum(axis=0)
    shifts = np.where(held, series.shifts, 0)
    mean = np.where(held.any(axis=0), ratio(shifts.sum(axis=0, dtype=np.float64), splits), np.nan)
    users = variance_of_known(mean) * ratio((groups - 1) ** 2, groups)
    squares = np.einsum("jg...,jg...->...", shifts, shifts) - splits * np.nansum(mean**2, axis=0)
    interaction = ratio(np.maximum(squares, 0), splits - 1) * ratio(groups - 1, groups)
    return users, interaction, np.maximum(groups - 1, 1)


def holm(p: np.ndarray) -> np.ndarray:
    """Holm's step-down adjustment, over the p-values that are not NaN."""
    adjusted = np.full(len(p), np.nan)
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted
