"""The warm items along a low-rank basis: an array, or in a large catalogue rows that are computed when asked for."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy import sparse

from coldray.core.content import Content
from coldray.core.scores import row_blocks
from coldray.utils.sparse_products import add_products

# The most that an array with a row for each warm item, or for each user, may take.
MOST_BYTES = 512 * 2**20
BLOCK_BYTES = 32 * 2**20


@dataclass(frozen=True, eq=False)
class ComputedFeatures:
    """(warm items, `rank`). Warm item i has the content `place[i]` of the `distinct` ones."""

    embed: Callable[[Content], np.ndarray]
    distinct: Content
    place: np.ndarray
    rank: int

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.place), self.rank

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        return self.embed(self.distinct.take(self.place[rows])).T

    def stored_if_small(self) -> "Features":
        if 4 * len(self.place) * self.rank > MOST_BYTES:
            return self
        stored = np.empty(self.shape, np.float32)
        for rows, some in blocks_of(self):
            stored[rows] = some
        return stored


Features: TypeAlias = np.ndarray | ComputedFeatures


def blocks_of(features: Features) -> Iterator[tuple[slice, np.ndarray]]:
    """All the rows, some at a time."""
    return ((rows, features[rows]) for rows in row_blocks(features.shape[0], 4 * features.shape[1], BLOCK_BYTES))


def in_parts(matrix: sparse.csr_array, features: Features) -> Iterator[tuple[sparse.csr_array, np.ndarray]]:
    """The entries of a matrix with a column for each warm item, some columns at a time, each with their features."""
    if isinstance(features, np.ndarray):
        yield matrix, features
        return
    used, columns = np.unique(matrix.indices, return_inverse=True)
    by_item = sparse.csr_array((matrix.data, columns, matrix.indptr), (matrix.shape[0], len(used))).tocsc()
    for some in row_blocks(len(used), 4 * features.rank, BLOCK_BYTES):
        yield by_item[:, some].tocsr(), features[used[some]]


def summed(matrix: sparse.csr_array, features: Features) -> np.ndarray:
    """`matrix @ features`."""
    sums = np.zeros((matrix.shape[0], features.shape[1]), np.float32)
    for part, some in in_parts(matrix, features):
        add_products(sums, part, some)
    return sums


def along(features: Features, values: np.ndarray) -> np.ndarray:
    """`features.T @ values`."""
    return np.sum([some.T @ values[rows] for rows, some in blocks_of(features)], axis=0)
