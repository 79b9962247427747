"""Local paths and URIs, as pyarrow opens them."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import BinaryIO

import pyarrow as pa
from pyarrow import fs

from coldray.errors import InputError, suggest
from coldray.ingest.packing import PACKED, unpacked
from coldray.ingest.settings import TableFile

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
        """What messages call it."""
        return f"{self.file.path.rstrip('/')}/{self.part}" if self.part else self.file.path

    @property
    def suffix(self) -> str:
        return suffix_of(self.path)

    @cached_property
    def packing(self) -> str | None:
        """The suffix of its compression. A file such as .parquet.gzip is compressed only within."""
        if (suffix := PurePosixPath(self.path.lower()).suffix) not in PACKED:
            return None
        with self.system.open_input_stream(self.path, None) as stream:
            return suffix if stream.read(8).startswith(PACKED[suffix]) else None

    @cached_property
    def head(self) -> bytes:
        """Its first bytes, unpacked, from the first that is no space."""
        with self.open() as stream:
            return stream.read(_HEAD_BYTES).removeprefix(b"\xef\xbb\xbf").lstrip()

    def open(self) -> BinaryIO:
        """A stream of its bytes, unpacked."""
        if self.packing is None:
            return self.system.open_input_stream(self.path, None)
        return unpacked(self.system.open_input_file(self.path), self.packing, self.name)


def suffix_of(path: str) -> str:
    """In lower case, and without that of its compression."""
    name = PurePosixPath(split_query(path)[0].lower())
    return PurePosixPath(name.stem).suffix if name.suffix in PACKED else name.suffix


def existing(file: TableFile, what: str) -> LocatedFile:
    source = LocatedFile(file, what, *locate(file.path))
    if source.system.get_file_info(source.path).type == fs.FileType.NotFound:
        raise InputError(f"The {what} file {file.path} does not exist. {nearest_file(source.system, source.path)}")
    return source


def is_uri(location: str) -> bool:
    """A scheme has two letters or more: one is a drive of Windows."""
    return bool(re.match(r"[A-Za-z][A-Za-z0-9+.-]+://", location))


def split_query(location: str) -> tuple[str, str]:
    """A path or URI without its query, and the query with its "?". In a path, that is a letter like any other."""
    place, mark, query = location.partition("?")
    return (place, mark + query) if is_uri(location) else (location, "")


def inside(folder: str, name: str) -> str:
    """The path or URI of a name in a folder."""
    place, query = split_query(folder)
    return f"{place.rstrip('/')}/{name}{query}"


def folder_and_name(location: str) -> tuple[str, str]:
    """The reverse of `inside`."""
    place, query = split_query(location)
    folder, name = os.path.split(place)
    return (folder or ".") + query, name


def locate(path_or_uri: str) -> tuple[fs.FileSystem, str]:
    """The file system that holds a path or URI, and the path within it. Nothing has to exist there."""
    if not is_uri(path_or_uri):
        return fs.LocalFileSystem(), Path(os.path.abspath(os.path.expanduser(path_or_uri))).as_posix()
    try:
        return fs.FileSystem.from_uri(path_or_uri)
    except (pa.ArrowException, OSError) as error:
        raise InputError(
            f"Cannot open {path_or_uri}: {error}. Give a local path, or a URI such as s3://bucket/key."
        ) from error


def nearest_file(system: fs.FileSystem, path: str) -> str:
    """A sentence that offers the file nearest in name to the missing `path`."""
    folder, _, name = path.rpartition("/")
    try:
        entries = system.get_file_info(fs.FileSelector(folder or "/"))
    except OSError:
        return f"Its folder, {folder}, cannot be opened either."
    names = sorted(entry.base_name for entry in entries if not entry.base_name.startswith("."))
    return suggest(name, names) if names else "Its folder is empty."
