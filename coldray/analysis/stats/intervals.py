"""Intervals for new items and new users like these. docs/statistics.md derives the formula."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from coldray.analysis.cells import mean_of_known, variance_of_known
from coldray.metrics.sums import Sums, ratio
from coldray.trials.design import Design

LEVEL = 0.95
# Other items would also be other training data, which no split can show. The factor is from simulation.
_AS_TRAINING_TOO = 1.5
# The blocks of a launch share their items and their training data, which no block can show. This too is from
# simulation.
_SHARED_BY_BLOCKS = 2.0
_WINDOWS_FOR_REFITS, _WINDOWS_FOR_A_LINE = 3, 4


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

    def times(self, factor: float) -> "Series":
        return Series(self.values * factor, None if self.shifts is None else self.shifts * factor)

    def at(self, *index: Any) -> "Series":
        """Part of it, by the axes that follow the splits and the groups."""
        return Series(self.values[:, *index], None if self.shifts is None else self.shifts[:, :, *index])


@dataclass(frozen=True, eq=False)
class Estimate:
    """A mean over splits. Its variance is the sum of three terms, and NaN where it cannot be told.

    `over_items` and `over_seeds` are told from the splits, with `split_freedom`, and `over_users` from the groups
    of users. `over_seeds` is the Monte Carlo variance. One seed of folds cannot tell that from `over_items`, so it
    has only what that leaves out, and `monte_carlo` is the most that it can be. `users` is the whole user jackknife.

    `by_split` and `by_users` say how each split, and each group of users, departs from the mean, along their first
    axis.
    """

    splits: Any
    mean: Any
    sd: Any
    over_items: Any
    over_seeds: Any
    over_users: Any
    split_freedom: Any
    user_freedom: Any
    monte_carlo: Any
    users: Any
    by_split: np.ndarray
    by_users: np.ndarray

    @property
    def variance(self) -> Any:
        return self.over_items + self.over_seeds + self.over_users

    @property
    def errors(self) -> np.ndarray:
        """The departures, with squares that sum to the variance. Those of two means multiply to their covariance."""
        parts = (self.by_split, self.over_items + self.over_seeds), (self.by_users, self.over_users)
        scaled = [own * np.sqrt(ratio(variance, np.nansum(own**2, axis=0))) for own, variance in parts]
        return np.nan_to_num(np.concatenate(scaled))

    @property
    def freedom(self) -> Any:
        """Satterthwaite's degrees of freedom."""
        of_splits = ratio((self.over_items + self.over_seeds) ** 2, self.split_freedom)
        return np.nan_to_num(ratio(self.variance**2, of_splits + self.over_users**2 / self.user_freedom), nan=1)

    def at(self, *index: Any) -> "Estimate":
        """Part of it."""
        shape, fields = np.shape(self.mean), dict(vars(self))
        departures = {name: fields.pop(name)[:, *index] for name in ("by_split", "by_users")}
        return Estimate(**{name: np.broadcast_to(own, shape)[index] for name, own in fields.items()}, **departures)

    def with_more_seeds(self, times: Any) -> "Estimate":
        """What `times` as many seeds would give, if they showed the same mean and spreads."""
        return replace(
            self,
            over_seeds=self.over_seeds / times,
            monte_carlo=self.monte_carlo / times,
            split_freedom=self.split_freedom * times,
        )

    @property
    def margin(self) -> Any:
        return special.stdtrit(self.freedom, (1 + LEVEL) / 2) * np.sqrt(self.variance)

    def interval(self, lowest: Any, highest: Any) -> tuple[Any, Any]:
        """The interval, without what lies beyond the values that are possible."""
        return np.maximum(self.mean - self.margin, lowest), np.minimum(self.mean + self.margin, highest)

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


@dataclass(frozen=True, eq=False)
class _SplitTerms:
    """What the splits tell of a mean's variance: I and M of docs/statistics.md, and their freedom.

    `to_both` scales the jackknife of a split's departure to B. `over_seeds` is as much of M as is added to I.
    """

    items: Any
    to_both: Any
    monte_carlo: Any
    over_seeds: Any
    freedom: Any
    as_training_too: float = _AS_TRAINING_TOO


def estimate(series: Series, design: Design, share: np.ndarray | None = None) -> Estimate:
    """The mean of a series, with its variance over items, users and seeds.

    `share` replaces the design's, for a series of some of the items.
    """
    if design.by_visit and series.shifts is not None:
        return _over_visits(series, design)
    values = series.values
    share = np.asarray(design.share) if share is None else share
    users, interaction, user_freedom, by_users = _user_terms(series)
    match design.relation:
        case "folds":
            terms = _of_folds(values, design.folds, share)
        case "draws":
            terms = _of_draws(values, share)
        case "windows":
            terms = _of_windows(values)
        case "fixed":
            terms = _of_one_test_set(values, by_user=series.shifts is not None)
    # The luck of one user with one item shows in both terms, and counts once.
    both = 0.0 if design.one_test_set else np.minimum(interaction * terms.to_both, np.minimum(terms.items, users))
    return Estimate(
        splits=_count(values),
        mean=mean_of_known(values),
        sd=np.sqrt(variance_of_known(values)),
        over_items=terms.as_training_too * (terms.items - both) + both,
        over_seeds=terms.over_seeds,
        over_users=users - both,
        split_freedom=terms.freedom,
        user_freedom=user_freedom,
        monte_carlo=terms.monte_carlo,
        users=users,
        by_split=values - mean_of_known(values),
        by_users=by_users,
    )


def estimate_level(series: Series, design: Design, share: np.ndarray | None = None) -> Estimate:
    """The same for one entry's own values, where `estimate` is for a paired difference.

    One seed's folds can hide that a few items decide an entry's level. So that seed's chance counts at its largest.
    """
    found = estimate(series, design, share)
    return replace(found, over_seeds=found.monte_carlo) if design.relation == "folds" else found


def _over_visits(series: Series, design: Design) -> Estimate:
    """Two-way clustering by blocks of time and by groups of users (Cameron, Gelbach and Miller 2011).

    The series' groups are those of users within each block. A block departs from the mean of all windows or, among
    enough of them, from a straight line through time.
    """
    assert series.shifts is not None
    values, windows, mean = series.values, _count(series.values), mean_of_known(series.values)
    shifts = series.shifts.reshape(len(values), design.blocks, -1, *values.shape[1:])
    held = ~np.isnan(shifts)
    # What the visits of each window, block and group add to the mean.
    parts = ratio(-np.where(held, shifts, 0).astype(np.float64), windows)
    has_block = held.any(axis=2)
    of_window = np.nan_to_num(ratio(values - mean, windows * has_block.sum(axis=1)))
    times, groups = has_block.sum(axis=(0, 1)), held.any(axis=(0, 1)).sum(axis=0)
    by_block, by_users = parts.sum(axis=2) + has_block * of_window[:, None], parts.sum(axis=(0, 1))
    has_line = (windows >= _WINDOWS_FOR_A_LINE).astype(int)
    by_block -= has_line * _line_through(by_block, has_block)
    block_freedom, window_freedom = times - 1 - has_line, np.maximum(windows - 1 - has_line, 1)
    over_time = (by_block**2).sum(axis=(0, 1)) * ratio(times, block_freedom)
    # A refit's luck is shared by all the blocks of its window, and shows only in the spread among windows.
    over_windows = (by_block.sum(axis=1) ** 2).sum(axis=0) * windows / window_freedom
    over_refits = np.where(windows >= _WINDOWS_FOR_REFITS, np.maximum(over_windows - over_time, 0), 0)
    freedom = ratio(
        (over_time + over_refits) ** 2, ratio(over_time**2, block_freedom) + over_refits**2 / window_freedom
    )
    users = (by_users**2).sum(axis=0) * ratio(groups, groups - 1)
    # The luck of one user in one block shows in both terms, and counts once.
    both = np.minimum((parts**2).sum(axis=(0, 1, 2)), np.minimum(over_time, users))
    return Estimate(
        splits=windows,
        mean=mean,
        sd=np.sqrt(variance_of_known(values)),
        over_items=(1 if design.one_test_set else _SHARED_BY_BLOCKS) * (over_time + over_refits),
        over_seeds=0.0,
        over_users=users - both,
        split_freedom=np.where(over_refits > 0, freedom, block_freedom),
        user_freedom=np.maximum(groups - 1, 1),
        monte_carlo=np.full(values.shape[1:], np.nan),
        users=users,
        by_split=by_block.reshape(-1, *values.shape[1:]),
        by_users=by_users,
    )


def _line_through(departures: np.ndarray, held: np.ndarray) -> np.ndarray:
    """The least-squares line through some departures of mean zero, (windows, blocks, ...), where they are `held`."""
    places = np.arange(held.shape[0] * held.shape[1]).reshape(*held.shape[:2], *[1] * (held.ndim - 2))
    centred = held * np.nan_to_num(places - ratio((held * places).sum(axis=(0, 1)), held.sum(axis=(0, 1))))
    return centred * np.nan_to_num(ratio((centred * departures).sum(axis=(0, 1)), (centred**2).sum(axis=(0, 1))))


def _of_folds(values: np.ndarray, folds: int, share: np.ndarray) -> _SplitTerms:
    """A seed tests every item once, so only its folds differ by their items, and only seeds by chance."""
    by_seed = values.reshape(-1, folds, *values.shape[1:])
    seed_means = mean_of_known(by_seed, axis=1)
    splits, seeds = _count(values), _count(seed_means)
    items = mean_of_known(variance_of_known(by_seed, axis=1)) * share
    among_seeds, among_splits = ratio(variance_of_known(seed_means), seeds), variance_of_known(values) / splits
    return _SplitTerms(
        items=items,
        to_both=ratio(share, 1 - share) * ratio(splits - 1, splits),
        monte_carlo=np.where(seeds > 1, among_seeds, among_splits),
        # One seed's chance shows only in the spread among its folds. `items` has counted that, unless some are missing.
        over_seeds=np.where(seeds > 1, among_seeds, np.maximum(among_splits - items, 0)),
        freedom=splits - seeds,
    )


def _of_draws(values: np.ndarray, share: np.ndarray) -> _SplitTerms:
    """Nadeau and Bengio's correction for test sets that overlap."""
    splits, spread, odds = _count(values), variance_of_known(values), ratio(share, 1 - share)
    chance = spread / splits
    return _SplitTerms(items=spread * odds, to_both=odds, monte_carlo=chance, over_seeds=chance, freedom=splits - 1)


def _of_windows(values: np.ndarray) -> _SplitTerms:
    """Each window has other items, and other training data too. Seeds only train again, and remove none of this."""
    windows = _count(values)
    return _SplitTerms(
        items=ratio(variance_of_known(values), windows),
        to_both=ratio(np.ones(()), windows),
        monte_carlo=np.full(values.shape[1:], np.nan),
        over_seeds=0.0,
        freedom=windows - 1,
        as_training_too=1.0,
    )


def _of_one_test_set(values: np.ndarray, *, by_user: bool) -> _SplitTerms:
    """It tells nothing of other items. That leaves the users, and no variance at all of what is no mean over them."""
    unknown = np.full(values.shape[1:], np.nan)
    items = np.zeros_like(unknown) if by_user else unknown
    return _SplitTerms(items=items, to_both=0.0, monte_carlo=unknown, over_seeds=0.0, freedom=np.inf)


def _count(values: np.ndarray) -> Any:
    return (~np.isnan(values)).sum(axis=0)


def _user_terms(series: Series) -> tuple[Any, Any, Any, np.ndarray]:
    """The user jackknife of the mean over splits, that of one split's departure from it, their freedom, and its shifts.

    Only groups that hold users count.
    """
    if series.shifts is None:
        return 0.0, 0.0, np.inf, series.values[:0]
    held = ~np.isnan(series.shifts)
    groups, splits = held.any(axis=0).sum(axis=0), _count(series.values)
    shifts = np.where(held, series.shifts, 0)
    mean = np.where(held.any(axis=0), ratio(shifts.sum(axis=0, dtype=np.float64), splits), np.nan)
    users = variance_of_known(mean) * ratio((groups - 1) ** 2, groups)
    squares = np.einsum("jg...,jg...->...", shifts, shifts) - splits * np.nansum(mean**2, axis=0)
    interaction = ratio(np.maximum(squares, 0), splits - 1) * ratio(groups - 1, groups)
    return users, interaction, np.maximum(groups - 1, 1), mean - mean_of_known(mean)
