"""A study's stored cells, laid out by entry, split and repeat."""

import json
from functools import cached_property

import numpy as np
import pandas as pd

from coldray.results.manifest import Manifest
from coldray.results.shards import JSON, KEY, SCALARS, Stored
from coldray.study.components import find_entry, short_name


class Cells:
    """Only cells of the manifest's study count. One that is not stored has the status `missing`.

    The seeds of a `file` split all test the same items, so they are laid out as repeats of one split.
    """

    def __init__(self, manifest: Manifest, stored: Stored) -> None:
        self.manifest, self.layout, self.damaged = manifest, manifest.layout, stored.damaged
        self.entries = [(entry.donor, entry.method) for entry in manifest.entries]
        self._table, self._keys = stored.table, manifest.keys()
        self._rows = np.array([stored.rows.get(key, -1) for key in self._keys])
        self.splits = 1 if manifest.kind == "file" else len(manifest.seeds) * manifest.folds
        self.ok = (self.frame["status"] == "ok").to_numpy().reshape(len(self.entries), self.splits, -1)

    @cached_property
    def frame(self) -> pd.DataFrame:
        """One row per cell, without its arrays."""
        keys = pd.DataFrame(self._keys, columns=list(KEY)).drop(columns="fingerprint")
        stored = self._table.select([*SCALARS, *JSON]).to_pandas().reindex(self._rows).reset_index(drop=True)
        stored = stored.fillna({"status": "missing", "reason": "", "node": "", **dict.fromkeys(JSON, "{}")})
        for name in JSON:
            stored[name] = [json.loads(text) for text in stored[name]]
        return pd.concat([keys, stored], axis=1)

    @property
    def measured(self) -> list[int]:
        """The entries that have a result."""
        return np.flatnonzero(self.ok.any(axis=(1, 2))).tolist()

    def find(self, name: str) -> int:
        return find_entry(name, self.entries, "method")

    def name(self, entry: int) -> str:
        return "/".join(self.entries[entry])

    def short_name(self, entry: int) -> str:
        return short_name(self.name(entry))

    def labels(self, entry: int) -> dict[str, str]:
        """The columns that name an entry in a table."""
        return dict(zip(("donor", "method"), self.entries[entry], strict=True))

    def repeats(self, name: str, entry: int) -> np.ndarray:
        """One array of every cell of an entry, (splits, repeats, ...), NaN where the cell has no result."""
        ok, shape = self.ok[entry], self.layout.shapes[name]
        column = self._table[name]
        result = np.full((ok.size, *shape), np.nan, column.type.value_type.to_pandas_dtype())
        places = np.flatnonzero(ok)
        rows = self._rows.reshape(len(self.entries), -1)[entry, places]
        # Chunk by chunk, since taking rows from the whole column would copy all of it first.
        ends = np.cumsum([len(chunk) for chunk in column.chunks])
        for index, group in pd.Series(rows).groupby(np.searchsorted(ends, rows, "right")).indices.items():
            chunk = column.chunk(index)
            taken = chunk.take(rows[group] - (ends[index] - len(chunk))).flatten()
            result[places[group]] = taken.to_numpy().reshape(-1, *shape)
        return result.reshape(*ok.shape, *shape)

    def array(self, name: str, entry: int) -> np.ndarray:
        """The same, averaged over each split's repeats: (splits, ...)."""
        repeats = self.repeats(name, entry)
        return repeats[:, 0] if repeats.shape[1] == 1 else mean_of_known(repeats, axis=1)


def mean_of_known(values: np.ndarray, axis: int = 0) -> np.ndarray:
    """The mean of what is not NaN, and NaN without a warning where that is nothing."""
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.where(known, values, 0).sum(axis) / known.sum(axis, dtype=values.dtype)


def variance_of_known(values: np.ndarray, axis: int = 0) -> np.ndarray:
    """The sample variance of what is not NaN, and NaN where that is fewer than two values."""
    count = (~np.isnan(values)).sum(axis)
    squares = mean_of_known((values - np.expand_dims(mean_of_known(values, axis), axis)) ** 2, axis)
    return squares * count / np.where(count > 1, count - 1, np.nan)
