"""Vectors in a .npy file, as a column of the items table."""

import re
from contextlib import suppress
from tokenize import TokenError

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.lib import format as npy

from coldray.errors import InputError
from coldray.ingest.io.files import existing, reading
from coldray.ingest.io.formats.dialect import NoHeader
from coldray.ingest.io.formats.text_lines import lines_of
from coldray.ingest.io.reader import read_table
from coldray.ingest.table import values
from coldray.ingest.table.column_names import SPELLINGS, names_an_id
from coldray.ingest.table.nested import parsed
from coldray.ingest.table.table import Table
from coldray.ingest.table_sources import TableFile
from coldray.limits import check_limit


def vectors_for(table: Table, id_column: str, path: str, ids: str | None) -> values.Column:
    """The float32 vector of each row of `table`: by the rows' order, or by the file of `ids`."""
    array = _read_array(path, "vectors")
    if array.ndim != 2 or array.dtype.kind not in "fiub" or not array.shape[1]:
        raise InputError(f"{path} holds {array.dtype} of shape {array.shape}. Save numbers of shape (items, width).")
    check_limit("numbers in a vector", array.shape[1], path)
    with np.errstate(over="ignore"):
        array = np.ascontiguousarray(array, np.float32)
    # A row of NaN is how an array says that an item has no vector.
    empty = np.isnan(array[:, 0])
    empty[empty] = np.isnan(array[empty]).all(axis=1)
    vectors = pa.FixedSizeListArray.from_arrays(array.ravel(), array.shape[1], mask=pa.array(empty))
    if ids is None:
        if len(array) != table.rows:
            raise InputError(
                f"{path} has {len(array):,} vectors, and {table.name} has {table.rows:,} rows. Give one vector for "
                "each row, in their order, or give the feature `ids`: a file with the id of each vector."
            )
        return vectors
    listed = _read_ids(ids)
    if len(listed) != len(array):
        raise InputError(f"{path} has {len(array):,} vectors, and {ids} has {len(listed):,} ids. Give one id for each.")
    if not listed.is_unique:
        raise InputError(f"{ids} lists {listed[listed.duplicated()][0]!r} twice. Give each vector its own id.")
    codes, wanted = table.ids(id_column)
    places = listed.get_indexer(pd.Index(wanted, dtype=object))
    if lacking := wanted[places < 0].tolist():
        share = f"{len(lacking):,} of the {len(wanted):,} items"
        counted = f"{share} of {table.name}, such as {lacking[0]!r}, are not in {ids}"
        if 2 * (len(wanted) - len(lacking)) < min(len(wanted), len(listed)):
            raise InputError(f"{counted}, which has ids such as {listed[0]!r}. Spell the ids alike in both.")
        table.notes.append(f"{counted}, so their vectors count as empty.")
    places = np.append(places, -1)[codes]
    return vectors.take(pa.array(places, mask=places < 0))


def _read_array(path: str, what: str) -> np.ndarray:
    with reading(path), existing(TableFile(path=path), what).open() as stream:
        try:
            return npy.read_array(stream, allow_pickle=False)
        except (ValueError, TypeError, SyntaxError, TokenError, OverflowError) as error:
            raise InputError(
                f"Cannot read {path}: {error}. Write it with numpy.save, in a type such as float32 or str. "
                "Python objects are never loaded, since they can run code."
            ) from None


def _read_ids(path: str) -> pd.Index:
    table = _table_of_ids(TableFile(path=path))
    codes, distinct = table.ids(table.find("item") or table.require(SPELLINGS["id"]))
    if (codes < 0).any():
        raise InputError(f"{path}: id {codes.argmin() + 1} is empty. Give one id for each vector.")
    return pd.Index(distinct[codes], dtype=object)


def _table_of_ids(file: TableFile) -> Table:
    """The ids in an array, a JSON list, a table with an id column, or a file with one id on each line."""
    with reading(file.path):
        source, ids = existing(file, "ids"), None
        if source.head.startswith(npy.MAGIC_PREFIX):
            ids = _read_array(file.path, "ids").ravel().tolist()
        elif re.match(rb"\[\s*[^\s{]", source.head):
            ids = parsed("".join(lines_of(source, limited=False)), file.path)
    if isinstance(ids, list):
        return Table(file.path, len(ids), {"id": values.from_cells(ids)})
    with suppress(NoHeader):
        if any(map(names_an_id, (table := read_table(file, "ids")).columns)):
            return table
    return read_table(file.model_copy(update={"columns": ["id"], "separator": "\t"}), "ids")
