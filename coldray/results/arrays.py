"""A shard's arrays in memory, and finding values in them by their labels."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa

from coldray.utils.measures import ArrayKey


@dataclass(frozen=True, eq=False)
class StoredArray:
    """`values` is (cells that have it, *heading.shape). `place` is each row's place in it, or -1."""

    heading: ArrayKey
    place: np.ndarray
    values: np.ndarray


def unflatten(column: pa.ChunkedArray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The `place` and the `values` of a column of lists, each of which is empty or an array of this shape."""
    lists = column.combine_chunks()
    held = np.diff(lists.offsets.to_numpy()) > 0
    return np.where(held, np.cumsum(held) - 1, -1), lists.flatten().to_numpy().reshape(held.sum(), *shape)


def relabel(values: np.ndarray, stored: ArrayKey, wanted: ArrayKey) -> np.ndarray:
    """`values`, (cells, *stored.shape), with the labels of `wanted` along each axis. One that they lack gives NaN."""
    for axis, places in enumerate(_places(stored, wanted), 1):
        if places is not None:
            values = values.take(places, axis)
            np.moveaxis(values, axis, 0)[places < 0] = np.nan
    return values


@lru_cache(maxsize=1024)
def _places(stored: ArrayKey, wanted: ArrayKey) -> list[np.ndarray | None]:
    """For each axis, where the wanted labels are stored, or None if they are the same."""
    found: list[np.ndarray | None] = []
    for (_, has), (_, wants) in zip(stored.axes, wanted.axes, strict=True):
        place_of = {label: place for place, label in enumerate(has)}
        found.append(None if has == wants else np.array([place_of.get(label, -1) for label in wants], np.int64))
    return found
