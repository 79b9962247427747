"""The lines of a text file: their decoding, the limit on their length, and malformed rows."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import TypeVar

from coldray.errors import InputError, NotText
from coldray.ingest import messages
from coldray.ingest.io.files import LocatedFile
from coldray.limits import LIMITS

_BATCH_ROWS = 10_000
_SHOWN = 3
# Bytes that did not decode, and the zeros that UTF-16 leaves when it is read as UTF-8.
_NO_TEXT = re.compile(r"[\0\udc80-\udcff]")
_ENCODINGS = (
    "The usual ones are cp1252 for Western European languages, cp1250 for Central European, cp1251 for Cyrillic, "
    "cp1253 for Greek, cp1254 for Turkish, cp1255 for Hebrew, cp1256 for Arabic, cp874 for Thai, cp932 for Japanese, "
    "gb18030 or big5 for Chinese, cp949 for Korean, and utf-16 for Excel's Unicode Text. A wrong one may garble "
    "the text without an error, so look at what `coldray check` shows."
)
_BINARY = {
    rb"Obj\x01": "an Avro",
    rb"ORC": "an ORC",
    rb"\xd0\xcf\x11\xe0": "an Excel",
    rb"\x80[\x02-\x05]": "a pickle",
    rb"\x93NUMPY": "a NumPy",
    rb"\x89HDF": "an HDF5",
    rb"(?s).{8}DUCK": "a DuckDB",
    rb"%PDF": "a PDF",
    # No text holds these control codes, unless it has two bytes for each letter, and then it starts with a mark.
    rb"(?s)(?!\xff\xfe|\xfe\xff|(.\0){4}|(\0.){4}).*([\x02-\x08\x0e-\x19]|\0\0\0\0)": "a binary",
}
_Row = TypeVar("_Row")


def is_utf8(source: LocatedFile) -> bool:
    return codecs.lookup(source.file.encoding or "utf-8").name in ("utf-8", "utf-8-sig")


def lines_of(source: LocatedFile, *, limited: bool = True) -> Iterator[str]:
    """The lines of a file, with their line ends as they were written. No encoding is ever guessed."""
    longest = LIMITS["characters in a line"]
    with source.open() as stream:
        text = io.TextIOWrapper(stream, "utf-8-sig" if is_utf8(source) else source.file.encoding, "surrogateescape", "")
        for number, line in enumerate(iter(partial(text.readline, longest + 1 if limited else -1), ""), 1):
            if limited and len(line) > longest:
                raise InputError(f"{source.name}: line {number} is past the limit of {longest:,} characters in a line.")
            if (number == 1 or not line.isascii()) and (found := _NO_TEXT.search(line)):
                _refuse_binary(source)
                around = _NO_TEXT.sub("?", line[max(0, found.start() - 40) : found.end() + 20].strip())
                raise NotText(
                    f"{source.name} is not {source.file.encoding or 'UTF-8'} text: line {number} has the byte "
                    f"0x{ord(found[0]) % 256:02x}, in {around!r}. Mend that, save the file as UTF-8, or "
                    f"give its `encoding` {messages.BESIDE_PATH}. {_ENCODINGS}"
                )
            yield line


def _refuse_binary(source: LocatedFile) -> None:
    for kind in (kind for start, kind in _BINARY.items() if re.match(start, source.head)):
        raise InputError(f"{source.name} is {kind} file, which coldray does not read. Save it as Parquet or CSV.")


def batches(rows: Iterable[_Row]) -> Iterator[list[_Row]]:
    """The rows in lists that are short enough to be held as Python's objects."""
    rest = iter(rows)
    while batch := list(islice(rest, _BATCH_ROWS)):
        yield batch


@dataclass
class BadRows:
    """The malformed rows of a file: how many there are, and the first few."""

    source: LocatedFile
    count: int = 0
    first: list[str] = field(default_factory=list)

    def add(self, line: int, text: str, fault: str) -> None:
        self.count += 1
        if len(self.first) < _SHOWN:
            self.first.append(f"line {line} {fault}: {messages.clipped(text, 70)!r}")

    def notes(self, good: int, mend: str = "") -> list[str]:
        """The note on these rows beside `good` ones, if the study lets them be skipped. Otherwise they are an error."""
        if not self.count:
            return []
        name, rows = self.source.name, f"{self.count:,} malformed row(s): {'; '.join(self.first)}."
        if self.source.file.bad_rows == "skip" and self.count <= good:
            return [f"{name}: skipped, as `bad_rows` says, {rows}"]
        stray = self.count <= max(good / 20, 1) and good > 0
        keys = "`bad_rows: skip`" if stray else "the right `format`, `separator` or `quote`"
        raise InputError(f"{name} has {rows} {mend}Mend the file, or give {keys} {messages.BESIDE_PATH}.")
