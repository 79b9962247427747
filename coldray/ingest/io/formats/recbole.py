"""The reader of RecBole's atomic files, whose header gives each column's type, as in `class:token_seq`."""

import re
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from coldray.ingest.io.files import LocatedFile
from coldray.ingest.io.formats import delimited
from coldray.ingest.table import values
from coldray.ingest.table.table import Table, by_name

_TYPED_NAME = r"(?is)(.+?)\s*:\s*(token|float)([ _-]?seq)?"


def read(source: LocatedFile) -> Table:
    return with_types(delimited.read(source))


def with_types(table: Table) -> Table:
    """A table of text, read by the types in its header. Without any, it is as it was."""
    typed = {}
    for header in table.columns:
        if found := re.fullmatch(_TYPED_NAME, header):
            name, kind, sequence = found.groups()
            typed[header] = name, f"{kind.lower()}_seq" if sequence else kind.lower()
    if not typed:
        return table
    names, kinds = zip(*(typed.get(header, (header, "")) for header in table.columns), strict=True)
    columns = [_typed(table.cells(header), kind) for header, kind in zip(table.columns, kinds, strict=True)]
    return replace(
        table,
        data=by_name(table.name, names, columns),
        wholes={header: table.data[header] for header in typed},
        labels=frozenset(name.strip() for name, kind in typed.values() if kind == "token"),
    )


def _typed(cells: values.Column, kind: str) -> values.Column:
    if not kind.endswith("_seq"):
        return cells
    text = values.as_text(cells)
    tokens = pc.utf8_split_whitespace(pc.if_else(pc.equal(text, ""), None, text))
    try:
        return tokens.cast(pa.list_(pa.float64())) if kind == "float_seq" else tokens
    except pa.ArrowInvalid:
        # As text, reading it as a vector names the cell.
        return cells
