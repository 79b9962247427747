"""Stratified draws of items."""

import numpy as np
from numpy.random import Generator

from coldray.scenarios.strata import Strata


def deal(strata: Strata, items: np.ndarray, hands: int, rng: Generator) -> np.ndarray:
    """A hand for each item, dealt in turn, so that every bucket and stratum is even to within one."""
    dealt = np.empty(len(items), np.int64)
    dealt[_stratified_order(strata, items, rng)] = np.resize(rng.permutation(hands), len(items))
    return dealt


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
