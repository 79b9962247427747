"""A log as visits: when each began, what its user had by then, and its labels."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from coldray.data.dataset import Passed
from coldray.ranking.inventory import ItemTimes
from coldray.ranking.state import Feed
from coldray.trials.pair_order import kept


@dataclass(frozen=True, eq=False)
class VisitLog:
    """The `events`, in the state's order, and the visits that they make, in time order.

    Each visit has its user, its time and the count of the items that the user had before it. `had` is (users,
    catalogue), with each row in the order of its values, the times of first events. `labels` is (visits, catalogue),
    with each time at which one was taken.
    """

    events: Feed
    users: np.ndarray
    times: np.ndarray
    had_counts: np.ndarray
    had: sparse.csr_array
    labels: sparse.csr_array

    @classmethod
    def of(cls, events: Feed, passed: Passed, users: int, items: ItemTimes, gap: int) -> Self:
        """From events in time order. A visit's items are labels if they were candidates as it began.

        A row that is `passed` over makes no visit and no label, but its user has had the item from then on.
        """
        passed, catalogue = passed.take(passed.user < users), len(items.released)
        user, item, time = map(np.concatenate, zip(events[:3], (passed.user, passed.item, passed.time), strict=True))
        order = np.lexsort((time, user)) if len(passed.user) else np.argsort(user, kind="stable")
        user, item, time = user[order], item[order], time[order]
        _, firsts, pair = np.unique(user.astype(np.int64) * catalogue + item, return_index=True, return_inverse=True)
        is_first = np.zeros(len(user), bool)
        is_first[firsts] = True
        starts = np.searchsorted(user[is_first], np.arange(users + 1)).astype(np.int32)
        had = sparse.csr_array((time[is_first], item[is_first], starts), (users, catalogue))

        columns = order, user, item, time, time[firsts][pair], is_first.cumsum(dtype=np.int32) - is_first - starts[user]
        order, user, item, time, had_from, had_counts = (column[order < len(events.time)] for column in columns)
        begins = (np.diff(user, prepend=-1) > 0) | (np.diff(time, prepend=time[0]) > gap)
        visit, by_time = begins.cumsum() - 1, np.argsort(order[begins])
        began = time[begins][visit]
        is_label = (had_from >= began) & (items.appears[item] < began) & (began < items.retired[item])
        indptr = np.searchsorted(visit[is_label], np.arange(len(by_time) + 1)).astype(np.int32)
        labels = sparse.csr_array((time[is_label], item[is_label], indptr), (len(by_time), catalogue))
        user, time, had_counts = (column[begins][by_time] for column in (user, time, had_counts))
        return cls(events, user, time, had_counts, had, labels[by_time])

    def between(self, start: int, stop: int, *, cut: bool) -> "VisitLog":
        """The visits that begin from `start` up to `stop`, and the events before that. They may be `cut` there too."""
        own = slice(*self.times.searchsorted([start, max(start, stop)]))
        labels = self.labels[own]
        return VisitLog(
            self.events.take(slice(self.events.time.searchsorted(stop))),
            self.users[own],
            self.times[own],
            self.had_counts[own],
            kept(self.had, self.had.data < stop),
            kept(labels, labels.data < stop) if cut else labels,
        )
