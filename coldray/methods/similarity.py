"""Cosine similarities between blocks of items, at a cost per pair that does not grow with the catalogue."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from coldray.core.compiling import njit
from coldray.core.content import Content


@dataclass(frozen=True, eq=False)
class Units:
    """Content with each item's vector at unit length, in float64. That of an item without content stays zero."""

    narrow: np.ndarray
    wide: sparse.csr_array

    @classmethod
    def of(cls, content: Content) -> Self:
        narrow, wide = content.narrow.astype(np.float64), content.wide.astype(np.float64)
        norms = np.sqrt(np.einsum("ij,ij->i", narrow, narrow) + wide.power(2).sum(axis=1))
        scale = 1 / np.where(norms > 0, norms, 1)
        narrow *= scale[:, None]
        wide.data *= np.repeat(scale, np.diff(wide.indptr))
        return cls(narrow, wide)

    def __len__(self) -> int:
        return len(self.narrow)

    @cached_property
    def postings(self) -> sparse.csr_array:
        """(wide columns, items)."""
        return sparse.csr_array(self.wide.T)

    def cosines(self, rows: slice, other: "Units") -> np.ndarray:
        """(some of these items, the other items)."""
        return add_products(self.narrow[rows] @ other.narrow.T, self.wide, rows.start, other.postings)


def add_products(out: np.ndarray, left: sparse.csr_array, first_row: int, right: sparse.csr_array) -> np.ndarray:
    """Add `left @ right` to `out`, for as many rows of `left` as that has.

    SciPy would count the entries of a sparse product, make it, and then spread it: several times the work.
    """
    span = left.indptr[first_row : first_row + len(out) + 1]
    if span[-1] > span[0]:
        # Read-only views, so that one compiled version serves the object store's arrays and all others.
        parts = [span, left.indices, left.data, right.indptr, right.indices, right.data]
        _scatter(out, *(np.lib.stride_tricks.as_strided(part, writeable=False) for part in parts))
    return out


@njit(cache=True, nogil=True)
def _scatter(
    out: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    starts: np.ndarray,
    items: np.ndarray,
    weights: np.ndarray,
) -> None:
    for row in range(len(out)):
        for entry in range(rows[row], rows[row + 1]):
            column, value = columns[entry], values[entry]
            for posting in range(starts[column], starts[column + 1]):
                out[row, np.uint32(items[posting])] += value * weights[posting]
