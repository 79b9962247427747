"""A shard's arrays in memory, and finding values in them by their labels."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from coldray.utils.measures import ArrayKey


class StoredArray(NamedTuple):
    """One statistic of the cells in some `rows` of a shard. `values` is (rows, *heading.shape)."""

    heading: ArrayKey
    rows: np.ndarray
    values: np.ndarray


def unflatten(column: pa.ChunkedArray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The `rows` and the `values` of a column of lists, each of which is empty or an array of this shape."""
    lists = column.combine_chunks()
    rows = np.flatnonzero(np.diff(lists.offsets.to_numpy()))
    return rows, lists.flatten().to_numpy().reshape(len(rows), *shape)


def relabel(values: np.ndarray, stored: ArrayKey, wanted: ArrayKey) -> np.ndarray:
    """`values`, (cells, *stored.shape), with the labels of `wanted` along each axis. One that they lack gives NaN."""
    for axis, ((_, has), (_, wants)) in enumerate(zip(stored.axes, wanted.axes, strict=True), 1):
        if has != wants:
            place_of = {label: place for place, label in enumerate(has)}
            places = np.array([place_of.get(label, -1) for label in wants], np.int64)
            values = values.take(places, axis)
            np.moveaxis(values, axis, 0)[places < 0] = np.nan
    return values
