"""Reading a text table into columns of text. No row is ever lost in silence."""

import codecs
import csv
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from coldray.errors import InputError
from coldray.ingest.formats.layout import Layout, find_layout, split_rows
from coldray.ingest.locations import LocatedFile
from coldray.ingest.settings import TableFile
from coldray.ingest.tables import Table, by_name
from coldray.limits import LIMITS

Opener = Callable[[], pa.NativeFile]

_SAMPLE_LINES = 200
_SAMPLE_CHARACTERS = 1 << 22
# pyarrow needs each row to fit in one block.
_BLOCK_BYTES = 1 << 23


def read(source: LocatedFile) -> Table:
    name = source.file.path
    table, layout = read_delimited(source.open, source.file, source.what)
    return Table(name, table.num_rows, by_name(name, table.column_names, table.columns), layout.separator, layout.notes)


def read_delimited(open_bytes: Opener, file: TableFile, what: str) -> tuple[pa.Table, Layout]:
    """Every row that is not blank, as text, under the names in the header. A nameless column is ''."""
    try:
        with _lines(open_bytes, file) as text:
            lines = list(islice(_whole_lines(text.read(_SAMPLE_CHARACTERS)), _SAMPLE_LINES))
            if lines and "\0" in lines[0]:
                raise UnicodeError
            layout = find_layout(lines, file, what)
        if not any(map(str.strip, lines[layout.skip :])) and len(lines) < _SAMPLE_LINES:
            columns = [pa.array([], pa.string()) for _ in layout.names]
        elif len(layout.separator) > 1 or not layout.separator.isascii():
            columns = _read_unquoted(open_bytes, file, layout)
        elif layout.padded:
            columns = _read_padded(open_bytes, file, layout)
        else:
            columns = _read_quoted(open_bytes, file, layout, layout.separator, len(layout.names)).columns
        table = pa.table(columns, names=[name or "" for name in layout.names])
        if any(map(_has_line_break, table.columns)):
            _refuse_open_quote(open_bytes, file, layout)
    except (UnicodeError, pa.ArrowInvalid) as error:
        if isinstance(error, pa.ArrowInvalid) and "UTF8" not in str(error):
            raise
        raise InputError(
            f"{file.path} is not {file.encoding or 'UTF-8'} text. Save it as UTF-8, or set its `encoding` "
            f"(such as cp1252, latin-1 or utf-16) in a study file: {{path: {file.path}, encoding: cp1252}}"
        ) from error
    return _without_blank_rows(_without_blank_margins(table, file, layout)), layout


@contextmanager
def _lines(open_bytes: Opener, file: TableFile) -> Iterator[io.TextIOWrapper]:
    limit = csv.field_size_limit(max(LIMITS["characters in a cell"], _SAMPLE_CHARACTERS))
    try:
        with open_bytes() as stream:
            yield io.TextIOWrapper(stream, "utf-8-sig" if _is_utf8(file) else file.encoding, newline="")
    finally:
        csv.field_size_limit(limit)


def _is_utf8(file: TableFile) -> bool:
    return codecs.lookup(file.encoding or "utf-8").name in ("utf-8", "utf-8-sig")


def _whole_lines(sample: str) -> list[str]:
    lines = list(islice(io.StringIO(sample, newline=""), _SAMPLE_LINES + 1))
    return lines[:-1] if len(sample) == _SAMPLE_CHARACTERS and len(lines) > 1 else lines


def _read_quoted(
    open_bytes: Opener, file: TableFile, layout: Layout, separator: str, width: int, quote: str | bool = '"'
) -> pa.Table:
    names = [str(at) for at in range(width)]
    ragged = []

    def on_ragged(row: arrow_csv.InvalidRow) -> str:
        if not row.text.replace(separator, "").strip():
            return "skip"
        ragged.append(row)
        return "error"

    def parse(handler: Callable[[arrow_csv.InvalidRow], str] | None) -> pa.Table:
        with open_bytes() as stream:
            return arrow_csv.read_csv(
                stream,
                arrow_csv.ReadOptions(
                    column_names=names,
                    skip_rows=layout.skip,
                    block_size=_BLOCK_BYTES,
                    encoding="utf8" if _is_utf8(file) else file.encoding,
                    use_threads=handler is None,
                ),
                arrow_csv.ParseOptions(
                    delimiter=separator,
                    quote_char=quote,
                    newlines_in_values=bool(quote),
                    invalid_row_handler=handler,
                ),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )

    # Only a reader on one thread knows the number of a row, so it is kept for files that need it.
    with suppress(pa.ArrowInvalid):
        return parse(None)
    try:
        return parse(on_ragged)
    except pa.ArrowInvalid:
        if ragged:
            raise _ragged(file, layout, ragged[0].number, ragged[0].actual_columns, ragged[0].text) from None
        _refuse_open_quote(open_bytes, file, layout)
        raise


def _read_unquoted(open_bytes: Opener, file: TableFile, layout: Layout) -> list[pa.ChunkedArray]:
    # pyarrow's separators have one byte, so it reads whole lines, which are split afterwards.
    lines = _read_quoted(open_bytes, file, layout, "\x1f", 1, quote=False).column(0)
    fields = pc.split_pattern(lines, layout.separator)
    widths = pc.list_value_length(fields).to_numpy()
    fits = widths == len(layout.names)
    for at in np.flatnonzero(~fits):
        if (line := lines[at].as_py()).replace(layout.separator, "").strip():
            raise _ragged(file, layout, layout.skip + int(at) + 1, widths[at], line)
    fields = fields if fits.all() else fields.filter(fits)
    return [pc.list_element(fields, at) for at in range(len(layout.names))]


def _read_padded(open_bytes: Opener, file: TableFile, layout: Layout) -> list[pa.Array]:
    # pyarrow does not see a quote that follows a space.
    columns: list[list[str]] = [[] for _ in layout.names]
    with _lines(open_bytes, file) as text:
        for row in split_rows(islice(text, layout.skip, None), layout.separator):
            if len(row.cells) != len(columns):
                shown = layout.separator.join(row.cells)
                raise _ragged(file, layout, layout.skip + row.line, len(row.cells), shown)
            for column, cell in zip(columns, row.cells, strict=True):
                column.append(cell)
    return [pa.array(column, pa.string()) for column in columns]


def _ragged(file: TableFile, layout: Layout, row: int, fields: int, text: str) -> InputError:
    return InputError(
        f"{file.path}: row {row} has {fields} field(s) where {len(layout.names)} are expected: "
        f"{text[:120]!r}. Mend or remove that row; a value that holds {layout.separator!r} needs quotes."
    )


def _has_line_break(column: pa.ChunkedArray) -> bool:
    buffers = (chunk.buffers()[2] for chunk in column.chunks)
    return any(b"\n" in data or b"\r" in data for data in (one.to_pybytes() for one in buffers if one))


def _refuse_open_quote(open_bytes: Opener, file: TableFile, layout: Layout) -> None:
    """A quote that is never closed makes one cell of the rows below it, and pyarrow accepts that."""
    if len(layout.separator) > 1:
        return
    with _lines(open_bytes, file) as text:
        lines = islice(text, layout.skip, None)
        reader = csv.reader(lines, delimiter=layout.separator, skipinitialspace=layout.padded, strict=True)
        done = 0
        try:
            for _ in reader:
                done = reader.line_num
        except csv.Error as error:
            raise InputError(
                f"{file.path}: the row on line {layout.skip + done + 1} has a quote that is not closed "
                f'properly ({error}). Put that value in quotes, and write each " inside it as "".'
            ) from error


def _is_blank(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.or_(pc.equal(pc.binary_length(column), 0), pc.ascii_is_space(column))


def _without_blank_margins(table: pa.Table, file: TableFile, layout: Layout) -> pa.Table:
    kept = []
    for at, name in enumerate(layout.names):
        filled = -1 if name else pc.index(_is_blank(table.column(at)), False).as_py()
        if name is None and filled >= 0:
            shown = layout.separator.join(column[filled].as_py() for column in table.columns)
            raise InputError(
                f"{file.path}: rows such as {shown[:120]!r} have {len(layout.names)} fields, but only {at} "
                f"columns have a name. Name them all; a value that holds {layout.separator!r} needs quotes."
            )
        if name or filled >= 0:
            kept.append(at)
    return table.select(kept)


def _without_blank_rows(table: pa.Table) -> pa.Table:
    blank = pa.scalar(True)
    for column in table.columns:
        blank = pc.and_(blank, _is_blank(column))
        if not pc.any(blank).as_py():
            return table
    return table.filter(pc.invert(blank)) if table.num_columns else table
