"""Metrics over all (user, item) pairs at once."""

import numpy as np
from scipy import sparse

from coldray.core.scores import Scores, checked_block, row_blocks


def pooled_auc(scores: Scores, labels: sparse.csr_array) -> float:
    """One AUC over all pairs, ties half: a pass for the positives' scores, then one for their rivals."""
    blocks = list(row_blocks(labels.shape[0], 4 * labels.shape[1]))
    positives = np.sort(np.concatenate([checked_block(scores, b)[labels[b].nonzero()] for b in blocks]))
    negatives = labels.shape[0] * labels.shape[1] - len(positives)
    if not (negatives and len(positives)):
        return float("nan")
    twice_below = 0
    for rows in blocks:
        ordered = np.sort(scores.block(rows), axis=None)
        twice_below += sum(int(np.searchsorted(ordered, positives, side).sum()) for side in ("left", "right"))
    # Among themselves, P positives win P² / 2 comparisons.
    return (twice_below - len(positives) ** 2) / (2 * len(positives) * negatives)


def gini(amounts: np.ndarray) -> float:
    """0 where all amounts are equal, and nearly 1 where one holds everything."""
    n = len(amounts)
    return float((2 * np.arange(1, n + 1) - n - 1) @ np.sort(amounts) / (n * amounts.sum()))
