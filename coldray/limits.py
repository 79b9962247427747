"""Limits on sizes and counts, far above real use. Input past one is refused before any work starts."""

from coldray.errors import InputError

LIMITS = {
    "rows in a table": 2_000_000_000,
    "columns in a table": 10_000,
    "items": 10_000_000,
    "features": 1_000,
    "numbers in a vector": 65_536,
    "characters in a cell": 1_000_000,
    "characters in a line": 8_000_000,
    "levels of nesting in a cell": 32,
    "bytes in an unpacked file": 100_000_000_000,
    "times the packed size, past the first gigabyte": 300,
    "parts in a folder": 100_000,
    "bytes in a study file": 1_000_000,
    "levels in a study file": 50,
    "seeds": 100_000,
    "folds": 1_000,
    "windows": 1_000,
    "places in a whole list": 1_000,
    "steps of a warm-up": 50,
    "repeats": 1_000,
    "buckets": 100,
    "donors": 100,
    "methods": 500,
    "points in a grid": 1_000,
    "cutoffs in ks": 20,
    "ranks in a cutoff k": 10_000,
    "cells in a study": 10_000_000,
    "predictions per row": 1_000_000,
    "rows in a history": 10_000,
    "places in a list over HTTP": 1_000,
    "rows in a request": 10_000,
    "bytes in a request": 8_000_000,
}


def check_limit(what: str, count: int, where: str) -> None:
    """Refuse `count` of `what`, found in `where`, if it is past the limit."""
    if count > LIMITS[what]:
        raise InputError(f"{where}: {count:,} {what}, and the limit is {LIMITS[what]:,}.")
