"""The parts of messages that show rows, or offer lines for a study. A line stands alone, so that it can be copied."""

from collections.abc import Iterable
from typing import Any

import yaml

BESIDE_PATH = "beside the table's `path` in a study file"
_WIDTH = 78


def paste(**keys: Any) -> str:
    """The end of a sentence, and below it these keys of the `data` section."""
    return f"put this under `data` in a study file:{''.join(line(key, value) for key, value in keys.items())}"


def paste_one(key: str, choices: Iterable[Any]) -> str:
    """The end of a sentence, and below it a line for each value that a key could have."""
    lines = [line(key, value) for value in choices]
    return f"put {'one of these' if len(lines) > 1 else 'this'} under `data` in a study file:{''.join(lines)}"


def line(key: str, value: Any) -> str:
    flow = yaml.safe_dump({key: value}, default_flow_style=True, sort_keys=False, allow_unicode=True, width=10**9)
    return f"\n  {flow.strip()[1:-1]}"


def shown(rows: Iterable[str]) -> str:
    """A block that quotes rows, each on a line of its own that fits a terminal."""
    return "".join(f"\n{clipped(f'  | {row}', _WIDTH)}" for row in rows) + "\n"


def clipped(text: str, width: int = 60) -> str:
    text = text[: width + 2].rstrip("\r\n").replace("\t", "  ").replace("\n", " ")
    return text if len(text) <= width else f"{text[: width - 3]}..."


def some(names: Iterable[str], most: int = 8, width: int = 40) -> str:
    """A few of these names, and how many others there are."""
    names = list(names)
    others = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(clipped(name, width) for name in names[:most]) + others
