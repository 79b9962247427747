"""Scores into probabilities, fitted on validation items. No ranking metric ever sees the result."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from coldray.core.scores import checked_block, row_blocks
from coldray.core.training import Pairs

Calibrator = Callable[[np.ndarray], np.ndarray]
# Interactions are rare, so the reliability curve needs its bins on a log scale.
RELIABILITY_EDGES = np.concatenate([[0], np.geomspace(1e-4, 1, 17)])
_MOST_PAIRS = 2_000_000


@dataclass(frozen=True)
class Logistic:
    slope: float
    intercept: float

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return np.asarray(expit(self.slope * scores + self.intercept))


@dataclass(frozen=True, eq=False)
class Steps:
    """Each of the `levels` holds from its start on, and the first also below that."""

    starts: np.ndarray
    levels: np.ndarray

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return self.levels[np.maximum(np.searchsorted(self.starts, scores, "right") - 1, 0)]


def platt(scores: np.ndarray, labels: np.ndarray) -> Calibrator:
    """A logistic curve. It never falls, so it keeps the order."""
    # scikit-learn takes over a second to import, and most studies never calibrate.
    from sklearn.linear_model import LogisticRegression

    centre, spread = scores.mean(), scores.std() or 1.0
    model = LogisticRegression(solver="newton-cholesky").fit(((scores - centre) / spread)[:, None], labels)
    slope, intercept = model.coef_[0, 0], model.intercept_[0]
    if slope <= 0:
        return base_rate(scores, labels)
    return Logistic(float(slope / spread), float(intercept - slope * centre / spread))


def isotonic(scores: np.ndarray, labels: np.ndarray) -> Calibrator:
    """The best rising step function, with each step shrunk a little to the base rate, to keep it off 0 and 1."""
    from sklearn.isotonic import IsotonicRegression

    fitted = IsotonicRegression().fit_transform(scores, labels)
    levels, step, sizes = np.unique(fitted, return_inverse=True, return_counts=True)
    starts = np.full(len(levels), np.inf)
    np.minimum.at(starts, step, scores)
    rate = labels.mean()
    prior = 0.5 / min(rate, 1 - rate)
    smoothed = IsotonicRegression().fit_transform(
        starts, (levels * sizes + prior * rate) / (sizes + prior), sample_weight=sizes
    )
    return Steps(starts, smoothed)


def base_rate(scores: np.ndarray, labels: np.ndarray) -> Calibrator:
    """The validation rate, whatever the score."""
    return Steps(np.zeros(1), np.array([labels.mean()]))


CALIBRATORS = {"platt": platt, "isotonic": isotonic, "base_rate": base_rate}


def _flat(pairs: Pairs, users: slice | np.ndarray, block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The scores in these users' block that count, and their labels."""
    counted = slice(None) if pairs.masked is None else pairs.masked[users].toarray() == 0
    return block[counted].ravel().astype(np.float64), pairs.labels[users].toarray()[counted].ravel() > 0


def calibrate(
    kinds: tuple[str, ...], validation: Pairs, test: Pairs, rng: np.random.Generator
) -> dict[str, dict[str, float | list[float]]]:
    """Log loss, Brier score and reliability sums on all test pairs, for each kind and the base rate."""
    return {kind: _assess(one, test) for kind, one in fit_calibrators((*kinds, "base_rate"), validation, rng).items()}


def fit_calibrators(kinds: tuple[str, ...], validation: Pairs, rng: np.random.Generator) -> dict[str, Calibrator]:
    """One of each kind, or none if the pairs all have one label."""
    users = np.sort(rng.permutation(validation.labels.shape[0])[: max(1, _MOST_PAIRS // validation.labels.shape[1])])
    x, y = _flat(validation, users, validation.scores.block(users))
    return {} if y.all() or not y.any() else {kind: CALIBRATORS[kind](x, y) for kind in kinds}


def _assess(calibrator: Calibrator, test: Pairs) -> dict[str, float | list[float]]:
    bins = len(RELIABILITY_EDGES) - 1
    losses, curve = np.zeros(2), np.zeros((3, bins))
    for rows in row_blocks(test.labels.shape[0], 8 * test.labels.shape[1]):
        x, y = _flat(test, rows, checked_block(test.scores, rows))
        p = np.clip(calibrator(x), 1e-15, 1 - 1e-15)
        losses += -np.log(np.where(y, p, 1 - p)).sum(), np.square(p - y).sum()
        where = np.searchsorted(RELIABILITY_EDGES, p) - 1
        curve += [np.bincount(where, weights, bins) for weights in (None, p, y)]
    log_loss, brier = losses / curve[0].sum()
    pairs, predicted, observed = curve.tolist()
    return {
        "log_loss": log_loss,
        "brier": brier,
        "pairs": pairs,
        "predicted": predicted,
        "observed": observed,
    }
