"""The reader of RecBole's atomic files, whose header gives each column's type, as in `class:token_seq`."""

import re
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from coldray.ingest.io.files import LocatedFile
from coldray.ingest.io.formats import delimited
from coldray.ingest.table import values
from coldray.ingest.table.table import Table, by_name

_TYPED_NAME = r"(?is)(?P<name>.+?)\s*:\s*((?P<token>token)|float)(?P<seq>[ _-]?seq)?"


def read(source: LocatedFile) -> Table:
    return with_types(delimited.read(source))


def with_types(table: Table) -> Table:
    """A table of text, read by the types in its header. Without any, it is as it was."""
    typed = {header: found for header in table.columns if (found := re.fullmatch(_TYPED_NAME, header))}
    if not typed:
        return table
    names = [typed[header]["name"] if header in typed else header for header in table.columns]
    columns = [_typed(table.cells(header), typed.get(header)) for header in table.columns]
    tokens = (found["name"].strip() for found in typed.values() if found["token"] and not found["seq"])
    wholes = {header: table.data[header] for header in typed}
    return replace(table, data=by_name(table.name, names, columns), wholes=wholes, labels=frozenset(tokens))


def _typed(cells: values.Column, header: re.Match[str] | None) -> values.Column:
    if not header or not header["seq"]:
        return cells
    text = values.as_text(cells)
    tokens = pc.utf8_split_whitespace(pc.if_else(pc.equal(text, ""), None, text))
    try:
        return tokens if header["token"] else tokens.cast(pa.list_(pa.float64()))
    except pa.ArrowInvalid:
        # As text, reading it as a vector names the cell.
        return cells
