"""The arguments of a model's calls, read as the cells of a table would be."""

import numbers
from collections.abc import Mapping
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from coldray.data.tokens import folded
from coldray.errors import InputError, suggest
from coldray.ingest.event_rules import EventRules
from coldray.ingest.new_events import EventRows, read_new_events
from coldray.ingest.new_items import ItemSettings
from coldray.ingest.table.column_names import plain
from coldray.ingest.table.table import Table
from coldray.ingest.table.times import parse_moment
from coldray.ingest.table.values import as_text, from_cells
from coldray.ingest.table_sources import as_source
from coldray.limits import check_limit
from coldray.utils.time_units import now


def as_list(given: Any) -> list[Any]:
    """One value is a list of one."""
    return list(given) if pd.api.types.is_list_like(given) and not isinstance(given, Mapping) else [given]


def ids_of(given: Any, what: str) -> np.ndarray:
    """The distinct ids among some, in their order and as text. So 7 and "7" are one."""
    if not (cells := as_list(given)):
        return np.empty(0, object)
    if all(type(one) is int or (type(one) is str and one.isascii() and one.isalnum()) for one in cells):
        # Nothing in these needs reading, which would take as long as ranking does.
        return np.array(list(dict.fromkeys(map(str, cells))), object)
    codes, distinct = Table("The call", len(cells), {what: from_cells(cells)}).ids(what)
    if (codes < 0).any():
        raise InputError(f"{what}: an id is empty.")
    return np.asarray(distinct[pd.unique(codes)])


def id_of(given: Any, what: str) -> str:
    if pd.api.types.is_list_like(given):
        raise InputError(f"{what}: give one id, not {repr(given)[:60]}.")
    return str(ids_of(given, what)[0])


def count_of(given: Any, what: str, least: int) -> int:
    if not isinstance(given, numbers.Integral) or isinstance(given, bool) or int(given) < least:
        raise InputError(f"{what}: give a whole number of at least {least}, not {repr(given)[:60]}.")
    check_limit("predictions per row", int(given), what)
    return int(given)


def moment_of(given: Any, what: str, time_format: str | None = None) -> int:
    """A Timestamp or text as a time. None is now."""
    if given is None:
        return now()
    if isinstance(given, date | np.datetime64) and not pd.isna(given):
        return int(pd.Timestamp(given).as_unit("us").asm8.view(np.int64))
    try:
        return parse_moment(given, time_format)
    except InputError as error:
        raise InputError(f"{what}: {error}") from None


def history_of(given: Any, rules: EventRules, user: str | None, at: int, usual_weight: float) -> EventRows:
    """Ids or rows of events, as those of one user. What has no time happened just before `at`."""
    if hasattr(given, "columns"):
        frame = as_source(given)
        given = frame.to_dict("records") if isinstance(frame, pd.DataFrame) else frame.to_pylist()
    rows = as_list(given)
    check_limit("rows in a history", len(rows), "history")
    owner = "anybody" if user is None else user
    if not any(isinstance(row, Mapping) for row in rows):
        # A later id is the later event.
        ids = ids_of(rows, "history")
        return EventRows.of([(owner, one, at - len(ids) + place, usual_weight) for place, one in enumerate(ids)])
    rows = [row if isinstance(row, Mapping) else {rules.item: row} for row in rows]
    named = {plain(str(key)) for row in rows for key in row}
    usual = {column: wanted[0] for column, wanted in (rules.where or {}).items() if wanted}
    usual_cells = usual | ({rules.weight: usual_weight} if rules.weight else {})
    lacking = {column: cell for column, cell in usual_cells.items() if plain(column) not in named}
    rows = [{**row, **lacking, rules.user: owner} for row in rows]
    return read_new_events(rules, rows, at - 1, "history").rows


def labels_wanted(where: Any, settings: ItemSettings) -> dict[str, list[str]]:
    """By the name that a model keeps it under, the folded labels of which an item must have one."""
    if not isinstance(where, Mapping):
        raise InputError(
            f"where: give the wanted values by column, as in {{'genre': ['horror']}}, not {repr(where)[:60]}."
        )
    labelled = {name: one for name, one in settings.features.items() if one.kind in ("category", "tags")}
    names = {one.column: name for name, one in labelled.items() if one.column and not one.extract}
    if settings.category and settings.category.column:
        names.setdefault(settings.category.column, settings.category.column)
    names |= {name: name for name in labelled}
    by_plain, wanted = {plain(column): name for column, name in names.items()}, {}
    for column, values in where.items():
        if (name := names.get(column) or by_plain.get(plain(str(column)))) is None:
            raise InputError(
                f"where: the model has no category or tag column {str(column)[:60]!r}. {suggest(str(column), names)}"
            )
        wanted[name] = [folded(text) for text in as_text(from_cells(as_list(values))).to_pylist()]
    return wanted
