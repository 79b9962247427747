"""Checks of a column's values that show its role, where its name says nothing."""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from coldray.errors import InputError
from coldray.ingest.data_settings import Long, Properties
from coldray.ingest.table import values
from coldray.ingest.table.column_names import is_row_number, words
from coldray.ingest.table.shapes import exploded
from coldray.ingest.table.table import Table
from coldray.ingest.table.times import is_continuous, looks_like_date

_MOST_COLUMNS = 40
_MOST_RATINGS = 21
_PROPERTY_WORDS = {"key", "property", "prop", "attribute", "attr", "field", "feature", "name", "variable", "type"}
# Seconds, or thousandths of them, from 1985 to 2039. Or the digits of a date.
_EPOCH = r"^([5-9]\d{8}|(1\d|2[01])\d{8})(\d{3}){0,3}(\.\d+)?$|^(19|20)\d\d[01]\d[0-3]\d(\d{6})?$"


def holds_times(table: Table, column: str) -> bool:
    sample = table.sample(column)
    return bool(len(sample) and (looks_like_date(sample) | values.matches(sample, _EPOCH)).mean() > 0.9)


def numbers_in(table: Table, column: str) -> np.ndarray:
    """A sample of a column of numbers. It is empty for any other column."""
    with suppress(values.BadCell):
        return values.as_numbers(table.sample(column), semicolons=table.separator == ";")
    return np.empty(0)


def holds_ratings(table: Table, column: str, top: int = 10) -> bool:
    """Whether a column holds a few distinct numbers on a short scale."""
    levels = np.unique(numbers_in(table, column))
    return bool(1 < len(levels) <= max(top + 1, _MOST_RATINGS) and levels[0] >= -1 and levels[-1] <= top)


def id_sets(table: Table, columns: Iterable[str]) -> dict[str, set[str]]:
    """The distinct values of each of these columns that could hold ids."""
    found = {}
    for column in [column for column in columns if not is_row_number(column)][:_MOST_COLUMNS]:
        with suppress(InputError):
            if len(ids := exploded(table, column).ids(column).distinct):
                found[column] = set(ids)
    return found


def unique_ids(items: Table) -> dict[str, set[str]]:
    """The distinct values of each column in which nearly every item has its own."""
    return {column: ids for column, ids in id_sets(items, items.columns).items() if len(ids) > 0.9 * items.rows}


def best_join(listed: dict[str, set[str]], known: dict[str, set[str]]) -> tuple[str, str] | None:
    """The one pair of columns, of the interactions and of the items, that hold the same ids.

    Users and items that are both counted from 1 overlap too, so among several, one must match almost exactly.
    """
    overlaps = {}
    for column, ids in listed.items():
        for other, all_ids in known.items():
            shared = len(ids & all_ids)
            overlap = shared / (len(ids) + len(all_ids) - shared)
            if shared >= 0.8 * len(ids) and (shared > _MOST_RATINGS or overlap > 0.5):
                overlaps[column, other] = overlap
    ranked = sorted(overlaps, key=overlaps.__getitem__, reverse=True)
    if len(ranked) > 1 and (overlaps[ranked[0]] < 0.9 or overlaps[ranked[0]] < 1.1 * overlaps[ranked[1]]):
        return None
    return ranked[0] if ranked else None


def likely_user(table: Table, item: str, taken: Iterable[str | None]) -> str | None:
    """The one other column of repeating ids, or among several, the one that seldom has an item twice."""
    others = [column for column in table.columns if column not in (item, *taken)]
    found = []
    for column, ids in id_sets(table, others).items():
        sample = table.sample(column)
        unlike_ids = values.matches(sample, f"{values.FRACTION}| .* ").mean() > 0.1 if len(sample) else True
        if 1 < len(ids) < table.rows and not (unlike_ids or holds_times(table, column) or holds_ratings(table, column)):
            found.append(column)
    if len(found) > 1:
        items = table.ids(item)
        pairs = {
            column: table.ids(column).codes.astype(np.int64) * (len(items.distinct) + 1) + items.codes
            for column in found
        }
        found = [column for column in found if len(np.unique(pairs[column])) > 0.97 * table.rows]
    return found[0] if len(found) == 1 else None


def likely_shape(table: Table, id_column: str, differing: list[str]) -> Long:
    """The `long` that the values speak for, in a table whose rows for one item differ in these columns."""
    codes, ids = table.ids(id_column)
    if 20 * (table.rows - len(ids)) < len(ids) or table.rows - len(ids) < 2:
        return None
    named = [column for column in table.columns if {"value", "val"} & set(words(column))]
    for value in named or (differing if len(differing) == 2 else []):
        for key in (column for column in differing if column != value and not values.is_list(table.cells(column))):
            keys, names = table.ids(key)
            once = len(np.unique(codes.astype(np.int64) * (len(names) + 1) + keys)) == table.rows
            dense = 2 * table.rows >= len(ids) * len(names) and len(set(table.text(value))) > 2 * len(names)
            counts = all(map(str.isdigit, names)) and not is_continuous(table.sample(value))
            if (named and _PROPERTY_WORDS & set(words(key))) or (once and dense and not counts):
                return Properties(key=key, value=value)
    return None if all(is_continuous(table.sample(column)) for column in differing) else True
