"""Cells as text, ids, numbers and vectors. These functions know columns, but not where they are from."""

import json
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from decimal import Decimal
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from coldray.limits import check_limit

Column: TypeAlias = pa.ChunkedArray | pa.Array

FRACTION = r"^[-+]?\d*\.\d*[1-9]"
_MISSING = pa.array(["", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n"])
# What exports write where there is no user.
NO_USER = frozenset(("NA", "N/A", "NULL", "NaN", "None", "\\N", "nan", "null"))
_YES = r"(?i)^(\+?1(\.0)?|true|t|yes|y|(thumbs?[ _-]?)?up|liked?|positive|recommended)$"
_NO = r"(?i)^(-1|0(\.0)?|false|f|no|n|(thumbs?[ _-]?)?down|disliked?|negative|not[ _]recommended)$"
_DIGITS = r"^[+-]?((\d+|[1-9]\d{{0,2}}([{group} '’]\d{{3}})+)([{point}]\d*)?|[{point}]\d+)([eE][+-]?\d+)?$"
_DECIMAL_POINT = _DIGITS.format(point=".", group=",")
_DECIMAL_COMMA = _DIGITS.format(point=",", group=".")


class BadCell(ValueError):
    """The error for the cell at position `row`. `problem` completes a sentence that starts with the cell.

    `unreadable` marks all such cells, where they hold no value at all.
    """

    def __init__(self, row: int, problem: str, unreadable: np.ndarray | None = None) -> None:
        super().__init__(problem)
        self.row, self.problem, self.unreadable = int(row), problem, unreadable


def refuse_any(bad: np.ndarray, problem: str) -> None:
    """Raise BadCell for the first cell that is `bad`."""
    if bad.any():
        raise BadCell(int(bad.argmax()), problem)


def refuse_unreadable(bad: np.ndarray, problem: str) -> None:
    """Raise BadCell for the first cell that is `bad`, and mark them all, so that a feature may count them as empty."""
    if bad.any():
        raise BadCell(int(bad.argmax()), problem, unreadable=bad)


def is_text(column: Column) -> bool:
    return pa.types.is_string(column.type) or pa.types.is_large_string(column.type)


def is_list(column: Column) -> bool:
    return isinstance(column.type, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def is_numeric(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def from_cells(cells: pd.Series | list) -> Column:
    """A DataFrame's column, or Python's values, in Arrow form. Those of mixed types become text."""
    try:
        return pa.array(cells, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError):
        return pa.array([_spell(cell).encode(errors="backslashreplace") for cell in cells], pa.string())


def stacked(parts: list[Column]) -> pa.ChunkedArray:
    """The concatenation of columns, in a type that holds them all as they were written, or else as text."""
    kinds = {part.type for part in parts if part.null_count < len(part)} or {parts[0].type}
    try:
        schemas = [pa.schema([("cells", kind)]) for kind in kinds]
        kind = pa.unify_schemas(schemas, promote_options="permissive").types[0]
        empty = pa.nulls(max((len(part) for part in parts if part.null_count == len(part)), default=0), kind)
        parts = [part.cast(kind) if part.null_count < len(part) else empty[: len(part)] for part in parts]
    except pa.ArrowException:
        kind, parts = pa.string(), [as_text(part).cast(pa.string()) for part in parts]
    return pa.chunked_array([chunk for part in parts for chunk in getattr(part, "chunks", [part])], kind)


def spread(cells: Column, rows: np.ndarray, length: int) -> Column:
    """A column that has these cells in these rows, and is empty elsewhere."""
    places = np.full(length, -1)
    places[rows] = np.arange(len(rows))
    return cells.take(pa.array(places, mask=places < 0))


def _whole(column: Column) -> pa.Array:
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def list_lengths(column: Column) -> np.ndarray:
    return as_array(pc.list_value_length(column).fill_null(0))


def as_lists(cells: Column, lengths: np.ndarray) -> pa.Array:
    """A column of lists of these lengths, filled with consecutive cells."""
    return pa.LargeListArray.from_arrays(np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)]), _whole(cells))


def innermost(column: Column) -> tuple[Column, np.ndarray]:
    """The values in a column of lists, or of lists of lists, and the row of each."""
    rows = np.arange(len(column))
    while is_list(column):
        column, rows = pc.list_flatten(column), np.repeat(rows, list_lengths(column))
    return column, rows


def simplified(column: Column) -> Column:
    """The column in an ordinary Arrow type. Periods, intervals and UUIDs become text."""
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if isinstance(kind, pa.FixedShapeTensorType):
        return column.cast(kind.storage_type)
    if isinstance(kind, pa.BaseExtensionType):
        if pa.types.is_dictionary(column.type):
            column = _whole(column).dictionary_decode()
        present = column.drop_null()
        cells = present.to_pandas() if kind.extension_name.startswith("pandas.") else present.to_pylist()
        text = pa.array([_spell(cell) for cell in cells], pa.string())
        return spread(text, np.flatnonzero(as_array(column.is_valid())), len(column)).fill_null("")
    kind = pa.large_string() if pa.types.is_string_view(kind) else kind
    return column if kind == column.type else column.cast(kind)


def _spell(cell: Any) -> str:
    if isinstance(cell, list | tuple | np.ndarray):
        return json.dumps(cell, default=_as_json, skipkeys=True, ensure_ascii=False)
    if isinstance(cell, Decimal) and cell.is_finite() and cell == int(cell):
        return str(int(cell))
    if cell is None or cell is pd.NA or cell is pd.NaT:
        return ""
    if isinstance(cell, float | np.floating):
        return "" if np.isnan(cell) else str(int(cell)) if float(cell).is_integer() else str(cell)
    return cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else str(cell)


def _as_json(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


def as_text(column: Column) -> Column:
    """A column as trimmed text with composed accents and ordinary spaces, '' where empty. 17.0 gives '17'."""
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
    """The mask of cells that stand for no value in a column of numbers or times, such as NA."""
    return as_array(pc.is_in(pc.utf8_lower(text), _MISSING))


def matches(text: Column, pattern: str) -> np.ndarray:
    return as_array(pc.match_substring_regex(text, pattern))


def as_ids(column: Column) -> tuple[np.ndarray, np.ndarray]:
    """A column as int32 codes, -1 where empty, and the sorted distinct ids that they point to."""
    if pa.types.is_nested(column.type):
        refuse_any(as_array(column.is_valid()), "is not an id. Give one id in each row")
    if pa.types.is_nested(column.type) or pa.types.is_null(column.type):
        return np.full(len(column), -1, np.int32), np.empty(0, object)
    codes, distinct = encode(column)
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


def cast_text(text: Column, kind: pa.DataType) -> Column:
    """pyarrow's own reading of plainly written cells, null where empty. Raises ArrowInvalid for others."""
    # A cast that fails takes far longer than one that works, so it is tried on a few cells first.
    for cells in (text[:100], text):
        empty = pc.equal(pc.binary_length(cells), 0)
        result = (pc.if_else(empty, None, cells) if pc.any(empty).as_py() else cells).cast(kind)
    return result


def as_numbers(
    column: Column, semicolons: bool = False, decimal: str | None = None, usual: str | None = None
) -> np.ndarray:
    """A column as float64, NaN where empty. In a file with `semicolons`, a comma is decimal and a point may not be.

    The `usual` mark settles what would otherwise be refused as ambiguous.
    """
    if is_numeric(column.type) or pa.types.is_boolean(column.type):
        numbers = as_array(column.cast(pa.float64(), safe=False))
    else:
        numbers = _parse_numbers(column if is_text(column) else as_text(column), decimal, semicolons, usual)
    refuse_unreadable(np.isinf(numbers), "is not a finite number. Correct it, or leave the cell empty")
    return numbers


def as_verdicts(column: Column) -> np.ndarray | None:
    """A column of answers such as yes and no, or like and dislike, as 1 and 0, and NaN where empty. Else None."""
    if pa.types.is_nested(column.type):
        return None
    codes, distinct = encode(column)
    text = as_text(distinct)
    yes, no = matches(text, _YES), matches(text, _NO)
    return np.select([yes, no], [1.0, 0.0], np.nan)[codes] if (yes | no | is_missing(text)).all() else None


def _parse_numbers(text: Column, decimal: str | None, semicolons: bool, usual: str | None) -> np.ndarray:
    point_is_decimal = decimal == "." if decimal else not semicolons
    if point_is_decimal or not pc.any(pc.match_substring(text, ".")).as_py():
        with suppress(pa.ArrowInvalid):
            return as_array(cast_text(text, pa.float64()))
    codes, distinct = encode(text)
    with cells_of(codes):
        return _written_numbers(as_text(distinct), decimal, semicolons, usual)[codes]


@contextmanager
def cells_of(codes: np.ndarray) -> Iterator[None]:
    """Turn a complaint about a distinct value into one about the first cell that holds it."""
    try:
        yield
    except BadCell as bad:
        unreadable = None if bad.unreadable is None else bad.unreadable[codes]
        raise BadCell(int((codes == bad.row).argmax()), bad.problem, unreadable) from None


def looks_numeric(text: Column) -> np.ndarray:
    """The mask of cells that are numbers, with either decimal mark."""
    text = _ordinary_digits(text)
    return matches(text, _DECIMAL_POINT) | matches(text, _DECIMAL_COMMA)


def _ordinary_digits(text: Column) -> Column:
    return pc.replace_substring(pc.utf8_normalize(text, "NFKC"), "−", "-")


def decimal_mark(column: Column) -> str | None:
    """The decimal mark that a column of text shows, if any of its numbers shows one."""
    if not is_text(column):
        return None
    point, comma = (matches(as_text(column), pattern) for pattern in (_DECIMAL_POINT, _DECIMAL_COMMA))
    return "," if (comma & ~point).any() else "." if (point & ~comma).any() else None


def _written_numbers(text: Column, decimal: str | None, semicolons: bool, usual: str | None) -> np.ndarray:
    text, missing = _ordinary_digits(text), is_missing(text)
    point, comma = matches(text, _DECIMAL_POINT) | missing, matches(text, _DECIMAL_COMMA) | missing
    refuse_unreadable(~point & ~comma, "is not a number. Correct it, or leave the cell empty")
    if not point.all() and not comma.all():
        point_is_usual = decimal == "." if decimal else point.sum() >= comma.sum()
        odd = ~point if point_is_usual else ~comma
        refuse_unreadable(odd, "has another decimal mark than the rest of the column. Use one mark throughout")
    decimal_comma = not point.all()
    if point.all() and comma.all():
        # Only here does the file's own mark count: a column that shows its mark is read by that.
        decimal_comma = decimal == "," or (not decimal and semicolons)
        if not decimal and usual and matches(text, r"\." if semicolons else ",").any():
            decimal_comma = usual == ","
        elif not decimal:
            mark = "point" if semicolons else "comma"
            problem = f"may have a decimal {mark} or a thousands {mark}. Store numbers, or give the file's `decimal`"
            refuse_any(matches(text, r"\." if semicolons else ","), problem)
    digits = pc.replace_substring_regex(text, "[. '’]" if decimal_comma else "[, '’]", "")
    return as_array(pc.if_else(missing, "nan", pc.replace_substring(digits, ",", ".")).cast(pa.float64()))


def as_vectors(column: Column, where: str, precision: type = np.float64) -> np.ndarray:
    """An array of shape (rows, width), from lists or from text like '[0.1, 0.2]'. An empty row is all NaN."""
    if not (is_list(column) and is_numeric(column.type.value_type)):
        column = _written_vectors(as_text(column))
    lengths = list_lengths(column)
    present = lengths > 0
    if not present.any():
        return np.empty((len(lengths), 0), precision)
    width = int(np.median(lengths[present]))
    check_limit("numbers in a vector", width, where)
    refuse_any(present & (lengths != width), f"does not have {width} numbers. Give all vectors one length")
    vectors: np.ndarray = np.full((len(lengths), width), np.nan, precision)
    numbers = pc.list_flatten(column).cast(pa.from_numpy_dtype(precision), safe=False)
    vectors[present] = as_array(numbers).reshape(-1, width)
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
