"""The `data` section of a study."""

import os
import re
from typing import Annotated, Any, Literal, Self

import pandas as pd
from pydantic import AfterValidator, BeforeValidator, field_validator, model_validator

from coldray.core.settings import Settings
from coldray.data.dataset import Duplicates, FeatureKind

TIME_UNITS = ("s", "ms", "us", "ns", "excel")


class TableFile(Settings):
    """A table on disk or at a URI, with what cannot be told from the file itself."""

    path: str
    separator: str | None = None
    columns: list[str] | None = None
    encoding: str | None = None

    @field_validator("separator")
    @classmethod
    def _can_part_fields(cls, separator: str | None) -> str | None:
        if separator is not None and not re.fullmatch(r'[^"\r\n\0]+', separator):
            raise ValueError(f"{separator!r} cannot part fields. Give a separator such as ';' or '::'")
        return separator

    @field_validator("encoding")
    @classmethod
    def _is_encoding(cls, encoding: str | None) -> str | None:
        try:
            "a".encode(encoding or "utf-8")
        except LookupError:
            raise ValueError(f"unknown encoding {encoding!r}. Try cp1252, latin-1 or utf-16") from None
        return encoding


def _is_pattern(extract: str | None) -> str | None:
    try:
        groups = re.compile(extract or "").groups
    except re.error as error:
        raise ValueError(f"{extract!r} is not a regular expression: {error}") from None
    if groups > 1:
        raise ValueError(f"{extract!r} has {groups} groups. Keep one, and write the others as (?:...)")
    return extract


Extract = Annotated[str | None, AfterValidator(_is_pattern)]


def _path_as_text(given: Any) -> Any:
    return os.fspath(given) if isinstance(given, os.PathLike) else given


class FeatureSettings(Settings):
    """How one feature is made from a column of the items table. `model` and `revision` are an embedding's."""

    kind: Literal[FeatureKind, "embedding"]
    column: str | None = None
    extract: Extract = None
    separator: str | None = None
    normalize: bool = True
    model: Annotated[str | None, BeforeValidator(_path_as_text)] = None
    revision: str | None = None

    @model_validator(mode="after")
    def _model_has_a_use(self) -> Self:
        if self.kind != "embedding" and (self.model or self.revision):
            raise ValueError(f"`model` and `revision` go with kind: embedding, not with {self.kind}")
        return self


class GroupSettings(Settings):
    """The column of the items table that variants of one product share, or the part of it that `extract` finds."""

    column: str
    extract: Extract = None


def _path_as_table(given: Any) -> Any:
    return {"path": os.fspath(given)} if isinstance(given, str | os.PathLike) else given


def _kind_as_feature(given: Any) -> Any:
    return {"kind": given} if isinstance(given, str) else given


Source = Annotated[TableFile | pd.DataFrame, BeforeValidator(_path_as_table)]


class DataSettings(Settings):
    """The two tables and the meaning of their columns. A key left out is guessed; null means none.

    `items_id` is the id column of the items table, which may be spelled otherwise than `item`.
    """

    interactions: Source
    items: Source
    user: str | None = None
    item: str | None = None
    items_id: str | None = None
    weight: str | None = None
    quantity: str | None = None
    time: str | None = None
    time_format: str | None = None
    min_weight: float | None = None
    duplicates: Duplicates = "max"
    released: str | None = None
    category: str | None = None
    whole_words: bool = True
    features: dict[str, Annotated[FeatureSettings, BeforeValidator(_kind_as_feature)]] | None = None

    @field_validator("time_format")
    @classmethod
    def _is_time_format(cls, given: str | None) -> str | None:
        if given is not None and given not in TIME_UNITS and "%" not in given:
            raise ValueError(f"{given!r} is neither a layout like '%d/%m/%Y' nor one of {', '.join(TIME_UNITS)}")
        return given
