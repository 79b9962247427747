"""Stratified draws of items."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from coldray.trials.strata import Strata


@dataclass(frozen=True, eq=False)
class StratifiedSampler:
    """A sampler that gives every fold its share of each bucket and of each category.

    A `joint` one also evens out their cross. That copies any chance link between category and popularity from the
    warm items to the test items, where a method is then paid for having learnt it.

    `groups` numbers each catalogue item's group, and a group's items always go together.
    """

    strata: Strata
    joint: bool = False
    groups: np.ndarray | None = None

    def assign_folds(self, items: np.ndarray, folds: int, rng: Generator) -> np.ndarray:
        """A fold for each of these items."""
        strata, units, unit_of = self._units(items)
        if self.joint:
            return assign_folds(strata, units, folds, rng)[unit_of]
        return even_out(strata, units, assign_folds(_buckets_alone(strata), units, folds, rng), rng)[unit_of]

    def draw(self, available: np.ndarray, share: float, rng: Generator, taken: float = 0.0) -> np.ndarray:
        """`share` of all testable items, from those that an earlier draw of `taken` has left `available`."""
        strata, units, unit_of = self._units(available)
        if self.groups is not None:
            # The groups' strata count only what is available.
            share, taken = share / (1 - taken), 0.0
        drawn = np.isin(units, proportional(strata if self.joint else _buckets_alone(strata), units, share, rng, taken))
        if not self.joint:
            drawn = even_out(strata, units, drawn.astype(np.int64), rng) == 1
        return available[drawn[unit_of]]

    def _units(self, items: np.ndarray) -> tuple[Strata, np.ndarray, np.ndarray]:
        """The units that are sampled: their strata, their indices in them, and each item's place among those.

        A group counts under its most popular item's stratum, and its bucket is divided further by the group's size.
        """
        if self.groups is None:
            return self.strata, items, np.arange(len(items))
        _, unit_of, sizes = np.unique(self.groups[items], return_inverse=True, return_counts=True)
        leading = np.zeros(len(sizes), np.int64)
        np.maximum.at(leading, unit_of, self.strata.of_item[items])
        size_class = np.ceil(2 * np.log2(sizes)).astype(np.int64)
        bucket = size_class * len(self.strata.bucket_names) + self.strata.bucket[leading]
        pairs, of_unit = np.unique(
            np.column_stack([bucket, self.strata.category[leading]]), axis=0, return_inverse=True
        )
        strata = replace(self.strata, of_item=of_unit, bucket=pairs[:, 0], category=pairs[:, 1])
        return strata, np.arange(len(sizes)), unit_of


def _buckets_alone(strata: Strata) -> Strata:
    buckets, place = np.unique(strata.bucket, return_inverse=True)
    of_item = np.where(strata.of_item >= 0, place[strata.of_item], -1)
    return replace(strata, of_item=of_item, bucket=buckets, category=np.zeros_like(buckets))


def even_out(strata: Strata, items: np.ndarray, fold: np.ndarray, rng: Generator) -> np.ndarray:
    """The folds of these items after swaps within buckets, until no swap makes the categories more even.

    A swap is drawn as if from all pairs of items that would help, so the cross stays as uneven as chance made it.
    """
    if not strata.category.any() or not fold.any():
        return fold
    stratum = strata.of_item[items]
    counts = np.zeros((fold.max() + 1, strata.bucket.max() + 1, strata.category.max() + 1), np.int64)
    np.add.at(counts, (fold, strata.bucket[stratum], strata.category[stratum]), 1)
    by_category = counts.sum(axis=1)
    excess = by_category - np.outer(by_category.sum(axis=1), by_category.sum(axis=0)) / len(items)
    # The noise only breaks ties between folds.
    excess += 1e-9 * rng.random(excess.shape)
    while sum(_swap(counts, excess, category, rng) for category in rng.permutation(excess.shape[1])):
        pass
    # Within a stratum all items are alike, so they fill the folds in a random order.
    in_strata = counts[:, strata.bucket, strata.category].T
    evened = np.empty_like(fold)
    shuffled = np.lexsort((rng.permutation(len(items)), stratum))
    evened[shuffled] = np.repeat(np.tile(np.arange(len(counts)), len(in_strata)), in_strata.ravel())
    return evened


def _swap(counts: np.ndarray, excess: np.ndarray, category: int, rng: Generator) -> bool:
    """Pass one item of a category from the fold with most of it to that with least, for another of its bucket.

    `counts` is (folds, buckets, categories), and `excess` is each fold's count of each category, less its share.
    """
    fullest, emptiest = excess[:, category].argmax(), excess[:, category].argmin()
    gap = excess[fullest] - excess[emptiest]
    if gap[category] <= 1:
        return False
    # The sum of the squared excesses falls where the two categories' gaps differ by more than 2.
    helps = gap[category] - gap > 2 + 1e-6
    pairs = np.cumsum(counts[fullest, :, category, None] * counts[emptiest] * helps)
    if not pairs[-1]:
        return False
    bucket, other = divmod(int(np.searchsorted(pairs, rng.integers(pairs[-1]), "right")), len(gap))
    for moved, source, target in ((category, fullest, emptiest), (other, emptiest, fullest)):
        counts[source, bucket, moved] -= 1
        counts[target, bucket, moved] += 1
        excess[source, moved] -= 1
        excess[target, moved] += 1
    return True


def assign_folds(strata: Strata, items: np.ndarray, folds: int, rng: Generator) -> np.ndarray:
    """A fold for each item, given in turn, so that every bucket and stratum is even to within one."""
    assigned = np.empty(len(items), np.int64)
    assigned[_stratified_order(strata, items, rng)] = np.resize(rng.permutation(folds), len(items))
    return assigned


def _stratified_order(strata: Strata, items: np.ndarray, rng: Generator) -> np.ndarray:
    """By bucket, then by stratum in a random order, then at random."""
    stratum = strata.of_item[items]
    shuffled = rng.permutation(len(strata.bucket))
    return np.lexsort((rng.permutation(len(items)), shuffled[stratum], strata.bucket[stratum]))


def proportional(strata: Strata, available: np.ndarray, share: float, rng: Generator, taken: float = 0.0) -> np.ndarray:
    """`share` of every bucket, evenly spaced over its strata, from what a draw of `taken` has left."""
    if not share:
        return available[:0]
    ordered = available[_stratified_order(strata, available, rng)]
    sizes = np.bincount(strata.bucket, strata.sizes)
    left = np.bincount(strata.bucket[strata.of_item[ordered]], minlength=len(sizes))
    # Making up half of the earlier draw's rounding keeps the warm items within one of their share too.
    wanted = share * sizes + (left - (1 - taken) * sizes) / 2
    counts = np.clip(np.rint(wanted), 0, left).astype(np.int64)
    if not counts.any():
        counts[np.argmax(np.where(left > 0, wanted, -np.inf))] = 1
    starts = np.cumsum(left) - left
    picks = [
        start + (np.arange(count) * size + rng.integers(size)) // count
        for start, size, count in zip(starts, left, counts, strict=True)
        if count
    ]
    return ordered[np.concatenate(picks)]
