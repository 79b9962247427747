"""The dialect and layout of delimited text: what parts its fields, and where its header is."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from coldray.errors import InputError
from coldray.ingest import messages
from coldray.ingest.io.files import LocatedFile
from coldray.ingest.table.column_names import KNOWN_NAMES, names_an_id, plain
from coldray.limits import check_limit

# Those that are least often part of a value come first, and win ties. A space is tried apart.
SEPARATORS = ("\t", "::", ";", ",", "|")
_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?")
_MOST_ROWS_ABOVE_HEADER = 30


class NoHeader(InputError):
    """The error for a file that starts with data."""


class Row(NamedTuple):
    """The fields of a row that is not blank, and the number of its last line."""

    cells: list[str]
    line: int

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)

    @property
    def names_an_id(self) -> bool:
        return any(map(names_an_id, self.cells))


@dataclass(frozen=True)
class Marks:
    """The marks that part and quote fields. A separator of several characters knows no quoting, and '' is no quote.

    Where fields are `padded`, a quote may follow spaces.
    """

    separator: str
    quote: str
    escape: str | None
    padded: bool = True

    def reader(self, lines: Iterable[str], *, strict: bool = False) -> Any:
        return csv.reader(
            (line.strip(" \r\n") + "\n" for line in lines) if self.separator == " " else lines,
            delimiter=self.separator,
            quotechar=self.quote or None,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            escapechar=self.escape or None,
            skipinitialspace=self.padded or self.separator == " ",
            strict=strict,
        )

    def rows(self, lines: Iterable[str]) -> Iterator[Row]:
        """The rows that are not blank."""
        if len(self.separator) > 1:
            rows = (Row(line.rstrip("\r\n").split(self.separator), at) for at, line in enumerate(lines, 1))
        else:
            reader = self.reader(lines)
            rows = (Row(cells, reader.line_num) for cells in reader)
        return (row for row in rows if any(map(str.strip, row.cells)))


@dataclass(frozen=True)
class Layout:
    """A file's layout. `names` has an entry per field, None past the header, and data starts after `skip` lines."""

    marks: Marks
    names: list[str | None]
    skip: int
    notes: list[str]


def find_layout(lines: list[str], source: LocatedFile) -> Layout:
    """The layout of a file, from its first lines."""
    file, name = source.file, source.name
    separator = source.separator
    if lines and (declared := re.fullmatch(r'"?sep=([^"\r\n])"?\1*\s*', lines[0], re.IGNORECASE)):
        separator, lines = separator or declared[1], ["\n", *lines[1:]]
    marks = Marks(separator or "", '"' if file.quote is None else file.quote, file.escape)
    marks = marks if separator else _best_marks(lines, marks)
    rows = list(marks.rows(lines))
    if not rows:
        raise InputError(f"{name} is empty. Export the table again.")
    width = _usual_width(rows)
    check_limit("columns in a table", width, name)

    names: list[str | None]
    if file.columns is None:
        at = _header_position(rows)
        if _is_data(rows[at]):
            raise NoHeader(
                f"{name} has no header. Its first rows are:{messages.shown(list(filter(str.strip, lines))[:3])}"
                f"Add one, or list all its `columns` {messages.BESIDE_PATH}, with names such as user, item, rating "
                "and timestamp. If each line holds a user and their items, give `format: lists` there."
            )
        names, skip = [cell.strip() for cell in rows[at].cells], rows[at].line
        notes = [f"{name}: skipped {at} row(s) above the header."] if at else []
        if rows[at + 1 :]:
            width = _usual_width(rows[at + 1 :])
        while len(names) > width and not names[-1]:
            names.pop()
    else:
        names, skip, notes = list(file.columns), int(not lines[0].strip()), []
        if width < len(names) or not names:
            raise InputError(
                f"{name}: `columns` names {len(names)} columns, but {marks.separator!r} parts its rows into "
                f"{width}, as in {lines[rows[0].line - 1].strip()[:70]!r}. Correct `columns` or `separator`."
            )
        if _is_replaced_header(rows[0], file.columns, name):
            skip, notes = rows[0].line, [f"{name}: skipped its header, since `columns` replaces it."]
    names += [None] * (width - len(names))
    gap = f"{marks.separator} "
    first = lines[rows[0].line - 1] if file.columns else lines[skip - 1]
    padded = marks.separator != " " and gap in first and any(gap + marks.quote in line for line in lines)
    return Layout(replace(marks, padded=padded and bool(marks.quote)), names, skip, notes)


def _best_marks(lines: list[str], given: Marks) -> Marks:
    choices = [replace(given, separator=one) for one in SEPARATORS if one not in (given.quote, given.escape)]
    # Spaces are in most titles and many names, so they must explain the header and most rows, and nothing else may.
    spaced = replace(given, separator=" ")
    if rows := list(spaced.rows(lines)):
        header = rows[_header_position(rows)]
        alone = not any(one in cell for one in SEPARATORS[:-1] for cell in header.cells)
        if alone and 2 * sum(len(row.cells) == len(header.cells) for row in rows) > len(rows):
            choices.append(spaced)
    return max(choices, key=lambda marks: _fit(list(marks.rows(lines))))


def _usual_width(rows: list[Row]) -> int:
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    return widths.most_common(1)[0][0] if widths else 1


def _fit(rows: list[Row]) -> tuple[bool, int, int]:
    """The score of how well a separator explains the rows that it gave. Greater is better."""
    width = _usual_width(rows)
    if width == 1:
        return False, 0, 0
    header = rows[_header_position(rows)]
    named = header.names_an_id and len(header.cells) > 1
    return named, sum(len(row.cells) == width for row in rows), width


def _header_position(rows: list[Row]) -> int:
    """The first row that fills most columns, unless it only groups the names in a fuller row below."""
    top = rows[:_MOST_ROWS_ABOVE_HEADER]
    usual = sorted(row.filled for row in rows)[len(rows) // 2]
    first = next((at for at, row in enumerate(top) if 2 * row.filled + row.names_an_id > usual), 0)
    if top[first].names_an_id:
        return first
    fuller = (at for at, row in enumerate(top) if row.filled > top[first].filled and row.names_an_id)
    return next(fuller, first)


def _is_replaced_header(row: Row, columns: list[str], path: str) -> bool:
    given, found = [plain(name) for name in columns], [plain(cell) for cell in row.cells]
    if 2 * sum(name in KNOWN_NAMES or name in given for name in found) <= len(given):
        return False
    if any(name in given and given.index(name) != at for at, name in enumerate(found)):
        raise InputError(
            f"{path} has the header {', '.join(row.cells)}, but its `columns` are in another order: "
            f"{', '.join(columns)}. Put them in one order."
        )
    return True


def _is_data(header: Row) -> bool:
    numbers = [cell.strip() for cell in header.cells if _NUMBER.fullmatch(cell.strip())]
    # pandas calls the columns of a bare array 0, 1, 2 and so on.
    counts_columns = len(numbers) > 1 and numbers == [str(at) for at in range(len(numbers))]
    return bool(numbers) and not header.names_an_id and not (counts_columns and len(numbers) < len(header.cells))
