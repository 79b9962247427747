"""The merging of single events into one weight per (user, item) pair."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from coldray.data.dataset import Dataset, Events
from coldray.data.log import Log


def merge_events(dataset: Dataset, keep: np.ndarray | slice = slice(None)) -> sparse.csr_array:
    """Weights, (users, catalogue), of the events that `keep` selects, whatever their order."""
    events, shape = dataset.events, (len(dataset.user_ids), len(dataset.item_ids))
    user, item, weight = events.user[keep], events.item[keep], events.weight[keep]
    merged = sparse.csr_array((weight, (user, item)), shape=shape)
    if merged.nnz == len(weight):
        return merged
    time = events.time[keep] if dataset.duplicates == "last" and events.time is not None else np.zeros(len(user), int)
    return Log.of(replace(dataset, events=Events(user, item, weight, time))).before(None)[0]


def popularity(weights: sparse.csr_array) -> np.ndarray:
    """Each item's number of distinct users."""
    return np.bincount(weights.indices, minlength=weights.shape[1])
