"""File formats. Each is a function from a file to a table."""

from collections.abc import Callable

from coldray.ingest.io.files import LocatedFile
from coldray.ingest.table.table import Table
from coldray.utils.registry import Registry

# By a file's suffix, with that of its compression taken off. Without its dot, each is a value of the key `format`.
FORMATS = Registry[Callable[[LocatedFile], Table]](
    __name__,
    {
        ".csv": "delimited:read",
        **dict.fromkeys((".parquet", ".pq", ".parq"), "parquet:read"),
        **dict.fromkeys((".arrow", ".feather", ".ipc", ".arrows"), "arrow:read"),
        **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl:read"),
        **dict.fromkeys((".recbole", ".inter"), "recbole:read"),
        ".lists": "user_lists:read",
    },
)
