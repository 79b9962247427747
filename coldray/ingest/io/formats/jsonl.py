"""The reader of JSON: one object on each line, or a list of objects."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace

from coldray.errors import InputError
from coldray.ingest.io.files import LocatedFile
from coldray.ingest.io.formats.text_lines import BadRows, batches, lines_of
from coldray.ingest.io.partitioned import joined
from coldray.ingest.table import nested
from coldray.ingest.table.table import Table


def read(source: LocatedFile) -> Table:
    """The table of the objects. pyarrow's reader refuses a key whose values change type, and names no bad line."""
    bad = BadRows(source)
    records = _whole_list(source) if re.match(rb"\[\s*[{\]]", source.head) else _each_line(source, bad)
    if (wanted := source.file.fields) is not None:
        records = ({key: value for key, value in record.items() if key in wanted} for record in records)
    parts = [Table(source.name, len(some), nested.fields_of(some, "", source.name)) for some in batches(records)]
    table = joined(source.name, parts or [Table(source.name, 0, {})])
    return replace(table, notes=bad.notes(table.rows), skipped=bad.count, sparse=True)


def _whole_list(source: LocatedFile) -> Iterator[dict]:
    written = "".join(lines_of(source, limited=False))
    nested.check_depth(written, source.name)
    try:
        records = json.loads(written)
    except ValueError as error:
        raise InputError(f"{source.name} is not valid JSON: {error}.") from None
    if not all(isinstance(record, dict) for record in records):
        raise InputError(f"{source.name} is a JSON list that holds other things than objects. Give one for each row.")
    return iter(records)


def _each_line(source: LocatedFile, bad: BadRows) -> Iterator[dict]:
    for number, line in enumerate(map(str.strip, lines_of(source)), 1):
        if isinstance(record := nested.parsed(line, source.name), dict):
            yield record
        elif line:
            bad.add(number, line, "is not a JSON object")
