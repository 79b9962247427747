"""Numbers and users' text, as they are written in figures and tables."""

import re

import pandas as pd
from rich.cells import cell_len, set_cell_size

UNKNOWN, _NAME_COLUMNS = "–", 60


def number(value: float, spec: str = ".4f") -> str:
    """A number with a true minus sign, which it loses if it rounds to zero."""
    if pd.isna(value):
        return UNKNOWN
    return format(value, re.sub(r"^\+?", r"\g<0>z", spec, count=1)).replace("-", "−")


def interval(low: float, high: float, spec: str = ".4f") -> str:
    return UNKNOWN if pd.isna(low) else f"{number(low, spec)} to {number(high, spec)}"


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else number(p, ".3f")


def bucket_label(name: str) -> str:
    """A bucket is named by the range of its items' numbers of users."""
    return "1 user" if name == "1" else f"{name} users"


def printable(text: str) -> str:
    """Text on one line, without the control codes that XML and TeX refuse."""
    return "".join(c if c.isprintable() else "\ufffd" for c in " ".join(text.split()))


def shorten(text: str, width: int = _NAME_COLUMNS) -> str:
    """Text of at most `width` columns. It loses its middle, since names often differ only at one end."""
    if cell_len(text := printable(text)) <= width:
        return text
    tail = (width - 1) // 2
    return f"{set_cell_size(text, width - 1 - tail).rstrip()}…{set_cell_size(text[::-1], tail)[::-1].lstrip()}"
