"""The reader of JSON: one object on each line, a list of objects, or a table as pandas writes it."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

from coldray.errors import InputError
from coldray.ingest.io.files import LocatedFile
from coldray.ingest.io.formats.text_lines import BadRows, batches, lines_of
from coldray.ingest.io.partitioned import joined
from coldray.ingest.table import nested
from coldray.ingest.table.column_names import names_an_id
from coldray.ingest.table.table import Table


def read(source: LocatedFile) -> Table:
    """The table of the objects. pyarrow's reader refuses a key whose values change type, and names no bad line."""
    bad = BadRows(source)
    records = _document(source) if _is_one_document(source) else _each_line(source, bad)
    if (wanted := source.file.fields) is not None:
        records = ({key: value for key, value in record.items() if key in wanted} for record in records)
    parts = [Table(source.name, len(some), nested.fields_of(some, "", source.name)) for some in batches(records)]
    table = joined(source.name, parts or [Table(source.name, 0, {})])
    return replace(table, notes=bad.notes(table.rows), skipped=bad.count, sparse=True)


def _is_one_document(source: LocatedFile) -> bool:
    """Whether the file is a list, or one object whose first value holds others, as pandas writes its columns."""
    if not re.match(rb'\{\s*"[^"\n]*"\s*:\s*[{\[]|\{\s*\n', source.head):
        return bool(re.match(rb"\[\s*[{\]]", source.head))
    first, *second = islice(filter(str.strip, lines_of(source, limited=False)), 2)
    return not second or first.strip() == "{"


def _document(source: LocatedFile) -> Iterator[dict]:
    written = "".join(lines_of(source, limited=False))
    nested.check_depth(written, source.name)
    try:
        records = _as_records(json.loads(written))
    except ValueError as error:
        raise InputError(f"{source.name} is not valid JSON: {error}.") from None
    if not all(isinstance(record, dict) for record in records):
        raise InputError(f"{source.name} is a JSON list that holds other things than objects. Give one for each row.")
    return iter(records)


def _as_records(whole: list | dict) -> list:
    """The rows of a document in any of pandas' orientations. Where no column names an id, the index is `id`."""
    match whole:
        case list():
            return whole
        case {"columns": list(columns), "data": list(rows)} if all(isinstance(row, list) for row in rows):
            return [dict(zip(columns, row, strict=True)) for row in rows]
        case {"data": [dict(), *_] as rows} if not any(map(names_an_id, whole)):
            return rows
    parts = [dict(enumerate(one)) if isinstance(one, list) else one for one in whole.values()]
    if not parts or not all(isinstance(one, dict) for one in parts):
        return [whole]
    inner = list(dict.fromkeys(chain.from_iterable(parts)))
    by_rows = not any(map(names_an_id, islice(whole, 100))) and len(inner) < len(whole)
    crosswise = ({name: one.get(key) for name, one in zip(whole, parts, strict=True)} for key in inner)
    rows = dict(zip(whole, parts, strict=True) if by_rows else zip(inner, crosswise, strict=True))
    has_id = any(names_an_id(name) for row in islice(rows.values(), 1) for name in row)
    return [row if has_id else {"id": key, **row} for key, row in rows.items()]


def _each_line(source: LocatedFile, bad: BadRows) -> Iterator[dict]:
    for number, line in enumerate(map(str.strip, lines_of(source)), 1):
        if isinstance(record := nested.parsed(line, source.name), dict):
            yield record
        elif line:
            bad.add(number, line, "is not a JSON object")
