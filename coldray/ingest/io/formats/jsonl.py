"""The reader of JSON: one object on each line, or a list of objects."""

import json
import re
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import json as arrow_json

from coldray.errors import InputError
from coldray.ingest.io.files import LocatedFile
from coldray.ingest.io.formats import text_lines
from coldray.ingest.io.partitioned import joined
from coldray.ingest.table import nested, values
from coldray.ingest.table.table import Table
from coldray.limits import LIMITS

# pyarrow keeps a cell for every row and key, so lines whose keys keep changing go to Python.
_MOST_SAMPLED_KEYS = 200


def read(source: LocatedFile) -> Table:
    if re.match(rb"\[\s*[{\]]", source.head):
        return replace(_of_records(source, _whole_list(source)), sparse=True)
    bad = text_lines.BadRows(source)
    parts = [_block(source, first, block, lines, bad) for first, block, lines in text_lines.blocks(source)]
    if not parts:
        raise InputError(f"{source.name} is empty. Export the {source.what} table again.")
    table = joined(source.name, parts)
    notes = bad.notes(table.rows, "Each line must hold one whole object.")
    return replace(table, notes=notes, skipped=bad.count, sparse=True)


def _whole_list(source: LocatedFile) -> list[dict]:
    with text_lines.opened(source) as stream:
        written = stream.read()
    nested.check_depth(written, source.name)
    try:
        records = json.loads(written)
    except ValueError as error:
        raise InputError(f"{source.name} is not valid JSON: {error}.") from None
    if not all(isinstance(record, dict) for record in records):
        raise InputError(f"{source.name} is a JSON list that holds other things than objects. Give one for each row.")
    return records


def _block(source: LocatedFile, first: int, block: str, lines: pa.Array, bad: text_lines.BadRows) -> Table:
    brackets = values.as_array(pc.add(pc.count_substring(lines, "{"), pc.count_substring(lines, "[")))
    for at in np.flatnonzero(brackets > LIMITS["levels of nesting in a cell"]):
        nested.check_depth(lines[at].as_py(), f"{source.name}, line {first + at}")
    filled = lines.filter(pc.not_equal(lines, ""))
    keys = set(re.findall(r'[{,]\s*"([^"]*)"\s*:', "".join(filled[::32].to_pylist())))
    if pc.all(pc.starts_with(filled, "{")).as_py() and len(keys) <= _MOST_SAMPLED_KEYS:
        with suppress(pa.ArrowException, UnicodeError):
            if (table := _arrow(block.encode())).num_rows == len(filled):
                columns = {name: table[name] for name in table.column_names if _is_wanted(source, name)}
                return nested.unnested(Table(source.name, table.num_rows, columns))

    # pyarrow refuses a key whose values change their type, and does not say which line is malformed.
    records = []
    for number, line in enumerate(lines.to_pylist(), first):
        if isinstance(record := nested.parsed(line), dict):
            records.append(record)
        elif line:
            bad.add(number, line, "is not a JSON object")
    return _of_records(source, records)


def _arrow(data: bytes, schema: pa.Schema | None = None) -> pa.Table:
    options = arrow_json.ReadOptions(use_threads=False, block_size=len(data) + 1)
    table = arrow_json.read_json(pa.BufferReader(data), options, arrow_json.ParseOptions(explicit_schema=schema))
    if schema is None and (as_written := pa.schema(list(map(_as_written, table.schema)))) != table.schema:
        return _arrow(data, as_written)
    table.validate(full=True)
    return table


def _as_written(field: pa.Field) -> pa.Field:
    """The field with text in place of times. pyarrow takes a title or an id that looks like a time for one."""
    if pa.types.is_struct(field.type):
        return field.with_type(pa.struct(list(map(_as_written, field.type))))
    if pa.types.is_list(field.type):
        return field.with_type(pa.list_(_as_written(field.type.value_field)))
    return field.with_type(pa.string()) if pa.types.is_timestamp(field.type) else field


def _is_wanted(source: LocatedFile, key: object) -> bool:
    return source.file.fields is None or key in source.file.fields


def _of_records(source: LocatedFile, records: list[dict]) -> Table:
    if source.file.fields is not None:
        records = [{key: value for key, value in one.items() if _is_wanted(source, key)} for one in records]
    return nested.unnested(Table(source.name, len(records), nested.fields_of(records, "", source.name)))
