"""Cells as Parquet shards, the source of truth of a results folder."""

import json
import re
import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from coldray.errors import InputError
from coldray.results.arrays import StoredArray, unflatten
from coldray.results.legacy import format_1
from coldray.results.manifest import FORMAT_VERSION, Manifest
from coldray.storage.folder import Folder
from coldray.study.cell import Cell, CellKey
from coldray.utils.arguments import plain
from coldray.utils.measures import ArrayKey

CELLS = "cells"
_WHOLE, _TEXT, _NUMBER = pa.int64(), pa.string(), pa.float64()
KEY = dict(zip(CellKey._fields, (_WHOLE, _WHOLE, _WHOLE, _TEXT, _TEXT, _TEXT), strict=True))
# Cells that were stored before these were measured have none.
COSTS = ("item_seconds", "size_bytes", "vector_width")
SCALARS = {
    **dict.fromkeys(("status", "reason", "node"), _TEXT),
    **dict.fromkeys(("donor_seconds", "fit_seconds", "score_seconds", *COSTS), _NUMBER),
}
JSON = ("params", "calibration")
SCHEMA = pa.schema({**KEY, **SCALARS, **dict.fromkeys(JSON, _TEXT)})
_VERSION, _ORIGIN, _HEADING = b"coldray.format_version", b"coldray.origin", b"coldray.heading"


class Damaged(Exception):
    """A shard fails its checksums, cannot be parsed, or belongs to another study."""


@dataclass(frozen=True, eq=False)
class Shard:
    """`table` has the columns of SCHEMA, and a row for each cell."""

    table: pa.Table
    arrays: list[StoredArray]


def write_shard(folder: Folder, cells: Sequence[Cell], origin: str) -> None:
    """Save some cells. `origin` is that of their manifest."""
    columns = [[getattr(cell.key, name) for cell in cells] for name in KEY]
    columns += [[getattr(cell, name) for cell in cells] for name in SCALARS]
    columns += [[json.dumps(plain(getattr(cell, name))) for cell in cells] for name in JSON]
    by_heading: dict[ArrayKey, dict[int, np.ndarray]] = {}
    for row, cell in enumerate(cells):
        for heading, values in cell.measures.items():
            by_heading.setdefault(heading, {})[row] = values
    fields = list(SCHEMA)
    for heading, by_row in by_heading.items():
        lists = _flattened(by_row, len(cells), heading)
        name = f"{heading.task}/{heading.statistic}"
        if name in [field.name for field in fields]:
            name = f"{name} ({len(fields)})"
        fields.append(pa.field(name, lists.type, metadata={_HEADING: _heading_text(heading)}))
        columns.append(lists)
    schema = pa.schema(fields, {_VERSION: str(FORMAT_VERSION), _ORIGIN: origin})
    buffer = pa.BufferOutputStream()
    pq.write_table(
        pa.table(columns, schema=schema),
        buffer,
        compression="zstd",
        use_dictionary=False,
        write_statistics=False,
        write_page_checksum=True,
    )
    folder.write(f"{CELLS}/{time.time_ns():020}-{uuid.uuid4().hex[:8]}.parquet", buffer.getvalue())


def parse_shard(content: bytes, manifest: Manifest, where: str) -> Shard:
    """A shard of this or any earlier format. A column that is neither known nor an array is skipped."""
    try:
        file = pq.ParquetFile(pa.BufferReader(content), page_checksum_verification=True)
        stamp = file.schema_arrow.metadata or {}
        if (version := int(stamp[_VERSION])) <= FORMAT_VERSION:
            if stamp[_ORIGIN].decode() != manifest.origin:
                raise Damaged
            table = file.read(use_threads=False)
            arrays = format_1.labelled_arrays(table, manifest) if version == 1 else _labelled_arrays(table)
            for name in set(COSTS) - set(table.column_names):
                table = table.append_column(name, pa.nulls(len(table), _NUMBER))
            return Shard(table.select(SCHEMA.names).cast(SCHEMA), arrays)
    except MemoryError:
        # pyarrow's is an ArrowException too, and says nothing of the shard.
        raise
    # pyarrow reports a failed checksum as an OSError, though these bytes are in memory.
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
        raise Damaged from error
    raise later_format(where, version)


def has_shards(folder: Folder) -> bool:
    """Whether any file is named as `write_shard` names them."""
    names = [] if folder.has(CELLS) else folder.listing(CELLS)
    return any(re.match(r"\d{20}-[0-9a-f]{8}\.parquet", name) for name in names)


def later_format(where: str, version: int) -> InputError:
    return InputError(f"{where} has format {version}, and this coldray reads up to {FORMAT_VERSION}. Upgrade it.")


def _flattened(by_row: dict[int, np.ndarray], rows: int, heading: ArrayKey) -> pa.LargeListArray:
    values = np.stack(list(by_row.values())).reshape(len(by_row), *heading.shape)
    lengths = np.zeros(rows + 1, np.int64)
    lengths[1:][list(by_row)] = values[0].size
    return pa.LargeListArray.from_arrays(
        np.cumsum(lengths), values.ravel().astype(np.result_type(values, np.float32), copy=False)
    )


def _labelled_arrays(table: pa.Table) -> list[StoredArray]:
    headings = {field.name: _heading(text) for field in table.schema if (text := (field.metadata or {}).get(_HEADING))}
    return [StoredArray(heading, *unflatten(table[name], heading.shape)) for name, heading in headings.items()]


def _heading_text(heading: ArrayKey) -> str:
    return json.dumps({"task": heading.task, "statistic": heading.statistic, "axes": dict(heading.axes)})


@lru_cache(maxsize=1024)
def _heading(text: bytes) -> ArrayKey:
    """Thousands of shards repeat a few headings, and share one copy of each."""
    written = json.loads(text)
    return ArrayKey.of(written["task"], written["statistic"], written["axes"])
