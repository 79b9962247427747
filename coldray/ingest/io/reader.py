"""The reader that makes a table from a file, a folder, a database or a frame."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import fs

from coldray.errors import InputError, suggest
from coldray.ingest.io.files import SQLITE, LocatedFile, existing, reading, suffix_of
from coldray.ingest.io.formats import FORMATS
from coldray.ingest.io.formats.arrow import from_arrow
from coldray.ingest.io.formats.recbole import with_types
from coldray.ingest.io.partitioned import read_folder
from coldray.ingest.table.nested import unnested
from coldray.ingest.table.table import Table, by_name
from coldray.ingest.table.values import Column, from_cells
from coldray.ingest.table_sources import DatabaseTable, Source, TableFile
from coldray.limits import check_limit

_UNREADABLE = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), "is a spreadsheet. Save the sheet as CSV (UTF-8)"),
    **dict.fromkeys((".tar", ".tgz", ".7z", ".rar"), "is an archive. Unpack it"),
    **dict.fromkeys((".pkl", ".pickle"), "is a pickle, which can run code. Save the table as Parquet"),
    ".npy": "holds vectors, which are a feature's `path`. Make a table of the items' ids",
}
# The formats that show in a file's first bytes, whatever it is called.
_HEADS = {
    rb"PAR1[\0-\x1f]": ".parquet",
    rb"ARROW1|FEA1|\xff\xff\xff\xff": ".arrow",
    rb"""(\[\s*)?\{\s*u?['"][^\n]*?['"]\s*:""": ".jsonl",
}


def read_table(source: Source | list[Any], what: str) -> Table:
    """A table with at least one row. `what` is its part in the study, such as 'items' or 'scores'."""
    match source:
        case list():
            table = _from_rows(source, what)
        case pd.DataFrame():
            table = _from_frame(source, what)
        case pa.Table():
            table = from_arrow(source, f"The {what} DataFrame")
        case DatabaseTable():
            # SQLAlchemy is slow to import.
            from coldray.ingest.io.database import read_database

            table = read_database(source, what)
        case _:
            table = _from_file(source, what)
    check_limit("rows in a table", table.rows, table.name)
    check_limit("columns in a table", len(table.data), table.name)
    if table.rows:
        table = unnested(table, written=what.endswith("items"))
    if not table.rows or not table.data:
        raise InputError(f"{table.name} has no rows of data. Export the {what} table again.")
    return table


def _from_rows(rows: list[Any], what: str) -> Table:
    name = f"The list of {what}"
    if odd := [row for row in rows if not isinstance(row, Mapping)]:
        raise InputError(f"{name} holds {repr(odd[0])[:60]}. Give each row as a dict, by its columns' names.")
    keys = list(dict.fromkeys(chain.from_iterable(rows)))
    check_limit("columns in a table", len(keys), name)
    columns = [cache(partial(_cells_under, key, rows)) for key in keys]
    return Table(name, len(rows), by_name(name, keys, columns), sparse=True)


def _cells_under(key: Any, rows: list[Any]) -> Column:
    return from_cells([row.get(key) for row in rows])


def _from_frame(frame: pd.DataFrame, what: str) -> Table:
    name = f"The {what} DataFrame"
    levels = [level for level in frame.index.names if level is not None and level not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame
    data = by_name(name, frame.columns, [series for _, series in frame.items()])
    labels = (column for column, kind in zip(data, frame.dtypes, strict=True) if isinstance(kind, pd.CategoricalDtype))
    return Table(name, len(frame), data, labels=frozenset(labels))


def _from_file(file: TableFile, what: str) -> Table:
    with reading(file.path):
        source = existing(file, what)
        is_folder = source.system.get_file_info(source.path).type == fs.FileType.Directory
        if not is_folder and suffix_of(file.path) not in _UNREADABLE and source.head.startswith(SQLITE):
            return read_table(DatabaseTable(database=file.path), what)
        return replace(read_folder(source, _read_one) if is_folder else _read_one(source), file=file)


def _read_one(source: LocatedFile) -> Table:
    with reading(source.name):
        suffix = _format(source)
        source.refuse_web_page()
        table = FORMATS[suffix](source)
        return unnested(with_types(table) if suffix == ".csv" and not source.file.format else table)


def _format(source: LocatedFile) -> str:
    if name := source.file.format:
        if f".{name}" not in FORMATS:
            nearest = suggest(name, [suffix[1:] for suffix in FORMATS])
            raise InputError(f"{source.name}: unknown format {name!r}. {nearest}")
        return f".{name}"
    if (suffix := suffix_of(source.path)) in _UNREADABLE and suffix not in FORMATS:
        raise InputError(f"{source.name} {_UNREADABLE[suffix]}, and give that file instead.")
    shown = next((suffix for start, suffix in _HEADS.items() if re.match(start, source.head)), None)
    return shown or (suffix if suffix in FORMATS else ".csv")
