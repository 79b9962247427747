"""Timed events, sorted once, so that each cut through time takes one pass."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from coldray.data.dataset import Dataset, Duplicates

_NEVER = np.iinfo(np.int64).max


@dataclass(frozen=True, eq=False)
class Log:
    """Events by user, item, time and weight. `starts` holds the place of each pair's first. It keeps no ids."""

    shape: tuple[int, int]
    user: np.ndarray
    item: np.ndarray
    time: np.ndarray
    weight: np.ndarray
    starts: np.ndarray
    duplicates: Duplicates

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        events, shape = dataset.events, (len(dataset.user_ids), len(dataset.item_ids))
        assert events.time is not None
        pair = events.user.astype(np.int64) * shape[1] + events.item
        # Sorting by weight too fixes the order of a sum, and which of two simultaneous events is the last.
        order = np.lexsort((events.weight, events.time, pair))
        starts = np.flatnonzero(np.diff(pair[order], prepend=-1)).astype(np.int32)
        user, item = events.user[order[starts]], events.item[order[starts]]
        return cls(shape, user, item, events.time[order], events.weight[order], starts, dataset.duplicates)

    def before(self, moment: int | None) -> tuple[sparse.csr_array, sparse.csr_array]:
        """Each pair's merged weight and latest time, (users, catalogue), from the events before a moment alone."""
        early = self.time < (_NEVER if moment is None else moment)
        counts = np.add.reduceat(early, self.starts, dtype=np.int64)
        known = counts > 0
        last = (self.starts + counts - 1)[known]
        if self.duplicates == "last":
            weights = self.weight[last]
        else:
            merge = np.add if self.duplicates == "sum" else np.maximum
            weights = merge.reduceat(np.where(early, self.weight, 0), self.starts, dtype=np.float64)[known]
        return self._matrix(known, weights.astype(np.float32)), self._matrix(known, self.time[last])

    def begun(self, start: int, stop: int) -> sparse.csr_array:
        """A 0/1 matrix, (users, catalogue), of the pairs whose first event lies from `start` up to `stop`."""
        first = self.time[self.starts]
        within = (start <= first) & (first < stop)
        return self._matrix(within, np.ones(within.sum(), np.float32))

    def first_times(self) -> sparse.csr_array:
        """The time of each pair's first event, (users, catalogue)."""
        return self._matrix(slice(None), self.time[self.starts])

    def _matrix(self, pairs: np.ndarray | slice, values: np.ndarray) -> sparse.csr_array:
        indptr = np.searchsorted(self.user[pairs], np.arange(self.shape[0] + 1)).astype(np.int32)
        return sparse.csr_array((values, self.item[pairs], indptr), shape=self.shape)
