"""Meta-methods: logistic regressions over other methods' scores, learnt on val-cold labels."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator
from scipy import sparse

from coldray.core.scores import Scores, row_blocks
from coldray.core.training import Grid, Method, SearchSpace, Size, Training, Transfer
from coldray.linalg.neighbour_search import Neighbours, by_similarity, equally
from coldray.methods.baselines import GroupedMostPopular, GroupedMostPopularPersonal, GroupProfiles
from coldray.methods.logistic import Signals, stack
from coldray.methods.neighbours import Average, KnnScoreAvg, finder
from coldray.methods.precomputation import Precomputation, neighbourhoods
from coldray.methods.regression import ALPHA_GRID, Linmap, ridge_memory
from coldray.methods.steps import Each, chain
from coldray.utils.constraints import Count, Positive
from coldray.utils.jit import njit

_K_GRID: Grid = {"k": (5, 10, 20, 40, 80)}


def _with_grouped_scores(member: Method, train: Training, rng: Generator) -> Transfer:
    def fit_members(train: Training) -> Signals:
        members = (GroupedMostPopularPersonal(), GroupedMostPopular(), member)
        return Each(tuple(method.fit(train, rng) for method in members))

    return stack(train, fit_members, rng)


@dataclass(frozen=True)
class Stacking:
    """Logistic regression on the two grouped scores and `knn_score_avg`."""

    k: Count = 20
    grid: ClassVar[Grid] = _K_GRID

    def fit(self, train: Training, rng: Generator) -> Transfer:
        return _with_grouped_scores(KnnScoreAvg(self.k), train, rng)

    def precomputations(self, space: SearchSpace, size: Size) -> list[Precomputation]:
        return [GroupProfiles(), *neighbourhoods(self.k, space, stacked=True)]


@dataclass(frozen=True)
class StackingPlus:
    """Logistic regression on the two grouped scores and `linmap`."""

    alpha: Positive = 10.0
    grid: ClassVar[Grid] = ALPHA_GRID

    def fit(self, train: Training, rng: Generator) -> Transfer:
        return _with_grouped_scores(Linmap(self.alpha), train, rng)

    def precomputations(self, space: SearchSpace, size: Size) -> list[Precomputation]:
        return [GroupProfiles(), *Linmap(self.alpha).precomputations(space, size)]

    def memory(self, size: Size) -> int:
        return ridge_memory(size)


@dataclass(frozen=True)
class LogregCalib:
    """Logistic regression on the weighted mean, the plain mean and the maximum of the neighbours' scores."""

    k: Count = 20
    grid: ClassVar[Grid] = _K_GRID

    def fit(self, train: Training, rng: Generator) -> Transfer:
        def fit_members(train: Training) -> Signals:
            content = train.warm.content
            means = [Average(train.scores, weigh) for weigh in (by_similarity, equally)]
            maximum = Maximum(train.scores, content.cache.once_per_grid(content.distinct)[1])
            return chain(finder(train, self.k), Each((*means, maximum)))

        return stack(train, fit_members, rng)

    def precomputations(self, space: SearchSpace, size: Size) -> list[Precomputation]:
        return neighbourhoods(self.k, space, stacked=True)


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
