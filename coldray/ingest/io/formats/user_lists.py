"""The reader of files with a user and their items on each line, as the code of many papers keeps them."""

import re

import pyarrow as pa

from coldray.errors import InputError
from coldray.ingest import messages
from coldray.ingest.io.files import LocatedFile
from coldray.ingest.io.formats.text_lines import BadRows, lines_of
from coldray.ingest.table.column_names import names_an_id
from coldray.ingest.table.shapes import exploded
from coldray.ingest.table.table import Table

# Spaces, commas and semicolons part the ids, and brackets, quotes and a colon after the user are no part of one.
_BETWEEN_IDS = r"""[\s,;|\[\]"']|:(?=\s|$)"""


def read(source: LocatedFile) -> Table:
    """The table with a row for each user and item. A user without items has one row, with no item."""
    separator, starts_with = source.separator, source.file.starts_with
    between = re.compile(re.escape(separator) if separator and separator.strip() else _BETWEEN_IDS)
    bad, notes, users, lists, counted = BadRows(source), list[str](), list[str](), [], 0
    for at, line in enumerate(lines_of(source)):
        if not (ids := list(filter(str.strip, between.split(line)))):
            continue
        if not users and names_an_id(ids[0]):
            notes.append(f"{source.name}: skipped its header.")
            continue
        is_counted = ids[0] == str(len(ids) - 1)
        if starts_with == "count" and not is_counted:
            bad.add(at + 1, line, "does not start with the number of its items")
            continue
        counted += is_counted
        users.append(str(at) if starts_with in ("count", "item") else ids[0])
        lists.append(pa.array(ids if starts_with == "item" else ids[1:], pa.string()))
    if starts_with is None and counted == len(users) > 2:
        raise InputError(
            f"{source.name}: each line starts with the number of its items. If each line is one user, give "
            f"`starts_with: count` {messages.BESIDE_PATH}. If that is a user all the same, give `starts_with: user`."
        )
    data = {"user": pa.array(users, pa.string()), "item": pa.array(lists, pa.large_list(pa.string()))}
    table = Table(source.name, len(users), data, notes=notes + bad.notes(len(users)), skipped=bad.count)
    return exploded(table, "item")
