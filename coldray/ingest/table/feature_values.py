"""The columns of the items table as features' raw values."""

import ast
import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from coldray.data.dataset import NO_TIME, Feature
from coldray.errors import InputError
from coldray.ingest import messages
from coldray.ingest.data_settings import FeatureSettings
from coldray.ingest.table import values
from coldray.ingest.table.table import CellError, Table
from coldray.utils.time_units import DAY

TAG_SEPARATORS = ("|", ";", ",")
# The commas, semicolons and bars of Chinese, Japanese and Arabic.
_PLAIN_MARKS = str.maketrans("、､，﹐،；؛｜", ",,,,,;;|")
WRITTEN_LIST = r"""(?s)^\[\s*(['"].*['"]\s*)?\]$"""
# One cell in this many may be unreadable.
_ONE_IN = 20
_CURRENCY = r"[A-Z]{0,3}\p{Sc}|(?:USD|EUR|GBP|CHF|INR|CAD|AUD|RUB|Rs|Rp|kr)\.?"
# Any letter, and any sign that is not ASCII. The class of letters alone takes far longer to compile than to match.
_LETTER = r"[^\x00-@\[-`{-\x7f]"
_BESIDE_NUMBER = (
    rf"^(?P<before>{_CURRENCY})?\s*(?P<number>[-+]?[.,]?\d(?:[\d.,' ]*\d)?)"
    rf"\s*(?P<after>\p{{Sc}}|%|{_LETTER}(?:{_LETTER}|[/.]){{0,9}})?$"
)
_SET = r"(?i)^(1([.,]0*)?(e[+-]?0+)?|true|t|yes|y|x)$"
_UNSET = r"(?i)^(-?0([.,]0*)?(e[+-]?0+)?|false|f|no|n)$"
_MULTIPLIERS = ("k", "K", "M", "B", "mn", "bn")


def read_feature(table: Table, name: str, settings: FeatureSettings, time_format: str | None) -> Feature:
    """The feature of each row of `table`. An embedding is still text. Vectors from a file are a column by now."""
    if settings.columns:
        columns = members(table, settings.columns, name)
        cells = _read_flags(table, columns) if settings.kind == "tags" else _read_vector_columns(table, columns)
        return Feature(name, "tags" if settings.kind == "tags" else "vector", settings.normalize, cells)
    column = table.named(settings.column or name, f"features.{name}")
    if settings.extract:
        table = _extracted(table, column, re.compile(settings.extract))
    match settings.kind:
        case "category" | "tags":
            cells = _read_labels(table, column, settings.separator if settings.kind == "tags" else None)
        case "text" | "embedding":
            cells = _read_text(table, column)
        case "number":
            table = _without_unit(table, column, settings.unit) if settings.unit else table
            cells = _forgiving(table, column, lambda table: table.numbers(column))
        case "date":
            times = read_dates(table, column, time_format)
            cells = np.where(times == NO_TIME, np.nan, times / DAY)
        case "vector":
            cells = np.nan_to_num(table.vectors(column, np.float32 if settings.path else np.float64), copy=False)
    return Feature(name, "text" if settings.kind == "embedding" else settings.kind, settings.normalize, cells)


def read_dates(table: Table, column: str, time_format: str | None) -> np.ndarray:
    """A column's times, as `Table.times` gives them, with a few unreadable cells as empty."""
    return _forgiving(table, column, lambda table: table.times(column, time_format))


def _forgiving(table: Table, column: str, read: Callable[[Table], np.ndarray]) -> np.ndarray:
    """The result of `read` once the unreadable cells are empty, if they are few. The table's notes then show them."""
    cells, emptied, first = table.cells(column), np.zeros(table.rows, bool), None
    while True:
        try:
            result = read(table.having({column: pc.if_else(emptied, None, cells) if first else cells}))
            break
        except CellError as error:
            if error.unreadable is None:
                raise
            first, emptied, text = first or error, emptied | error.unreadable, values.as_text(cells)
            if _ONE_IN * emptied.sum() > (filled := np.count_nonzero(~values.is_missing(text))):
                raise InputError(
                    f"{first} {emptied.sum():,} of {filled:,} cells are unreadable, which is over one in {_ONE_IN}."
                ) from None
    if first:
        shown = messages.some(map(repr, text.filter(emptied).unique().to_pylist()), 3)
        table.notes.append(
            f"{table.name}, column {column!r}: {emptied.sum():,} unreadable cell(s) count as empty: {shown}."
        )
    return result


def find_unit(table: Table, column: str) -> tuple[str | None, float]:
    """The currency or unit that stands beside a column's numbers, if any does, and the share of cells that have it."""
    if not values.is_text(table.cells(column)) or not len(sample := table.sample(column)):
        return None, 0
    units = Counter(_parted(sample.cast(pa.string()))[1].to_pylist())
    bare = units.pop("", 0)
    units.pop(None, 0)
    for unit, count in units.most_common(1):
        # 12k beside 950 is 12,000. Only a currency is safe to leave off where most cells lack it.
        is_money = values.matches(pa.array([unit]), f"^({_CURRENCY})$")[0]
        if is_money or (2 * count > len(sample) and not (bare and unit in _MULTIPLIERS)):
            return unit, count / len(sample)
    return None, 0


def _parted(text: values.Column) -> tuple[values.Column, values.Column]:
    """Each cell's number and unit, or nulls where it is no number."""
    parts = pc.extract_regex(text, _BESIDE_NUMBER)
    before, number, after = (pc.struct_field(parts, name) for name in ("before", "number", "after"))
    return number, pc.binary_join_element_wise(before, after, "")


def _without_unit(table: Table, column: str, unit: str) -> Table:
    if not values.is_text(table.cells(column)):
        return table
    text = values.as_text(table.cells(column)).cast(pa.string())
    numbers, units = _parted(text)
    return table.having(
        {column: pc.if_else(pc.equal(pc.utf8_lower(units), unit.lower()).fill_null(False), numbers, text)}
    )


def tag_separator(text: np.ndarray) -> str:
    """The separator of the tags in these cells. A comma or semicolon may be part of a tag where a bar is not."""
    cells = list(map(with_plain_marks, text))
    counts = {separator: sum(separator in cell for cell in cells) for separator in TAG_SEPARATORS}
    return next(separator for separator, count in counts.items() if 10 * count >= max(counts.values()))


def with_plain_marks(cell: str) -> str:
    return cell if cell.isascii() else cell.translate(_PLAIN_MARKS)


def _extracted(table: Table, column: str, pattern: re.Pattern[str]) -> Table:
    found = (pattern.search(cell) for cell in table.text(column))
    cells = [match[pattern.groups] if match else None for match in found]
    return replace(table, data={column: pa.array(cells, pa.string())})


def _read_text(table: Table, column: str) -> np.ndarray:
    if not values.is_list(table.cells(column)):
        return table.text(column)
    return np.array([" ".join(cell) for cell in read_lists(table, column, None)], dtype=object)


def _read_labels(table: Table, column: str, separator: str | None) -> np.ndarray:
    labels = (tuple(sorted({label.strip() for label in cell} - {""})) for cell in read_lists(table, column, separator))
    return np.fromiter(labels, dtype=object, count=table.rows)


def read_lists(table: Table, column: str, separator: str | None) -> list[list[str]]:
    """Each cell as a list of text: as it is stored or spelled, or else split at `separator`."""
    if not values.is_list(cells := table.cells(column)):
        return [_split(cell, separator) for cell in table.text(column)]
    inner, rows = values.innermost(cells)
    flat, lengths = values.as_text(inner).to_pylist(), np.bincount(rows, minlength=len(cells))
    return [flat[end - length : end] for end, length in zip(np.cumsum(lengths), lengths, strict=True)]


def _split(cell: str, separator: str | None) -> list[str]:
    if separator and re.match(WRITTEN_LIST, cell):
        # NumPy prints its arrays without commas, and Python would join such labels into one.
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return [str(label) for label in ast.literal_eval(re.sub(r"'\s+'", "', '", cell))]
    cell = with_plain_marks(cell) if separator in TAG_SEPARATORS else cell
    return cell.split(separator) if separator else [cell]


def members(table: Table, columns: str | list[str], feature: str) -> list[str]:
    """The columns that are listed, or those that fit a pattern, in the order of the numbers in their names."""
    if not isinstance(columns, str):
        return [table.named(column, f"features.{feature}") for column in columns]
    if not (fitting := [column for column in table.columns if fnmatchcase(column.lower(), columns.lower())]):
        raise InputError(f"{table.name} has no column like {columns!r}, which `features.{feature}` names.")
    return sorted(fitting, key=lambda column: re.sub(r"\d+", lambda digits: digits[0].zfill(12), column))


def _read_flags(table: Table, columns: list[str]) -> np.ndarray:
    """Each row's tags: the sorted names of the columns that are set."""
    tags: list[list[str]] = [[] for _ in range(table.rows)]
    for column in sorted(set(columns)):
        flags = as_flags(table.cells(column))
        if (flags < 0).any():
            raise table.cell_error(column, int(flags.argmin()), "is no flag. Write 1 or 0, true or false, or yes or no")
        for row in np.flatnonzero(flags):
            tags[row].append(column)
    return np.fromiter(map(tuple, tags), dtype=object, count=table.rows)


def as_flags(cells: values.Column) -> np.ndarray:
    """A column of flags as 1 where set, 0 where unset or empty, and -1 for anything else."""
    codes, distinct = values.encode(values.as_text(cells) if pa.types.is_nested(cells.type) else cells)
    text = pc.utf8_normalize(values.as_text(distinct), "NFKC")
    unset = values.is_missing(text) | values.matches(text, _UNSET)
    return np.select([unset, values.matches(text, _SET)], [0, 1], -1)[codes]


def _read_vector_columns(table: Table, columns: list[str]) -> np.ndarray:
    """The columns as float32 of shape (rows, columns), with zeros for a row that is empty throughout."""
    vectors = np.empty((table.rows, len(columns)), np.float32)
    with np.errstate(over="ignore"):
        for at, column in enumerate(columns):
            vectors[:, at] = table.numbers(column)
    vectors[np.isnan(vectors).all(axis=1)] = 0
    for row, at in np.argwhere(~np.isfinite(vectors))[:1]:
        raise table.cell_error(columns[at], row, "is empty or too large in a vector. Fill all of its columns, or none")
    return vectors
