"""A column of the items table as a feature's raw values."""

import ast
import re
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from coldray.data.dataset import DAY, NO_TIME, Feature
from coldray.ingest import values
from coldray.ingest.settings import FeatureSettings
from coldray.ingest.tables import Table

TAG_SEPARATORS = ("|", ";", ",")
WRITTEN_LIST = r"""(?s)^\[\s*(['"].*['"]\s*)?\]$"""


def read_feature(table: Table, name: str, settings: FeatureSettings, time_format: str | None) -> Feature:
    """The feature of each row of `table`. An embedding is still text."""
    column = table.named(settings.column or name, f"features.{name}")
    if settings.extract:
        table = _extracted(table, column, re.compile(settings.extract))
    match settings.kind:
        case "category" | "tags":
            cells = _read_labels(table, column, settings.separator if settings.kind == "tags" else None)
        case "text" | "embedding":
            cells = _read_text(table, column)
        case "number":
            cells = table.numbers(column)
        case "date":
            times = table.times(column, time_format)
            cells = np.where(times == NO_TIME, np.nan, times / DAY)
        case "vector":
            cells = np.nan_to_num(table.vectors(column))
    return Feature(name, "text" if settings.kind == "embedding" else settings.kind, settings.normalize, cells)


def tag_separator(text: np.ndarray) -> str:
    """What parts the tags in these cells. A comma or semicolon may be part of a tag where a bar is not."""
    counts = {separator: sum(separator in cell for cell in text) for separator in TAG_SEPARATORS}
    return next(separator for separator, count in counts.items() if 10 * count >= max(counts.values()))


def _extracted(table: Table, column: str, pattern: re.Pattern[str]) -> Table:
    found = (pattern.search(cell) for cell in table.text(column))
    cells = [match[pattern.groups] if match else None for match in found]
    return replace(table, data={column: pa.array(cells, pa.string())})


def _read_text(table: Table, column: str) -> np.ndarray:
    if not values.is_list(table.cells(column)):
        return table.text(column)
    return np.array([" ".join(cell) for cell in _lists(table.cells(column))], dtype=object)


def _read_labels(table: Table, column: str, separator: str | None) -> np.ndarray:
    cells = table.cells(column)
    lists = _lists(cells) if values.is_list(cells) else [_split(cell, separator) for cell in table.text(column)]
    labels = (tuple(sorted({label.strip() for label in cell} - {""})) for cell in lists)
    return np.fromiter(labels, dtype=object, count=table.rows)


def _lists(cells: values.Column) -> list[list[str]]:
    lengths = values.as_array(pc.list_value_length(cells).fill_null(0))
    flat = values.as_text(pc.list_flatten(cells)).to_pylist()
    return [flat[end - length : end] for end, length in zip(np.cumsum(lengths), lengths, strict=True)]


def _split(cell: str, separator: str | None) -> list[str]:
    if separator and re.match(WRITTEN_LIST, cell):
        # NumPy prints its arrays without commas, and Python would join such labels into one.
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return [str(label) for label in ast.literal_eval(re.sub(r"'\s+'", "', '", cell))]
    return cell.split(separator) if separator else [cell]
