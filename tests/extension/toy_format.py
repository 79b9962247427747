"""The reader of Arrow's own file format."""

from pyarrow import feather

from coldray.ingest.table.table import Table, by_name


def read(source):
    name, table = source.file.path, feather.read_table(source.system.open_input_file(source.path))
    return Table(name, table.num_rows, by_name(name, table.column_names, table.columns))
