"""The replay of visits: a state that moves on through a window's events, and the scores that each visit gets."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from coldray.core.content import Content
from coldray.core.scores import ByVisit, Scores, Users, as_fitted, row_blocks, without_visits
from coldray.core.training import Pairs
from coldray.core.visits import Visitors
from coldray.ranking.inventory import Inventory
from coldray.ranking.seen_visit import SeenVisit
from coldray.ranking.state import Feed, LiveState
from coldray.utils.jit import njit, read_only_view

# The score of a candidate that the ranker cannot know of yet.
LAST = np.float32(-1e30)


@dataclass(frozen=True, eq=False)
class Timeline:
    """A window: a `start` state, and the `events` that follow it, each of which is seen after `delay`.

    `rows` has each user's row in the fit, or -1. `had` has each user's items in the order of their first events. Where
    the data has no times, nothing `folds_in`, and every user stays as fitted.
    """

    inventory: Inventory
    start: LiveState
    events: Feed
    delay: int
    rows: np.ndarray
    had: sparse.csr_array
    folds_in: bool = True


class Clock:
    """A timeline's state, as it is seen at a moment. Going back in time starts it again."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline, self._state, self._fed = timeline, timeline.start.copy(), 0

    def at(self, moment: int) -> LiveState:
        events = self._timeline.events
        seen = int(events.time.searchsorted(moment - self._timeline.delay))
        if seen < self._fed:
            self._state, self._fed = self._timeline.start.copy(), 0
        if seen > self._fed:
            self._state.add(events.take(slice(self._fed, seen)))
            self._fed = seen
        return self._state


class Seen(NamedTuple):
    """What some visits saw: their users' histories on the fit's items, the whole lengths, and their labels' events."""

    visitors: Visitors
    history_lengths: np.ndarray
    label_events: np.ndarray


@dataclass(frozen=True, eq=False)
class Visits:
    """Visits in time order.

    Each one's user had the first `had_counts` of their items. `labels` is (visits, inventory).
    """

    timeline: Timeline
    users: np.ndarray
    times: np.ndarray
    had_counts: np.ndarray
    labels: sparse.csr_array

    def __len__(self) -> int:
        return len(self.users)

    def take(self, rows: slice) -> "Visits":
        if rows.indices(len(self)) == (0, len(self), 1):
            return self
        return Visits(self.timeline, self.users[rows], self.times[rows], self.had_counts[rows], self.labels[rows])

    @cached_property
    def seen(self) -> Seen:
        """It is worked out once, and travels with the visits."""
        timeline, clock, fitted = self.timeline, Clock(self.timeline), self.timeline.inventory.fitted
        histories, events = [], np.empty(self.labels.nnz, np.int64)
        for row, (user, moment) in enumerate(zip(self.users.tolist(), self.times.tolist(), strict=True)):
            state, own = clock.at(moment), slice(*self.labels.indptr[row : row + 2])
            histories.append(state.history(user))
            events[own] = state.items.pairs[self.labels.indices[own]]
        lengths = np.array([len(history.items) for history in histories])
        parts = (np.concatenate([one.weights for one in histories]), np.concatenate([one.items for one in histories]))
        weights = sparse.csr_array((*parts, np.append(0, lengths.cumsum())), self.labels.shape)[:, :fitted]
        weights.sum_duplicates()
        keys = visit_keys(timeline.start.users.key[self.users], self.times)
        return Seen(Visitors(weights, timeline.rows[self.users], keys), lengths, events)

    def facing(self, first: int = 0, stop: int | None = None) -> "Replay":
        """These visits, with a stretch of the inventory as their candidates."""
        return Replay(self, np.arange(len(self.timeline.inventory))[first:stop])


@dataclass(frozen=True, eq=False)
class Replay:
    """Visits that face some `items` of the inventory. Its matrices are (visits, those items)."""

    visits: Visits
    items: np.ndarray

    @cached_property
    def labels(self) -> sparse.csr_array:
        labels = self.visits.labels[:, self.items]
        labels.sum_duplicates()
        return labels

    @property
    def visitors(self) -> Visitors:
        return self.visits.seen.visitors

    @property
    def masked(self) -> "LazyMask":
        """The pairs that are no candidates."""
        return LazyMask(self.labels.shape, self.is_barred)

    def pairs(self, scores: Scores) -> Pairs:
        return Pairs(self.scores(scores), self.labels, self.masked)

    def scores(self, fitted: Scores) -> Scores:
        """A fit's scores, as each visit gets them.

        Items beyond the fit's columns come last, unless a visit lifts them.
        """
        return ReplayedScores(self, fitted)

    def take(self, items: np.ndarray) -> Self:
        return replace(self, items=self.items[items])

    def of_rows(self, rows: slice) -> Self:
        return replace(self, visits=self.visits.take(rows))

    def with_content(self, change: Callable[[Content], Content]) -> Self:
        timeline = self.visits.timeline
        inventory = replace(timeline.inventory, content=change(timeline.inventory.content))
        return replace(self, visits=replace(self.visits, timeline=replace(timeline, inventory=inventory)))

    @property
    def arrays(self) -> list[np.ndarray]:
        visits, timeline = self.visits, self.visits.timeline
        of_timeline = *timeline.start.feed(), *timeline.events, *timeline.inventory.times, timeline.had.indices
        return [*of_timeline, visits.users, visits.times, visits.had_counts, visits.labels.indices, self.items]

    def is_barred(self, rows: Users) -> np.ndarray:
        """For some visits: the items that have not appeared, are retired, or that the user had."""
        visits, had = self.visits, self.visits.timeline.had
        starts = had.indptr[visits.users[rows]].astype(np.int64)
        barred, of_visits = np.empty((len(starts), len(self.items)), bool), (starts, starts + visits.had_counts[rows])
        _bar(
            barred,
            np.array(visits.times[rows]),
            self._appears,
            self._retired,
            *of_visits,
            read_only_view(had.indices),
            self._column_of,
        )
        return barred

    def is_unknown(self, rows: Users) -> np.ndarray:
        """For some visits: the items of which neither a release nor a row has been seen."""
        return self._known_from >= self.visits.times[rows, None]

    def walk(self, fitted: Scores) -> Iterator[tuple[SeenVisit, np.ndarray]]:
        """Each visit in turn, with the fit's scores of its candidates."""
        scores = ReplayedScores(self, fitted)
        for rows in row_blocks(len(self.visits), 4 * len(self.items)):
            for visit, _, own in scores.seen_visits(rows, scores.plain_block(rows)):
                yield visit, own

    def candidates(self, hidden: np.ndarray, scores: np.ndarray, moment: int) -> tuple[np.ndarray, ...]:
        """The columns that are not `hidden`, their items, when each is seen to have appeared, and their `scores`."""
        columns, items, born, own = _kept(hidden, self._items, self._appears, scores)
        if delay := self.visits.timeline.delay:
            times = self.visits.timeline.inventory.times.take(items)
            born = np.where(times.first_row + delay < moment, born, times.released)
        return columns, items, born, own

    def __getstate__(self) -> dict[str, object]:
        # The compiled code would get these read-only, which is a second signature.
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    @cached_property
    def _items(self) -> np.ndarray:
        return self.items.astype(np.int32)

    @cached_property
    def _appears(self) -> np.ndarray:
        return self.visits.timeline.inventory.times.appears[self.items]

    @cached_property
    def _retired(self) -> np.ndarray:
        return self.visits.timeline.inventory.times.retired[self.items]

    @cached_property
    def _known_from(self) -> np.ndarray:
        times = self.visits.timeline.inventory.times
        return np.minimum(times.released, times.first_row + self.visits.timeline.delay)[self.items]

    @cached_property
    def _column_of(self) -> np.ndarray:
        columns = np.full(len(self.visits.timeline.inventory), -1)
        columns[self.items] = np.arange(len(self.items))
        return columns


@dataclass(frozen=True, eq=False)
class LazyMask:
    """A 0/1 matrix of which only some rows exist at a time. Indexing it gives them as CSR."""

    shape: tuple[int, int]
    dense: Callable[[Users], np.ndarray]

    def __getitem__(self, rows: Users) -> sparse.csr_array:
        block = self.dense(rows)
        places, firsts = np.flatnonzero(block), np.arange(len(block) + 1) * self.shape[1]
        indptr = places.searchsorted(firsts)
        columns = places - firsts[:-1].repeat(np.diff(indptr))
        return sparse.csr_array((np.ones(len(columns), np.float32), columns, indptr), block.shape)

    @cached_property
    def nnz(self) -> int:
        return sum(int(np.count_nonzero(self.dense(rows))) for rows in row_blocks(*self.shape))


class ReplayedScores(Scores):
    """Scores with a row for each visit of a replay. Rows are cheapest in time order."""

    def __init__(self, replay: Replay, fitted: Scores) -> None:
        self._replay, self._score = replay, fitted.score if isinstance(fitted, ByVisit) else None
        visits, plain = replay.visits, without_visits(fitted)
        if visits.timeline.folds_in:
            self._plain = plain.for_visitors(visits.seen.visitors)
        else:
            self._plain = as_fitted(plain, visits.timeline.rows[visits.users])

    @property
    def shape(self) -> tuple[int, int]:
        return len(self._replay.visits), len(self._replay.items)

    def block(self, users: Users) -> np.ndarray:
        block = self.plain_block(users)
        if self._score:
            for row, (visit, columns, own) in zip(block, self.seen_visits(users, block), strict=True):
                if len(columns):
                    row[columns] = checked_scores(self._score(visit, own), len(columns)).astype(np.float32, copy=False)
        if self._replay.visits.timeline.delay:
            block[self._replay.is_unknown(users)] = LAST
        return block

    def plain_block(self, rows: Users) -> np.ndarray:
        """A block before any visit has adjusted it, which may be written to."""
        fitted = self._plain.block(rows)
        block = np.empty((len(fitted), self.shape[1]), np.float32)
        block[:, : fitted.shape[1]], block[:, fitted.shape[1] :] = fitted, LAST
        return block

    def seen_visits(self, rows: Users, block: np.ndarray) -> Iterator[tuple[SeenVisit, np.ndarray, np.ndarray]]:
        """Some visits, each with the columns of the candidates that it can know of, and those of its row of `block`."""
        replay, visits = self._replay, self._replay.visits
        hidden = replay.is_barred(rows)
        if visits.timeline.delay:
            hidden |= replay.is_unknown(rows)
        for row, (user, moment) in enumerate(
            zip(visits.users[rows].tolist(), visits.times[rows].tolist(), strict=True)
        ):
            columns, items, born, scores = replay.candidates(hidden[row], block[row], moment)
            yield (
                SeenVisit(self._clock.at(moment), visits.timeline.inventory, user, moment, items, born),
                columns,
                scores,
            )

    @cached_property
    def _clock(self) -> Clock:
        return Clock(self._replay.visits.timeline)


def visit_keys(user_keys: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Random bits for each visit."""
    return np.asarray(user_keys * (2 * times.astype(np.uint64) + np.uint64(1)))


def checked_scores(scores: np.ndarray, candidates: int) -> np.ndarray:
    if np.shape(scores) != (candidates,):
        raise ValueError(f"by_visit gave scores of shape {np.shape(scores)}, not (candidates,) = ({candidates},)")
    return np.asarray(scores)


@njit(cache=True, nogil=True, allocates=False)
def _bar(
    out: np.ndarray,
    moments: np.ndarray,
    appears: np.ndarray,
    retired: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    had: np.ndarray,
    column_of: np.ndarray,
) -> None:
    for visit, moment in enumerate(moments):
        for column in range(out.shape[1]):
            out[visit, column] = (appears[column] >= moment) | (retired[column] <= moment)
        for item in had[starts[visit] : stops[visit]]:
            if column_of[item] >= 0:
                out[visit, column_of[item]] = True


@njit(cache=True, nogil=True)
def _kept(hidden: np.ndarray, items: np.ndarray, born: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, ...]:
    """The places that are not hidden, and the three arrays at those, in one pass."""
    places, own_items = np.empty(len(hidden), np.int64), np.empty(len(hidden), np.int32)
    own_born, own_scores, count = np.empty(len(hidden), np.int64), np.empty(len(hidden), np.float32), 0
    for place in range(len(hidden)):
        at = np.uint64(count)
        places[at], own_items[at], own_born[at], own_scores[at] = place, items[place], born[place], scores[place]
        count += not hidden[place]
    return places[:count], own_items[:count], own_born[:count], own_scores[:count]
