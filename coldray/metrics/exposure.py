"""Metrics of which items get shown, over all users' top k."""

import numpy as np

from coldray.metrics.evaluation import Ranked
from coldray.metrics.metric import SplitMetric


class Coverage(SplitMetric):
    """The expected share of the test items that reach at least one user's top k."""

    decides = False

    def of_split(self, ranked: Ranked) -> float:
        return float(1 - ranked.unseen[self.k].mean())


class Gini(SplitMetric):
    """0 where all test items are shown equally often, and near 1 where a few take every slot."""

    decides = False

    def of_split(self, ranked: Ranked) -> float:
        return gini(ranked.exposure[self.k])


def gini(amounts: np.ndarray) -> float:
    """0 where all amounts are equal, and nearly 1 where one holds everything."""
    n = len(amounts)
    return float((2 * np.arange(1, n + 1) - n - 1) @ np.sort(amounts) / (n * amounts.sum()))
