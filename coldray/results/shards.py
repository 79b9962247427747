"""Cells as Parquet shards, the source of truth of a results folder."""

import json
import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from coldray.core.arguments import plain
from coldray.results.folder import Folder
from coldray.results.manifest import FORMAT_VERSION
from coldray.study.cell import Cell, CellKey

CELLS = "cells"
_WHOLE, _TEXT, _NUMBER = pa.int64(), pa.string(), pa.float64()
KEY = dict(zip(CellKey._fields, (_WHOLE, _WHOLE, _WHOLE, _TEXT, _TEXT, _TEXT), strict=True))
SCALARS = {
    **dict.fromkeys(("status", "reason", "node"), _TEXT),
    **dict.fromkeys(("candidates", "users", "users_without_positive", "users_without_history"), _WHOLE),
    **dict.fromkeys(("donor_seconds", "fit_seconds", "score_seconds"), _NUMBER),
}
JSON = ("params", "calibration")
ARRAYS = {
    **dict.fromkeys(("values", "held_out_variance", "group_sums", "part_values", "part_slots"), _NUMBER),
    **dict.fromkeys(("stratum_counts", "stratum_sums", "stratum_squares", "random_values"), _NUMBER),
    "part_group_sums": pa.float32(),
}
SCHEMA = pa.schema(
    {**KEY, **SCALARS, **dict.fromkeys(JSON, _TEXT), **{k: pa.large_list(kind) for k, kind in ARRAYS.items()}}
)


@dataclass(frozen=True)
class Stored:
    """The cells of a folder, the row that counts for each key, and the shards that could not be read."""

    table: pa.Table
    rows: dict[CellKey, int]
    damaged: list[str]

    def done(self) -> set[CellKey]:
        """The cells that need not run again. A failed one is tried again."""
        status = self.table["status"].to_pylist()
        return {key for key, row in self.rows.items() if status[row] != "failed"}


def write_shard(folder: Folder, cells: Sequence[Cell], origin: str) -> None:
    """Save some cells. `origin` is a hash of the data and the fixed settings that they come from."""
    columns = {name: [getattr(cell.key, name) for cell in cells] for name in KEY}
    columns |= {name: [getattr(cell, name) for cell in cells] for name in SCALARS}
    columns |= {name: [json.dumps(plain(getattr(cell, name))) for cell in cells] for name in JSON}
    for name, kind in ARRAYS.items():
        parts = [np.ravel(cell.arrays.get(name, ())) for cell in cells]
        offsets = np.cumsum([0, *map(len, parts)])
        columns[name] = pa.LargeListArray.from_arrays(offsets, np.concatenate(parts, dtype=kind.to_pandas_dtype()))
    table = pa.table(columns, schema=SCHEMA.with_metadata(_stamp(origin)))
    buffer = pa.BufferOutputStream()
    pq.write_table(
        table,
        buffer,
        compression="zstd",
        use_dictionary=False,
        write_statistics=False,
        write_page_checksum=True,
    )
    folder.write(f"{CELLS}/{time.time_ns():020}-{uuid.uuid4().hex[:8]}.parquet", buffer.getvalue())


def read_shards(folder: Folder, origin: str, *, keys_only: bool = False) -> Stored:
    """Every readable cell. Of two with one key the later counts, unless it failed."""
    schema = pa.schema([SCHEMA.field(name) for name in (*KEY, "status")]) if keys_only else SCHEMA
    tables, damaged = [schema.empty_table()], []
    for name in folder.listing(CELLS):
        if not name.endswith(".parquet"):
            continue
        try:
            # All of it is read even for the keys, since damage shows only in what is read.
            shard = pq.ParquetFile(pa.BufferReader(folder.read(f"{CELLS}/{name}")), page_checksum_verification=True)
            table = shard.read(use_threads=False)
            if table.schema.metadata != _stamp(origin):
                raise ValueError("it belongs to another study")
            tables.append(table.select(schema.names).cast(schema))
        except (pa.ArrowException, OSError, ValueError, KeyError):
            damaged.append(name)
    table = pa.concat_tables(tables)
    rows: dict[CellKey, int] = {}
    status = table["status"].to_pylist()
    for row, key in enumerate(map(CellKey, *(table[name].to_pylist() for name in KEY))):
        if status[row] != "failed" or status[rows.get(key, row)] == "failed":
            rows[key] = row
    return Stored(table, rows, damaged)


def _stamp(origin: str) -> dict[bytes, bytes]:
    return {b"coldray.format_version": str(FORMAT_VERSION).encode(), b"coldray.origin": origin.encode()}
