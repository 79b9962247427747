"""The lines of a text file: their decoding, the limit on their length, and malformed rows."""

import codecs
import io
import re
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from coldray.errors import InputError
from coldray.ingest import messages
from coldray.ingest.data_settings import TableFile
from coldray.ingest.io.files import LocatedFile
from coldray.limits import LIMITS

_BLOCK_CHARACTERS = 1 << 21
_SHOWN = 3
_LONGEST = "characters in a line"


def is_utf8(file: TableFile) -> bool:
    return codecs.lookup(file.encoding or "utf-8").name in ("utf-8", "utf-8-sig")


@contextmanager
def opened(source: LocatedFile, newline: str | None = None, errors: str = "strict") -> Iterator[io.TextIOWrapper]:
    with source.open() as stream:
        yield io.TextIOWrapper(stream, "utf-8-sig" if is_utf8(source.file) else source.file.encoding, errors, newline)


@contextmanager
def lines_of(source: LocatedFile, skip: int = 0, errors: str = "strict") -> Iterator[Iterator[str]]:
    """The lines of a file after the first `skip`, with their line ends as they were written."""

    def checked(text: io.TextIOWrapper) -> Iterator[str]:
        for number, line in enumerate(iter(lambda: text.readline(LIMITS[_LONGEST] + 1), ""), 1):
            _check_line(len(line), source, number)
            yield line

    with opened(source, "", errors) as text:
        yield islice(checked(text), skip, None)


def blocks(source: LocatedFile) -> Generator[tuple[int, str, pa.Array], None, None]:
    """A file in blocks: the number of a block's first line, its text, and its lines, trimmed."""
    first = 1
    with opened(source) as text:
        while block := text.read(_BLOCK_CHARACTERS) + text.readline(LIMITS[_LONGEST] + 1):
            if "\0" in block[:1000]:
                raise UnicodeError
            lines = pc.split_pattern(pa.array([block.removesuffix("\n")]), "\n").flatten()
            lengths = pc.binary_length(lines).to_numpy()
            _check_line(len(lines[int(lengths.argmax())].as_py()), source, first + int(lengths.argmax()))
            yield first, block, pc.utf8_trim_whitespace(lines)
            first += len(lines)


def _check_line(length: int, source: LocatedFile, number: int) -> None:
    if length > LIMITS[_LONGEST]:
        raise InputError(f"{source.name}: line {number} is past the limit of {LIMITS[_LONGEST]:,} {_LONGEST}.")


def undecodable(source: LocatedFile) -> InputError:
    """The error for a file that is not in its encoding. It finds the line, and guesses no other encoding."""
    where = "."
    # Python cannot step over the faults of every encoding.
    with suppress(UnicodeError), lines_of(source, errors="surrogateescape") as lines:
        for number, line in enumerate(lines, 1):
            if found := re.search(r"[\0\udc80-\udcff]", line):
                around = found.re.sub("?", line[max(0, found.start() - 40) : found.end() + 20].strip())
                where = f": line {number} has the byte 0x{ord(found[0]) % 256:02x}, in {around!r}."
                break
    return InputError(
        f"{source.name} is not {source.file.encoding or 'UTF-8'} text{where} Mend that, save the file as UTF-8, or "
        "give the table's `encoding` beside its `path` in a study file, such as cp1252, latin-1 or utf-16."
    )


@dataclass
class BadRows:
    """The malformed rows of a file: how many there are, and the line, the text and the fault of the first few."""

    source: LocatedFile
    count: int = 0
    first: list[tuple[int, str, str]] = field(default_factory=list)

    def add(self, line: int, text: str, fault: str) -> None:
        self.count += 1
        if len(self.first) < _SHOWN:
            self.first.append((line, text[:1000], fault))

    def notes(self, good: int, mend: str = "Mend or remove that row.") -> list[str]:
        """The note on these rows beside `good` ones, if the study lets them be skipped. Otherwise they are an error."""
        if not self.count:
            return []
        file = self.source.file
        if file.bad_rows == "skip" and self.count <= good:
            rows = messages.shown(f"line {line}: {text}" for line, text, _ in self.first).rstrip("\n")
            return [f"{self.source.name}: skipped {self.count:,} malformed row(s), as `bad_rows` says:{rows}"]
        if self.count > max(good / 20, 1) or not good:
            raise self.error(f"{mend} So many are no stray lines: check the table's `format` and `separator`.")
        raise self.error(f"{mend} To skip such rows, {messages.paste_table(file, self.source.what, bad_rows='skip')}")

    def error(self, mend: str) -> InputError:
        line, text, fault = self.first[0]
        others = f" {self.count:,} rows are malformed in all." if self.count > 1 else ""
        return InputError(f"{self.source.name}: row {line} {fault}: {messages.clipped(text, 70)!r}.{others} {mend}")
