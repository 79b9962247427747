"""Where predictions go: a DataFrame, or a file that is written as the rows are made."""

import os
import warnings
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, Literal, TypeAlias

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from coldray.errors import InputError
from coldray.ingest.table_sources import TableFile
from coldray.limits import check_limit
from coldray.storage.csv import formulas, to_csv
from coldray.storage.folder import Folder, check_output
from coldray.storage.guards import refuse_other_table
from coldray.storage.locations import locate, split_query

By = Literal["item", "user"]
Out: TypeAlias = str | os.PathLike[str] | None
_SHAPES = [
    ("item_id", "user_id", "rank", "score"),
    ("user_id", "item_id", "rank", "score"),
    ("user_id", "item_id", "rank", "score", "new"),
]
_COLUMNS = {
    (*shape, *chance, *donor) for shape in _SHAPES for chance in ((), ("chance",)) for donor in ((), ("donor",))
}


class _OwnColumns:
    """The columns of predictions, or of a replay's visits."""

    def __contains__(self, columns: Any) -> bool:
        return columns in _COLUMNS or (columns[:2], columns[-2:]) == (("user_id", "time"), ("newest", "trending"))


def check_top(top: int, by: By) -> None:
    if by not in ("item", "user") or top < 1:
        raise InputError(f"by must be item or user, and top at least 1, not {by!r} and {top}.")
    check_limit("predictions per row", top, "top")


def check_out(out: Out, tables: Iterable[Any]) -> None:
    """Refuse a file that cannot hold predictions, or is anything but earlier ones. `tables` are those that are read."""
    if out is None:
        return
    check_output(out)
    if not split_query(name := os.fspath(out))[0].lower().endswith((".csv", ".parquet")):
        raise InputError(f"{out}: predictions go to a .csv or a .parquet file.")
    paths = [table.path if isinstance(table, TableFile) else table for table in tables]
    given = {os.path.realpath(locate(os.fspath(path))[1]) for path in paths if isinstance(path, str | os.PathLike)}
    if os.path.realpath(locate(name)[1]) in given:
        raise InputError(f"{out} is one of the tables that are read. Write the predictions to another file.")
    refuse_other_table(*Folder.holding(name), _OwnColumns())


def deliver(frames: Iterator[pd.DataFrame], out: Out, ids: Iterable[Iterable[str]]) -> pd.DataFrame | None:
    """All the rows or, with `out`, nothing. `ids` are all that they can hold."""
    if out is None:
        return pd.concat(frames, ignore_index=True)
    (folder, name), first = Folder.holding(os.fspath(out)), next(frames)
    is_csv = name.lower().endswith(".csv")
    if is_csv and (risky := formulas(chain.from_iterable(ids))):
        message = f"{len(risky):,} ids, such as {risky[0]!r}, would run as formulas in a spreadsheet, so {out} has"
        warnings.warn(f"{message} an apostrophe before them. Write .parquet to keep them.", stacklevel=4)
    folder.create()
    folder.sweep()
    with folder.writing(name) as stream:
        if is_csv:
            stream.write(to_csv(first).encode())
            for frame in frames:
                stream.write(to_csv(frame, header=False).encode())
            return None
        table = pa.Table.from_pandas(first, preserve_index=False)
        with pq.ParquetWriter(stream, table.schema) as writer:
            writer.write_table(table)
            for frame in frames:
                writer.write_table(pa.Table.from_pandas(frame, table.schema, preserve_index=False))
    return None
