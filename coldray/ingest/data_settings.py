"""The `data` section of a study."""

import os
import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, field_validator, model_validator

from coldray.data.dataset import Duplicates, FeatureKind
from coldray.ingest.table_sources import DatabaseTable, Long, Source, TableFile
from coldray.utils.base_settings import Settings, as_list

TIME_UNITS = ("s", "ms", "us", "ns", "excel")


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


def _kind_as_feature(given: Any) -> Any:
    return {"kind": given} if isinstance(given, str) else given


def _as_choices(given: Any) -> Any:
    return ["" if one is None else str(one) for one in as_list(given)]


class DataSettings(Settings):
    """The two tables and the meaning of their columns. A key left out is guessed; null means none.

    `items_id` is the id column of the items table, which may be spelled otherwise than `item`. `long` is
    the items table's, for a DataFrame, which has no keys of its own.
    """

    interactions: Source
    """The table with a user and an item in each row: a path, a `path` with how to read it, or a `database`."""
    items: Source
    """The table with each item's id and content, given in the same ways."""
    join: Source | None = None
    """A table that has more columns for the interactions, such as the orders of order lines."""
    join_on: str | dict[str, str] | None = None
    """The column that both have, or `{COLUMN: COLUMN}` with its name in the interactions and in `join`."""
    user: str | None = None
    """The column of user ids."""
    item: str | None = None
    """The column of item ids in the interactions table."""
    items_id: str | None = None
    """The column of ids in the items table."""
    parent: str | None = None
    """The column that a product's variants share. A variant's empty cells take those of the product's first row."""
    weight: str | None = None
    """The column of ratings, other weights, or yes and no. Without one, every row weighs 1."""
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
        if any(isinstance(one, TableFile | DatabaseTable) and one.long for one in (self.interactions, self.join)):
            raise ValueError("`long` is for the items table. Interactions have one row for each event anyway")
        return self

    @property
    def items_shape(self) -> Long:
        """The `long` of the items table, wherever it was given."""
        return self.long or (self.items.long if isinstance(self.items, TableFile | DatabaseTable) else None)

    @field_validator("time_format")
    @classmethod
    def _is_time_format(cls, given: str | None) -> str | None:
        if given is not None and given not in TIME_UNITS and "%" not in given:
            raise ValueError(f"{given!r} is neither a layout like '%d/%m/%Y' nor one of {', '.join(TIME_UNITS)}")
        return given
