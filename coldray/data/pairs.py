"""The merging of single events into one weight per (user, item) pair."""

import numpy as np
from scipy import sparse

from coldray.data.dataset import Dataset


def merge_events(dataset: Dataset, keep: np.ndarray | slice = slice(None)) -> sparse.csr_array:
    """Weights, (users, catalogue), of the events that `keep` selects, whatever their order.

    A group-by of pandas would add floats in the order of the rows.
    """
    events, shape = dataset.events, (len(dataset.user_ids), len(dataset.item_ids))
    user, item, weight = events.user[keep], events.item[keep], events.weight[keep]
    merged = sparse.csr_array((weight, (user, item)), shape=shape)
    if merged.nnz == len(weight):
        return merged

    rule = dataset.duplicates
    pair = user.astype(np.int64) * shape[1] + item
    # Sorting by weight too fixes the order of a sum, and which of two simultaneous events is the last.
    by_time = (events.time[keep],) if rule == "last" and events.time is not None else ()
    order = np.lexsort((weight, *by_time, pair))
    starts = np.flatnonzero(np.diff(pair[order], prepend=-1))
    if rule == "sum":
        merged.data[:] = np.add.reduceat(weight[order].astype(np.float64), starts)
    else:
        merged.data[:] = weight[order[np.append(starts[1:], len(order)) - 1]]
    return merged


def popularity(weights: sparse.csr_array) -> np.ndarray:
    """Each item's number of distinct users."""
    return np.bincount(weights.indices, minlength=weights.shape[1])
