"""The conditional logit (McFadden 1974), in which each visit's weights are linear in its context.

A visit with context c gives an item with signals x the score c W x, and takes it with a chance in proportion to
e^score.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from coldray.utils.jit import njit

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
    def penalties(self) -> np.ndarray:
        by_term = [_SHARED_PENALTY] + [_CONTEXT_PENALTY] * (self.context.shape[1] - 1)
        return np.repeat(by_term, self.signals.shape[1])


class _Loss:
    """The penalised loss at some flattened weights, with each visit's part of its derivatives."""

    def __init__(self, choices: Choices, weights: np.ndarray) -> None:
        self.weights, self._choices = weights, choices
        by_visit = (choices.context @ weights.reshape(choices.context.shape[1], -1)).astype(np.float32)
        loss, self._slopes, self._curvatures = _terms(choices.signals, choices.taken, choices.starts, by_visit)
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


@njit(cache=True, nogil=True)
def _terms(
    signals: np.ndarray, taken: np.ndarray, starts: np.ndarray, weights: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """The negative log-likelihood, and each visit's slope and curvature of the log-likelihood in its own weights."""
    visits, width = weights.shape
    loss, slopes, curvatures = 0.0, np.zeros((visits, width), np.float32), np.zeros((visits, width, width), np.float32)
    for visit in range(visits):
        own, labels = signals[starts[visit] : starts[visit + 1]], taken[starts[visit] : starts[visit + 1]]
        mass = labels.sum()
        if mass == 0:
            continue
        scores = own @ weights[visit]
        scores -= scores.max()
        # The floor keeps the products below out of the slow subnormal range.
        odds = np.exp(np.maximum(scores, np.float32(-30)))
        loss += mass * np.log(odds.sum()) - (labels * scores).sum()
        expected = odds * (mass / odds.sum())
        mean = expected @ own
        slopes[visit] = labels @ own - mean
        spread = (own - mean / mass) * np.sqrt(expected).reshape(-1, 1)
        curvatures[visit] = spread.T @ spread
    return loss, slopes, curvatures
