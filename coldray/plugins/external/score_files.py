"""Readers of an external model's scores and factors, which are under the user's own ids."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from coldray.data.dataset import Dataset
from coldray.errors import InputError
from coldray.ingest.io.reader import read_table
from coldray.ingest.table.column_names import is_row_number, words
from coldray.ingest.table.table import Table
from coldray.ingest.table.values import is_list
from coldray.ingest.table_sources import TableFile
from coldray.storage.folder import Folder
from coldray.utils.seeds import digest

FINGERPRINT_FILE = "fingerprint.txt"


@dataclass(frozen=True, eq=False)
class ScoreTable:
    """Scores by the dataset's indices. Rows for ids that the dataset lacks are left out."""

    name: str
    user: np.ndarray
    item: np.ndarray
    score: np.ndarray
    fingerprints: set[str]
    digest: str

    def among(self, users: np.ndarray, items: np.ndarray) -> sparse.csr_array:
        """The scores as a matrix of these users and items."""
        row, column = pd.Index(users).get_indexer(self.user), pd.Index(items).get_indexer(self.item)
        keep = (row >= 0) & (column >= 0)
        return sparse.csr_array((self.score[keep], (row[keep], column[keep])), shape=(len(users), len(items)))


@dataclass(frozen=True, eq=False)
class FactorTable:
    """One vector per user or item, by the dataset's index."""

    name: str
    columns: list[str]
    index: np.ndarray
    vectors: np.ndarray
    fingerprints: set[str]
    digest: str


def read_scores(file: TableFile, dataset: Dataset) -> ScoreTable:
    """A table of user, item and score."""
    table = read_table(file, "scores")
    user = _indices(table, table.require("user"), dataset.user_ids)
    item = _indices(table, table.require("item"), dataset.item_ids)
    score = table.numbers(column := table.require("score"))
    for row in np.flatnonzero(np.isnan(score))[:1]:
        raise table.cell_error(column, row, "is no score. Leave out the pairs that have none")
    rows = np.flatnonzero((user >= 0) & (item >= 0))
    rows = rows[np.lexsort((item[rows], user[rows]))]
    user, item, score = user[rows], item[rows], score[rows]
    again = np.flatnonzero((np.diff(user) == 0) & (np.diff(item) == 0)) + 1
    for row in again[score[again] != score[again - 1]][:1]:
        raise InputError(
            f"{table.name}: user {dataset.user_ids[user[row]]!r} and item {dataset.item_ids[item[row]]!r} have "
            f"two scores, {score[row - 1]} and {score[row]}. Keep one row per pair."
        )
    user, item, score = (np.delete(values, again) for values in (user, item, score))
    return ScoreTable(table.name, user, item, score, _fingerprints(table, file), digest(user, item, score))


def read_factors(file: TableFile, role: str, ids: np.ndarray) -> FactorTable:
    """A table of user or item ids, with one list column or one column per factor."""
    table = read_table(file, f"{role} factors")
    others = (table.find(role) or table.find("id") or table.require(role), table.find("fingerprint"))
    index = _indices(table, others[0], ids)
    columns = [name for name in table.columns if name not in others and not _is_index(name)]
    if not columns:
        raise InputError(f"{table.name} has no factors. Add one list column, or one column per factor.")
    if len(columns) > 1 and any(is_list(table.cells(name)) for name in columns):
        raise InputError(f"{table.name} has the columns {columns[:5]}. Beside a list of factors, keep only the ids.")
    vectors = table.vectors(columns[0]) if len(columns) == 1 else np.column_stack(list(map(table.numbers, columns)))
    for row in np.flatnonzero(np.isnan(vectors).any(axis=1))[:1]:
        raise table.cell_error(others[0], row, "has empty or NaN factors")
    rows = np.flatnonzero(index >= 0)
    rows = rows[np.argsort(index[rows])]
    for row in rows[1:][np.diff(index[rows]) == 0][:1]:
        raise table.cell_error(others[0], row, "is listed twice. Keep one row per id")
    index, vectors = index[rows], vectors[rows].astype(np.float32)
    return FactorTable(table.name, columns, index, vectors, _fingerprints(table, file), digest(columns, index, vectors))


def _is_index(column: str) -> bool:
    return is_row_number(column) or not {"idx", "index", "id", "code"}.isdisjoint(words(column))


def _indices(table: Table, column: str, known: np.ndarray) -> np.ndarray:
    codes, ids = table.ids(column)
    place = pd.Index(known).get_indexer(ids)
    if not len(ids) or (place >= 0).sum() < min(len(ids), len(known)) / 2:
        raise InputError(
            f"{table.name}: most ids of {column!r} are not in the data. It has {ids[place < 0][:3].tolist()}, "
            f"and the data has {known[:3].tolist()}. Write the ids the same way in both."
        )
    for row in np.flatnonzero(codes < 0)[:1]:
        raise table.cell_error(column, row, "is no id. Remove the row")
    return place.astype(np.int32)[codes]


def _fingerprints(table: Table, file: TableFile) -> set[str]:
    """The splits that a file says it was made for: in a column, or else in a file beside it."""
    if column := table.find("fingerprint"):
        return set(table.ids(column).distinct)
    folder = Folder.holding(file.path)[0]
    beside = [folder.read(FINGERPRINT_FILE)] if folder.has(FINGERPRINT_FILE) else []
    return {text[:100].decode("utf-8-sig", "replace").strip() for text in beside}
