"""The logistic regression that meta-methods learn on validation labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from coldray.core.content import Content
from coldray.core.fitting import Chosen
from coldray.core.scores import Scores, total, user_blocks
from coldray.core.training import Training, Transfer, Validation
from coldray.errors import Unsupported
from coldray.methods.steps import once_per_content

Signals = Callable[[Content], Sequence[Scores]]
_PAIRS_PER_CLASS = 40_000


def sample_pairs(
    signals: Sequence[Scores], validation: Validation, rng: Generator, per_class: int = _PAIRS_PER_CLASS
) -> tuple[np.ndarray, np.ndarray]:
    """The signals, (pairs, signals), and the labels of up to about `per_class` pairs of each class."""
    labels = validation.labels[validation.users]
    negatives = labels.shape[0] * labels.shape[1] - labels.nnz
    if not negatives:
        raise Unsupported("needs a validation pair without an interaction, and this split has none")
    chances = np.array([per_class / negatives, per_class / labels.nnz], np.float32)
    values, classes = [], []
    for rows in user_blocks(*labels.shape):
        positive = labels[rows].toarray().ravel() > 0
        drawn = np.flatnonzero(rng.random(len(positive), np.float32) < np.where(positive, *chances[::-1]))
        values.append(np.column_stack([s.block(validation.users[rows]).ravel()[drawn] for s in signals]))
        classes.append(positive[drawn])
    return np.vstack(values).astype(np.float64), np.concatenate(classes)


def stack(train: Training, fit_members: Callable[[Training], Signals], rng: Generator) -> Transfer:
    """The log-odds of a logistic regression on standardised signals, with balanced classes.

    Log-odds rank as the probability does, but do not saturate into false ties.
    """
    from sklearn.linear_model import LogisticRegression

    validation = train.validation
    # The labels are the stacker's alone: a member that had seen them would look better than it is.
    signals = fit_members(train.with_validation(None))
    x, y = sample_pairs(signals(validation.content), validation, rng)
    centre, spread = x.mean(axis=0), x.std(axis=0)
    spread[spread <= 1e-6 * np.abs(centre)] = np.inf
    model = LogisticRegression(class_weight="balanced", solver="newton-cholesky").fit((x - centre) / spread, y)
    weights = model.coef_[0] / spread

    def stacked(signals: Signals) -> Transfer:
        return once_per_content(signals, Total(weights))

    return Chosen(stacked(fit_members(train.final)), before=stacked(signals)) if train.final else stacked(signals)


@dataclass(frozen=True, eq=False)
class Total:
    """From signals to their weighted sum."""

    weights: np.ndarray

    def __call__(self, signals: Sequence[Scores]) -> Scores:
        return total(signals, self.weights)
