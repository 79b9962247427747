"""The file of a table, local or remote. A compressed one is unpacked as it is read, and never past the limits."""

import csv
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import IO, Any, BinaryIO

import pyarrow as pa
from pyarrow import fs

from coldray.errors import InputError
from coldray.ingest.table_sources import TableFile
from coldray.limits import check_limit
from coldray.storage.locations import locate, split_query

ANY_RATIO_BYTES = 10**9
SQLITE = b"SQLite format 3\0"
_HEAD_BYTES = 4096
_SPELLED_OUT = {"\\t": "\t", "tab": "\t", "space": " ", "\\s+": " "}
_PACKED_SUFFIXES = (".gz", ".gzip", ".bz2", ".xz", ".zst", ".zstd", ".lz4", ".zip", ".deflate")
# A file's first bytes tell its compression. Its name may not: a .parquet.gzip is compressed only within.
_UNPACKERS: dict[bytes, Callable[[pa.NativeFile], IO[bytes]]] = {
    rb"\x1f\x8b|\x78\x9c": lambda file: pa.CompressedInputStream(file, "gzip"),
    rb"BZh\d1AY&SY": lambda file: pa.CompressedInputStream(file, "bz2"),
    rb"\x28\xb5\x2f\xfd": lambda file: pa.CompressedInputStream(file, "zstd"),
    rb"\x04\x22\x4d\x18": lambda file: pa.CompressedInputStream(file, "lz4"),
    rb"\xfd7zXZ": lzma.LZMAFile,
    rb"PK[\x03\x05]": lambda file: _only_member(zipfile.ZipFile(file)),
}
_WEB_PAGE = rb"(?is)(<\?xml.*?>\s*)?(<!--.*?-->\s*)*<(!doctype\s+html|html|head|body|meta|script|title)\b"
# zipfile raises RuntimeError for a password, and for a compression that it lacks.
_DAMAGE = (OSError, EOFError, RuntimeError, UnicodeError, lzma.LZMAError, zipfile.BadZipFile, zlib.error, csv.Error)


@dataclass(frozen=True, eq=False)
class LocatedFile:
    """A table's file, at `path` within `system`. For a `part` of a folder, `file` is the folder."""

    file: TableFile
    system: fs.FileSystem
    path: str
    part: str = ""

    @property
    def name(self) -> str:
        """The name by which messages call the file."""
        return f"{self.file.path.rstrip('/')}/{self.part}" if self.part else self.file.path

    @property
    def separator(self) -> str | None:
        """The separator that the study gives, perhaps by a word."""
        return _SPELLED_OUT.get(self.file.separator or "", self.file.separator)

    @cached_property
    def head(self) -> bytes:
        """The file's first bytes, unpacked, from the first that is no space."""
        with self.open() as stream:
            return stream.read(_HEAD_BYTES).removeprefix(b"\xef\xbb\xbf").lstrip()

    def open(self) -> BinaryIO:
        """A stream of the file's bytes, unpacked. It can seek only if the file is not compressed."""
        file = self.system.open_input_file(self.path)
        start = file.read(10)
        file.seek(0)
        for mark, unpack in _UNPACKERS.items():
            if re.match(mark, start):
                return io.BufferedReader(_Metered(unpack(file), file, self.name), 1 << 16)
        return file

    def refuse_web_page(self) -> None:
        """Refuse the page that a download may give in place of the file."""
        if re.match(_WEB_PAGE, self.head):
            raise InputError(f"{self.name} is a saved web page, not a table. Download the file itself.")


def suffix_of(path: str) -> str:
    """A path's suffix in lower case, without that of its compression."""
    name = PurePosixPath(split_query(path)[0].lower())
    return PurePosixPath(name.stem).suffix if name.suffix in _PACKED_SUFFIXES else name.suffix


def existing(file: TableFile, what: str) -> LocatedFile:
    """The located file of a table. `what` is its part in the study, such as 'items' or 'scores'."""
    source = LocatedFile(file, *locate(file.path))
    if source.system.get_file_info(source.path).type == fs.FileType.NotFound:
        raise InputError(f"The {what} file {file.path} does not exist.")
    return source


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn what a damaged or unreachable file raises into a message."""
    try:
        yield
    except (*_DAMAGE, pa.ArrowException) as error:
        raise InputError(f"Cannot read {name}: {error}") from error
    except MemoryError:
        raise InputError(f"{name} does not fit in memory.") from None


def check_unpacked(size: int, packed: int, name: str) -> None:
    check_limit("bytes in an unpacked file", size, name)
    if size > ANY_RATIO_BYTES:
        check_limit("times the packed size, past the first gigabyte", size // max(packed, 1), f"{name}, unpacked")


def _only_member(archive: zipfile.ZipFile) -> IO[bytes]:
    members = [one for one in archive.namelist() if not one.endswith("/") and not one.startswith(("__MACOSX", "."))]
    if len(members) != 1:
        raise zipfile.BadZipFile(f"it is an archive of {len(members):,} files. Unpack it, and give one of them.")
    return archive.open(members[0])


class _Metered(io.RawIOBase):
    """The unpacked stream of a file. It stops with an error once it has given more bytes than the limits allow."""

    def __init__(self, stream: IO[bytes], file: pa.NativeFile, name: str) -> None:
        self._stream, self._file, self._name, self._packed, self._size = stream, file, name, file.size(), 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(len(buffer))
        self._size += len(data)
        check_unpacked(self._size, self._packed, self._name)
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._file.close()
        super().close()
