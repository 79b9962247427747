"""Meta-methods: logistic regressions over other methods' scores, learnt on val-cold labels."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator
from scipy import sparse

from coldray.core.content import Content
from coldray.core.fitting import Chosen
from coldray.core.scores import Scores, row_blocks, total, user_blocks
from coldray.core.training import Grid, Size, Training, Transfer, Validation
from coldray.errors import Unsupported
from coldray.linalg.neighbour_search import Neighbours, by_similarity, equally
from coldray.methods.baselines import GroupedMostPopular, GroupedMostPopularPersonal
from coldray.methods.neighbours import Average, KnnScoreAvg, finder
from coldray.methods.regression import ALPHA_GRID, Linmap, ridge_memory
from coldray.methods.steps import Each, chain, once_per_content
from coldray.utils.constraints import Count, Positive
from coldray.utils.jit import njit

Members = Callable[[Content], Sequence[Scores]]
_K_GRID: Grid = {"k": (5, 10, 20, 40, 80)}
_GROUPED = GroupedMostPopularPersonal(), GroupedMostPopular()
_PAIRS_PER_CLASS = 40_000


class _Stack(ABC):
    """The log-odds of a logistic regression on its members' standardised scores, with balanced classes.

    Log-odds rank as the probability does, but do not saturate into false ties.
    """

    refits: ClassVar[bool] = True

    @abstractmethod
    def fit_members(self, train: Training, rng: Generator) -> Members: ...

    def fit(self, train: Training, rng: Generator) -> Transfer:
        from sklearn.linear_model import LogisticRegression

        validation = train.validation
        # The labels are the stacker's alone: a member that had seen them would look better than it is.
        members = self.fit_members(train.with_validation(None), rng)
        x, y = _sample_pairs(members(validation.content), validation, rng)
        centre, spread = x.mean(axis=0), x.std(axis=0)
        spread[spread <= 1e-6 * np.abs(centre)] = np.inf
        model = LogisticRegression(class_weight="balanced", solver="newton-cholesky").fit((x - centre) / spread, y)
        combine = Total(model.coef_[0] / spread)
        stacked = once_per_content(members, combine)
        if train.final is None:
            return stacked
        return Chosen(once_per_content(self.fit_members(train.final, rng), combine), before=stacked)


def _sample_pairs(signals: Sequence[Scores], validation: Validation, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """The signals, (pairs, signals), and the labels of a sample that has about as many pairs of each class."""
    labels = validation.labels[validation.users]
    negatives = labels.shape[0] * labels.shape[1] - labels.nnz
    if not negatives:
        raise Unsupported("needs a validation pair without an interaction, and this split has none")
    chances = np.array([_PAIRS_PER_CLASS / negatives, _PAIRS_PER_CLASS / labels.nnz], np.float32)
    values, classes = [], []
    for rows in user_blocks(*labels.shape):
        positive = labels[rows].toarray().ravel() > 0
        drawn = np.flatnonzero(rng.random(len(positive), np.float32) < np.where(positive, *chances[::-1]))
        values.append(np.column_stack([s.block(validation.users[rows]).ravel()[drawn] for s in signals]))
        classes.append(positive[drawn])
    return np.vstack(values).astype(np.float64), np.concatenate(classes)


@dataclass(frozen=True, eq=False)
class Total:
    """From signals to their weighted sum."""

    weights: np.ndarray

    def __call__(self, signals: Sequence[Scores]) -> Scores:
        return total(signals, self.weights)


@dataclass(frozen=True)
class Stacking(_Stack):
    """Logistic regression on the two grouped scores and `knn_score_avg`."""

    k: Count = 20
    grid: ClassVar[Grid] = _K_GRID

    def fit_members(self, train: Training, rng: Generator) -> Members:
        return Each(tuple(method.fit(train, rng) for method in (*_GROUPED, KnnScoreAvg(self.k))))


@dataclass(frozen=True)
class StackingPlus(_Stack):
    """Logistic regression on the two grouped scores and `linmap`."""

    alpha: Positive = 10.0
    grid: ClassVar[Grid] = ALPHA_GRID

    def fit_members(self, train: Training, rng: Generator) -> Members:
        return Each(tuple(method.fit(train, rng) for method in (*_GROUPED, Linmap(self.alpha))))

    def memory(self, size: Size) -> int:
        return ridge_memory(size)


@dataclass(frozen=True)
class LogregCalib(_Stack):
    """Logistic regression on the weighted mean, the plain mean and the maximum of the neighbours' scores."""

    k: Count = 20
    grid: ClassVar[Grid] = _K_GRID

    def fit_members(self, train: Training, rng: Generator) -> Members:
        means = [Average(train.scores, weigh) for weigh in (by_similarity, equally)]
        return chain(finder(train, self.k), Each((*means, Maximum(train.scores, train.warm.content.distinct()[1]))))


@dataclass(frozen=True, eq=False)
class Maximum:
    """The highest score among each item's neighbours, all tied ones included.

    Warm items of equal content, which share a `place`, are neighbours together. Each such set's maximum is taken once.
    """

    scores: Scores
    place: np.ndarray

    def __call__(self, near: Neighbours) -> Scores:
        scores, place, all_tie = self.scores, self.place, near.spare > 0
        sets = sparse.csr_array((np.ones(len(place)), place, np.arange(len(place) + 1)))
        stages = [
            (m.indptr.astype(np.uint64), m.indices.astype(np.uint64)) for m in (sets.T.tocsr(), near.similarity @ sets)
        ]

        def block(users: np.ndarray) -> np.ndarray:
            result = np.empty((len(users), len(all_tie)), np.float32)
            for rows in row_blocks(len(users), 4 * scores.shape[1], 2**20 + 128 * scores.shape[1]):
                warm = scores.block(users[rows])
                result[rows] = _listed_maximum(_listed_maximum(warm.T.copy(), *stages[0]), *stages[1]).T
                if all_tie.any():
                    result[rows, all_tie] = warm.max(axis=1, keepdims=True)
            return result

        return Scores.blockwise((scores.shape[0], len(all_tie)), block)


@njit(cache=True)
def _listed_maximum(by_item: np.ndarray, indptr: np.ndarray, indices: np.ndarray) -> np.ndarray:
    result = np.full((len(indptr) - 1, by_item.shape[1]), -np.inf, np.float32)
    for cold in range(len(result)):
        for place in range(indptr[cold], indptr[cold + 1]):
            warm = indices[place]
            for user in range(by_item.shape[1]):
                result[cold, user] = max(result[cold, user], by_item[warm, user])
    return result
