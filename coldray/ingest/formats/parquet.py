"""Reading a Parquet file, or a folder of them."""

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from coldray.errors import InputError
from coldray.ingest.locations import LocatedFile
from coldray.ingest.tables import Table, by_name


def read(source: LocatedFile) -> Table:
    file, table = source.file, parquet.read_table(source.path, filesystem=source.system)
    # pandas keeps an index of consecutive ids in the file's metadata alone.
    for index in (table.schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(index, dict) and index["name"] not in (None, *table.column_names):
            ids = np.arange(index["start"], index["stop"], index["step"])
            if len(ids) == table.num_rows:
                table = table.add_column(0, str(index["name"]), pa.array(ids))
    if file.columns is not None and len(file.columns) != table.num_columns:
        raise InputError(f"{file.path} has {table.num_columns} columns. Name each in `columns`, or remove it.")
    return Table(file.path, table.num_rows, by_name(file.path, file.columns or table.column_names, table.columns))
