"""Compressed files, which are decompressed as they are read and never past the limits."""

import io
import lzma
import zipfile
import zlib
from contextlib import ExitStack
from typing import IO, Any, BinaryIO

import pyarrow as pa

from coldray.errors import InputError
from coldray.limits import check_limit

# The first bytes of each kind.
PACKED = {
    **dict.fromkeys((".gz", ".gzip"), b"\x1f\x8b"),
    **dict.fromkeys((".zst", ".zstd"), b"\x28\xb5\x2f\xfd"),
    **dict.fromkeys((".zip", ".npz"), b"PK"),
    ".bz2": b"BZh",
    ".lz4": b"\x04\x22\x4d\x18",
    ".xz": b"\xfd7zXZ",
}
# What reading a damaged file can raise.
DAMAGE = (OSError, EOFError, pa.ArrowException, lzma.LZMAError, zipfile.BadZipFile, zlib.error)
ANY_RATIO_BYTES = 10**9
_CODECS = {".gz": "gzip", ".gzip": "gzip", ".zst": "zstd", ".zstd": "zstd", ".bz2": "bz2", ".lz4": "lz4"}


def unpacked(file: pa.NativeFile, suffix: str, name: str) -> BinaryIO:
    """A stream of the contents of an open compressed file, which is closed with the stream."""
    with ExitStack() as opened:
        size = opened.enter_context(file).size()
        stream = opened.enter_context(_decompressed(file, suffix, name))
        return io.BufferedReader(_Metered(stream, size, name, opened.pop_all()), 1 << 16)


def _decompressed(file: pa.NativeFile, suffix: str, name: str) -> IO[bytes]:
    if suffix in _CODECS:
        return pa.CompressedInputStream(file, _CODECS[suffix])
    return lzma.LZMAFile(file) if suffix == ".xz" else _only_member(zipfile.ZipFile(file), name)


def check_unpacked(size: int, packed: int, name: str) -> None:
    check_limit("bytes in an unpacked file", size, name)
    if size > ANY_RATIO_BYTES:
        check_limit("times the packed size, past the first gigabyte", size // max(packed, 1), f"{name}, unpacked")


def _only_member(archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    members = [one for one in archive.namelist() if not one.endswith("/") and not one.startswith(("__MACOSX", "."))]
    if len(members) != 1:
        listed = ", ".join(member[:40] for member in members[:5])
        raise InputError(f"{name} is an archive of {len(members):,} files: {listed}. Unpack it, and give one of them.")
    try:
        return archive.open(members[0])
    except RuntimeError as error:
        raise InputError(f"Cannot unpack {name}: {error}. Unpack it yourself, and give that file.") from None


class _Metered(io.RawIOBase):
    """A stream that stops with an error once it has given more bytes than the limits allow."""

    def __init__(self, stream: IO[bytes], packed: int, name: str, opened: ExitStack) -> None:
        self._stream, self._packed, self._name, self._opened, self._size = stream, packed, name, opened, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(len(buffer))
        self._size += len(data)
        check_unpacked(self._size, self._packed, self._name)
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._opened.close()
        super().close()
