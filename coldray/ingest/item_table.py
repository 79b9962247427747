"""The items table as a catalogue: one row per item, in the order of the ids."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from coldray.data.dataset import Catalogue, Groups
from coldray.data.tokens import folded
from coldray.errors import InputError
from coldray.ingest.data_settings import FeatureSettings
from coldray.ingest.embedding.models import default_model, full_name, usual_prompt
from coldray.ingest.embedding.revisions import pinned_revision
from coldray.ingest.embedding.texts import Tell, embedded, silent
from coldray.ingest.infer.feature_kinds import guess_labels
from coldray.ingest.table.column_names import is_row_number
from coldray.ingest.table.feature_values import find_unit, members, read_feature, tag_separator
from coldray.ingest.table.table import Table
from coldray.ingest.table.values import is_list, is_missing
from coldray.limits import check_limit


@dataclass(frozen=True, eq=False)
class ItemRows:
    """The rows of an items table by id: the `first` of each of the sorted `ids`, and the `repeats`."""

    table: Table
    id_column: str
    ids: np.ndarray
    codes: np.ndarray
    first: np.ndarray
    repeats: np.ndarray

    @classmethod
    def of(cls, table: Table, id_column: str) -> Self:
        codes, ids = found = table.ids(id_column)
        check_limit("items", len(ids), table.name)
        if not len(ids):
            raise InputError(f"{table.name}: column {id_column!r} is empty. Give each item an id.")
        rows, first = np.flatnonzero(codes >= 0), found.first_rows()
        return cls(table, id_column, ids, codes, first, rows[rows != first[codes[rows]]])

    @property
    def unique(self) -> Table:
        """The table with one row for each id."""
        return self.table.take(self.first)

    def merge(self, used: Collection[str]) -> dict[str, int]:
        """The counts of the rows that go, by reason. Repeats that differ in a `used` column are an error."""
        differing = self._differing()
        if conflicts := [column for column in differing if column in used]:
            raise self._conflict(conflicts[0], differing[conflicts[0]])
        no_id = int(np.count_nonzero(self.codes < 0))
        return {"item rows with no id": no_id, "repeated item rows": len(self.repeats)}

    def hidden_by_order(self) -> list[str]:
        """The columns that look constant only because many items' first rows agree."""
        often = (column for column, differs in self._differing().items() if 10 * differs.sum() > len(self.ids))
        return [column for column in often if len(set(self.unique.text(column))) == 1]

    def _differing(self) -> dict[str, np.ndarray]:
        """The mask of the repeats that differ from their item's first row, for each column in which any do."""
        if not len(self.repeats):
            return {}
        one, other = self.table.take(self.first[self.codes[self.repeats]]), self.table.take(self.repeats)
        columns = (name for name in (*one.data, *one.wholes) if name != self.id_column and not is_row_number(name))
        unequal = (name for name in columns if not one.cells(name).equals(other.cells(name)))
        return {name: differs for name in unequal if (differs := one.text(name) != other.text(name)).any()}

    def _conflict(self, column: str, differs: np.ndarray) -> InputError:
        table, row = self.table, self.repeats[differs.argmax()]
        rows = np.array([self.first[self.codes[row]], row])
        one, other = (cell[:60] for cell in table.take(rows).text(column))
        return InputError(
            f"{table.name} lists item {self.ids[self.codes[row]]!r} more than once, with different {column!r}: "
            f"{one!r} in data row {rows[0] + 1} and {other!r} in data row {rows[1] + 1}. Keep one row per item, "
            "or list the `features` without that column. For a row per item and tag, put `long: true` under `data` in "
            "a study file. For a row per item and property, put `long: {key: COLUMN, value: COLUMN}`."
        )


def columns_of(table: Table, features: dict[str, FeatureSettings]) -> list[str]:
    """The columns that these features read."""
    named = (members(table, feature.columns or [feature.column or name], name) for name, feature in features.items())
    return list(chain.from_iterable(named))


def complete_feature(table: Table, name: str, feature: FeatureSettings) -> FeatureSettings:
    """The feature with its column, separator, unit and model's revision filled in, so that new items are read alike."""
    if feature.columns or feature.path:
        return feature
    column = table.named(feature.column or name, f"features.{name}")
    filled: dict[str, str | None] = {"column": column}
    if feature.kind == "tags" and not feature.separator:
        filled["separator"] = "|" if is_list(table.cells(column)) else tag_separator(table.text(column))
    if feature.kind == "number" and not feature.unit and not feature.extract:
        filled["unit"] = find_unit(table, column)[0]
    if feature.kind == "embedding":
        where = f"features.{name}"
        model = full_name(feature.model, where) if feature.model else default_model(table.text(column), where)
        filled |= {"model": model, "revision": pinned_revision(model, feature.revision, where)}
        filled |= {} if feature.prompt is not None else {"prompt": usual_prompt(model)}
    return feature.model_copy(update=filled)


def category_settings(table: Table, category: str, features: dict[str, FeatureSettings]) -> FeatureSettings:
    """The settings for `category`, which names a feature or a column. A feature's own settings come first."""
    labels = {name: feature for name, feature in features.items() if feature.kind in ("tags", "category")}
    same = (feature for feature in labels.values() if feature.column == category and not feature.extract)
    return labels.get(category) or next(same, None) or guess_labels(table, table.named(category, "category"))


def read_catalogue(
    table: Table,
    ids: np.ndarray,
    features: dict[str, FeatureSettings],
    category: FeatureSettings | None,
    time_format: str | None,
    tell: Tell = silent,
) -> Catalogue:
    """The content of a table that has one row for each of `ids`."""
    read = [read_feature(table, name, feature, time_format) for name, feature in features.items()]
    read = [embedded(one, features[one.name], tell) if features[one.name].kind == "embedding" else one for one in read]
    return Catalogue(
        item_ids=ids,
        features=tuple(read),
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
