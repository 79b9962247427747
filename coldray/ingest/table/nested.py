"""Cells that hold fields of their own. Each field becomes a column, with a name such as `details.price`."""

import ast
import json
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from coldray.errors import InputError
from coldray.ingest.table import values
from coldray.ingest.table.table import Cells, Table, as_column
from coldray.limits import LIMITS, check_limit

_LEVELS = "levels of nesting in a cell"
_QUOTED = re.compile(r""""(?:[^"\\]++|\\.)*+"?|'(?:[^'\\]++|\\.)*+'?""", re.DOTALL)
_WRITTEN_OBJECT = r"""^\s*\[?\s*\{\s*['"]"""
_CONTAINERS = (dict, list, np.ndarray)
_SPARK_VECTOR = {"type", "size", "indices", "values"}


def parsed(written: str, where: str) -> Any:
    """The value that text spells as JSON, or as Python prints it, which the older Amazon sets use. Else None."""
    check_depth(written, where)
    with suppress(ValueError, RecursionError):
        return json.loads(written)
    if not written.startswith(("{", "[")) or len(written) > LIMITS["characters in a cell"]:
        return None
    faults = ValueError, SyntaxError, TypeError, RecursionError, MemoryError, OverflowError
    # Python warns of a backslash that escapes nothing.
    with suppress(*faults), warnings.catch_warnings(action="ignore"):
        return ast.literal_eval(written)
    return None


def check_depth(written: str, where: str) -> None:
    """Refuse text that nests past the limit, before a parser that calls itself meets it."""
    if written.count("[") + written.count("{") <= LIMITS[_LEVELS]:
        return
    marks = np.frombuffer(_QUOTED.sub("", written).encode(), np.uint8)
    steps = np.isin(marks, list(b"[{")).astype(np.int8) - np.isin(marks, list(b"]}"))
    check_limit(_LEVELS, int(np.cumsum(steps[steps != 0], dtype=np.int64).max(initial=0)), where)


def unnested(table: Table, written: bool = False) -> Table:
    """The table with fields in place of the columns that hold them. Text that spells objects counts if `written`."""
    data: dict[str, Cells] = {}
    wholes = dict(table.wholes)
    for name, cells in table.data.items():
        fields = dict(_fields(name, cells, table.name, written, 1))
        if name not in fields:
            wholes[name] = cells
        if both := fields.keys() & data.keys():
            raise InputError(f"{table.name} has both a column and a nested field called {min(both)!r}. Rename one.")
        data |= fields
        check_limit("columns in a table", len(data), table.name)
    return replace(table, data=data, wholes=wholes, sparse=table.sparse or len(wholes) > len(table.wholes))


def fields_of(records: Sequence[Any], prefix: str, where: str) -> dict[str, Cells]:
    """A column for each path through some dicts. A list of dicts gives a list for each of their keys."""
    found: dict[str, dict[int, Any]] = defaultdict(dict)
    for row, record in enumerate(records):
        for name, value in _leaves(record, prefix, where, 1):
            found[name][row] = value
        check_limit("columns in a table", len(found), where)
    columns: dict[str, Cells] = {}
    for name in filter(None, found):
        cells, rows = values.from_cells(list(found[name].values())), np.array(list(found[name]))
        columns[name.encode(errors="backslashreplace").decode()] = partial(values.spread, cells, rows, len(records))
    return columns


def _leaves(value: Any, name: str, where: str, level: int) -> Iterator[tuple[str, Any]]:
    check_limit(_LEVELS, level + 1, where)
    if isinstance(value, dict) and value.keys() == _SPARK_VECTOR and isinstance(value["values"], list | np.ndarray):
        yield name, _dense(value, f"{where}, column {name!r}")
    elif isinstance(value, dict):
        for key, inner in value.items():
            field = f"{name}.{key}" if name else str(key)
            if isinstance(inner, _CONTAINERS):
                yield from _leaves(inner, field, where, level + 1)
            else:
                yield field, inner
    elif isinstance(value, list | np.ndarray) and _holds_objects(value):
        lists = defaultdict(list)
        for one in value:
            for field, leaf in _leaves(one, name, where, level + 1):
                lists[field].append(leaf)
        yield from lists.items()
    else:
        yield name, value


def _holds_objects(cell: Any) -> bool:
    if isinstance(cell, np.ndarray) and (cell.dtype != object or not cell.ndim):
        return False
    return isinstance(cell, dict) or (isinstance(cell, list | np.ndarray) and any(isinstance(x, dict) for x in cell))


def _dense(vector: dict, where: str) -> np.ndarray:
    """A Spark vector as an array. It is sparse where its type is 0."""
    try:
        if vector["type"] != 0:
            return np.asarray(vector["values"], np.float64).ravel()
        check_limit("numbers in a vector", vector["size"], where)
        dense = np.zeros(vector["size"])
        dense[np.asarray(vector["indices"], np.int64)] = vector["values"]
    except (ValueError, TypeError, IndexError, OverflowError) as error:
        raise InputError(f"{where} holds a Spark vector that cannot be read: {error}") from None
    return dense


def _fields(name: str, cells: Cells, where: str, written: bool, level: int) -> Iterator[tuple[str, Cells]]:
    check_limit(_LEVELS, level, where)
    if isinstance(cells, pd.Series) and cells.dtype == object and any(map(_holds_objects, cells.dropna()[:10_000])):
        yield from _of_records(name, cells.tolist(), where)
        return
    cannot_nest = callable(cells) or (isinstance(cells, pd.Series) and not isinstance(cells.dtype, pd.ArrowDtype))
    if cannot_nest and not written:
        yield name, cells
        return
    column = as_column(cells)
    kind = column.type
    if pa.types.is_map(kind):
        yield from _of_records(name, [dict(pairs or []) for pairs in column.to_pylist()], where)
    elif pa.types.is_struct(kind) and {field.name for field in kind} == _SPARK_VECTOR:
        rows = (row for at in range(0, len(column), 1024) for row in column[at : at + 1024].to_pylist())
        yield name, pa.array([row and _dense(row, where) for row in rows], pa.large_list(pa.float64()))
    elif pa.types.is_struct(kind):
        for field, inner in zip(kind, column.flatten(), strict=True):
            yield from _fields(f"{name}.{field.name}", inner, where, written, level + 1)
    elif values.is_list(column) and pa.types.is_struct(kind.value_type):
        yield from _of_records(name, column.to_pylist(), where)
    elif written and values.is_text(column) and (records := _written_records(column, f"{where}, column {name!r}")):
        yield from _of_records(name, records, where)
    else:
        yield name, cells


def _of_records(name: str, records: list[Any], where: str) -> Iterator[tuple[str, Cells]]:
    yield from fields_of([{} if _is_empty(one) else one for one in records], name, where).items()


def _is_empty(cell: Any) -> bool:
    return not len(cell) if isinstance(cell, list | np.ndarray) else pd.api.types.is_scalar(cell) and pd.isna(cell)


def _written_records(column: values.Column, where: str) -> list[Any] | None:
    """The objects that most cells spell, if they do. Any other cell stays text."""
    if not (objects := values.matches(column.fill_null(""), _WRITTEN_OBJECT)).any():
        return None
    text = values.as_text(column)
    filled = ~values.is_missing(text) & ~values.matches(text, r"^(\[\]|\{\})$")
    if 2 * objects.sum() <= filled.sum():
        return None
    records: list[Any] = [None] * len(text)
    for row, cell in zip(np.flatnonzero(filled), text.filter(filled).to_pylist(), strict=True):
        records[row] = parsed(cell, where) or cell
    return records
