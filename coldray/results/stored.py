"""All the cells of a results folder, read into memory."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from coldray.core.measures import Heading
from coldray.results.arrays import StoredArray, relabel
from coldray.results.folder import Folder
from coldray.results.manifest import Manifest
from coldray.results.shards import CELLS, KEY, SCHEMA, Damaged, Shard, parse_shard
from coldray.study.cell import CellKey


@dataclass(frozen=True, eq=False)
class Stored:
    """The shards that could be read, and the names of the others. A row is a cell's place in `table`."""

    shards: list[Shard]
    damaged: list[str]

    @cached_property
    def table(self) -> pa.Table:
        """Every cell's key and scalars."""
        return pa.concat_tables([SCHEMA.empty_table(), *(shard.table for shard in self.shards)])

    @cached_property
    def rows(self) -> dict[CellKey, int]:
        """The row that counts for each key. Of two, that is the later, unless it failed."""
        rows: dict[CellKey, int] = {}
        status = self.table["status"].to_pylist()
        for row, key in enumerate(map(CellKey, *(self.table[name].to_pylist() for name in KEY))):
            if status[row] != "failed" or status[rows.get(key, row)] == "failed":
                rows[key] = row
        return rows

    def done(self, task: str, metric: str) -> set[CellKey]:
        """The cells that need not run again. A failed one does, as do those that lack a part, or `metric`."""
        status, reason = (self.table[name].to_pylist() for name in ("status", "reason"))
        lacking = np.zeros(len(status), bool)
        for found, _, array in self._holding(np.arange(len(status)), task, "value"):
            lacking[found] = metric not in dict(array.heading.axes)["metric"]
        whole = [one == "skipped" or (one == "ok" and not why) for one, why in zip(status, reason, strict=True)]
        return {key for key, row in self.rows.items() if whole[row] and not lacking[row]}

    def gather(self, rows: np.ndarray, wanted: Heading) -> np.ndarray:
        """One array of each of these rows, (rows, *wanted.shape). NaN stands for what a cell lacks, and for row -1."""
        result = None
        for found, places, array in self._holding(rows, wanted.task, wanted.statistic):
            if result is None:
                result = np.full((len(rows), *wanted.shape), np.nan, array.values.dtype)
            result[found] = relabel(array.values[places], array.heading, wanted)
        return np.full((len(rows), *wanted.shape), np.nan) if result is None else result

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.cumsum([0, *(len(shard.table) for shard in self.shards)])

    def _holding(
        self, rows: np.ndarray, task: str, statistic: str
    ) -> Iterator[tuple[np.ndarray, np.ndarray, StoredArray]]:
        """Each array of this statistic, after the places in `rows` and in the array of the cells that it has."""
        shard_of = np.searchsorted(self._starts, rows, "right") - 1
        for index, own in pd.Series(rows).groupby(shard_of).indices.items():
            for array in self.shards[index].arrays if index >= 0 else ():
                if (array.heading.task, array.heading.statistic) == (task, statistic):
                    places = array.place[rows[own] - self._starts[index]]
                    yield own[places >= 0], places[places >= 0], array


def read_cells(folder: Folder, manifest: Manifest, *, keys_only: bool = False) -> Stored:
    """Every readable cell of a study. With `keys_only`, only what tells which of them are done is kept."""
    shards, damaged = [], []
    for name in folder.listing(CELLS):
        if not name.endswith(".parquet"):
            continue
        try:
            # All of it is read even for the keys, since damage shows only in what is read.
            shard = parse_shard(folder.read(f"{CELLS}/{name}"), manifest, f"{folder.name}/{CELLS}/{name}")
        except Damaged:
            damaged.append(name)
            continue
        values = [array for array in shard.arrays if array.heading.statistic == "value"]
        shards.append(replace(shard, arrays=values) if keys_only else shard)
    return Stored(shards, damaged)
