"""The reader of further events, which follows the study's rules."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from coldray.data.dataset import NO_TIME
from coldray.ingest.event_rules import EventRules
from coldray.ingest.further_tables import read_further
from coldray.ingest.interaction_table import Rows
from coldray.ingest.joins import joined
from coldray.ingest.table.shapes import exploded, fitting_rows
from coldray.ingest.table.table import Table
from coldray.ingest.table.times import spelled

# How far a sender's clock may be ahead of this machine's, in microseconds.
SKEW = 300 * 10**6


class EventRows(NamedTuple):
    """Rows by their ids.

    A `weight` of zero marks one that is no event, and only shows that the user has had the item.
    """

    user: np.ndarray
    item: np.ndarray
    time: np.ndarray
    weight: np.ndarray

    @classmethod
    def of(cls, rows: list[tuple]) -> "EventRows":
        columns = zip(*rows, strict=True) if rows else ((),) * 4
        kinds = object, object, np.int64, np.float32
        return cls(*(np.array(column, kind) for column, kind in zip(columns, kinds, strict=True)))

    def take(self, some: slice | np.ndarray) -> "EventRows":
        return EventRows(self.user[some], self.item[some], self.time[some], self.weight[some])


@dataclass(frozen=True, eq=False)
class NewEvents:
    """The `rows` that count, which are at these `places` of the `table`, and the counts of those that are no events.

    `rules` name the table's own columns.
    """

    rows: EventRows
    dropped: dict[str, int]
    table: Table
    places: np.ndarray
    rules: EventRules

    @property
    def columns(self) -> set[str | None]:
        """The table's columns that were read."""
        rules = self.rules
        named = rules.user, rules.item, rules.time, rules.weight, rules.quantity, *(rules.where or ())
        return {self.table.called(name) for name in named if name}

    def as_records(self, study: EventRules) -> list[dict[str, Any]]:
        """The rows under the study's columns, each spelled in one way, so that any of them can be read together."""
        table, rows = self.table.take(self.places), self.rows
        columns: dict[str, Any] = {column: table.text(column) for column in study.where or ()}
        columns |= {study.user: rows.user, study.item: rows.item}
        columns[study.time or "timestamp"] = [spelled(time, study.time_format) for time in rows.time.tolist()]
        for name, own in ((study.weight, self.rules.weight), (study.quantity, self.rules.quantity)):
            if name and own:
                columns[name] = [None if np.isnan(one) else one for one in table.weights(own).tolist()]
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def read_new_events(study: EventRules, source: Any, now: int, what: str = "interactions") -> NewEvents:
    """The rows of a table. One without a time happens `now`, and one that is dated later is dropped."""
    table = read_further(source, study.file, study.decimal, what)
    # Rows that a request sends never make a server read another table.
    if study.join and not table.called(study.user) and not isinstance(source, list | tuple):
        table = joined(table, study.join, study.join_on)[0]
    table = (
        exploded(table, column)
        if not isinstance(source, list | tuple) and (column := table.called(study.item))
        else table
    )
    own = {
        "user": table.called(study.user) or table.find("user") or table.named(study.user),
        "item": table.called(study.item) or table.find("item") or table.named(study.item),
        "time": (study.time and table.called(study.time)) or table.find("time"),
        "quantity": study.quantity and table.called(study.quantity),
    }
    rows = Rows(table, rules := study.model_copy(update=own), timed=True)
    if study.where:
        rows.drop("rows that `where` leaves out", ~fitting_rows(table, study.where)[0])
    rows.drop("rows of bots", rows.of_users(study.bots))
    time = np.full(table.rows, now) if rows.time is None else np.where(rows.time == NO_TIME, now, rows.time)
    rows.drop("rows dated in the future", time > now + SKEW)
    rows.drop_returns()
    rows.drop_low_weights()
    places = np.flatnonzero(rows.keep | rows.passed)
    user, item = (ids.distinct[ids.codes[places]] for ids in (rows.user, rows.item))
    found = EventRows(user, item, time[places], np.where(rows.keep, rows.weight, np.float32(0))[places])
    return NewEvents(found, rows.dropped, table, places, rules)
