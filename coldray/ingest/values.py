"""Cells as text, ids, numbers and vectors. These functions know columns, but not where they are from."""

import json
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from coldray.limits import check_limit

Column: TypeAlias = pa.ChunkedArray | pa.Array

_MISSING = pa.array(["", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n"])
_DIGITS = r"^[+-]?((\d+|[1-9]\d{{0,2}}([{group} '’]\d{{3}})+)([{point}]\d*)?|[{point}]\d+)([eE][+-]?\d+)?$"
_DECIMAL_POINT = _DIGITS.format(point=".", group=",")
_DECIMAL_COMMA = _DIGITS.format(point=",", group=".")


class BadCell(ValueError):
    """The cell at position `row` cannot be read. `problem` completes a sentence that starts with the cell."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(problem)
        self.row = int(row)
        self.problem = problem


def refuse_any(bad: np.ndarray, problem: str) -> None:
    """Raise BadCell for the first cell that is `bad`."""
    if bad.any():
        raise BadCell(int(bad.argmax()), problem)


def is_text(column: Column) -> bool:
    return pa.types.is_string(column.type) or pa.types.is_large_string(column.type)


def is_list(column: Column) -> bool:
    return isinstance(column.type, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def is_numeric(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def from_series(series: pd.Series) -> Column:
    """A DataFrame's column in Arrow form. One of mixed types becomes text."""
    try:
        return pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        return pa.array([_spell(cell) for cell in series], pa.string())


def simplified(column: Column) -> Column:
    """The same cells in an ordinary Arrow type. Periods, intervals and UUIDs become text."""
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if isinstance(kind, pa.FixedShapeTensorType):
        return column.cast(kind.storage_type)
    if isinstance(kind, pa.BaseExtensionType):
        if pa.types.is_dictionary(column.type):
            whole = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
            column = whole.dictionary_decode()
        present = column.drop_null()
        cells = present.to_pandas() if kind.extension_name.startswith("pandas.") else present.to_pylist()
        text = np.full(len(column), "", dtype=object)
        text[as_array(column.is_valid())] = [_spell(cell) for cell in cells]
        return pa.array(text, pa.string())
    kind = pa.large_string() if pa.types.is_string_view(kind) else kind
    return column if kind == column.type else column.cast(kind)


def _spell(cell: Any) -> str:
    if isinstance(cell, list | tuple | np.ndarray):
        return json.dumps(np.asarray(cell, dtype=object).tolist(), default=str, ensure_ascii=False)
    if cell is None or cell is pd.NA or cell is pd.NaT:
        return ""
    if isinstance(cell, float | np.floating):
        return "" if np.isnan(cell) else str(int(cell)) if float(cell).is_integer() else str(cell)
    return cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else str(cell)


def as_text(column: Column) -> Column:
    """Trimmed text with composed accents and ordinary spaces, '' where empty. 17.0 gives '17'."""
    if pa.types.is_integer(column.type):
        return column.cast(pa.string()).fill_null("")
    if not is_text(column):
        column = pa.array([_spell(cell) for cell in column.to_pylist()], pa.string())
    column = column.fill_null("")
    if not pc.all(pc.string_is_ascii(column), min_count=0).as_py():
        composed = [unicodedata.normalize("NFC", cell).replace("\xa0", " ") for cell in column.to_pylist()]
        column = pa.array(composed, pa.string())
    return pc.utf8_trim_whitespace(column)


def as_array(column: Column) -> np.ndarray:
    return column.to_numpy(zero_copy_only=False)


def encode(column: Column) -> tuple[np.ndarray, pa.Array]:
    """Each cell's position among the distinct cells, and those cells. An empty cell is one of them."""
    encoded = pc.dictionary_encode(column, null_encoding="encode")
    chunks = encoded.chunks if isinstance(encoded, pa.ChunkedArray) else [encoded]
    if not chunks:
        return np.empty(0, np.int32), pa.array([], column.type)
    return np.concatenate([as_array(chunk.indices) for chunk in chunks]), chunks[-1].dictionary


def is_missing(text: Column) -> np.ndarray:
    """Which cells say, in a column of numbers or times, that there is none."""
    return as_array(pc.is_in(pc.utf8_lower(text), _MISSING))


def matches(text: Column, pattern: str) -> np.ndarray:
    return as_array(pc.match_substring_regex(text, pattern))


def as_ids(column: Column) -> tuple[np.ndarray, np.ndarray]:
    """int32 codes, -1 where empty, into the sorted distinct ids."""
    if pa.types.is_nested(column.type):
        refuse_any(as_array(column.is_valid()), "is not an id. Give one id in each row")
    if pa.types.is_nested(column.type) or pa.types.is_null(column.type):
        return np.full(len(column), -1, np.int32), np.empty(0, object)
    codes, distinct = encode(_as_integers(column))
    if pa.types.is_floating(distinct.type):
        numbers = as_array(distinct)
        rounded = np.abs(numbers) >= 2.0 ** (np.finfo(numbers.dtype).nmant + 1)
        refuse_any(rounded[codes], "is too long an id for a float. Store the ids as text or as integers")
    text = as_text(distinct)
    if (rounded := matches(text, r"^\d[.,]\d+E\+\d\d$")).any():
        refuse_any(rounded[codes], "is an id that a spreadsheet has rounded. Export the ids as text")
    # pandas writes 17850.0 for every id of a column that has an empty cell.
    if matches(text, r"^(-?\d+\.0)?$").all():
        text = pc.replace_substring(text, ".0", "")
    ids = pc.unique(text.filter(pc.not_equal(text, ""))).sort()
    return as_array(pc.index_in(text, ids).fill_null(-1))[codes], as_array(ids)


def _as_integers(column: Column) -> Column:
    """Integers, which hash much faster than text, if they spell exactly the same ids."""
    if not is_text(column) or not pc.all(pc.ascii_is_decimal(column)).as_py():
        return column
    lengths = pc.binary_length(column)
    if pc.max(lengths).as_py() > 18 or pc.any(pc.and_(pc.starts_with(column, "0"), pc.greater(lengths, 1))).as_py():
        return column
    return column.cast(pa.int64())


def cast_text(text: Column, kind: pa.DataType) -> Column:
    """pyarrow's own reading of plainly written cells, null where empty. Raises ArrowInvalid for others."""
    # A cast that fails takes far longer than one that works, so it is tried on a few cells first.
    for cells in (text[:100], text):
        empty = pc.equal(pc.binary_length(cells), 0)
        result = (pc.if_else(empty, None, cells) if pc.any(empty).as_py() else cells).cast(kind)
    return result


def as_numbers(column: Column, prefer_comma: bool = False) -> np.ndarray:
    """float64, NaN where empty. `prefer_comma` settles a column in which every comma may be either mark."""
    if is_numeric(column.type) or pa.types.is_boolean(column.type):
        numbers = as_array(column.cast(pa.float64(), safe=False))
    else:
        text = column if is_text(column) else as_text(column)
        try:
            numbers = as_array(cast_text(text, pa.float64()))
        except pa.ArrowInvalid:
            codes, distinct = encode(text)
            with cells_of(codes):
                numbers = _written_numbers(as_text(distinct), prefer_comma)[codes]
    refuse_any(np.isinf(numbers), "is not a finite number. Correct it, or leave the cell empty")
    return numbers


@contextmanager
def cells_of(codes: np.ndarray) -> Iterator[None]:
    """Turn a complaint about a distinct value into one about the first cell that holds it."""
    try:
        yield
    except BadCell as bad:
        raise BadCell(int((codes == bad.row).argmax()), bad.problem) from None


def looks_numeric(text: Column) -> np.ndarray:
    """Which cells are numbers, with either decimal mark."""
    text = _ordinary_digits(text)
    return matches(text, _DECIMAL_POINT) | matches(text, _DECIMAL_COMMA)


def _ordinary_digits(text: Column) -> Column:
    return pc.replace_substring(pc.utf8_normalize(text, "NFKC"), "−", "-")


def _written_numbers(text: Column, prefer_comma: bool) -> np.ndarray:
    text, missing = _ordinary_digits(text), is_missing(text)
    point, comma = matches(text, _DECIMAL_POINT) | missing, matches(text, _DECIMAL_COMMA) | missing
    refuse_any(~point & ~comma, "is not a number. Correct it, or leave the cell empty")
    if not point.all() and not comma.all():
        odd = ~point if point.sum() >= comma.sum() else ~comma
        refuse_any(odd, "has another decimal mark than the rest of the column. Use one mark throughout")
    with_comma = matches(text, ",")
    if point.all() and comma.all() and not prefer_comma:
        refuse_any(with_comma, "may have a decimal comma or a thousands comma. Write it as 1234 or 1.234")
    decimal_comma = comma.all() and (with_comma.any() or not point.all())
    digits = pc.replace_substring_regex(text, "[. '’]" if decimal_comma else "[, '’]", "")
    return as_array(pc.if_else(missing, "nan", pc.replace_substring(digits, ",", ".")).cast(pa.float64()))


def as_vectors(column: Column, where: str) -> np.ndarray:
    """float64 of shape (rows, width), from lists or from text like '[0.1, 0.2]'. An empty row is all NaN."""
    if not (is_list(column) and is_numeric(column.type.value_type)):
        column = _written_vectors(as_text(column))
    lengths = as_array(pc.list_value_length(column).fill_null(0))
    present = lengths > 0
    if not present.any():
        return np.empty((len(lengths), 0))
    width = int(np.median(lengths[present]))
    check_limit("numbers in a vector", width, where)
    refuse_any(present & (lengths != width), f"does not have {width} numbers. Give all vectors one length")
    vectors = np.full((len(lengths), width), np.nan)
    vectors[present] = as_array(pc.list_flatten(column).cast(pa.float64(), safe=False)).reshape(-1, width)
    refuse_any(present & ~np.isfinite(vectors).all(axis=1), "holds NaN or infinity. Give finite numbers")
    return vectors


def _written_vectors(text: Column) -> pa.Array:
    vectors = []
    for row, (cell, missing) in enumerate(zip(text.to_pylist(), is_missing(text), strict=True)):
        parts = [] if missing else cell.strip("[](){}").replace(",", " ").split()
        try:
            vectors.append(np.array(parts, np.float64))
        except ValueError:
            raise BadCell(row, "is not a vector. Write it in full, as [0.1, 0.2]") from None
    return pa.array(vectors, pa.large_list(pa.float64()))
