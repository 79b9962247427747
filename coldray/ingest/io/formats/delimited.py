"""The reader of delimited text, such as CSV, into columns of text. No row is ever lost in silence."""

import csv
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from coldray.errors import InputError
from coldray.ingest import messages
from coldray.ingest.io.files import LocatedFile
from coldray.ingest.io.formats.dialect import Layout, find_layout
from coldray.ingest.io.formats.text_lines import BadRows, batches, is_utf8, lines_of
from coldray.ingest.table import values
from coldray.ingest.table.table import Table, by_name
from coldray.limits import LIMITS

_SAMPLE_LINES = 200
_SAMPLE_CHARACTERS = 1 << 22
# pyarrow needs each row to fit in one block.
_BLOCK_BYTES = 1 << 23


def read(source: LocatedFile) -> Table:
    """The table of every row that is not blank, as text, under the names in the header."""
    csv.field_size_limit(max(csv.field_size_limit(), LIMITS["characters in a line"]))
    layout = find_layout(_first_lines(source), source)
    table, bad, notes = _parse_with_right_quotes(source, layout)
    separator = layout.marks.separator
    notes += bad.notes(table.num_rows, f"A value that holds {separator!r} needs quotes. ")
    table = _without_blank_margins(table.rename_columns([name or "" for name in layout.names]), source, layout)
    table = _without_rows(table, (_is_blank(column) for column in table.columns))
    rows = table.num_rows
    if source.file.columns is None:
        # Files that were joined end to end repeat their header.
        table = _without_rows(table, map(pc.equal, table.columns, table.column_names))
    if headers := rows - table.num_rows:
        notes.append(f"{source.name}: skipped {headers:,} row(s) that repeat the header.")
    data = by_name(source.name, table.column_names, table.columns)
    return Table(source.name, table.num_rows, data, separator, layout.notes + notes, skipped=bad.count + headers)


def _first_lines(source: LocatedFile) -> list[str]:
    sample, characters = [], 0
    for line in islice(lines_of(source), _SAMPLE_LINES):
        sample.append(line)
        if (characters := characters + len(line)) > _SAMPLE_CHARACTERS:
            break
    return sample


def _parse_with_right_quotes(source: LocatedFile, layout: Layout) -> tuple[pa.Table, BadRows, list[str]]:
    """The fields, the malformed rows and warnings. Quotes are examined if they may have joined or broken rows."""
    name, marks = source.name, layout.marks
    table, bad = _parse(source, layout)
    rows_moved = bad.count > 0 or _has_any(table, b"\n\r")
    if len(marks.separator) > 1 or not marks.quote or not (rows_moved or _has_any(table, b"\\")):
        return table, bad, []
    if rows_moved and source.file.quote is None and marks.separator == "\t":
        plain, still_bad = _parse(source, replace(layout, marks=replace(marks, quote="")))
        if plain.num_rows > table.num_rows and still_bad.count < max(bad.count, 1) and _are_rows(plain, table):
            return plain, still_bad, [f"{name}: quotes are read as plain text, since they would join or break rows."]
    if fault := _open_quote(source, layout):
        problem = (
            f"{name}: {fault}. Put that value in quotes, and write each quote inside it twice. Or give `quote: null` "
            f"if quotes are plain text, or `escape: '\\'` if a backslash escapes them, {messages.BESIDE_PATH}."
        )
        if rows_moved:
            raise InputError(problem)
        return table, bad, [problem]
    if source.file.quote is None and _holds_rows(table, marks.separator):
        doubt = "quoted cells hold lines that look like rows. If quotes are plain text, give `quote: null`"
        return table, bad, [f"{name}: {doubt} {messages.BESIDE_PATH}. Otherwise, `quote: '\"'` ends this warning."]
    return table, bad, []


def _are_rows(plain: pa.Table, quoted: pa.Table) -> bool:
    """Whether the lines that quotes would join start as the other rows do, and not as a cell's second line may."""
    has_digit = [values.matches(table.column(0), r"\d").mean() for table in (plain, quoted)]
    return bool(has_digit[0] >= has_digit[1])


def _holds_rows(table: pa.Table, separator: str) -> bool:
    """Whether a cell holds a line that starts with an id and has all the fields of a row."""
    mark = f"\\x{{{ord(separator):x}}}"
    row = rf"\n[\w-]*\d[\w-]*({mark}[^\n{mark}]*){{{min(table.num_columns, 500) - 1}}}(\r?\n|$)"
    return any(values.matches(column, row).any() for column in table.columns)


def _parse(source: LocatedFile, layout: Layout) -> tuple[pa.Table, BadRows]:
    """The fields and the malformed rows: by pyarrow if the file is regular, and else by Python, which names lines."""
    schema = pa.schema((str(at), pa.string()) for at in range(len(layout.names)))
    marks, bad, parts = layout.marks, BadRows(source), []
    # pyarrow's separators have one byte, and it does not see a quote that follows a space.
    if len(marks.separator.encode()) == 1 and not marks.padded:
        with suppress(pa.ArrowInvalid, UnicodeError):
            return _parse_regular(source, layout, schema), bad
    try:
        for rows in batches(marks.rows(islice(lines_of(source), layout.skip, None))):
            for cells, line in (row for row in rows if len(row.cells) != len(schema)):
                fault = f"has {len(cells)} field(s) where {len(schema)} are expected"
                bad.add(layout.skip + line, marks.separator.join(cells), fault)
            if whole := [cells for cells, _ in rows if len(cells) == len(schema)]:
                parts.append(pa.record_batch(list(zip(*whole, strict=True)), schema=schema))
    except csv.Error as error:
        # Only a quote that is left open makes a field longer than any line, and examining the quotes finds it.
        bad.add(layout.skip + 1, "", str(error))
        parts.clear()
    return pa.Table.from_batches(parts, schema), bad


def _parse_regular(source: LocatedFile, layout: Layout, schema: pa.Schema) -> pa.Table:
    marks = layout.marks
    with source.open() as stream:
        return arrow_csv.read_csv(
            stream,
            arrow_csv.ReadOptions(
                column_names=schema.names,
                skip_rows=layout.skip,
                block_size=_BLOCK_BYTES,
                encoding="utf8" if is_utf8(source) else source.file.encoding,
            ),
            arrow_csv.ParseOptions(
                delimiter=marks.separator,
                quote_char=marks.quote or False,
                escape_char=marks.escape or False,
                newlines_in_values=bool(marks.quote or marks.escape),
            ),
            arrow_csv.ConvertOptions(column_types=schema),
        )


def _has_any(table: pa.Table, wanted: bytes) -> bool:
    buffers = (chunk.buffers()[2] for column in table.columns for chunk in column.chunks)
    return any(byte in data for data in (one.to_pybytes() for one in buffers if one) for byte in wanted)


def _open_quote(source: LocatedFile, layout: Layout) -> str | None:
    """The fault of a quote that is not closed properly. Parsing makes one cell of the rows below it."""
    reader, done = layout.marks.reader(islice(lines_of(source), layout.skip, None), strict=True), 0
    try:
        for _ in reader:
            done = reader.line_num
    except csv.Error as error:
        return f"the row on line {layout.skip + done + 1} has a quote that is not closed properly ({error})"
    return None


def _is_blank(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.or_(pc.equal(pc.binary_length(column), 0), pc.ascii_is_space(column))


def _without_blank_margins(table: pa.Table, source: LocatedFile, layout: Layout) -> pa.Table:
    kept = []
    for at, name in enumerate(layout.names):
        filled = -1 if name else pc.index(_is_blank(table.column(at)), False).as_py()
        if name is None and filled >= 0:
            separator = layout.marks.separator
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
