"""Metrics of each user's top k."""

import numpy as np

from coldray.metrics.metric import HitMetric
from coldray.metrics.places import Hits


class Precision(HitMetric):
    """The positives in the top k, over k."""

    def of_hits(self, hits: Hits) -> np.ndarray:
        return hits.shown / hits.k


class Recall(HitMetric):
    """The positives in the top k, over all the user's positives."""

    def of_hits(self, hits: Hits) -> np.ndarray:
        return hits.shown / hits.relevant


class AveragePrecision(HitMetric):
    """The sum of the precision at each positive in the top k, over the most that could fit there."""

    def of_hits(self, hits: Hits) -> np.ndarray:
        # At rank i it follows the earlier positives, and i - above - 1 places that each hold one with this chance.
        fellow = (hits.tied_positives - 1) / np.maximum(hits.tied - 1, 1)
        precision = (hits.earlier + 1 - (hits.above + 1) * fellow) * hits.reciprocal_rank + fellow * hits.shown
        return precision / hits.most


class Ndcg(HitMetric):
    """Each positive in the top k earns 1 / log₂(1 + rank); the sum is divided by that of the ideal list."""

    def of_hits(self, hits: Hits) -> np.ndarray:
        return hits.discount / hits.running.discounts.take(hits.most)


class ItemRecall(HitMetric):
    """The share of an item's users who have it in their top k."""

    unit = "item"

    def of_hits(self, hits: Hits) -> np.ndarray:
        return hits.shown


class MeanDiscountedGain(HitMetric):
    """The mean over an item's users of 1 / log₂(1 + rank); 0 beyond k."""

    unit = "item"

    def of_hits(self, hits: Hits) -> np.ndarray:
        return hits.discount
