"""Scores into probabilities, fitted on validation items. No ranking metric ever sees the result."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression

from coldray.core.scores import Scores, checked_block, row_blocks

Calibrator = Callable[[np.ndarray], np.ndarray]
# Interactions are rare, so the reliability curve needs its bins on a log scale.
RELIABILITY_EDGES = np.concatenate([[0], np.geomspace(1e-4, 1, 17)])
_MOST_PAIRS = 2_000_000


def platt(scores: np.ndarray, labels: np.ndarray) -> Calibrator:
    """A logistic curve. It never falls, so it keeps the order."""
    centre, spread = scores.mean(), scores.std() or 1.0
    model = LogisticRegression(solver="newton-cholesky").fit(((scores - centre) / spread)[:, None], labels)
    slope, intercept = model.coef_[0, 0], model.intercept_[0]
    if slope <= 0:
        return base_rate(scores, labels)
    return lambda new: expit(slope * (new - centre) / spread + intercept)


def isotonic(scores: np.ndarray, labels: np.ndarray) -> Calibrator:
    """The best rising step function, with each step shrunk a little to the base rate, to keep it off 0 and 1."""
    fitted = IsotonicRegression().fit_transform(scores, labels)
    levels, step, sizes = np.unique(fitted, return_inverse=True, return_counts=True)
    starts = np.full(len(levels), np.inf)
    np.minimum.at(starts, step, scores)
    rate = labels.mean()
    prior = 0.5 / min(rate, 1 - rate)
    smoothed = IsotonicRegression().fit_transform(
        starts, (levels * sizes + prior * rate) / (sizes + prior), sample_weight=sizes
    )
    return lambda new: smoothed[np.maximum(np.searchsorted(starts, new, "right") - 1, 0)]


def base_rate(scores: np.ndarray, labels: np.ndarray) -> Calibrator:
    """The validation rate, whatever the score."""
    rate = labels.mean()
    return lambda new: np.full(new.shape, rate)


CALIBRATORS = {"platt": platt, "isotonic": isotonic, "base_rate": base_rate}


def calibrate(
    kinds: tuple[str, ...],
    validation: tuple[Scores, sparse.csr_array],
    test: tuple[Scores, sparse.csr_array],
    rng: np.random.Generator,
) -> dict[str, dict[str, float | list[float]]]:
    """Log loss, Brier score and reliability sums on all test pairs, for each kind and the base rate."""
    scores, labels = validation
    users = np.sort(rng.permutation(labels.shape[0])[: max(1, _MOST_PAIRS // labels.shape[1])])
    x, y = scores.block(users).ravel().astype(np.float64), labels[users].toarray().ravel() > 0
    if y.all() or not y.any():
        return {}
    return {kind: _assess(CALIBRATORS[kind](x, y), *test) for kind in (*kinds, "base_rate")}


def _assess(calibrator: Calibrator, scores: Scores, labels: sparse.csr_array) -> dict[str, float | list[float]]:
    bins = len(RELIABILITY_EDGES) - 1
    losses, curve = np.zeros(2), np.zeros((3, bins))
    for rows in row_blocks(labels.shape[0], 8 * labels.shape[1]):
        p = np.clip(calibrator(checked_block(scores, rows).ravel().astype(np.float64)), 1e-15, 1 - 1e-15)
        y = labels[rows].toarray().ravel() > 0
        losses += -np.log(np.where(y, p, 1 - p)).sum(), np.square(p - y).sum()
        where = np.searchsorted(RELIABILITY_EDGES, p) - 1
        curve += [np.bincount(where, weights, bins) for weights in (None, p, y)]
    log_loss, brier = losses / (labels.shape[0] * labels.shape[1])
    pairs, predicted, observed = curve.tolist()
    return {
        "log_loss": log_loss,
        "brier": brier,
        "pairs": pairs,
        "predicted": predicted,
        "observed": observed,
    }
