"""The stratified estimator Σ w_h R_h of item-level metrics, and its variance."""

import numpy as np

from coldray.analysis.cells import mean_of_known
from coldray.metrics.sums import Sums, ratio


def weighted_values(sums: Sums, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each split's value, (splits, targets, metrics), and the weight of unobserved strata, (targets, metrics).

    `sums` is (splits, strata, metrics), NaN for a split without a result, and `weights` (targets, strata).
    A single split can miss a small stratum that the study as a whole observes. So R_h is pooled over splits,
    and a split's value is Σ w_h R_h plus its own items' departures from it. The values average to the pooled
    estimate, and each is the split's own Σ w_h R_h where all splits test the same counts.
    """
    typical = sums.apply(mean_of_known)
    pooled, seen = np.nan_to_num(typical.means), typical.counts > 0
    departures = (sums.totals - pooled * sums.counts) / np.where(seen, typical.counts, 1)
    observed = weights @ seen
    missing = ratio(weights @ ~seen, weights.sum(axis=1, keepdims=True))
    return ratio(weights @ (pooled + departures), observed), missing


def stratified_variance(
    weights: np.ndarray, variances: np.ndarray, tested: np.ndarray, sizes: np.ndarray | None = None
) -> np.ndarray:
    """Σ w_h² s_h² / m_h over the last axis, for a fixed model and independent losses.

    With `sizes`, the target is this very catalogue, and each term is times (1 - m_h / N_h).
    """
    unseen = 1.0 if sizes is None else 1 - tested / sizes
    return np.nansum(ratio(weights**2 * variances * unseen, tested), axis=-1)


def stratum_variances(sums: Sums, squares: np.ndarray) -> np.ndarray:
    """s_h², (strata, metrics), pooled within splits. A stratum too small to tell gets the mean of the others."""
    count = sums.counts
    within = np.nansum(squares - ratio(sums.totals**2, count), axis=0).clip(0)
    freedom = np.nansum(np.maximum(count - 1, 0), axis=0)
    return np.where(freedom > 0, ratio(within, freedom), ratio(within.sum(axis=0), freedom.sum(axis=0)))
