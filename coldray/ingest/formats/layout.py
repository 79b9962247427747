"""Where the header of a text table is, and what parts its fields."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from coldray.errors import InputError
from coldray.ingest.names import ID_NAMES, KNOWN_NAMES, plain
from coldray.ingest.settings import TableFile
from coldray.limits import check_limit

# Those that are least often part of a value come first, and win ties.
SEPARATORS = ("\t", "::", ";", ",", "|")
_SPELLED_OUT = {"\\t": "\t", "tab": "\t"}
_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?")
_MOST_ROWS_ABOVE_HEADER = 30


@dataclass(frozen=True)
class Layout:
    """`names` has one entry per field, None for a field past the header. Data starts after `skip` lines."""

    separator: str
    names: list[str | None]
    skip: int
    padded: bool
    notes: list[str]


@dataclass(frozen=True)
class Row:
    """The fields of a row that is not blank, and the number of its last line."""

    cells: list[str]
    line: int

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)

    @property
    def names_an_id(self) -> bool:
        return any(plain(cell) in ID_NAMES for cell in self.cells)


def split_rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    """The rows that are not blank. A separator of several characters knows no quoting."""
    if len(separator) > 1:
        rows = (Row(line.rstrip("\r\n").split(separator), at) for at, line in enumerate(lines, 1))
    else:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        rows = (Row(cells, reader.line_num) for cells in reader)
    return (row for row in rows if any(map(str.strip, row.cells)))


def find_layout(lines: list[str], file: TableFile, what: str) -> Layout:
    """The layout of `file`, from its first lines."""
    separator = _SPELLED_OUT.get(file.separator or "", file.separator)
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?\1*\s*', lines[0], re.IGNORECASE)):
        separator, lines = separator or declared[1], ["\n", *lines[1:]]
    separator = separator or max(SEPARATORS, key=lambda choice: _fit(list(split_rows(lines, choice))))
    rows = list(split_rows(lines, separator))
    if not rows:
        raise InputError(f"{file.path} is empty. Export the {what} table again.")
    width = _usual_width(rows)
    check_limit("columns in a table", width, file.path)

    names: list[str | None]
    if file.columns is None:
        at = _header_position(rows)
        _refuse_data_as_header(rows[at], file, what, separator)
        names, skip = [cell.strip() for cell in rows[at].cells], rows[at].line
        notes = [f"{file.path}: skipped {at} row(s) above the header."] if at else []
        if rows[at + 1 :]:
            width = _usual_width(rows[at + 1 :])
        while len(names) > width and not names[-1]:
            names.pop()
    else:
        names, skip, notes = list(file.columns), int(not lines[0].strip()), []
        if width < len(names) or not names:
            raise InputError(
                f"{file.path}: `columns` names {len(names)} columns, but {separator!r} parts its rows into "
                f"{width}, as in {lines[rows[0].line - 1].strip()[:120]!r}. Correct `columns` or `separator`."
            )
        if _is_replaced_header(rows[0], file.columns, file.path):
            skip, notes = rows[0].line, [f"{file.path}: skipped its header, since `columns` replaces it."]
    names += [None] * (width - len(names))
    padded = len(separator) == 1 and any(f'{separator} "' in line for line in lines)
    first = lines[rows[0].line - 1] if file.columns else lines[skip - 1]
    return Layout(separator, names, skip, padded and f"{separator} " in first, notes)


def _usual_width(rows: list[Row]) -> int:
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    return widths.most_common(1)[0][0] if widths else 1


def _fit(rows: list[Row]) -> tuple[bool, int, int]:
    """How well a separator explains the rows that it gave. Greater is better."""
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
    first = next((at for at, row in enumerate(top) if 2 * row.filled > usual), 0)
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


def _refuse_data_as_header(header: Row, file: TableFile, what: str, separator: str) -> None:
    numbers = [cell.strip() for cell in header.cells if _NUMBER.fullmatch(cell.strip())]
    # pandas calls the columns of a bare array 0, 1, 2 and so on.
    counts_columns = len(numbers) > 1 and numbers == [str(at) for at in range(len(numbers))]
    if header.names_an_id or not numbers or (counts_columns and len(numbers) < len(header.cells)):
        return
    missing = f"{file.path} has no header: its first row is {separator.join(header.cells)[:120]!r}. Add one"
    if what == "split file":
        raise InputError(f"{missing}, with the names item_id and role.")
    usual = {
        "interactions": ["user", "item", "rating", "timestamp"],
        "items": ["item", "title", "genres"],
        "new items": ["item", "title", "genres"],
        "scores": ["user", "item", "score"],
    }.get(what, ["id"])
    names = [usual[at] if at < len(usual) else f"column{at + 1}" for at in range(len(header.cells))]
    encoding = f", encoding: {file.encoding}" if file.encoding else ""
    raise InputError(
        f"{missing}, or name the columns in their order, by giving the {what} table in a study file as "
        f"{{path: {json.dumps(file.path, ensure_ascii=False)}, separator: {json.dumps(separator)}, "
        f"columns: [{', '.join(names)}]{encoding}}}"
    )
