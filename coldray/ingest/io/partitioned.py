"""Tables that come in parts, as Spark and Hive write them to a folder."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath
from urllib.parse import unquote

import pyarrow as pa
from pyarrow import fs

from coldray.errors import InputError
from coldray.ingest import messages
from coldray.ingest.io.files import LocatedFile, suffix_of
from coldray.ingest.table import values
from coldray.ingest.table.table import Table
from coldray.limits import check_limit

_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_EMPTY_BYTES = 200
# These keep the files of earlier versions beside the current ones.
_VERSIONED = {
    "Delta": r"(^|/)_delta_log(/|$)",
    "Hudi": r"(^|/)\.hoodie",
    "Iceberg": r"(^|/)metadata/[^/]*\.metadata\.json",
}


def joined(name: str, parts: list[Table]) -> Table:
    """The concatenation of tables, matched by the names of their columns. A column that a part lacks is empty there."""

    def column(name: str) -> values.Column:
        has = [name in part.data or name in part.wholes for part in parts]
        return values.stacked([p.cells(name) if own else pa.nulls(p.rows) for p, own in zip(parts, has, strict=True)])

    data = {name: partial(column, name) for part in parts for name in part.data}
    check_limit("columns in a table", len(data), name)
    return Table(
        name,
        sum(part.rows for part in parts),
        data,
        parts[0].separator,
        [note for part in parts for note in part.notes],
        skipped=sum(part.skipped for part in parts),
        wholes={name: partial(column, name) for part in parts for name in part.wholes},
        labels=frozenset().union(*(part.labels for part in parts)),
        sparse=any(part.sparse for part in parts),
    )


def read_folder(folder: LocatedFile, read: Callable[[LocatedFile], Table]) -> Table:
    """The table of all files in and below a folder, but for those whose names start with a dot or an underscore."""
    root = folder.path.rstrip("/")
    entries = folder.system.get_file_info(fs.FileSelector(root, recursive=True))
    within = {entry.path.removeprefix(f"{root}/"): entry for entry in entries}
    _refuse_versions(folder, within)
    names = sorted(name for name, entry in within.items() if entry.is_file and entry.size and not _is_hidden(name))
    check_limit("parts in a folder", len(names), folder.name)
    # Spark writes a part for a task without rows too, and compression gives that some bytes.
    files = {name: replace(folder, path=f"{root}/{name}", part=name) for name in names}
    names = [name for name in names if within[name].size > _EMPTY_BYTES or files[name].head]
    not_one = "Give the table's file, or a folder that holds only its parts."
    if not names:
        raise InputError(f"{folder.name} is a folder with no parts in it. {not_one}")
    if len({suffix for name in names if (suffix := suffix_of(name))[1:].isalpha()}) > 1:
        raise InputError(f"{folder.name} is a folder of several kinds of file: {messages.some(names, 5)}. {not_one}")

    parts = [read(files[name]) for name in names]
    unfinished = f"{folder.name} has a _temporary folder, so the job that wrote it may not have finished."
    notes = [unfinished] if "_temporary" in within else []
    shared = set.intersection(*(set(part.data) for part in parts))
    if not parts[0].sparse and (partly := sorted({name for part in parts for name in part.data} - shared)):
        if 2 * len(shared) < min(len(part.data) for part in parts):
            raise InputError(
                f"{folder.name} is a folder of files with different columns: {messages.some(names, 5)}. {not_one} "
                "If they are parts without a header, list their `columns` beside the `path`."
            )
        notes.append(f"{folder.name}: only some parts have {messages.some(partly)}. In the others, that is empty.")
    table = joined(folder.name, [_with_partitions(part, name) for part, name in zip(parts, names, strict=True)])
    return replace(table, notes=[*table.notes[:5], *notes])


def _refuse_versions(folder: LocatedFile, names: Iterable[str]) -> None:
    """A table's `data` folder, or one of its partitions, has its marks above it."""
    listed, above = list(names), PurePosixPath(folder.path)
    while above.name == "data" or "=" in above.name:
        above = above.parent
        for mark in ("_delta_log", ".hoodie", "metadata"):
            found = folder.system.get_file_info(fs.FileSelector(str(above / mark), allow_not_found=True))
            listed += [f"{mark}/{entry.base_name}" for entry in found]
    for kind, pattern in _VERSIONED.items():
        if any(re.search(pattern, name) for name in listed):
            raise InputError(
                f"{folder.name} is a table in the {kind} format, which keeps old versions of its rows. Export the "
                "current one as Parquet, or read it with its own library and give the frame."
            )


def _is_hidden(name: str) -> bool:
    return any(step.startswith((".", "_")) and "=" not in step for step in name.split("/"))


def _with_partitions(part: Table, name: str) -> Table:
    """The part with a column of text for each folder above it such as shop=007."""
    pairs = (step.partition("=") for step in name.split("/")[:-1] if "=" in step)
    steps = {unquote(key): unquote(value) for key, _, value in pairs}
    cells = {key: pa.scalar(None if value == _NO_PARTITION else value, pa.string()) for key, value in steps.items()}
    return part.having({key: pa.repeat(cell, part.rows) for key, cell in cells.items() if key not in part.data})
