"""The guard against overwriting: a file is replaced only if something shows that coldray wrote it."""

from collections.abc import Container, Iterable

import pyarrow as pa
import pyarrow.parquet as pq

from coldray.errors import InputError
from coldray.storage.folder import Folder
from coldray.utils.seeds import digest

_HEADER_BYTES = 1_000


def refuse_foreign(folder: Folder, names: Iterable[str], *, or_edited: bool = False) -> None:
    """Raise an InputError for the first of these files, which would be overwritten though they are the user's."""
    for name in names:
        whose = "coldray did not write it, or it was edited since" if or_edited else "coldray did not write it"
        raise InputError(f"{folder.name}/{name} would be overwritten, and {whose}. Move it, or write somewhere else.")


def refuse_other_table(folder: Folder, name: str, own: Container[tuple[str, ...]]) -> None:
    """Refuse a .csv or .parquet file that exists, is not empty, and has columns that are not among `own`."""
    if folder.has(name):
        with folder.reading(name) as file:
            if file.size() and _columns(file, name) not in own:
                refuse_foreign(folder, [name])


def signed(content: str, comment: str) -> bytes:
    """Text that ends in a line with its own hash. `comment` spells that line in the text's format."""
    return content.encode() + _signature(content.encode(), comment)


def refuse_unsigned(folder: Folder, name: str, comment: str) -> None:
    """Refuse a file that exists, is not empty, and is not as `signed` left it. A paper that quotes one is neither."""
    content = folder.read(name) if folder.has(name) else b""
    if content and not content.endswith(_signature(content[: -len(_signature(b"", comment))], comment)):
        refuse_foreign(folder, [name], or_edited=True)


def _signature(content: bytes, comment: str) -> bytes:
    return f"\n{comment.format(f'Written by coldray, {digest(content)}')}\n".encode()


def _columns(file: pa.NativeFile, name: str) -> tuple[str, ...]:
    if name.lower().endswith(".csv"):
        return tuple(file.read(_HEADER_BYTES).splitlines()[0].decode(errors="replace").split(","))
    try:
        return tuple(pq.read_schema(file).names)
    except pa.ArrowInvalid:
        return ()
