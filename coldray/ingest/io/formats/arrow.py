"""The reader of Arrow's tables: in memory, and in its file, stream and Feather formats."""

import numpy as np
import pyarrow as pa
from pyarrow import feather

from coldray.errors import InputError
from coldray.ingest.io.files import LocatedFile
from coldray.ingest.table.table import Table, by_name


def read(source: LocatedFile) -> Table:
    with source.open() as stream:
        whole: pa.NativeFile = stream if stream.seekable() else pa.BufferReader(stream.read())
        is_file = source.head.startswith((b"ARROW1", b"FEA1"))
        table = feather.read_table(whole) if is_file else pa.ipc.open_stream(whole).read_all()
    # Nothing has checked these bytes, and a damaged offset would crash the process.
    table.validate(full=True)
    return from_arrow(table, source.name, source.file.columns)


def from_arrow(table: pa.Table, name: str, columns: list[str] | None = None) -> Table:
    """The table, perhaps with other names for its `columns`."""
    # pandas keeps an index of consecutive ids in the metadata alone.
    for index in (table.schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(index, dict) and index["name"] not in (None, *table.column_names):
            ids = range(index["start"], index["stop"], index["step"])
            if len(ids) == table.num_rows:
                table = table.add_column(0, str(index["name"]), pa.array(np.arange(ids.start, ids.stop, ids.step)))
    if columns is not None and len(columns) != table.num_columns:
        raise InputError(f"{name} has {table.num_columns} columns. Name each in `columns`, or remove it.")
    cells = [one if (kind := _without_views(one.type)) == one.type else one.cast(kind) for one in table.columns]
    return Table(name, table.num_rows, by_name(name, columns or table.column_names, cells))


def _without_views(kind: pa.DataType) -> pa.DataType:
    """Polars holds text as views, for which Arrow has few functions."""
    if pa.types.is_string_view(kind) or pa.types.is_binary_view(kind):
        return pa.large_string() if pa.types.is_string_view(kind) else pa.large_binary()
    if pa.types.is_dictionary(kind):
        return pa.dictionary(kind.index_type, _without_views(kind.value_type), kind.ordered)
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_without_views(field.type)) for field in kind])
    if isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        return kind if (inner := _without_views(kind.value_type)) == kind.value_type else pa.large_list(inner)
    return kind
