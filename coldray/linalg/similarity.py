"""Cosine similarities between blocks of items, at a cost per pair that does not grow with the catalogue."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from coldray.core.content import Content
from coldray.utils.sparse_products import add_products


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
        return add_products(self.narrow[rows] @ other.narrow.T, self.wide, other.postings, rows.start)
