"""Methods that borrow the donor's view of the nearest warm items."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from coldray.core.content import Content
from coldray.core.parameters import Count, Positive
from coldray.core.scores import Product, Scores
from coldray.core.training import Grid, Training, Transfer
from coldray.methods.distinct import once_per_content
from coldray.methods.search import Weigh, by_similarity, neighbours

K_GRID: Grid = {"k": (5, 10, 20, 40, 80, 160)}


def _averaged(train: Training, scores: Scores, k: int, weigh: Weigh) -> Transfer:
    return once_per_content(train, lambda cold: neighbours(train, cold, k).average(scores, weigh))


def _softmax(temperature: float) -> Weigh:
    # Beyond 700 the exponential would underflow to a row of zeros.
    return lambda similarity: np.exp(np.maximum((similarity - 1) / temperature, -700))


@dataclass(frozen=True)
class KnnScoreAvg:
    """The donor's scores of the k nearest warm items, averaged with their similarity as the weight."""

    k: Count = 20
    grid: ClassVar[Grid] = K_GRID

    def fit(self, train: Training, rng: Generator) -> Transfer:
        return _averaged(train, train.scores, self.k, by_similarity)


@dataclass(frozen=True)
class AttentionKnn:
    """The donor's scores of the k nearest warm items, weighted by softmax(similarity / temperature)."""

    k: Count = 20
    temperature: Positive = 0.1
    grid: ClassVar[Grid] = {"k": (5, 10, 20, 40, 80, 160), "temperature": (0.05, 0.1, 0.3, 1.0)}

    def fit(self, train: Training, rng: Generator) -> Transfer:
        return _averaged(train, train.scores, self.k, _softmax(self.temperature))


@dataclass(frozen=True)
class AttentionEmb(AttentionKnn):
    """The factors of the k nearest warm items, weighted by softmax(similarity / temperature), times U."""

    def fit(self, train: Training, rng: Generator) -> Transfer:
        return _averaged(train, Product(*train.factors), self.k, _softmax(self.temperature))


@dataclass(frozen=True)
class EmbeddingAvg:
    """The plain mean of the factors of the k nearest warm items, times U."""

    k: Count = 20
    grid: ClassVar[Grid] = K_GRID

    def fit(self, train: Training, rng: Generator) -> Transfer:
        return _averaged(train, Product(*train.factors), self.k, np.ones_like)


@dataclass(frozen=True)
class DebiasedKnn:
    """`knn_score_avg` on the donor's scores less each item's mean over users."""

    k: Count = 20
    grid: ClassVar[Grid] = K_GRID

    def fit(self, train: Training, rng: Generator) -> Transfer:
        def transfer(cold: Content) -> Scores:
            scores = neighbours(train, cold, self.k).average(train.scores, by_similarity)
            return scores.rescale(np.ones(len(cold)), -scores.moments()[0])

        return once_per_content(train, transfer)


@dataclass(frozen=True)
class ScaleShift:
    """`knn_score_avg` standardised per item over users, then given the warm items' mean and spread."""

    k: Count = 20
    grid: ClassVar[Grid] = K_GRID

    def fit(self, train: Training, rng: Generator) -> Transfer:
        warm_mean, warm_spread = (moment.mean() for moment in train.shared.once(train.scores.moments))

        def transfer(cold: Content) -> Scores:
            scores = neighbours(train, cold, self.k).average(train.scores, by_similarity)
            mean, spread = scores.moments()
            scale = np.divide(warm_spread, spread, out=np.zeros(len(cold)), where=spread > 1e-6 * warm_spread)
            return scores.rescale(scale, warm_mean - mean * scale)

        return once_per_content(train, transfer)
