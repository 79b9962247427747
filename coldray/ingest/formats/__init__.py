"""File formats. Each is a function from a file to a table."""

from collections.abc import Callable

from coldray.core.registry import Registry
from coldray.ingest.locations import LocatedFile
from coldray.ingest.tables import Table

# By a file's suffix, with that of its compression taken off. Any other suffix is read as .csv is.
FORMATS = Registry[Callable[[LocatedFile], Table]](
    __name__,
    {
        ".csv": "delimited:read",
        **dict.fromkeys((".parquet", ".pq", ".parq"), "parquet:read"),
    },
)
