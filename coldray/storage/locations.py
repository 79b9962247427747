"""Local paths and URIs, as pyarrow opens them."""

import os
import re
from pathlib import Path
from urllib.parse import quote

import pyarrow as pa
from pyarrow import fs

from coldray.errors import InputError


def is_uri(location: str) -> bool:
    """Whether a location is a URI. A scheme has two letters or more: one is a drive of Windows."""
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
    """The folder that holds a path or URI, and its name there: the reverse of `inside`."""
    place, query = split_query(location)
    folder, name = os.path.split(place)
    return (folder or ".") + query, name


def locate(path_or_uri: str) -> tuple[fs.FileSystem, str]:
    """The file system that holds a path or URI, and the path within it. Nothing has to exist there."""
    if not is_uri(path_or_uri):
        return fs.LocalFileSystem(), Path(os.path.abspath(os.path.expanduser(path_or_uri))).as_posix()
    place, query = split_query(path_or_uri)
    try:
        # An object's key may hold spaces and any letters, which pyarrow wants escaped.
        return fs.FileSystem.from_uri(quote(place, safe="%/:@+=[]") + query)
    except (pa.ArrowException, OSError) as error:
        raise InputError(
            f"Cannot open {path_or_uri}: {error}. Give a local path, a URI such as s3://bucket/key, or "
            "`{database: URL, table: NAME}`."
        ) from error
