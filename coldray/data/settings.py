"""The `data` section of a study."""

import os
from typing import Annotated, Any, Literal

import pandas as pd
from pydantic import BeforeValidator

from coldray.core.settings import Settings

Kind = Literal["category", "tags", "text", "number", "date", "vector"]


class TableFile(Settings):
    """A table on disk or at a URI, with what cannot be told from the file itself."""

    path: str
    separator: str | None = None
    columns: list[str] | None = None
    encoding: str | None = None


class FeatureSettings(Settings):
    """How one feature is made from a column of the items table."""

    kind: Kind
    column: str | None = None
    extract: str | None = None
    separator: str | None = None
    normalize: bool = True


def _path_as_table(given: Any) -> Any:
    return {"path": os.fspath(given)} if isinstance(given, str | os.PathLike) else given


def _kind_as_feature(given: Any) -> Any:
    return {"kind": given} if isinstance(given, str) else given


Source = Annotated[TableFile | pd.DataFrame, BeforeValidator(_path_as_table)]


class DataSettings(Settings):
    """The two tables and the meaning of their columns. A key left out is guessed; null means none."""

    interactions: Source
    items: Source
    user: str | None = None
    item: str | None = None
    weight: str | None = None
    quantity: str | None = None
    time: str | None = None
    time_format: str | None = None
    min_weight: float | None = None
    duplicates: Literal["max", "sum", "last"] = "max"
    released: str | None = None
    category: str | None = None
    features: dict[str, Annotated[FeatureSettings, BeforeValidator(_kind_as_feature)]] | None = None
