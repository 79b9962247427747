"""The reader of delimited text, such as CSV, into columns of text. No row is ever lost in silence."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from coldray.errors import InputError
from coldray.ingest import messages
from coldray.ingest.io.files import LocatedFile
from coldray.ingest.io.formats import text_lines
from coldray.ingest.io.formats.dialect import Layout, find_layout, split_rows
from coldray.ingest.io.formats.text_lines import BadRows
from coldray.ingest.table import values
from coldray.ingest.table.table import Table, by_name
from coldray.limits import LIMITS

_SAMPLE_LINES = 200
_SAMPLE_CHARACTERS = 1 << 22
# pyarrow needs each row to fit in one block.
_BLOCK_BYTES = 1 << 23
_BACKSLASH, _APOSTROPHE = "\\", "'"


@dataclass(frozen=True)
class _Parsed:
    """The fields under one layout. `open_quote` is the line of a row whose quoting is wrong, and the fault."""

    columns: list[values.Column]
    bad: BadRows
    open_quote: tuple[int, str] | None = None
    line_breaks: bool = False

    @property
    def rows(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    @property
    def sound(self) -> bool:
        return not self.bad.count and not self.open_quote


def read(source: LocatedFile) -> Table:
    """The table of every row that is not blank, as text, under the names in the header."""
    with _wide_fields():
        layout = find_layout(lines := _first_lines(source), source)
        if not any(map(str.strip, lines[layout.skip :])) and len(lines) < _SAMPLE_LINES:
            parsed, notes = _Parsed([pa.array([], pa.string()) for _ in layout.names], BadRows(source)), list[str]()
        else:
            parsed, notes = _parse_with_right_quotes(source, layout)
    separator = layout.separator
    notes += parsed.bad.notes(parsed.rows, f"Mend or remove that row; a value that holds {separator!r} needs quotes.")
    table = pa.table(parsed.columns, names=[name or "" for name in layout.names])
    table = _without_blank_margins(table, source, layout)
    table = _without_rows(table, (_is_blank(column) for column in table.columns))
    rows = table.num_rows
    if source.file.columns is None:
        # Files that were joined end to end repeat their header.
        table = _without_rows(table, map(pc.equal, table.columns, table.column_names))
    if headers := rows - table.num_rows:
        notes.append(f"{source.name}: skipped {headers:,} row(s) that repeat the header.")
    data = by_name(source.name, table.column_names, table.columns)
    return Table(source.name, table.num_rows, data, separator, layout.notes + notes, skipped=parsed.bad.count + headers)


def _first_lines(source: LocatedFile) -> list[str]:
    sample, characters = [], 0
    with text_lines.lines_of(source) as lines:
        for line in islice(lines, _SAMPLE_LINES):
            sample.append(line)
            if (characters := characters + len(line)) > _SAMPLE_CHARACTERS:
                break
    if sample and "\0" in sample[0]:
        raise UnicodeError
    return sample


@contextmanager
def _wide_fields() -> Iterator[None]:
    limit = csv.field_size_limit(LIMITS["characters in a line"])
    try:
        yield
    finally:
        csv.field_size_limit(limit)


def _check_lines(source: LocatedFile) -> None:
    for _ in text_lines.blocks(source):
        pass


def _parse_with_right_quotes(source: LocatedFile, layout: Layout) -> tuple[_Parsed, list[str]]:
    """The fields, and warnings. Where another `quote` or `escape` would mend the file, that is told."""
    file, name, marks = source.file, source.name, layout.marks
    parsed = _parse(source, layout)
    if len(marks.separator) > 1 or not marks.quote or (parsed.sound and not parsed.line_breaks):
        return parsed, []

    def mended_by(**keys: str) -> _Parsed | None:
        other = _parse(source, replace(layout, marks=replace(marks, **keys)))
        return other if not other.open_quote and other.bad.count < max(parsed.bad.count, 1) else None

    fault = None
    if parsed.open_quote:
        line, problem = parsed.open_quote
        fault = f"{name}: the row on line {line} has a quote that is not closed properly ({problem})."
    if (
        not parsed.sound
        and not marks.escape
        and _holds(source, _BACKSLASH + marks.quote)
        and mended_by(escape=_BACKSLASH)
    ):
        mend = f"It escapes quotes with a backslash, so {messages.paste_table(file, source.what, escape=_BACKSLASH)}"
        if parsed.bad.count or parsed.line_breaks or not parsed.columns:
            raise InputError(f"{fault} {mend}") if fault else parsed.bad.error(mend)
        return parsed, [f"{fault} {mend}"]
    if file.quote is None and (plain := mended_by(quote="")) and plain.rows > parsed.rows:
        if marks.separator == "\t":
            return plain, [f"{name}: quotes are read as plain text, since they would join or break its rows."]
        fault = fault or f"{name}: quotes join or break {plain.rows - parsed.rows:,} line(s) that look like whole rows."
        line_to_add = messages.paste_table(file, source.what, quote=None)
        raise InputError(f"{fault} If that is meant, give `quote: '\"'`. If quotes are plain text, {line_to_add}")
    if parsed.bad.count and file.quote is None and not file.bad_rows and mended_by(quote=_APOSTROPHE):
        raise parsed.bad.error(f"It has single quotes, so {messages.paste_table(file, source.what, quote=_APOSTROPHE)}")
    if fault and (parsed.line_breaks or not parsed.columns):
        raise InputError(f"{fault} Put that value in quotes, and write each quote inside it twice.")
    return parsed, _swallowed_rows(source, layout, parsed) if parsed.line_breaks and file.quote is None else []


def _holds(source: LocatedFile, wanted: str) -> bool:
    return any(wanted in block for _, block, _ in text_lines.blocks(source))


def _swallowed_rows(source: LocatedFile, layout: Layout, parsed: _Parsed) -> list[str]:
    """A warning, if a cell holds a line that starts with an id and has all the fields of a row."""
    mark = f"\\x{{{ord(layout.separator):x}}}"
    row = rf"\n[\w-]*\d[\w-]*({mark}[^\n{mark}]*){{{min(len(layout.names), 500) - 1}}}\r?\n"
    for column in parsed.columns:
        if (found := values.matches(column, row)).any():
            cell = messages.clipped(column[int(found.argmax())].as_py(), 70)
            return [
                f"{source.name}: {found.sum():,} quoted cell(s) hold lines that look like rows, as in {cell!r}. "
                "If a stray quote began them, remove it. Otherwise, `quote: '\"'` ends this warning."
            ]
    return []


def _parse(source: LocatedFile, layout: Layout) -> _Parsed:
    separator, bad = layout.separator, BadRows(source)
    if len(separator) > 1 or not separator.isascii():
        return _Parsed(_read_unquoted(source, layout, bad), bad)
    try:
        if separator == " ":
            columns = _read_spaced(source, layout, bad)
        else:
            columns = (_read_padded if layout.padded else _read_quoted)(source, layout, bad)
    except (pa.ArrowInvalid, csv.Error) as error:
        if "UTF8" in str(error):
            raise UnicodeError from error
        _check_lines(source)
        if not (open_quote := _open_quote(source, layout)):
            raise
        return _Parsed([], bad, open_quote)
    line_breaks = any(_has_any(column, b"\n\r") for column in columns) or any("\n" in row for _, row, _ in bad.first)
    doubtful = line_breaks or bad.count or any(_has_any(column, b"\\") for column in columns)
    return _Parsed(columns, bad, _open_quote(source, layout) if doubtful else None, line_breaks)


def _arrow(
    source: LocatedFile, layout: Layout, on_ragged: Callable[[arrow_csv.InvalidRow], str] | None = None
) -> list[values.Column]:
    names, marks = [str(at) for at in range(len(layout.names))], layout.marks
    with source.open() as stream:
        return arrow_csv.read_csv(
            stream,
            arrow_csv.ReadOptions(
                column_names=names,
                skip_rows=layout.skip,
                block_size=_BLOCK_BYTES,
                encoding="utf8" if text_lines.is_utf8(source.file) else source.file.encoding,
                use_threads=on_ragged is None,
            ),
            arrow_csv.ParseOptions(
                delimiter=marks.separator,
                quote_char=marks.quote or False,
                escape_char=marks.escape or False,
                newlines_in_values=bool(marks.quote or marks.escape),
                invalid_row_handler=on_ragged,
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        ).columns


def _read_quoted(source: LocatedFile, layout: Layout, bad: BadRows) -> list[values.Column]:
    def on_ragged(row: arrow_csv.InvalidRow) -> str:
        if row.text.replace(layout.separator, "").strip():
            bad.add(row.number, row.text, _ragged(row.actual_columns, layout))
        return "skip"

    # Only a reader on one thread meets the rows in their order, so it is kept for files that need it.
    with suppress(pa.ArrowInvalid):
        return _arrow(source, layout)
    _check_lines(source)
    columns = _arrow(source, layout, on_ragged)
    # pyarrow counts rows, which leaves out blank lines and the line breaks within cells.
    with text_lines.lines_of(source) as lines:
        numbered = enumerate(lines, 1)
        for at, (row, cells, fault) in enumerate(bad.first):
            start = re.split(r"[\r\n]", cells)[0]
            found = (number for number, line in numbered if number >= row and line.rstrip("\r\n")[:1000] == start)
            bad.first[at] = next(found, row), cells, fault
    return columns


def _read_spaced(source: LocatedFile, layout: Layout, bad: BadRows) -> list[values.Column]:
    # Two spaces hold an empty cell if every row is then whole. Otherwise any run of them parts two fields.
    with suppress(pa.ArrowInvalid):
        return _arrow(source, layout)
    quoted = layout.marks.quote and _holds(source, layout.marks.quote)
    return (_read_padded if quoted else _read_unquoted)(source, layout, bad)


def _read_unquoted(source: LocatedFile, layout: Layout, bad: BadRows) -> list[values.Column]:
    # pyarrow's separators have one byte, so whole lines are split here.
    separator, parts = layout.separator, []
    for first, _, lines in text_lines.blocks(source):
        above = max(0, layout.skip + 1 - first)
        lines = lines[above:]
        fields = pc.ascii_split_whitespace(lines) if separator == " " else pc.split_pattern(lines, separator)
        widths = values.list_lengths(fields)
        fits = widths == len(layout.names)
        for at in np.flatnonzero(~fits):
            if (line := lines[at].as_py()).replace(separator, "").strip():
                bad.add(first + above + int(at), line, _ragged(widths[at], layout))
        parts.append(fields.filter(fits))
    return [pc.list_element(pa.chunked_array(parts), at) for at in range(len(layout.names))]


def _read_padded(source: LocatedFile, layout: Layout, bad: BadRows) -> list[values.Column]:
    # pyarrow does not see a quote that follows a space.
    columns: list[list[str]] = [[] for _ in layout.names]
    with text_lines.lines_of(source, layout.skip) as lines:
        for row in split_rows(lines, layout.marks):
            if len(row.cells) != len(columns):
                bad.add(layout.skip + row.line, layout.separator.join(row.cells), _ragged(len(row.cells), layout))
                continue
            for column, cell in zip(columns, row.cells, strict=True):
                column.append(cell)
    return [pa.chunked_array([column], pa.string()) for column in columns]


def _ragged(fields: int, layout: Layout) -> str:
    return f"has {fields} field(s) where {len(layout.names)} are expected"


def _has_any(column: pa.ChunkedArray, wanted: bytes) -> bool:
    buffers = (chunk.buffers()[2] for chunk in column.chunks)
    return any(byte in data for data in (one.to_pybytes() for one in buffers if one) for byte in wanted)


def _open_quote(source: LocatedFile, layout: Layout) -> tuple[int, str] | None:
    """The line and fault of a quote that is never closed. pyarrow would make one cell of the rows below it."""
    if not layout.marks.quote or not _holds(source, layout.marks.quote):
        return None
    with text_lines.lines_of(source, layout.skip) as lines:
        padded = layout.padded or layout.separator == " "
        reader, done = layout.marks.reader(lines, skipinitialspace=padded, strict=True), 0
        try:
            for _ in reader:
                done = reader.line_num
        except csv.Error as error:
            return layout.skip + done + 1, str(error)
    return None


def _is_blank(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.or_(pc.equal(pc.binary_length(column), 0), pc.ascii_is_space(column))


def _without_blank_margins(table: pa.Table, source: LocatedFile, layout: Layout) -> pa.Table:
    kept = []
    for at, name in enumerate(layout.names):
        filled = -1 if name else pc.index(_is_blank(table.column(at)), False).as_py()
        if name is None and filled >= 0:
            separator = layout.separator
            shown = separator.join(column[filled].as_py() for column in table.columns)
            raise InputError(
                f"{source.name}: rows such as {shown[:70]!r} have {len(layout.names)} fields, but only {at} "
                f"columns have a name. Name them all; a value that holds {separator!r} needs quotes."
            )
        if name or filled >= 0:
            kept.append(at)
    return table.select(kept)


def _without_rows(table: pa.Table, masks: Iterable[pa.ChunkedArray]) -> pa.Table:
    """The table without the rows that every mask has. The masks are only computed while such a row remains."""
    unwanted = pa.scalar(True)
    for mask in masks:
        if not pc.any(unwanted := pc.and_(unwanted, mask)).as_py():
            return table
    return table.filter(pc.invert(unwanted)) if table.num_columns else table
