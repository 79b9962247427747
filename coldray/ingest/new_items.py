"""The reader of new items, whose content is read just as the study's was."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import fs

from coldray.data.dataset import NO_TIME, Catalogue, Feature
from coldray.errors import InputError
from coldray.ingest import messages
from coldray.ingest.data_settings import FeatureSettings
from coldray.ingest.embedding.texts import Tell, silent
from coldray.ingest.further_tables import read_further
from coldray.ingest.infer.variants import with_products_cells
from coldray.ingest.io.files import suffix_of
from coldray.ingest.io.npy import vectors_for
from coldray.ingest.item_table import ItemRows, columns_of, read_catalogue
from coldray.ingest.loaded_dataset import LoadedDataset
from coldray.ingest.table import values
from coldray.ingest.table.feature_values import read_dates
from coldray.ingest.table.shapes import collapsed
from coldray.ingest.table.table import Table
from coldray.ingest.table_sources import Long, Properties, TableFile
from coldray.storage.locations import locate, split_query
from coldray.utils.base_settings import Settings


@dataclass(frozen=True, eq=False)
class NewItems(Catalogue):
    """`of_rows` has the index of each row's item. An item that lacks a time has NO_TIME."""

    of_rows: np.ndarray
    released: np.ndarray
    retired: np.ndarray

    @property
    def as_given(self) -> np.ndarray:
        """Their indices in the order of the table."""
        return np.asarray(pd.unique(self.of_rows))


class ItemSettings(Settings):
    """The settings that reading new items takes from a study. They are plain data, which a model saves.

    `ids` are names that the id column may have, `file` is the study's items file, and `widths` are the vectors'.
    """

    ids: list[str]
    features: dict[str, FeatureSettings]
    category: FeatureSettings | None = None
    time_format: str | None = None
    long: Long = None
    file: TableFile | None = None
    widths: dict[str, int] = {}
    decimal: str | None = None
    released: str | None = None
    retired: str | None = None
    parent: str | None = None

    @classmethod
    def of(cls, dataset: LoadedDataset) -> Self:
        settings = dataset.settings
        return cls(
            ids=[name for name in (settings.items_id, settings.item) if name],
            features=settings.features or {},
            category=dataset.category_settings,
            time_format=dataset.items_time_format,
            decimal=dataset.items_decimal,
            released=settings.released,
            retired=settings.retired,
            parent=settings.parent,
            long=settings.items_shape,
            file=settings.items if isinstance(settings.items, TableFile) else None,
            widths={one.name: one.values.shape[1] for one in dataset.features if one.kind == "vector"},
        )


def read_new_items(
    study: LoadedDataset | ItemSettings, source: Any, tell: Tell = silent, *, dated: bool = False
) -> NewItems:
    """The items of `source`, with their times if `dated`. What reading skips or empties is told by `warnings.warn`."""
    settings = study if isinstance(study, ItemSettings) else ItemSettings.of(study)
    table = read_further(source, settings.file, settings.decimal, "new items")
    id_column = table.find(settings.ids) or table.find("item") or table.find("id") or table.require(settings.ids)
    if count := np.count_nonzero((of_rows := table.ids(id_column).codes) < 0):
        raise InputError(f"{table.name}: column {id_column!r} is empty in {count:,} row(s). Give each an id.")
    # A table in the usual shape does as well.
    shape = (table.file and table.file.long) or settings.long
    if shape and (not isinstance(shape, Properties) or table.find([shape.key])):
        table = collapsed(table, id_column, shape)[0]
    if settings.parent and (parent := table.called(settings.parent)):
        table = with_products_cells(table, parent, id_column)[0]
    files = {name: one for name, one in settings.features.items() if one.path and not table.find([name])}
    table = table.having({name: _vectors(table, id_column, name, one, settings.file) for name, one in files.items()})

    features = settings.features | ({"the category": settings.category} if settings.category else {})
    lacking = sorted({one.column for one in features.values() if one.column and not table.called(one.column)})
    if (table.sparse or (dated and lacking == [settings.released])) and 0 < len(lacking) < len(features):
        table = table.having(dict.fromkeys(lacking, pa.nulls(table.rows, pa.string())))
        table.notes.append(f"{table.name}: no item has {messages.some(lacking)}, so that counts as empty.")
    rows = ItemRows.of(table, id_column)
    rows.merge(columns_of(table, features))
    table = rows.unique
    new = read_catalogue(table, rows.ids, settings.features, settings.category, settings.time_format, tell)
    released, retired = (
        read_dates(table, column, settings.time_format)
        if dated and column and table.called(column)
        else np.full(table.rows, NO_TIME)
        for column in (settings.released, settings.retired)
    )
    for note in dict.fromkeys(table.notes):
        warnings.warn(note, stacklevel=2)
    read = tuple(_as_wide_as(one, settings.widths.get(one.name), table) for one in new.features)
    return NewItems(new.item_ids, read, new.categories, of_rows, released, retired)


def _vectors(
    table: Table, id_column: str, name: str, feature: FeatureSettings, items: TableFile | None
) -> values.Column:
    """The vectors in new.NAME.npy or new.npy beside new.csv, else in the study's own file if that has these items."""
    assert feature.path
    beside = ""
    if table.file:
        place, query = split_query(table.file.path)
        stem = place[: place.lower().rfind(suffix_of(place))].rstrip("/")
        for path in (f"{stem}.{name}.npy{query}", f"{stem}.npy{query}"):
            system, within = locate(path)
            if system.get_file_info(within).type == fs.FileType.File and path != feature.path:
                return vectors_for(table, id_column, path, None)
        beside = f", or save them in the order of its rows as {stem}.{name}.npy"
    mend = f"{table.name} has no vectors for feature {name!r}. Give it a column of that name{beside}."
    if not feature.ids and not (table.file and items and locate(table.file.path)[1] == locate(items.path)[1]):
        raise InputError(mend)
    try:
        return vectors_for(table, id_column, feature.path, feature.ids)
    except InputError as error:
        raise InputError(f"{mend} The study's own file does not serve: {error}") from None


def _as_wide_as(new: Feature, width: int | None, table: Table) -> Feature:
    if width is None or new.values.shape[1] == width:
        return new
    if new.values.shape[1]:
        raise InputError(
            f"{table.name}: the vectors of feature {new.name!r} have {new.values.shape[1]} numbers, and "
            f"the study's have {width}. Make both with the same model."
        )
    return replace(new, values=np.zeros((table.rows, width), new.values.dtype))
