"""The places that a table can come from: a file, a database, or a frame in memory."""

import os
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

import pandas as pd
import pyarrow as pa
from pydantic import (
    BeforeValidator,
    Field,
    SerializerFunctionWrapHandler,
    field_serializer,
    field_validator,
    model_serializer,
    model_validator,
)

from coldray.errors import without_passwords
from coldray.utils.base_settings import Settings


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
    """Such as `cp1252`, `cp932` or `utf-16`. The default is UTF-8."""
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
            raise ValueError(f"unknown encoding {encoding!r}. Try cp1252, cp932 or utf-16") from None
        return encoding


class DatabaseTable(Settings):
    """A table or a query in a database. A password in the URL is used, but never written down."""

    database: Annotated[str, Field(repr=False)]
    """A SQLAlchemy URL, or a SQLite file. `${NAME}` stands for that variable of the environment."""
    table: str | None = None
    """The name of a table or a view, perhaps after its schema and a dot."""
    query: str | None = None
    """One SELECT statement."""
    long: Long = None
    """For items: true for a row per item and tag, or the columns of a row per item and property."""

    @field_serializer("database")
    def _without_passwords(self, database: str) -> str:
        return without_passwords(database)

    @model_validator(mode="after")
    def _one_source_of_rows(self) -> Self:
        if self.table is not None and self.query is not None:
            raise ValueError("give a `table` or a `query`, not both")
        return self

    @property
    def name(self) -> str:
        """The name by which messages call it."""
        database = without_passwords(self.database).partition("?")[0].rstrip("/").rpartition("/")[2]
        return f"{database}/{self.table or 'query'}"


def as_source(given: Any) -> Any:
    """A path as the mapping that it stands for, and another library's frame as an Arrow table."""
    if isinstance(given, str | os.PathLike):
        return {"path": os.fspath(given)}
    if isinstance(given, Mapping):
        return {key: os.fspath(value) if isinstance(value, os.PathLike) else value for key, value in given.items()}
    given = given.collect() if hasattr(type(given), "collect_schema") and hasattr(type(given), "collect") else given
    if isinstance(given, pd.DataFrame | pa.Table) or not hasattr(given, "__arrow_c_stream__"):
        return given
    return pa.table(given)


def _as_its_kind(given: Any) -> Any:
    """Choosing the kind here keeps the other kinds' complaints out of a message."""
    if not isinstance(given := as_source(given), dict):
        return given
    return (DatabaseTable if given.keys() & {"database", "table", "query"} else TableFile).model_validate(given)


StoredTable = Annotated[TableFile | DatabaseTable, BeforeValidator(_as_its_kind)]
Source = Annotated[TableFile | DatabaseTable | pd.DataFrame | pa.Table, BeforeValidator(_as_its_kind)]
