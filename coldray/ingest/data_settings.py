"""The `data` section of a study."""

import os
import re
from typing import Annotated, Any, Literal, Self

import pandas as pd
from pydantic import (
    AfterValidator,
    BeforeValidator,
    SerializerFunctionWrapHandler,
    field_validator,
    model_serializer,
    model_validator,
)

from coldray.data.dataset import Duplicates, FeatureKind
from coldray.utils.base_settings import Settings, as_list

TIME_UNITS = ("s", "ms", "us", "ns", "excel")


class Properties(Settings):
    """The columns of a long table that hold a property's name and its value."""

    key: str
    """The column of the properties' names."""
    value: str
    """The column of their values."""


Long = bool | Properties | None


class TableFile(Settings):
    """A table on disk or at a URI, with what cannot be told from the file itself.

    `quote` is None where it was left open, and '' where quotes are plain text, which a study writes as null.
    """

    path: str
    """A file, a folder of parts or a URI. A relative path starts at the study file."""
    separator: str | None = None
    """What parts the fields. It is found if left out."""
    columns: list[str] | None = None
    """The names of all columns, for a file with no header."""
    encoding: str | None = None
    """Such as `cp1252`, `latin-1` or `utf-16`. The default is UTF-8."""
    format: str | None = None
    """The file's format, where neither its suffix nor its start tells."""
    quote: str | None = None
    """The quote mark, or null where quotes are plain text."""
    escape: str | None = None
    """The mark that escapes a quote. Without one, a quote is doubled."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, for numbers that could have either."""
    bad_rows: Literal["error", "skip"] | None = None
    """`skip` passes over malformed rows, and counts them. The default is `error`."""
    long: Long = None
    """For items: true for a row per item and tag, or the columns of a row per item and property."""
    starts_with: Literal["user", "count", "item"] | None = None
    """For the format `lists`: what each line starts with. The default is `user`."""
    fields: list[str] | None = None
    """For the format `jsonl`: the only keys to keep, which saves memory."""

    @model_serializer(mode="wrap")
    def _without_open_keys(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        # Fingerprints that are stored hash the first four keys, and a null `quote` has a meaning.
        always = ("path", "separator", "columns", "encoding")
        given = {key: value for key, value in dump(self).items() if value is not None or key in always}
        return given | ({"quote": None} if self.quote == "" else {})

    @field_validator("quote", mode="before")
    @classmethod
    def _null_is_no_quote(cls, quote: Any) -> Any:
        return "" if quote is None else quote

    @model_validator(mode="after")
    def _marks_can_be_told_apart(self) -> Self:
        if self.separator is not None and not re.fullmatch(r'[^"\r\n\0]+', self.separator):
            raise ValueError(f"the `separator` {self.separator!r} cannot part fields. Give one such as ';' or '::'")
        for mark in filter(None, (self.quote, self.escape)):
            if not re.fullmatch(r"[!-/:-@\[-`{-~]", mark) or [self.separator, self.quote, self.escape].count(mark) > 1:
                raise ValueError(f"`quote` and `escape` each need a punctuation mark of their own, not {mark!r}")
        return self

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


Path = Annotated[str | None, BeforeValidator(_path_as_text)]


class FeatureSettings(Settings):
    """One feature's source: a `column` of the items table, several `columns`, or a .npy `path`.

    `model` and `revision` are an embedding's. `unit` is what stands beside a number, such as $ or kg.
    """

    kind: Literal[FeatureKind, "embedding"]
    """What the cells hold."""
    column: str | None = None
    """Its column, if that is not the feature's name."""
    extract: Extract = None
    """A regular expression. Its one group, or else the whole match, replaces the cell."""
    separator: str | None = None
    """What parts the tags."""
    normalize: bool = True
    """Give each item's encoded row a length of 1."""
    model: Path = None
    """For an embedding: a name on the Hugging Face hub, or a folder."""
    revision: str | None = None
    """For an embedding: the hub's commit, tag or branch, or the hash of a folder's files."""
    prompt: str | None = None
    """For an embedding: what goes before each text. The default is what the model's card asks for."""
    columns: str | list[str] | None = None
    """A list or a pattern of columns: flags for `tags`, or one number each for `vector`."""
    path: Path = None
    """A .npy file of vectors, in the order of the items table's rows."""
    ids: Path = None
    """A file with the id of each of those vectors, where they are in another order."""
    unit: str | None = None
    """What stands beside the numbers, such as $ or kg. It is found if left out."""

    @model_validator(mode="after")
    def _keys_have_a_use(self) -> Self:
        uses = {"columns": ("tags", "vector"), "path": ("vector",), "unit": ("number",)}
        for key, kinds in (uses | dict.fromkeys(("model", "revision", "prompt"), ("embedding",))).items():
            if getattr(self, key) is not None and self.kind not in kinds:
                raise ValueError(f"`{key}` goes with kind: {' or '.join(kinds)}, not with {self.kind}")
        if self.columns is not None and not self.columns:
            raise ValueError("`columns` is empty. List the columns, or give a pattern such as 'emb_*'")
        if sum(map(bool, (self.column or self.extract, self.columns, self.path))) > 1:
            raise ValueError("give only one of `column`, `columns` and `path`. `extract` goes with `column`")
        if self.ids and not self.path:
            raise ValueError("`ids` goes with the `path` of a .npy file")
        return self


class GroupSettings(Settings):
    """The column of the items table that variants of one product share, or the part of it that `extract` finds."""

    column: str
    """A column of the items table."""
    extract: Extract = None
    """A regular expression that finds the shared part of a cell."""


def _path_as_table(given: Any) -> Any:
    return {"path": os.fspath(given)} if isinstance(given, str | os.PathLike) else given


def _kind_as_feature(given: Any) -> Any:
    return {"kind": given} if isinstance(given, str) else given


def _as_choices(given: Any) -> Any:
    return ["" if one is None else str(one) for one in as_list(given)]


Source = Annotated[TableFile | pd.DataFrame, BeforeValidator(_path_as_table)]


class DataSettings(Settings):
    """The two tables and the meaning of their columns. A key left out is guessed; null means none.

    `items_id` is the id column of the items table, which may be spelled otherwise than `item`. `long` is
    the items table's, for a DataFrame, which has no keys of its own.
    """

    interactions: Source
    """The table with a user and an item in each row: a path, or a `path` with how to read it."""
    items: Source
    """The table with each item's id and content: a path, or a `path` with how to read it."""
    user: str | None = None
    """The column of user ids."""
    item: str | None = None
    """The column of item ids in the interactions table."""
    items_id: str | None = None
    """The column of ids in the items table."""
    weight: str | None = None
    """The column of ratings or other weights. Without one, every row weighs 1."""
    quantity: str | None = None
    """The column of quantities. It only marks returns, which are dropped."""
    time: str | None = None
    """The column of the interactions' times."""
    time_format: str | None = None
    """A layout such as `%d/%m/%Y`, a unit (`s`, `ms`, `us`, `ns`), or `excel`."""
    min_weight: float | None = None
    """Rows with a lower weight are no interactions."""
    keep_users: Annotated[list[str], BeforeValidator(_as_choices)] | None = None
    """The ids of users who are people, though they look like bots or like no user."""
    duplicates: Duplicates = "max"
    """How rows of the same user and item are merged."""
    released: str | None = None
    """The column of the items' release dates."""
    retired: str | None = None
    """The column of the times from which items are no longer offered. Only a launch uses it."""
    category: str | None = None
    """A feature or column of tags or categories, for the strata and the grouped baselines."""
    features: dict[str, Annotated[FeatureSettings, BeforeValidator(_kind_as_feature)]] | None = None
    """What methods know of an item: for each name, a kind or a mapping. The default is every usable column."""
    where: dict[str, Annotated[list[str], BeforeValidator(_as_choices)]] | None = None
    """Keep only the interaction rows that have one of these values, in every column named."""
    long: Long = None
    """The `long` of the items table, for a DataFrame."""

    @model_validator(mode="after")
    def _only_items_are_long(self) -> Self:
        if isinstance(self.interactions, TableFile) and self.interactions.long:
            raise ValueError("`long` is for the items table. Interactions have one row for each event anyway")
        return self

    @property
    def items_shape(self) -> Long:
        """The `long` of the items table, wherever it was given."""
        return self.long or (self.items.long if isinstance(self.items, TableFile) else None)

    @field_validator("time_format")
    @classmethod
    def _is_time_format(cls, given: str | None) -> str | None:
        if given is not None and given not in TIME_UNITS and "%" not in given:
            raise ValueError(f"{given!r} is neither a layout like '%d/%m/%Y' nor one of {', '.join(TIME_UNITS)}")
        return given
