"""Lengths of time, as a study writes them.

pandas is given one number at a time, since from text it reads `1,5 days` as 15 days and `P1M` as a minute.
"""

import re
from typing import Any

import pandas as pd

_NUMBER = r"(?:\d+(?:\.\d*)?|\.\d+)"
_SPELLINGS = {
    "weeks": "w week",
    "days": "d day",
    "hours": "h hr hrs hour",
    "minutes": "m min mins minute",
    "seconds": "s sec secs second",
    "milliseconds": "ms milli millis millisecond",
    "microseconds": "us µs micro micros microsecond",
    "nanoseconds": "ns nano nanos nanosecond",
}
_UNITS = {word: unit for unit, others in _SPELLINGS.items() for word in (unit, *others.split())}
_TERM = re.compile(rf"({_NUMBER})\s*([^\W\d]+)(?:,?\s+|,?$|(?=\d))")
_CLOCK = re.compile(rf"(?P<hours>\d+):(?P<minutes>[0-5]?\d):(?P<seconds>{_NUMBER})")
_ISO = re.compile(
    rf"P(?:(?P<weeks>{_NUMBER})W)?(?:(?P<days>{_NUMBER})D)?"
    rf"(?:T(?:(?P<hours>{_NUMBER})H)?(?:(?P<minutes>{_NUMBER})M)?(?:(?P<seconds>{_NUMBER})S)?)?"
)


def duration_text(given: Any, *, least: int = 1) -> str:
    """A length of at `least` so many microseconds, as text. A bare number is days. Anything else is a ValueError."""
    text = str(given).strip()
    try:
        if re.fullmatch(rf"\+?{_NUMBER}(?:[eE][-+]?\d+)?", text):
            text = f"{int(text) if text.isdecimal() else float(text)} days"
        if text and microseconds(text) >= least:
            return text
    except (ValueError, OverflowError):
        pass
    raise ValueError(f"{given!r} is no length of time. {_advice(text)}")


def microseconds(text: str) -> int:
    """The length of `1 day 12 hours`, `1.5d`, `36:00:00`, `1 day, 12:00:00` or `P1DT12H`."""
    terms, place = [], 0
    while (term := _TERM.match(text, place)) and term[2] != "M" and term[2].lower() in _UNITS:
        terms.append((_UNITS[term[2].lower()], term[1]))
        place = term.end()
    if rest := _CLOCK.fullmatch(text, place) or _ISO.fullmatch(text):
        terms += rest.groupdict("0").items()
    elif place < len(text):
        raise ValueError(f"{text!r} is no length of time")
    lengths = (pd.Timedelta(float(count), "W" if unit == "weeks" else unit) for unit, count in terms)
    return int(sum(lengths, pd.Timedelta(0)) // pd.Timedelta(microseconds=1))


def _advice(text: str) -> str:
    if re.search(r"\d,\d", text):
        return "A comma in a number has two readings. Write, say, 1.5 days or 1500 days"
    if re.search(r"(?i:month|year)|^[^T]*\d\s*[MY]", text):
        return "Months and years differ in length. Write days: say, 30 days"
    return "Write, say, 30 days or 12 hours"
