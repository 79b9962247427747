"""Vectors in a .npy file, as a column of the items table."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.lib import format as npy

from coldray.errors import InputError
from coldray.ingest.data_settings import FeatureSettings, TableFile
from coldray.ingest.io.files import LocatedFile, existing, suffix_of
from coldray.ingest.io.formats.dialect import NoHeader
from coldray.ingest.io.formats.text_lines import opened
from coldray.ingest.io.reader import read_table, reading, refuse_stand_in
from coldray.ingest.table import values
from coldray.ingest.table.column_names import SPELLINGS, names_an_id
from coldray.ingest.table.nested import check_depth, parsed
from coldray.ingest.table.table import Table
from coldray.limits import check_limit
from coldray.storage.locations import is_uri

_ARRAYS = (".npy", ".npz")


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


def arrays_beside(table: Table) -> Iterator[tuple[str, FeatureSettings]]:
    """A feature for each .npy file beside a local items table that has a vector for each of its rows."""
    if table.file is None or is_uri(table.file.path):
        return
    files = [file for file in sorted(Path(table.file.path).parent.glob("*")) if "user" not in file.name.lower()]
    id_files = [str(file) for file in files if re.search(r"(^|[\W_])ids?\.", file.name)]
    for file in (one for one in files if one.suffix == ".npy"):
        with suppress(InputError), reading(str(file), "vectors"):
            if len(shape := _header(existing(TableFile(path=str(file)), "vectors"))[0]) == 2:
                ids = next((one for one in id_files if len(_read_ids(one)) == shape[0]), None)
                if ids or shape[0] == table.rows:
                    yield file.stem, FeatureSettings(kind="vector", path=str(file), ids=ids)


def _header(source: LocatedFile) -> tuple[tuple[int, ...], Any, np.dtype]:
    refuse_stand_in(source.head, source.name)
    with source.open() as stream:
        try:
            first = npy.read_magic(stream) == (1, 0)
            return (npy.read_array_header_1_0 if first else npy.read_array_header_2_0)(stream)
        except (ValueError, TypeError, SyntaxError, TokenError):
            raise InputError(f"{source.name} is no .npy file. Write it with numpy.save.") from None


def _read_array(path: str, what: str) -> np.ndarray:
    with reading(path, what):
        source = existing(TableFile(path=path), what)
        shape, _, kind = _header(source)
        if kind.hasobject:
            raise InputError(
                f"{path} holds Python objects, which can run code. Save it with a type such as float32 or str."
            )
        length = math.prod(max(size, 1) for size in shape)
        check_limit("bytes in an unpacked file", length * max(kind.itemsize, 1), path)
        with source.open() as stream:
            try:
                return npy.read_array(stream, allow_pickle=False)
            except (ValueError, TypeError) as error:
                raise InputError(f"{path} is damaged or cut off ({error}). Write it again with numpy.save.") from None


def _read_ids(path: str) -> pd.Index:
    """The ids in an array, a JSON list, a table with an id column, or a file with one id on each line."""
    if suffix_of(path) in _ARRAYS or path.endswith(_ARRAYS):
        table = Table(path, 0, {"id": values.from_cells(_read_array(path, "ids").ravel().tolist())})
    else:
        table = _table_of_ids(TableFile(path=path))
    codes, distinct = table.ids(table.find("item") or table.require(SPELLINGS["id"]))
    if (codes < 0).any():
        raise InputError(f"{path}: id {codes.argmin() + 1} is empty. Give one id for each vector.")
    return pd.Index(distinct[codes], dtype=object)


def _table_of_ids(file: TableFile) -> Table:
    with reading(file.path, "ids"):
        source = existing(file, "ids")
        if re.match(rb"\[\s*[^\s{]", source.head):
            with opened(source) as stream:
                check_depth(written := stream.read(), file.path)
            if isinstance(ids := parsed(written), list):
                return Table(file.path, len(ids), {"id": values.from_cells(ids)})
    with suppress(NoHeader):
        if any(map(names_an_id, (table := read_table(file, "ids")).columns)):
            return table
    return read_table(file.model_copy(update={"columns": ["id"], "separator": "\t"}), "ids")
