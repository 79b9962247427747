"""The file of a table, local or remote, and its uncompressed bytes."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import BinaryIO

from pyarrow import fs

from coldray.errors import InputError
from coldray.ingest.data_settings import TableFile
from coldray.ingest.io.compression import PACKED, unpacked
from coldray.storage.locations import locate, nearest_file, split_query

_HEAD_BYTES = 4096


@dataclass(frozen=True, eq=False)
class LocatedFile:
    """A table's file, at `path` within `system`. `what` is its part in the study, such as 'items' or 'scores'.

    For a part of a folder, `file` is the folder.
    """

    file: TableFile
    what: str
    system: fs.FileSystem
    path: str
    part: str = ""

    @property
    def name(self) -> str:
        """The name by which messages call the file."""
        return f"{self.file.path.rstrip('/')}/{self.part}" if self.part else self.file.path

    @property
    def suffix(self) -> str:
        return suffix_of(self.path)

    @cached_property
    def packing(self) -> str | None:
        """The suffix of the file's compression. A file such as .parquet.gzip is compressed only within."""
        if (suffix := PurePosixPath(self.path.lower()).suffix) not in PACKED:
            return None
        with self.system.open_input_stream(self.path, None) as stream:
            return suffix if stream.read(8).startswith(PACKED[suffix]) else None

    @cached_property
    def head(self) -> bytes:
        """The file's first bytes, decompressed, from the first that is no space."""
        with self.open() as stream:
            return stream.read(_HEAD_BYTES).removeprefix(b"\xef\xbb\xbf").lstrip()

    def open(self) -> BinaryIO:
        """A stream of the file's bytes, decompressed."""
        if self.packing is None:
            return self.system.open_input_stream(self.path, None)
        return unpacked(self.system.open_input_file(self.path), self.packing, self.name)


def suffix_of(path: str) -> str:
    """A path's suffix in lower case, without that of its compression."""
    name = PurePosixPath(split_query(path)[0].lower())
    return PurePosixPath(name.stem).suffix if name.suffix in PACKED else name.suffix


def existing(file: TableFile, what: str) -> LocatedFile:
    """The located file of a table. If there is none, the error offers the nearest name."""
    source = LocatedFile(file, what, *locate(file.path))
    if source.system.get_file_info(source.path).type == fs.FileType.NotFound:
        raise InputError(f"The {what} file {file.path} does not exist. {nearest_file(source.system, source.path)}")
    return source
