"""Metrics without a cutoff."""

import numpy as np

from coldray.metrics.metric import WITH_NEGATIVE, NegativesMetric, RankingMetric
from coldray.metrics.places import Rankings


class ReciprocalRank(RankingMetric):
    """1 / the rank of the first positive."""

    def of_rankings(self, rankings: Rankings) -> np.ndarray:
        return rankings.first_reciprocal_rank


class Auc(RankingMetric):
    """The share of (positive, other) pairs in the right order."""

    among = WITH_NEGATIVE

    def of_rankings(self, rankings: Rankings) -> np.ndarray:
        return rankings.beaten


class ItemAuc(NegativesMetric):
    """The mean over an item's users of the share of their non-positive candidates that rank below it."""

    def of_negatives(self, beaten: np.ndarray, users: np.ndarray) -> np.ndarray:
        return beaten
