"""The parts of messages that show rows, or offer lines for a study. A line stands alone, so that it can be copied."""

from collections.abc import Iterable
from typing import Any

import yaml

from coldray.ingest.data_settings import FeatureSettings, TableFile

_WIDTH = 78


def paste(**keys: Any) -> str:
    """The end of a sentence, and below it these keys of the `data` section."""
    lines = "".join(f"\n  {key}: {_flow(value)}" for key, value in keys.items())
    return f"put this under `data` in a study file:{lines}"


def paste_table(file: TableFile, what: str, **keys: Any) -> str:
    """The end of a sentence, and below it the table `what` with these keys added to those that it has."""
    if what in ("interactions", "items"):
        return paste(**{what: written(file, **keys)})
    if what == "split file":
        return "save the file as plain CSV."
    return f"give the {what} as:\n  {_flow(written(file, **keys))}"


def written(file: TableFile, **keys: Any) -> dict[str, Any]:
    """A table as a study writes it, with these keys added."""
    return file.model_dump(exclude_none=True) | keys


def paste_features(features: dict[str, FeatureSettings]) -> str:
    """The end of a sentence, and below it these features as a study writes them, in short."""
    full = {
        name: feature.model_dump(exclude_defaults=True, exclude={"column"} if feature.column == name else None)
        for name, feature in features.items()
    }
    return paste(features={name: keys if len(keys) > 1 else keys["kind"] for name, keys in full.items()})


def joined(messages: Iterable[str]) -> str:
    """The messages as one, in which nothing follows on a line that is offered."""
    return "".join(message + ("\n" if "\n" in message else " ") for message in messages).rstrip()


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


def _flow(value: Any) -> str:
    return yaml.safe_dump([value], default_flow_style=True, sort_keys=False, allow_unicode=True, width=10**9)[1:-2]
