"""The items table as a catalogue: one row per item, in the order of the ids."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from coldray.data.dataset import Catalogue, Groups
from coldray.data.words import folded
from coldray.errors import InputError
from coldray.ingest.embedding.revisions import DEFAULT_MODEL, pinned_revision
from coldray.ingest.embedding.texts import Tell, embedded, silent
from coldray.ingest.features import read_feature, tag_separator
from coldray.ingest.guessing import guess_labels
from coldray.ingest.names import is_row_number
from coldray.ingest.settings import FeatureSettings
from coldray.ingest.tables import Table
from coldray.ingest.values import is_missing
from coldray.limits import check_limit


def one_row_per_item(table: Table, id_column: str) -> tuple[Table, np.ndarray, dict[str, int]]:
    """The table with one row per id, the sorted ids, and counts of the rows that went."""
    codes, ids = table.ids(id_column)
    check_limit("items", len(ids), table.name)
    if not len(ids):
        raise InputError(f"{table.name}: column {id_column!r} is empty. Give each item an id.")
    rows = np.flatnonzero(codes >= 0)
    first = rows[np.unique(codes[rows], return_index=True)[1]]
    repeats = rows[rows != first[codes[rows]]]
    if len(repeats):
        _refuse_conflicts(table, id_column, first[codes[repeats]], repeats, ids[codes[repeats]])
    dropped = {"item rows with no id": table.rows - len(rows), "repeated item rows": len(repeats)}
    return table.take(first), ids, dropped


def _refuse_conflicts(
    table: Table, id_column: str, originals: np.ndarray, repeats: np.ndarray, ids: np.ndarray
) -> None:
    one, other = table.take(originals), table.take(repeats)
    for column in table.columns:
        if column == id_column or is_row_number(column):
            continue
        these, those = one.text(column), other.text(column)
        if (differs := these != those).any():
            at = differs.argmax()
            raise InputError(
                f"{table.name} lists item {ids[at]!r} more than once, with different {column!r}: "
                f"{these[at][:60]!r} in data row {originals[at] + 1} and {those[at][:60]!r} in data row "
                f"{repeats[at] + 1}. Keep one row per item."
            )


def complete_feature(table: Table, name: str, feature: FeatureSettings) -> FeatureSettings:
    """`feature` with its column, its tags' separator and its model's revision, so that new items are read alike."""
    column = table.named(feature.column or name, f"features.{name}")
    filled = {"column": column}
    if feature.kind == "tags" and not feature.separator:
        filled["separator"] = tag_separator(table.text(column))
    if feature.kind == "embedding":
        filled["model"] = feature.model or DEFAULT_MODEL
        filled["revision"] = pinned_revision(filled["model"], feature.revision, f"features.{name}")
    return feature.model_copy(update=filled)


def category_settings(table: Table, category: str, features: dict[str, FeatureSettings]) -> FeatureSettings:
    """How to read `category`, which names a feature or a column. A feature's own settings come first."""
    labels = {name: feature for name, feature in features.items() if feature.kind in ("tags", "category")}
    if category in labels:
        return labels[category]
    column = table.named(category, "category")
    same = (feature for feature in labels.values() if feature.column == column and not feature.extract)
    return next(same, None) or guess_labels(table, column)


def read_catalogue(
    table: Table,
    ids: np.ndarray,
    features: dict[str, FeatureSettings],
    category: FeatureSettings | None,
    time_format: str | None,
    whole_words: bool = True,
    tell: Tell = silent,
) -> Catalogue:
    """The content of a table that has one row for each of `ids`."""
    read = [read_feature(table, name, feature, time_format) for name, feature in features.items()]
    read = [embedded(one, features[one.name], tell) if features[one.name].kind == "embedding" else one for one in read]
    return Catalogue(
        item_ids=ids,
        features=tuple(replace(feature, whole_words=whole_words) for feature in read),
        categories=read_feature(table, "category", category, None).values if category else None,
    )


def read_groups(table: Table, ids: np.ndarray, column: str, extract: str | None) -> Groups:
    """The groups of a table that has one row for each of `ids`. Letter case and width do not part a group."""
    settings = FeatureSettings(kind="text", column=table.named(column, "split.group"), extract=extract)
    written = read_feature(table, "group", settings, None).values
    alone = is_missing(pa.array(written, pa.string()))
    if alone.all():
        raise InputError(
            f"split.group: {column!r} is empty for every item of {table.name}. Check it, and any `extract`."
        )
    # An id and a group's name may be spelled alike, and mean two things.
    keys = [
        f"item {one}" if own else f"group {folded(name)}" for one, name, own in zip(ids, written, alone, strict=True)
    ]
    of_item = pd.factorize(np.array(keys, object))[0]
    return Groups(of_item, np.where(alone, ids, written)[np.unique(of_item, return_index=True)[1]])
