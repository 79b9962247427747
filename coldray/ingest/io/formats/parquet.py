"""The reader of Parquet files."""

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from coldray.errors import InputError
from coldray.ingest.io.files import LocatedFile, check_unpacked
from coldray.ingest.table.table import Table, by_name
from coldray.limits import check_limit


def read(source: LocatedFile) -> Table:
    file, name = source.file, source.name
    with source.open() as stream:
        whole: pa.NativeFile = stream if stream.seekable() else pa.BufferReader(stream.read())
        about = parquet.read_metadata(whole)
        check_limit("rows in a table", about.num_rows, name)
        size = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
        check_unpacked(size, whole.size(), name)
        # In nanoseconds, Spark's INT96 times wrap around before 1677 and after 2262.
        table = parquet.read_table(whole, coerce_int96_timestamp_unit="us")
    # pandas keeps an index of consecutive ids in the file's metadata alone.
    for index in (table.schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(index, dict) and index["name"] not in (None, *table.column_names):
            ids = range(index["start"], index["stop"], index["step"])
            if len(ids) == table.num_rows:
                table = table.add_column(0, str(index["name"]), pa.array(np.arange(ids.start, ids.stop, ids.step)))
    if file.columns is not None and len(file.columns) != table.num_columns:
        raise InputError(f"{name} has {table.num_columns} columns. Name each in `columns`, or remove it.")
    return Table(name, table.num_rows, by_name(name, file.columns or table.column_names, table.columns))
