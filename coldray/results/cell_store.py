"""All the cells of a results folder, read a shard at a time. Only their keys and scalars stay in memory."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from coldray.results.arrays import relabel
from coldray.results.manifest import Manifest
from coldray.results.shards import CELLS, KEY, SCHEMA, Damaged, parse_shard
from coldray.results.spill import SpillArray
from coldray.storage.folder import Folder
from coldray.study.cell import VALIDATION_VALUE, Cell, CellKey
from coldray.utils.measures import ArrayKey

# A table's own upkeep outweighs the few cells that most shards have.
_SHARDS_PER_TABLE = 256


@dataclass(frozen=True, eq=False)
class CellStore:
    """`table` has every cell's key and scalars, and a row is a cell's place in it. `arrays` have their arrays.

    `damaged` names the shards that could not be read.
    """

    table: pa.Table
    arrays: dict[tuple[ArrayKey, np.dtype], SpillArray]
    damaged: list[str]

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
        status, reason = (self.table[name].to_numpy() for name in ("status", "reason"))
        whole = (status == "skipped") | ((status == "ok") & (reason == ""))
        for heading, spilled in self._holding(task, "value"):
            if metric not in dict(heading.axes)["metric"]:
                whole[spilled.rows] = False
        return {key for key, row in self.rows.items() if whole[row]}

    def contestant(self, key: CellKey) -> Cell:
        """A stored cell, with all that a contest needs of it."""
        value = self.gather(np.array([self.rows[key]]), VALIDATION_VALUE)[0]
        return Cell(key, "ok", measures={VALIDATION_VALUE: value})

    def gather(self, rows: np.ndarray, wanted: ArrayKey) -> np.ndarray:
        """One array of each of these rows, (rows, *wanted.shape). NaN stands for what a cell lacks, and for row -1."""
        result = None
        for heading, spilled in self._holding(wanted.task, wanted.statistic):
            for found, values in spilled.take(rows):
                if result is None:
                    result = np.full((len(rows), *wanted.shape), np.nan, values.dtype)
                result[found] = relabel(values, heading, wanted)
        return np.full((len(rows), *wanted.shape), np.nan) if result is None else result

    def _holding(self, task: str, statistic: str) -> list[tuple[ArrayKey, SpillArray]]:
        """The arrays of a statistic, one for each set of labels that it was stored with."""
        return [(key, one) for (key, _), one in self.arrays.items() if (key.task, key.statistic) == (task, statistic)]


def read_cells(folder: Folder, manifest: Manifest, *, keys_only: bool = False) -> CellStore:
    """Every readable cell of a study. With `keys_only`, only what tells which are done, and who won, is kept."""
    joined, tables, damaged, rows = [SCHEMA.empty_table()], [], [], 0
    arrays: dict[tuple[ArrayKey, np.dtype], SpillArray] = {}
    for name in folder.listing(CELLS):
        if not name.endswith(".parquet"):
            continue
        try:
            # All of it is read even for the keys, since damage shows only in what is read.
            table, stored = parse_shard(folder.read(f"{CELLS}/{name}"), manifest, f"{folder.name}/{CELLS}/{name}")
        except Damaged:
            damaged.append(name)
            continue
        for heading, own_rows, values in stored:
            if len(values) and (heading.statistic == "value" or not keys_only):
                spilled = arrays.setdefault((heading, values.dtype), SpillArray(heading.shape, values.dtype))
                spilled.add(rows + own_rows, values)
        rows += len(table)
        tables.append(table)
        if len(tables) == _SHARDS_PER_TABLE:
            joined.append(pa.concat_tables(tables).combine_chunks())
            tables.clear()
    return CellStore(pa.concat_tables(joined + tables), arrays, damaged)
