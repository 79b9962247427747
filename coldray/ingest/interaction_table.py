"""The interactions table as events on a catalogue."""

import re
from collections.abc import Container
from dataclasses import dataclass

import numpy as np
import pandas as pd

from coldray.data.dataset import NO_TIME, Events, Passed
from coldray.errors import InputError
from coldray.ingest import messages
from coldray.ingest.event_rules import EventRules
from coldray.ingest.outliers import bots, log_span
from coldray.ingest.table.table import Ids, Table
from coldray.ingest.table.times import settled_format
from coldray.ingest.table.values import NO_USER, decimal_mark
from coldray.utils.phrases import plural
from coldray.utils.time_units import DAY, NEVER, iso

FROM_UNTIL_ON = "rows from `until` on"


@dataclass(frozen=True, eq=False)
class Joined:
    """The usable rows as events. `first_seen` is the time of each item's first dated row of any kind, or NO_TIME.

    `rules` are those that were given, with what the table settled.
    """

    user_ids: np.ndarray
    events: Events
    passed: Passed
    first_seen: np.ndarray | None
    undated: int
    dropped: dict[str, int]
    warnings: list[str]
    rules: EventRules


class Rows:
    """A table of interactions, read by a study's rules.

    `keep` marks the rows that are events, and `passed` those that only show that a user has had an item. `dropped`
    counts the others than events, by reason.
    """

    def __init__(self, table: Table, settings: EventRules, timed: bool) -> None:
        self.user, self.item = table.ids(settings.user), table.ids(settings.item)
        self.time = table.times(settings.time, settings.time_format) if timed and settings.time else None
        self.weight = np.ones(table.rows, np.float32)
        self.keep, self.passed = np.ones(table.rows, bool), np.zeros(table.rows, bool)
        self.dropped: dict[str, int] = {}
        self._table, self._settings = table, settings
        self.drop("rows with no user", self.of_users(NO_USER.difference(settings.keep_users or ()), missing=True))
        self.drop("rows with no item", self.item.codes < 0)

    def of_users(self, ids: Container[str], missing: bool = False) -> np.ndarray:
        """The mask of the rows of some users, and perhaps of those where the user is `missing`."""
        return np.array([*map(ids.__contains__, self.user.distinct), missing])[self.user.codes]

    def drop(self, reason: str, bad: np.ndarray, *, is_had: bool = False) -> None:
        self.passed = self.passed | (bad & self.keep) if is_had else self.passed & ~bad
        if count := int(np.count_nonzero(bad & self.keep)):
            self.dropped[reason] = count
            self.keep[bad] = False

    def drop_returns(self) -> None:
        if column := self._settings.quantity:
            self.drop("rows with a quantity of zero or less", self._table.numbers(column) <= 0, is_had=True)

    def drop_low_weights(self) -> None:
        if not (column := self._settings.weight):
            return
        self.weight = weight = _as_float32(self._table.weights(column))
        if (huge := np.isinf(weight)).any():
            raise self._table.cell_error(column, int(huge.argmax()), "is too large for a weight. Scale them down")
        self.drop("rows with an empty weight", np.isnan(weight), is_had=True)
        self.drop("rows with a weight of zero or less", weight <= 0, is_had=True)
        # In float32, a stored 0.7 is not below a `min_weight` of 0.7.
        least = _as_float32(self._settings.min_weight or 0)
        self.drop("rows with a weight below min_weight", weight < least, is_had=True)


def read_events(
    table: Table, settings: EventRules, item_ids: np.ndarray, items: str, timed: bool, until: int | None = None
) -> Joined:
    """Join the rows of `table` to `item_ids`, from the table called `items`. Rows from `until` on are left out."""
    rows = Rows(table, settings, timed)
    item = _join(rows.item, item_ids, table.name, items)
    rows.drop_returns()
    rows.drop("rows whose item is not in the items table", item < 0)
    rows.drop_low_weights()
    found, warnings = _bots(rows, settings, table.name)
    rows.drop("rows of bots", of_bots := rows.of_users(set(found)))
    if not rows.keep.any():
        reasons = "; ".join(f"{count:,} {reason}" for reason, count in rows.dropped.items())
        raise InputError(f"{table.name} has no usable row: {reasons}. Check the columns and `min_weight`.")

    time, first_seen, undated = rows.time, None, NO_TIME
    if time is not None:
        time, undated, doubts = _dated(time, rows.keep, of_bots, table.name)
        rows.drop(FROM_UNTIL_ON, is_late := time >= (NEVER if until is None else until))
        if not (rows.keep & (time > undated)).any():
            raise InputError(f"until: {table.name} has no event before {iso(until or 0)}. Give a later time.")
        seen = ~(of_bots | is_late)
        first_seen = _first_seen(item[seen], time[seen], undated, len(item_ids))
        warnings += doubts
    kept, codes, distinct = rows.keep if rows.dropped else slice(None), rows.user.codes, rows.user.distinct
    used = np.bincount(codes[kept], minlength=len(distinct)) > 0
    others = ~used & (np.bincount(codes[rows.passed], minlength=len(distinct)) > 0)
    place = (np.where(used, used.cumsum(), used.sum() + others.cumsum()) - 1).astype(np.int32)
    events = Events(place[codes[kept]], item[kept], rows.weight[kept], None if time is None else time[kept])
    passed_at = np.zeros(rows.passed.sum(), np.int64) if time is None else time[rows.passed]
    passed = Passed(place[codes[rows.passed]], item[rows.passed], passed_at, distinct[others])
    warnings += _unrated(rows, settings, table)
    settled = {
        "bots": found,
        "time_format": settings.time_format or (settings.time and settled_format(table.sample(settings.time))),
        "decimal": settings.weight and decimal_mark(table.sample(settings.weight)),
    }
    rules = settings.model_copy(update=settled)
    return Joined(distinct[used], events, passed, first_seen, undated, rows.dropped, warnings, rules)


def _bots(rows: Rows, settings: EventRules, table: str) -> tuple[list[str], list[str]]:
    """The ids of the bots, and a warning for each."""
    counts, ids = np.bincount(rows.user.codes[rows.keep], minlength=len(rows.user.distinct)), rows.user.distinct
    is_bot = bots(counts) & ~pd.Index(ids, object).isin(settings.keep_users or ())
    keeping = messages.paste(keep_users=[*(settings.keep_users or ()), *ids[is_bot]])
    return ids[is_bot].tolist(), [
        f"{table}: the user {name!r} has {count / counts.sum():.0%} of the rows, and is set aside as a bot. If it is "
        f"a person, {keeping}"
        for name, count in zip(ids[is_bot], counts[is_bot], strict=True)
    ]


def _dated(time: np.ndarray, keep: np.ndarray, of_bots: np.ndarray, table: str) -> tuple[np.ndarray, int, list[str]]:
    """The times, with one just before the log for those that are missing or far outside it. Then that, and warnings."""
    if not (keep & (time != NO_TIME)).any():
        raise InputError(f"{table} has no usable row with a time. Check the column, or {messages.paste(time=None)}")
    # A row that is no event may still be the log's first.
    first, last = log_span(time[~of_bots])
    is_undated = (time < first) | (time > last)
    kinds = []
    if missing := int(np.count_nonzero(keep & (time == NO_TIME))):
        kinds.append(f"{plural(missing, 'row')} without a time")
    if len(far := time[keep & is_undated & (time != NO_TIME)]):
        span = f"{_day(first)} to {_day(last)}"
        kinds.append(f"{plural(len(far), 'row')} dated far outside the log's {span}, such as {_day(far.min())},")
    warnings = [f"{table}: {kind} will count as history of unknown time." for kind in kinds]
    return np.where(is_undated, first - 1, time), first - 1, warnings


def _day(time: int) -> str:
    return str(np.datetime64(int(time) // DAY, "D"))


def _unrated(rows: Rows, settings: EventRules, table: Table) -> list[str]:
    unrated = sum(rows.dropped.get(f"rows with {what}", 0) for what in ("an empty weight", "a weight of zero or less"))
    # Zeros are meant to go where the study has a least weight, or a weight of 0 or 1.
    is_meant = settings.min_weight is not None or (np.nanmin(rows.weight) == 0 and not np.ptp(rows.weight[rows.keep]))
    if 100 * unrated < table.rows or is_meant:
        return []
    return [
        f"{table.name}: {unrated:,} rows ({unrated / table.rows:.0%}) are dropped, because their "
        f"{settings.weight!r} is empty, zero or less. That may mean seen but not rated. To keep them, and weigh "
        f"every row alike, {messages.paste(weight=None)}"
    ]


@np.errstate(over="ignore")
def _as_float32(numbers: np.ndarray | float) -> np.ndarray:
    return np.asarray(numbers, np.float32)


def _join(listed: Ids, item_ids: np.ndarray, interactions: str, items: str) -> np.ndarray:
    """Each row's position in `item_ids`, or -1."""
    positions = listed.places_among(item_ids)
    unknown = listed.distinct[positions < 0]
    if 2 * len(unknown) > len(listed.distinct):
        ours, theirs = (messages.some(map(repr, ids[:3])) for ids in (unknown, item_ids))
        raise InputError(
            f"{len(unknown):,} of the {len(listed.distinct):,} items in {interactions} are not in {items}. "
            f"The first has ids such as {ours}, and the second {theirs}. Check that "
            "`item` and `items_id` name the right columns, and that both spell ids alike, leading zeros too."
            + " If a cell lists several items, give each a row of its own."
            * bool(re.search(r"\w[ ,;|]+\w", unknown[0]))
        )
    return np.append(positions, -1).astype(np.int32)[listed.codes]


def _first_seen(item: np.ndarray, time: np.ndarray, undated: int, items: int) -> np.ndarray:
    never = np.iinfo(np.int64).max
    # The extra slot takes the rows of unknown items, whose index is -1.
    first = np.full(items + 1, never)
    np.minimum.at(first, item, np.where(time == undated, never, time))
    return np.where(first == never, NO_TIME, first)[:-1]
