"""Tables in other shapes, brought to the usual one: several rows for an item, lists of items, mixed events."""

import re
from dataclasses import replace
from decimal import Decimal
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from coldray.data.tokens import folded
from coldray.errors import InputError
from coldray.ingest import messages
from coldray.ingest.table import values
from coldray.ingest.table.column_names import is_row_number
from coldray.ingest.table.table import Cells, Table, by_name
from coldray.ingest.table.times import is_continuous
from coldray.ingest.table_sources import Long, Properties
from coldray.limits import check_limit


def collapsed(table: Table, id_column: str, shape: Long) -> tuple[Table, dict[str, int]]:
    """The table with one row for each item, in the order of their first rows, and counts of the rows that went."""
    codes, ids = found = table.ids(id_column)
    rows, first = np.flatnonzero(codes >= 0), found.first_rows()
    item = np.argsort(np.argsort(first))[codes[rows]]
    listed = table.take(rows)
    data: dict[str, Cells] = {id_column: table.cells(id_column).take(np.sort(first))}
    gone = {"item rows with no id": table.rows - len(rows), "item rows that `long` merges": len(rows) - len(ids)}
    pair = [table.named(name, f"long.{key}") for key, name in shape] if isinstance(shape, Properties) else []
    if len({id_column, *pair}) <= len(pair):
        raise InputError(f"{table.name}: the `key` and `value` of `long` must be two columns other than the id.")
    for column in table.columns:
        if column not in (id_column, *pair) and not is_row_number(column):
            data[column] = _gathered(listed.cells(column), item, len(ids))
    notes = list(table.notes)
    if pair:
        keys, names = _properties(listed, pair[0])
        check_limit("columns in a table", len(names), f"{table.name}, with a column for each {pair[0]!r}")
        order = np.argsort(keys, kind="stable")
        bounds, cells = np.searchsorted(keys[order], np.arange(len(names) + 1)), listed.cells(pair[1]).take(order)
        properties = [_gathered(cells[a:b], item[order[a:b]], len(ids)) for a, b in pairwise(bounds)]
        data = by_name(table.name, [*data, *names], [*data.values(), *properties])
        if bounds[0]:
            notes.append(f"{table.name}: {bounds[0]:,} row(s) have no {pair[0]!r}, and give no value.")
    sparse = table.sparse or bool(pair)
    return replace(table, rows=len(ids), data=data, wholes={}, origins=None, notes=notes, sparse=sparse), gone


def _properties(table: Table, column: str) -> tuple[np.ndarray, list[str]]:
    """Each row's property, or -1, and their names. Case and width part none, and each has its commonest spelling."""
    codes, spellings = table.ids(column)
    merged = pd.factorize(np.array([folded(one).rstrip(".:") for one in spellings], object))[0]
    by_use = np.argsort(-np.bincount(codes + 1, minlength=len(spellings) + 1)[1:], kind="stable")
    commonest = by_use[np.unique(merged[by_use], return_index=True)[1]]
    return np.append(merged, -1)[codes], spellings[commonest].tolist()


def _gathered(cells: values.Column, item: np.ndarray, items: int) -> Cells:
    """Each item's one value, as it is, or else a list of its distinct values."""
    text = values.as_text(cells)
    rows = _distinct(text, item)
    if (np.diff(item[rows]) > 0).all():
        return partial(values.spread, cells.take(rows), item[rows], items)
    if not values.is_list(cells):
        cells = pc.split_pattern(text, "|")
    inner, of_row = values.innermost(cells)
    text, item = values.as_text(inner), item[of_row]
    rows = _distinct(text, item)
    owners, lengths = np.unique(item[rows], return_counts=True)
    lists = values.as_lists(text.take(rows).cast(pa.string()), lengths)
    # Two prices or dates are no tags. As one cell they are unreadable, and are shown as such.
    if is_continuous(text.take(rows[:: len(rows) // 1000 + 1])):
        lists = pc.binary_join(lists, " | ")
    return partial(values.spread, lists, owners, items)


def _distinct(text: values.Column, item: np.ndarray) -> np.ndarray:
    """The first row with each pair of an item and a filled value, sorted by both."""
    codes, distinct = values.encode(text)
    rank = values.as_array(pc.rank(distinct)).astype(np.int64)
    rows = np.flatnonzero(values.as_array(pc.not_equal(distinct, ""))[codes])
    return rows[np.unique(item[rows] * np.int64(len(distinct) + 1) + rank[codes[rows]], return_index=True)[1]]


def exploded(table: Table, item_column: str) -> Table:
    """The table with a row for each item in a column of lists. Lists as long, of ratings or times, go with them."""
    table = _with_clicks_alone(table, item_column)
    if (items := _listed(table, item_column)) is None:
        return table
    lengths = values.list_lengths(items)
    events = table.take(np.repeat(np.arange(table.rows), np.maximum(lengths, 1)))
    filled = np.flatnonzero(np.repeat(lengths > 0, np.maximum(lengths, 1)))
    lists = {column: _listed(table, column) for column in table.columns}
    return events.having(
        {
            column: values.spread(pc.list_flatten(cells), filled, events.rows)
            for column, cells in lists.items()
            if cells is not None and np.array_equal(values.list_lengths(cells), lengths)
        }
    )


def _with_clicks_alone(table: Table, column: str) -> Table:
    """The table in which lists of what was shown, such as `N1-0 N2-1`, are lists of what was clicked."""
    if (
        not values.is_text(cells := table.cells(column))
        or not values.matches(cells[:100].fill_null(""), "-[01] ").any()
    ):
        return table
    if not values.matches(text := values.as_text(cells), r"^(\S+-[01]( +|$))*$").all():
        return table
    shown, rows = values.innermost(pc.ascii_split_whitespace(text))
    is_click = values.matches(shown, "-1$")
    clicked = pc.utf8_slice_codeunits(shown.filter(is_click), 0, -2)
    note = f"{table.name}: column {column!r} lists what was shown. Only the items marked -1, for a click, count."
    lists = values.as_lists(clicked, np.bincount(rows[is_click], minlength=table.rows))
    return replace(table.having({column: lists}), notes=[*table.notes, note])


def _listed(table: Table, column: str) -> values.Column | None:
    """A column as lists, if it holds lists or spells them as pandas saves them."""
    if values.is_list(cells := table.cells(column)):
        return cells
    if not values.is_text(cells) or not values.matches(cells[:100].fill_null(""), r"(?s)^\[.*\]$").all():
        return None
    text = values.as_text(cells)
    if not values.matches(text, r"^(\[[^\[\]]*\])?$").all() or values.matches(text, r"\.\.\.").any():
        return None
    inner = pc.utf8_trim(text, "[] \n")
    inner = pc.if_else(pc.equal(inner, ""), None, inner)
    if values.matches(text, r"""['",]""").any():
        parts = pc.split_pattern_regex(inner, r"""['"]\s+['"]|\s*,\s*""")
    else:
        parts = pc.ascii_split_whitespace(inner)
    return values.as_lists(pc.utf8_trim(pc.list_flatten(parts), "'\""), values.list_lengths(parts))


def chosen_rows(table: Table, where: dict[str, list[str]]) -> Table:
    """The rows that fit `where`, of which there must be some."""
    keep, notes = fitting_rows(table, where)
    if not keep.any():
        raise InputError(" ".join(notes) or f"{table.name}: no row fits all of `where`, which asks for {where}.")
    table.notes.extend(notes)
    return table if keep.all() else table.take(np.flatnonzero(keep))


def fitting_rows(table: Table, where: dict[str, list[str]]) -> tuple[np.ndarray, list[str]]:
    """The mask of the rows in which each of these columns has one of its values, and a note on each value in no row.

    Values are compared, and nothing is evaluated.
    """
    keep, notes = np.ones(table.rows, bool), []
    for name, wanted in where.items():
        column = table.named(name, "where")
        codes, found = distinct_text(table, column)
        present = [comparable(cell) for cell in found]
        if lacking := [one for one in wanted if comparable(one) not in present]:
            others = f"Its values are {messages.some(map(repr, sorted(set(found))))}."
            notes.append(f"{table.name}: no row has {lacking[0]!r} in {column!r}, which `where` asks for. {others}")
        chosen = set(map(comparable, wanted))
        keep &= np.array([value in chosen for value in present], bool)[codes]
    return keep, notes


def distinct_text(table: Table, column: str) -> tuple[np.ndarray, list[str]]:
    """Each row's position among a column's distinct cells, and those cells as text."""
    cells = table.cells(column)
    codes, distinct = values.encode(
        values.as_text(cells) if pa.types.is_nested(cells.type) or column in table.wholes else cells
    )
    return codes, values.as_text(distinct).to_pylist()


def comparable(cell: str) -> object:
    """The value by which a cell is compared: 1, 1.0, true and True are one value, and 007 and 7 are two."""
    cell = cell.strip()
    if cell.lower() in ("true", "false"):
        return int(cell.lower() == "true")
    return Decimal(cell) if re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?", cell) else cell
