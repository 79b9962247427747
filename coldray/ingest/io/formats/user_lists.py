"""The reader of files with a user and their items on each line, as the code of many papers keeps them."""

from contextlib import closing
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from coldray.errors import InputError
from coldray.ingest import messages
from coldray.ingest.io.files import LocatedFile
from coldray.ingest.io.formats import text_lines
from coldray.ingest.table import values
from coldray.ingest.table.column_names import names_an_id
from coldray.ingest.table.table import Table

# Spaces, commas and semicolons part the ids, and brackets, quotes and a colon after the user are no part of one.
_BETWEEN_IDS = r"""[,;|\[\]"']|:(\s|$)"""


def read(source: LocatedFile) -> Table:
    """The table with a row for each user and item. A user without items has one row, with no item."""
    file, notes = source.file, []
    blocks = [_ids(lines, file.separator) for _, _, lines in text_lines.blocks(source)]
    lines = values.stacked(blocks or [_ids(pa.array([""]))])
    numbers = np.flatnonzero(values.list_lengths(lines))
    if len(numbers) and names_an_id(lines[numbers[0]][0].as_py()):
        numbers, notes = numbers[1:], [f"{source.name}: skipped its header."]
    lines = lines.take(numbers)
    if file.starts_with == "item":
        return _pairs(source, pa.array(numbers), lines, notes)
    first, items = pc.list_element(lines, 0), pc.list_slice(lines, 1)
    counts = values.as_array(pc.equal(first, pa.array(values.list_lengths(items)).cast(pa.string())))
    if file.starts_with is None and len(counts) > 2 and counts.all():
        line = messages.paste_table(file, source.what, starts_with="count")
        raise InputError(
            f"{source.name}: each line starts with the number of its items. If that is a user all the same, give "
            f"`starts_with: user`. If each line is one user, {line}"
        )
    if file.starts_with != "count":
        return _pairs(source, first, items, notes)
    bad = text_lines.BadRows(source)
    for at in np.flatnonzero(~counts):
        bad.add(numbers[at] + 1, " ".join(lines[at].as_py()), "does not start with the number of its items")
    notes += bad.notes(int(counts.sum()))
    return _pairs(source, pa.array(numbers[counts]), items.filter(counts), notes, bad.count)


def first_lists(source: LocatedFile) -> list[list[str]]:
    """The ids on some first lines, below any header."""
    with closing(text_lines.blocks(source)) as blocks:
        lines = [ids for _, _, lines in islice(blocks, 1) for ids in _ids(lines[:500]).to_pylist() if ids]
    return lines[1:] if lines and names_an_id(lines[0][0]) else lines


def _ids(lines: pa.Array, separator: str | None = None) -> pa.Array:
    if separator and separator.strip() and separator not in ("tab", "\\t", "space"):
        parts = pc.split_pattern(lines, separator)
    else:
        parts = pc.ascii_split_whitespace(pc.replace_substring_regex(lines, _BETWEEN_IDS, " "))
    ids, rows = values.innermost(parts)
    filled = values.as_array(pc.not_equal(pc.ascii_trim_whitespace(ids), ""))
    return values.as_lists(ids.filter(filled), np.bincount(rows[filled], minlength=len(lines)))


def _pairs(
    source: LocatedFile, users: values.Column, items: values.Column, notes: list[str], skipped: int = 0
) -> Table:
    listed, rows = values.innermost(items)
    alone = np.flatnonzero(values.list_lengths(items) == 0)
    user = users.take(np.concatenate([rows, alone]))
    item = values.stacked([listed, pa.nulls(len(alone), pa.string())])
    return Table(source.name, len(user), {"user": user, "item": item}, notes=notes, skipped=skipped)
