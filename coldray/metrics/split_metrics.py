"""Metrics with one value for a whole split: which items get shown, and the AUC over all pairs."""

from abc import ABC, abstractmethod

import numpy as np
from scipy import sparse

from coldray.core.scores import Scores, checked_block, row_blocks
from coldray.metrics.evaluation import Ranked
from coldray.metrics.metric import Metric


class SplitMetric(Metric, ABC):
    """A metric with one value for all users and items together."""

    unit = "split"

    @abstractmethod
    def of_split(self, ranked: Ranked) -> float: ...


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


class PooledAuc(SplitMetric):
    """One auc over the pairs of all users together."""

    on_request = True

    def of_split(self, ranked: Ranked) -> float:
        return pooled_auc(ranked.scores, ranked.truth.labels, ranked.masked)


def pooled_auc(scores: Scores, labels: sparse.csr_array, masked: sparse.csr_array | None = None) -> float:
    """One AUC over all pairs but the masked, ties half: a pass for the positives, then one for the negatives."""
    blocks = list(row_blocks(labels.shape[0], 4 * labels.shape[1]))
    positives = np.sort(np.concatenate([checked_block(scores, b)[labels[b].nonzero()] for b in blocks]))
    negatives = labels.shape[0] * labels.shape[1] - len(positives) - (0 if masked is None else masked.nnz)
    if not (negatives and len(positives)):
        return float("nan")
    twice_below = 0
    for rows in blocks:
        block = scores.block(rows)
        ordered = np.sort(block if masked is None else block[masked[rows].toarray() == 0], axis=None)
        twice_below += sum(int(np.searchsorted(ordered, positives, side).sum()) for side in ("left", "right"))
    # Among themselves, P positives win P² / 2 comparisons.
    return (twice_below - len(positives) ** 2) / (2 * len(positives) * negatives)
