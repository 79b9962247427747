"""The reader of Parquet files."""

import pyarrow as pa
from pyarrow import parquet

from coldray.ingest.io.files import LocatedFile, check_unpacked
from coldray.ingest.io.formats.arrow import from_arrow
from coldray.ingest.table.table import Table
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
    return from_arrow(table, name, file.columns)
