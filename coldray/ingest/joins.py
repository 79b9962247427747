"""The join of a log with a second table that has its users or times, such as order lines with their orders."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from coldray.errors import InputError
from coldray.ingest import messages
from coldray.ingest.io.files import suffix_of
from coldray.ingest.io.reader import read_table
from coldray.ingest.table.column_names import is_row_number, named_as, plain
from coldray.ingest.table.table import Table
from coldray.ingest.table_sources import DatabaseTable, Source, TableFile

_MOST_FILES, _MOST_BYTES = 30, 10**8
JoinOn = str | dict[str, str]


def joined(log: Table, source: Source, on: JoinOn | None) -> tuple[Table, JoinOn]:
    """The log with the other table's columns, and the key. A column that both have is called `join.NAME`."""
    other = read_table(source, "join")
    ours, theirs = _key(log, other, on)
    listed, known = log.ids(ours), other.ids(theirs)
    if (counts := np.bincount(known.codes + 1)[1:]).max(initial=0) > 1:
        raise InputError(
            f"{other.name} has {counts.max():,} rows whose {theirs!r} is {known.distinct[counts.argmax()]!r}, so the "
            "join would multiply interactions. Give it one row for each, or name another column as `join_on`."
        )
    rows = listed.rows_in(known)
    unmatched = f"{log.name}: {np.sum(rows < 0):,} of {log.rows:,} rows have no {ours!r} that {other.name} knows."
    if np.mean(rows < 0) > 0.5:
        raise InputError(f"{unmatched} Check `join_on`, and that both spell ids alike.")
    at = pa.array(rows, mask=rows < 0)
    added = {
        f"join.{column}" if log.find([column]) else column: partial(lambda column: other.cells(column).take(at), column)
        for column in other.columns
        if column != theirs and not is_row_number(column)
    }
    notes = [*log.notes, *other.notes, *[f"{unmatched} Its columns are empty there."] * bool((rows < 0).any())]
    return replace(log.having(added), notes=notes), ours if ours == theirs else {ours: theirs}


def _key(log: Table, other: Table, on: JoinOn | None) -> tuple[str, str]:
    if on is not None:
        pairs = [(on, on)] if isinstance(on, str) else list(on.items())
        if len(pairs) != 1:
            raise InputError("`join_on` takes one column, or one pair of columns.")
        return log.named(pairs[0][0], "join_on"), other.named(pairs[0][1], "join_on")
    # An `id` in each numbers its own rows, and `order_id` points to the `id` of `orders`.
    own = [column for column in log.columns if plain(column) != "id" and not is_row_number(column)]
    pairs = [(column, same) for column in own if (same := other.find([column]))]
    if key := other.find("id"):
        stem = plain(Path(other.name).name.partition(".")[0]).removesuffix("s")
        pairs = [(column, key) for column in own if plain(column) == f"{stem}id"] or pairs
    unique = [pair for pair in pairs if len(other.ids(pair[1]).distinct) == other.rows] or pairs
    unique = [pair for pair in unique if plain(pair[0]).endswith(("id", "no", "key", "number"))] or unique
    if len(unique) != 1:
        mend = f"To choose, {messages.paste_one('join_on', [ours for ours, _ in unique])}" if unique else ""
        mend = mend or "Name it as `join_on: {COLUMN: COLUMN}`, with its name in each."
        raise InputError(f"It is not clear on which column to join {log.name} with {other.name}. {mend}")
    return unique[0]


def join_advice(source: Source, key: str, role: str) -> str:
    """The sentence that says how to get a `role` by this `key`. It offers a table beside `source` that has both."""
    with suppress(InputError):
        for neighbour, columns in _neighbours(source):
            names, is_its_table = set(map(plain, columns)), plain(key).removesuffix("id") in plain(str(neighbour)[-40:])
            if named_as(role, columns) and (plain(key) in names or ("id" in names and is_its_table)):
                return f"To take the {role} from the table that has it, {messages.paste(join=neighbour)}"
    return f"Name the table that has the {role} of each {key!r} as `join`, under `data` in a study file."


def _neighbours(source: Source) -> Iterator[tuple[Any, list[str]]]:
    """The other tables of a database or of a local folder, as a study names them, each with its columns."""
    if isinstance(source, DatabaseTable):
        from coldray.ingest.io.database import columns_by_table

        for name, columns in columns_by_table(source.database).items():
            yield source.model_dump(include={"database"}) | {"table": name}, columns
    elif isinstance(source, TableFile) and (path := Path(source.path)).is_file():
        files = sorted(one for one in path.parent.iterdir() if suffix_of(one.name) == suffix_of(path.name))
        for file in [one for one in files if one.is_file() and one.stat().st_size < _MOST_BYTES][:_MOST_FILES]:
            with suppress(InputError):
                yield str(file), read_table(TableFile(path=str(file)), "join").columns
