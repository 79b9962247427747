"""How many test items each stratum gets."""

import numpy as np

from coldray.errors import InputError


def allocate(importance: np.ndarray, available: np.ndarray, total: int, minimum: int) -> np.ndarray:
    """Integers m_h that sum to `total` and minimise Σ importance_h² / m_h, with importance_h = w_h s_h.

    Each lies between `minimum` and what is available. The sum is convex and separable, so giving each
    next item to the stratum that gains most is optimal. A stratum without variance gains nothing, and
    gets more than the minimum only once all the others are exhausted.
    """
    counts = np.minimum(available, minimum)
    if counts.sum() > total:
        raise InputError(
            f"split: {len(counts)} strata of at least {minimum} test items need {counts.sum()}, and there are "
            f"only {total}. Raise split.test, or lower split.min_per_stratum or split.buckets."
        )
    # Each item that could be added: its stratum, and how many that stratum would have before it.
    stratum = np.repeat(np.arange(len(counts)), available - counts)
    before = np.concatenate(list(map(np.arange, counts, available)))
    gain = importance[stratum] ** 2 / (before * (before + 1))
    added = np.lexsort((stratum, before, -gain))[: total - counts.sum()]
    return counts + np.bincount(stratum[added], minlength=len(counts))


def pilot_spreads(values: np.ndarray, stratum: np.ndarray, strata: int) -> np.ndarray:
    """Each stratum's standard deviation of `values`, which may hold NaN.

    A pilot has few items per stratum, so each variance borrows two degrees of freedom from the pooled one.
    """
    seen = np.isfinite(values)
    values, stratum = values[seen], stratum[seen]
    sizes = np.bincount(stratum, minlength=strata)
    means = np.bincount(stratum, values, strata) / np.maximum(sizes, 1)
    squares, freedom = np.bincount(stratum, (values - means[stratum]) ** 2, strata), np.maximum(sizes - 1, 0)
    pooled = squares.sum() / freedom.sum() if freedom.any() else 1.0
    return np.sqrt((squares + 2 * pooled) / (freedom + 2))
