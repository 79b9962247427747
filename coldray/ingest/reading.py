"""From a file or a DataFrame to a table."""

import pandas as pd
import pyarrow as pa
from pyarrow import fs

from coldray.errors import InputError
from coldray.ingest.formats import FORMATS
from coldray.ingest.locations import LocatedFile, locate, nearest_file
from coldray.ingest.settings import TableFile
from coldray.ingest.tables import Table, by_name
from coldray.limits import check_limit

_UNREADABLE = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), "is a spreadsheet. Save the sheet as CSV (UTF-8)"),
    **dict.fromkeys((".zip", ".tar", ".tgz", ".7z", ".xz"), "is an archive. Unpack it"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "is JSON. Convert it to CSV or Parquet"),
}


def read_table(source: TableFile | pd.DataFrame, what: str) -> Table:
    """A table with at least one row. `what` is its part in the study, such as 'items' or 'scores'."""
    table = _from_frame(source, what) if isinstance(source, pd.DataFrame) else _from_file(source, what)
    check_limit("rows in a table", table.rows, table.name)
    check_limit("columns in a table", len(table.data), table.name)
    if not table.rows or not table.data:
        raise InputError(f"{table.name} has no rows of data. Export the {what} table again.")
    return table


def _from_frame(frame: pd.DataFrame, what: str) -> Table:
    name = f"The {what} DataFrame"
    levels = [level for level in frame.index.names if level is not None and level not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame
    return Table(name, len(frame), by_name(name, frame.columns, [series for _, series in frame.items()]))


def _from_file(file: TableFile, what: str) -> Table:
    source = LocatedFile(file, what, *locate(file.path))
    try:
        if source.system.get_file_info(source.path).type == fs.FileType.NotFound:
            raise InputError(f"The {what} file {file.path} does not exist. {nearest_file(source.system, source.path)}")
        if source.suffix in _UNREADABLE and source.suffix not in FORMATS:
            raise InputError(f"{file.path} {_UNREADABLE[source.suffix]}, and give that file instead.")
        return FORMATS[source.suffix if source.suffix in FORMATS else ".csv"](source)
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"Cannot read the {what} file {file.path}: {error}") from error
