"""A period of a launch: what was known at its start, and the visits that followed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy import sparse

from coldray.core.content import Content
from coldray.ranking.inventory import Inventory, ItemTimes
from coldray.ranking.replay import Timeline, Visits
from coldray.ranking.state import LiveState
from coldray.trials.pair_order import kept
from coldray.trials.partition import Axes
from coldray.trials.timeline import Interactions
from coldray.trials.visit_log import VisitLog

# A state makes room for a pair for each event that it is given at once.
_EVENTS_AT_ONCE = 10_000


@dataclass(frozen=True, eq=False)
class Period:
    """A fit learns from `interactions.history`: the events before `fitted_until`. Stacks learn on `.validation`.

    `axes.warm` are the fit's items, and `axes.test` the new ones. The `late` ones are warm too, but the `delay` kept
    their events from the fit. `times` is of the whole catalogue, and is None if the data has no times.
    """

    interactions: Interactions
    axes: Axes
    late: np.ndarray
    log: VisitLog
    times: ItemTimes | None
    fitted_until: int
    delay: int = 0

    @cached_property
    def items(self) -> np.ndarray:
        """The catalogue's index of each item of its inventory."""
        return np.concatenate([self.axes.warm, self.late, self.axes.test])

    @property
    def first_new(self) -> int:
        return len(self.items) - len(self.axes.test)

    @cached_property
    def labels(self) -> sparse.csr_array:
        """The 0/1 labels, (visits, inventory)."""
        labels = self.log.labels[:, self.items]
        labels.sum_duplicates()
        return sparse.csr_array((np.ones(labels.nnz, np.float32), labels.indices, labels.indptr), labels.shape)

    def labelled(self, first: int = 0, stop: int | None = None) -> np.ndarray:
        """The visits that have a label in a stretch of the inventory."""
        return np.flatnonzero(np.diff(self.labels[:, first:stop].indptr))


@dataclass(frozen=True, eq=False)
class OpenPeriod:
    """A period that can be replayed for a fit whose rows are `fitted_users`. `content` is that of its inventory.

    `keys` are those of the users and of the catalogue. Unless it is `prepared`, each replay starts from the log's first
    event. That suits the audit, which makes none.
    """

    period: Period
    content: Content
    fitted_users: np.ndarray
    keys: tuple[np.ndarray, np.ndarray]
    duplicates: str
    prepared: bool = True

    @cached_property
    def timeline(self) -> Timeline:
        period, (user_keys, item_keys) = self.period, self.keys
        place = np.full(len(item_keys), -1, np.int32)
        place[period.items] = np.arange(len(period.items))
        events = period.log.events._replace(item=place[period.log.events.item])
        fitted = int(events.time.searchsorted(period.fitted_until)) if self.prepared else 0
        state = LiveState(user_keys, item_keys[period.items], self.duplicates)
        state.reserve(period.log.had.nnz + _EVENTS_AT_ONCE if fitted else 0)
        for start in range(0, fitted, _EVENTS_AT_ONCE):
            state.add(events.take(slice(start, min(start + _EVENTS_AT_ONCE, fitted))))
        rows = np.full(len(user_keys), -1)
        rows[period.axes.users] = np.searchsorted(self.fitted_users, period.axes.users)
        had = period.log.had
        had = sparse.csr_array((np.ones(had.nnz, bool), place[had.indices], had.indptr), had.shape)
        times = period.times.take(period.items) if period.times else ItemTimes.all_at_once(len(period.items))
        inventory = Inventory(self.content, times, len(period.axes.warm))
        later = events.take(np.arange(fitted, len(events.time))) if fitted else events
        return Timeline(inventory, state, later, period.delay, rows, had, folds_in=period.times is not None)

    def visits(self, chosen: np.ndarray, first_label: int = 0, *, whole: bool = True) -> Visits:
        """Some of its visits, in ascending order, with their labels from an item of the inventory on.

        What they saw is worked out here for all cells, if those replay them `whole`, and not in shards.
        """
        log, labels = self.period.log, self.period.labels[chosen]
        labels = kept(labels, labels.indices >= first_label)
        visits = Visits(self.timeline, log.users[chosen], log.times[chosen], log.had_counts[chosen], labels)
        if self.prepared and whole and len(visits):
            _ = visits.seen
        return visits


def sample(visits: np.ndarray, most: int | None, rng: Generator) -> np.ndarray:
    """At most so many of some visits, in their order."""
    return np.sort(rng.permutation(visits)[:most])
