"""Cells as Parquet shards, the source of truth of a results folder."""

import json
import re
import time
import uuid
from collections.abc import Sequence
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


def write_shard(folder: Folder, cells: Sequence[Cell], origin: str) -> None:
    """Save some cells. `origin` is that of their manifest."""
    columns = [[getattr(cell.key, name) for cell in cells] for name in KEY]
    columns += [[getattr(cell, name) for cell in cells] for name in SCALARS]
    columns += [[json.dumps(plain(getattr(cell, name))) for cell in cells] for name in JSON]
    by_heading: dict[ArrayKey, dict[int, np.ndarray]] = {}
    for row, cell in enumerate(cells):
        for heading, values in cell.measures.items():
            by_heading.setdefault(heading, {})[row] = values.ravel()
    fields = list(SCHEMA)
    for heading, by_row in by_heading.items():
        dtype = np.result_type(np.float32, *{values.dtype for values in by_row.values()})
        lists = [np.asarray(by_row.get(row, ()), dtype) for row in range(len(cells))]
        columns.append(pa.array(lists, kind := pa.large_list(pa.from_numpy_dtype(dtype))))
        name = f"{heading.task}/{heading.statistic}"
        if name in [field.name for field in fields]:
            name = f"{name} ({len(fields)})"
        described = {"task": heading.task, "statistic": heading.statistic, "axes": dict(heading.axes)}
        fields.append(pa.field(name, kind, metadata={_HEADING: json.dumps(described)}))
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


def parse_shard(content: bytes, manifest: Manifest, where: str) -> tuple[pa.Table, list[StoredArray]]:
    """The columns of SCHEMA, and the arrays, of a shard of this or any earlier format. Other columns are skipped."""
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
            return table.select(SCHEMA.names).cast(SCHEMA), arrays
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


def _labelled_arrays(table: pa.Table) -> list[StoredArray]:
    headings = {field.name: _heading(text) for field in table.schema if (text := (field.metadata or {}).get(_HEADING))}
    return [StoredArray(heading, *unflatten(table[name], heading.shape)) for name, heading in headings.items()]


@lru_cache(maxsize=1024)
def _heading(text: bytes) -> ArrayKey:
    """Thousands of shards repeat a few headings, and share one copy of each."""
    written = json.loads(text)
    return ArrayKey.of(written["task"], written["statistic"], written["axes"])
