"""The conditional logit (McFadden 1974), in which each visit's weights are linear in its context.

A visit with context c gives an item with signals x the score c W x, and takes it with a chance in proportion to
e^score.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from coldray.utils.jit import njit
from coldray.utils.lanes import LANES, filled, load, store, total, whole_lanes

# The ridge penalties on the weights that all visits share, and on how those change with the context.
_SHARED_PENALTY, _CONTEXT_PENALTY = 3.0, 30.0
_MOST_STEPS, _MOST_HALVINGS, _CONVERGED = 30, 20, 0.5
_FOLDS = 5


@dataclass(frozen=True, eq=False)
class Choices:
    """The shortlists of some visits, one after another. Visit v has the rows from `starts[v]` up to `starts[v + 1]`.

    `signals` is (rows, signals), and `taken` weighs each row as a label. `context` is (visits, terms), with 1 first.
    """

    signals: np.ndarray
    taken: np.ndarray
    starts: np.ndarray
    context: np.ndarray

    def scores(self, by_visit: np.ndarray) -> np.ndarray:
        """Each row's score, given each visit's weights."""
        return np.einsum("ij,ij->i", self.signals, by_visit.astype(np.float32).repeat(np.diff(self.starts), axis=0))

    @cached_property
    def padded(self) -> np.ndarray:
        return whole_lanes(self.signals)

    @cached_property
    def penalties(self) -> np.ndarray:
        by_term = [_SHARED_PENALTY] + [_CONTEXT_PENALTY] * (self.context.shape[1] - 1)
        return np.repeat(by_term, self.signals.shape[1])


class _Loss:
    """The penalised loss at some flattened weights, with each visit's part of its derivatives."""

    def __init__(self, choices: Choices, weights: np.ndarray) -> None:
        self.weights, self._choices = weights, choices
        by_visit = whole_lanes(choices.context @ weights.reshape(choices.context.shape[1], -1))
        slopes, curvatures = np.zeros_like(by_visit), np.zeros((*by_visit.shape, by_visit.shape[1]), np.float32)
        loss = _terms(choices.padded, choices.taken, choices.starts, by_visit, slopes, curvatures)
        own = choices.signals.shape[1]
        self._slopes, self._curvatures = slopes[:, :own], np.ascontiguousarray(curvatures[:, :own, :own])
        self.loss = loss + choices.penalties @ weights**2 / 2

    def newton_step(self, visits: np.ndarray | slice = slice(None)) -> tuple[np.ndarray, float]:
        """The step to the optimum of these visits alone, and twice the loss that it is expected to save."""
        context, penalties = self._choices.context[visits], self._choices.penalties
        terms, signals = context.shape[1], self._slopes.shape[1]
        slope = (context.T @ self._slopes[visits]).ravel() - penalties * self.weights
        products = (context[:, :, None] * context[:, None]).reshape(len(context), -1)
        curvature = (products.T @ self._curvatures[visits].reshape(len(context), -1)).reshape(terms, terms, signals, -1)
        step = np.linalg.solve(curvature.swapaxes(1, 2).reshape(len(slope), -1) + np.diag(penalties), slope)
        return step, float(step @ slope)


def fit_logit(choices: Choices) -> tuple[np.ndarray, np.ndarray]:
    """W by Newton's method, and each row's score from a fit without its fifth of the visits.

    One more step from the optimum stands in for each such fit.
    """
    point = _Loss(choices, np.zeros(len(choices.penalties)))
    for _ in range(_MOST_STEPS):
        step, saving = point.newton_step()
        if saving < _CONVERGED:
            break
        tries = (_Loss(choices, point.weights + step / 2**halvings) for halvings in range(_MOST_HALVINGS))
        if (better := next((one for one in tries if one.loss <= point.loss), None)) is None:
            break
        point = better
    (visits, terms), signals = choices.context.shape, choices.signals.shape[1]
    folds, unseen = np.arange(visits) * _FOLDS // visits, np.empty((visits, signals))
    for fold in range(_FOLDS):
        without = point.weights + point.newton_step(folds != fold)[0]
        unseen[folds == fold] = choices.context[folds == fold] @ without.reshape(terms, signals)
    return point.weights.reshape(terms, signals), choices.scores(unseen)


@njit(cache=True, nogil=True, fastmath={"contract"}, error_model="numpy")
def _terms(
    signals: np.ndarray,
    taken: np.ndarray,
    starts: np.ndarray,
    weights: np.ndarray,
    slopes: np.ndarray,
    curvatures: np.ndarray,
) -> float:
    """The negative log-likelihood.

    Each visit's slope and curvature of the log-likelihood in its own weights are stored.

    The width is a multiple of the lanes.
    """
    (visits, width), loss, zero = weights.shape, 0.0, filled(np.float32(0))
    chances, mean = np.empty(len(taken), np.float32), np.empty(width, np.float32)
    for visit in range(visits):
        rows, mass, highest, odds = range(np.uint64(starts[visit]), np.uint64(starts[visit + 1])), 0.0, -np.inf, 0.0
        for row in rows:
            mass += taken[row]
        if mass == 0:
            continue
        for row in rows:
            sums = zero
            for f in range(0, width, LANES):
                sums = sums + load(signals, np.int64(row) * width + f) * load(weights, visit * width + f)
            chances[row] = total(sums)
            highest, loss = max(highest, chances[row]), loss - taken[row] * chances[row]
        for row in rows:
            # The floor keeps the products below out of the slow subnormal range.
            chances[row] = np.exp(np.float32(max(chances[row] - highest, -30.0)))
            odds += chances[row]
        loss += mass * (np.log(odds) + highest)
        for f in range(0, width, LANES):
            expected = chosen = zero
            for row in rows:
                own = load(signals, np.int64(row) * width + f)
                expected, chosen = expected + filled(chances[row]) * own, chosen + filled(taken[row]) * own
            store(mean, f, expected / filled(np.float32(odds)))
            store(slopes, visit * width + f, chosen - filled(np.float32(mass)) * load(mean, f))
        _covariance(signals, chances, rows.start, rows.stop, mean, np.float32(mass / odds), curvatures[visit])
    return loss


@njit(cache=True, fastmath={"contract"}, allocates=False)
def _covariance(
    signals: np.ndarray, chances: np.ndarray, start: int, stop: int, mean: np.ndarray, scale: float, out: np.ndarray
) -> None:
    """`scale` times the sum over some rows of their chance times the outer product of their distance from the mean."""
    width = len(mean)
    for f in range(0, width, LANES):
        # Four rows of the result at once keep the processor's adders busy.
        for g in range(0, width, 4):
            a = b = c = d = filled(np.float32(0))
            for row in range(start, stop):
                own = filled(chances[row]) * (load(signals, np.int64(row) * width + f) - load(mean, f))
                a, b = a + own * filled(signals[row, g]), b + own * filled(signals[row, g + 1])
                c, d = c + own * filled(signals[row, g + 2]), d + own * filled(signals[row, g + 3])
            for step, sums in enumerate((a, b, c, d)):
                store(out, (g + step) * width + f, sums * filled(scale))
