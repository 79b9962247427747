"""Times, as int64 microseconds since 1970 in UTC. A time without an offset is taken to be in UTC."""

import re
from contextlib import suppress
from datetime import date, datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from coldray.data.dataset import NO_TIME
from coldray.errors import InputError
from coldray.ingest.data_settings import TIME_UNITS
from coldray.ingest.messages import paste_one
from coldray.ingest.table import values
from coldray.ingest.table.values import BadCell, Column, as_array, matches, refuse_any, refuse_unreadable
from coldray.utils.time_units import iso

_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
_EXCEL_DAYS_TO_1970 = 25_569
_YEARS = (1000, 2200)
_PLAIN_SPELLINGS = (pa.int64(), pa.timestamp("us"), pa.timestamp("us", "UTC"))

_ZONE = r" ?(Z|UTC|GMT|[+-]\d\d(:?\d\d)?)"
_CLOCK = rf"(,?[T ]+\d\d?(:\d\d(:\d\d([.,]\d+)?)?|\d{{3,5}})( ?[AP]M)?({_ZONE})?)?$"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR_FIRST = rf"(?i)^(\d{{4}}(-\d\d)?$|(\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d{{8}}){_CLOCK})"
_YEAR_LAST = rf"(?i)^\d\d?([-/.]\d\d?[-/.]\d{{4}}|[/.]\d\d?[/.]\d\d){_CLOCK}"
_NAMED_MONTH = rf"(?i)^([a-z]{{3,9}},? )?(\d\d?[- ]{_MONTH}[- ]|{_MONTH} \d\d?,? )(\d\d)?\d\d{_CLOCK}"
_NOT_A_TIME = "is not a time. Correct it, or set `time_format` to the column's layout, such as '%d/%m/%Y %H:%M'"


def parse_moment(value: str | int | float | date | datetime, time_format: str | None = None) -> int:
    """The time that one value spells, by the rules for a column of them."""
    cell = value.isoformat() if isinstance(value, date) else str(value)
    with suppress(BadCell):
        if (moment := int(as_times(pa.array([cell]), time_format)[0])) != NO_TIME:
            return moment
    raise InputError(f"{value!r} is not a time, or could be several. Write it as 2011-06-01 or 2011-06-01T12:00:00Z.")


def as_times(column: Column, time_format: str | None = None) -> np.ndarray:
    """A column's times, NO_TIME where empty.

    `time_format` is a unit of numbers or a strptime layout. It serves all of a study's columns of times, so
    one that it does not fit at all is read by the usual rules.
    """
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        stamps = column.cast(pa.timestamp("us", getattr(column.type, "tz", None)), safe=False)
        return as_array(stamps.cast(pa.int64()).fill_null(NO_TIME))
    if time_format is None or time_format in TIME_UNITS:
        if values.is_numeric(column.type):
            return _from_numbers(column, time_format)
        for kind in _PLAIN_SPELLINGS if values.is_text(column) else ():
            with suppress(pa.ArrowInvalid):
                return as_times(values.cast_text(column, kind), time_format)
    codes, distinct = values.encode(column if values.is_text(column) else values.as_text(column))
    with values.cells_of(codes):
        return _from_text(values.as_text(distinct), time_format)[codes]


def settled_format(sample: Column) -> str | None:
    """The `time_format` that the cells of a column imply, and that a few cells by themselves might not."""
    text = values.as_text(sample)
    if not len(text := text.filter(~values.is_missing(text))):
        return None
    if values.looks_numeric(text).all():
        size = np.abs(values.as_numbers(text)).max()
        # Smaller numbers, and some larger ones, may be years or digits such as 20240131.
        is_count = 10**8 <= size < 1800 * 10**10 or size > _YEARS[1] * 10**10
        return _unit_of_size(size) if is_count else None
    if (year_last := matches(text, _YEAR_LAST)).any() and not _may_start_with_year(text.filter(year_last)):
        first, second = _first_two(text, year_last)
        return "%d/%m/%Y" if (first > 12).any() else "%m/%d/%Y" if (second > 12).any() else None
    return None


def spelled(time: int, time_format: str | None) -> int | float | str:
    """A time as a number in the unit `time_format`, or else as ISO text."""
    if time_format not in _NANOSECONDS:
        return iso(time)
    whole, rest = divmod(1_000 * time, scale := _NANOSECONDS[time_format])
    return whole + rest / scale if rest else whole


def looks_like_date(text: Column) -> np.ndarray:
    """The mask of cells that spell a date, as opposed to a number that may stand for one."""
    spelled = matches(text, _YEAR_FIRST) | matches(text, _YEAR_LAST) | matches(text, _NAMED_MONTH)
    return spelled & ~matches(text, r"^\d+$")


def is_continuous(text: Column) -> bool:
    """Whether most cells are fractions or dates, which cannot be labels."""
    return bool(len(text) and (matches(text, values.FRACTION) | looks_like_date(text)).mean() > 0.5)


def _from_numbers(column: Column, unit: str | None) -> np.ndarray:
    exact = pa.types.is_signed_integer(column.type) and not column.null_count
    numbers = as_array(column).astype(np.int64, copy=False) if exact else values.as_numbers(column)
    missing = np.isnan(numbers)
    present = numbers[~missing] if missing.any() else numbers
    if not len(present):
        return np.full(len(numbers), NO_TIME)
    low, high = present.min().item(), present.max().item()

    if _YEARS[0] <= low and high <= _YEARS[1] and unit != "s":
        return _from_digits(numbers, "%Y")
    if unit is None:
        for layout, scale in (("%Y%m%d", 10**4), ("%Y%m%d%H%M%S", 10**10)):
            if 1800 * scale <= low and high <= _YEARS[1] * scale:
                return _from_digits(numbers, layout)
        unit = _guess_unit(numbers, low, high)
    if unit == "excel":
        numbers, unit = np.round((numbers - _EXCEL_DAYS_TO_1970) * 86_400_000.0), "ms"

    scale = _NANOSECONDS[unit]
    last = 253_402_300_800 * 10**9 / scale
    refuse_any((numbers > last) | (numbers < -last), "is past the year 9999. Correct it, or set `time_format`")
    if numbers.dtype == np.int64:
        return numbers // 1000 if unit == "ns" else numbers * (scale // 1000)
    times = np.round(np.nan_to_num(numbers) * (scale / 1000)).astype(np.int64)
    times[missing] = NO_TIME
    return times


def _guess_unit(numbers: np.ndarray, low: float, high: float) -> str:
    size = max(-low, high)
    if low >= 10_000 and high <= 80_000:
        problem = "may be a spreadsheet's day number or a count of seconds. Set `time_format` to excel or s"
        refuse_any(numbers == low, problem)
    month, day = np.divmod(numbers[~np.isnan(numbers)] % 10_000, 100) if 10**5 <= low <= high < 10**6 else (0, 0)
    if np.all((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)):
        lines = paste_one("time_format", ["%y%m%d", "s"])
        refuse_any(numbers == low, f"may be a date or a count of seconds. To settle it, {lines}")
    if size < 10**11:
        if high < 10**8 and np.mean((numbers >= 1800) & (numbers <= _YEARS[1])) > 0.5:
            problem = "is not a year, as most of the column is. Correct it, or set `time_format` to s"
            refuse_any((numbers < _YEARS[0]) | (numbers > _YEARS[1]), problem)
        return "s"
    if low < size / 200:
        problem = f"is in another unit than {high:.0f}. Use one unit, or name it in `time_format`"
        refuse_any((numbers >= 10**8) & (numbers < size / 200), problem)
    return _unit_of_size(size)


def _unit_of_size(size: float) -> str:
    return "s" if size < 10**11 else "ms" if size < 10**14 else "us" if size < 10**17 else "ns"


def _first_two(text: Column, year_last: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first two numbers of dates that end in the year, and zeros for the others."""
    parts = pc.extract_regex(pc.if_else(year_last, text, "0/0/"), r"^(?P<a>\d+)\D(?P<b>\d+)")
    first, second = (as_array(pc.struct_field(parts, name).cast(pa.int64())) for name in "ab")
    return first, second


def _from_digits(numbers: np.ndarray, layout: str) -> np.ndarray:
    codes, distinct = values.encode(pa.array(numbers))
    text = values.as_text(distinct)
    times = _parse(text, layout)
    refuse_unreadable(((times == NO_TIME) & ~values.is_missing(text))[codes], _NOT_A_TIME)
    return times[codes]


def _from_text(text: Column, time_format: str | None) -> np.ndarray:
    missing = values.is_missing(text)
    if time_format is not None and time_format not in TIME_UNITS:
        times = _parse(text, time_format)
        if (times != NO_TIME).any():
            problem = f"does not fit the `time_format` {time_format!r}. Correct one or the other"
            refuse_any((times == NO_TIME) & ~missing, problem)
            return times
    numeric, spelled = values.looks_numeric(text), looks_like_date(text)
    if numeric.any() and not spelled.any():
        refuse_unreadable(~numeric & ~missing, _NOT_A_TIME)
        numbers = pa.array(values.as_numbers(text))
        return _from_numbers(numbers, time_format if time_format in TIME_UNITS else None)
    refuse_unreadable(~spelled & ~matches(text, _YEAR_FIRST) & ~missing, _NOT_A_TIME)

    text = _with_year_first(text, time_format)
    times = np.full(len(text), NO_TIME)
    # Some versions of pandas lend one cell's offset to the next, so cells with one are parsed apart.
    zoned = matches(text, rf"(?i)[T ]\d.*{_ZONE}$")
    for layout in ("ISO8601", "%Y-%m-%d %I:%M:%S %p", "%Y-%m-%d %I:%M %p", "mixed"):
        for group in (zoned, ~zoned):
            todo = group & ~missing & (times == NO_TIME)
            if layout == "mixed":
                # This parser would swap the day and month of 2011-13-01.
                todo &= ~matches(text, r"^\d{4}\D?(1[3-9]|[2-9]\d)")
            if todo.any():
                times[todo] = _parse(text.filter(todo), layout)
    refuse_unreadable((times == NO_TIME) & ~missing, _NOT_A_TIME)
    return times


def _with_year_first(text: Column, time_format: str | None) -> Column:
    """Rewrite dates such as 31/01/2024, in the one order of day and month that the column allows."""
    year_last = matches(text, _YEAR_LAST)
    if not year_last.any():
        return text
    first, second = _first_two(text, year_last)
    if (time_format or "").startswith("%y"):
        text = pc.replace_substring_regex(text, r"^(69|[7-9]\d)[/.](\d\d?)[/.](\d\d?)\b", r"19\1-\2-\3")
        return pc.replace_substring_regex(text, r"^(\d\d)[/.](\d\d?)[/.](\d\d?)\b", r"20\1-\2-\3")
    if not (time_format and "%" in time_format) and _may_start_with_year(text.filter(year_last)):
        layouts = ["%y/%m/%d", "%d/%m/%y", *["%m/%d/%y"] * bool(first.max() <= 12)]
        refuse_any(year_last, f"may have the year first or last. To settle it, {paste_one('time_format', layouts)}")
    if time_format and "%d" in time_format and "%m" in time_format and time_format[:2] in ("%d", "%m"):
        day_first = time_format.startswith("%d")
    else:
        day_first = bool((first > 12).any())
        if not day_first and not (second > 12).any():
            problem = "may have the day or the month first. Set `time_format` to '%d/%m/%Y' or '%m/%d/%Y'"
            refuse_any(first != second, problem)
    problem = "has its day and month in another order than the other cells or `time_format`. Use one order"
    refuse_any((second if day_first else first) > 12, problem)
    for pattern, replacement in (
        (r"^(\d\d?[/.]\d\d?[/.])(69|[7-9]\d)\b", r"\119\2"),
        (r"^(\d\d?[/.]\d\d?[/.])(\d\d)\b", r"\120\2"),
        (r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4}),?", r"\3-\2-\1" if day_first else r"\3-\1-\2"),
    ):
        text = pc.replace_substring_regex(text, pattern, replacement)
    return text


def _may_start_with_year(dates: Column) -> bool:
    """Whether dates such as 24/03/15 could all have the year first. Days vary more than years do."""
    if not len(dates) or not matches(dates, r"^\d\d[/.](0?[1-9]|1[0-2])[/.](0[1-9]|[12]\d|3[01])(\D|$)").all():
        return False
    parts = pc.extract_regex(dates, r"^(?P<first>\d+)\D\d+\D(?P<last>\d+)")
    first, last = (len(pc.struct_field(parts, name).unique()) for name in ("first", "last"))
    return first <= last


def _parse(text: Column, layout: str) -> np.ndarray:
    # pandas reads 'now' and 'today' under any layout.
    cells = np.where(matches(text, r"\d"), as_array(text), "")
    try:
        parsed = pd.to_datetime(cells, format=layout, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise InputError(f"`time_format` {layout!r} is not a layout such as '%d/%m/%Y': {error}") from error
    return parsed.as_unit("us").asi8
