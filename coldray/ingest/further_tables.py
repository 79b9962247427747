"""A table that follows a study's: new items, or further events."""

import os
from collections.abc import Mapping, Sized
from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter, ValidationError

from coldray.errors import InputError, NotText
from coldray.ingest.io.files import suffix_of
from coldray.ingest.io.reader import read_table
from coldray.ingest.table.table import Table
from coldray.ingest.table_sources import Source, TableFile
from coldray.utils.base_settings import Settings, explain

# These cannot misread a file that has no need of them, which an `encoding` or a `separator` can.
_HANDED_ON = ("quote", "escape", "decimal", "bad_rows", "fields")
_SOURCE: TypeAdapter[Source] = TypeAdapter(Source, config=Settings.model_config)


def read_further(source: Any, like: TableFile | None, decimal: str | None, what: str) -> Table:
    """A table that may be written `like` the study's file, whose numbers had this `decimal` mark."""
    given = _as_source(source, like, what)
    try:
        table = read_table(given, what)
    except NotText:
        # What is not UTF-8 has the encoding that the study names.
        if not (isinstance(given, TableFile) and like and like.encoding) or given.encoding:
            raise
        table = read_table(given.model_copy(update={"encoding": like.encoding}), what)
    return replace(table, usual_decimal=decimal)


def is_empty(source: Any) -> bool:
    """Whether it is None, or a list or frame without rows."""
    return source is None or (isinstance(source, Sized) and not isinstance(source, str | Mapping) and not len(source))


def _as_source(source: Any, like: TableFile | None, what: str) -> Any:
    """The table to read.

    A file with the study's suffix is written like the study's, wholly so if that has no header.
    """
    if isinstance(source, list | tuple):
        return list(source)
    if not isinstance(source, str | os.PathLike):
        try:
            return _SOURCE.validate_python(source)
        except ValidationError as error:
            if isinstance(source, Mapping):
                raise InputError(explain(error, what)) from None
            raise InputError(
                f"The {what} must be a table, a path or a list of dicts, not {repr(source)[:60]}."
            ) from None
    path = os.fspath(source)
    if like is None or suffix_of(path) != suffix_of(like.path):
        return TableFile(path=path)
    if like.columns or path == like.path:
        return like.model_copy(update={"path": path})
    return TableFile(path=path).model_copy(update={key: getattr(like, key) for key in _HANDED_ON})
