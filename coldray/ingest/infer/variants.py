"""Catalogues with a row for each variant of a product, in which only a product's first row has its text."""

from functools import partial

import numpy as np

from coldray.ingest.data_settings import DataSettings
from coldray.ingest.infer.rivals import NAMED, Choice, repeats
from coldray.ingest.table.shapes import collapsed, distinct_text
from coldray.ingest.table.table import Table
from coldray.ingest.table.values import Column

_MOST_COLUMNS = 60


def choose_parent(settings: DataSettings, items: Table) -> Choice:
    """The column whose first rows are the very rows that another column fills."""
    if "parent" in settings.model_fields_set or settings.items_shape:
        return Choice(settings.parent and items.named(settings.parent, "parent"), NAMED)
    top = items.take(np.arange(min(items.rows, 2_000)))
    groups = {column: _groups(top, column) for column in sorted(top.columns[:_MOST_COLUMNS])}
    filled = [codes >= 0 for codes in groups.values()]
    for column, codes in groups.items():
        is_first = _first_rows(codes) == np.arange(top.rows)
        is_grouping = codes.min() >= 0 and min(repeats(codes), is_first.sum()) >= 5
        if is_grouping and any(np.array_equal(own, is_first) for own in filled):
            return Choice(column, "only the first row of each has text")
    return Choice(None)


def with_products_cells(items: Table, parent: str, id_column: str) -> tuple[Table, dict[str, int]]:
    """The table with a variant's empty cells filled from its product's first row, or with a row for each product."""
    if parent == id_column:
        return collapsed(items, id_column, True)
    first = _first_rows(_groups(items, parent))
    is_later = first != np.arange(items.rows)

    def filled(column: str) -> Column:
        return items.cells(column).take(np.where(_groups(items, column) < 0, first, np.arange(items.rows)))

    shared = [
        column for column in items.columns if column != id_column and (_groups(items, column)[is_later] < 0).any()
    ]
    return items.having({column: partial(filled, column) for column in shared}), {}


def _groups(table: Table, column: str) -> np.ndarray:
    """A code for each distinct cell, and -1 for an empty one."""
    codes, found = distinct_text(table, column)
    return np.where(np.array(found, object)[codes] == "", -1, codes)


def _first_rows(codes: np.ndarray) -> np.ndarray:
    _, first, places = np.unique(codes, return_index=True, return_inverse=True)
    return np.where(codes < 0, np.arange(len(codes)), first[places])
