"""Metrics of each user's full ranking."""

import numpy as np

from coldray.metrics.metric import WITH_NEGATIVE, Metric, RankingMetric
from coldray.metrics.places import Rankings


class ReciprocalRank(RankingMetric):
    """1 / the rank of the first positive; with a k, 0 beyond it."""

    def of_rankings(self, rankings: Rankings) -> np.ndarray:
        return rankings.first_reciprocal_rank(self.k)


class Auc(Metric):
    """The share of (positive, other) pairs in the right order."""

    among = WITH_NEGATIVE


class ItemAuc(Metric):
    """The mean over an item's users of the share of their non-positive candidates that rank below it."""

    unit = "item"
    among = WITH_NEGATIVE
