"""The parts of messages that show rows, or offer lines for a study. A line stands alone, so that it can be copied."""

from collections.abc import Iterable
from typing import Any

import yaml

BESIDE_PATH = "beside the table's `path` in a study file"
_WIDTH = 78


def paste(**key: Any) -> str:
    """The end of a sentence, and below it this one key of the `data` section."""
    flow = yaml.safe_dump(key, default_flow_style=True, sort_keys=False, allow_unicode=True, width=10**9)
    return f"put this under `data` in a study file:\n  {flow.strip()[1:-1]}"


def shown(rows: Iterable[str]) -> str:
    """A block that quotes rows, each on a line of its own that fits a terminal."""
    return "".join(f"\n{clipped(f'  | {row}', _WIDTH)}" for row in rows) + "\n"


def clipped(text: str, width: int = 60) -> str:
    text = text[: width + 2].rstrip("\r\n").replace("\t", "  ").replace("\n", " ")
    return text if len(text) <= width else f"{text[: width - 3]}..."


def some(names: Iterable[str], most: int = 8) -> str:
    """A few of these names, and how many others there are."""
    names = list(names)
    others = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(clipped(name, 40) for name in names[:most]) + others
