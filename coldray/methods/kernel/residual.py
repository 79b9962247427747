"""What a low-rank kernel misses of a cold item's nearest warm items, such as a rare word or a small topic."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from coldray.core.content import Content
from coldray.linalg.neighbour_search import Finder, Neighbours
from coldray.methods.kernel.smoother import Kernel, Pool


@dataclass(frozen=True, eq=False)
class LowRankResidual:
    """Weights on the warm items, (cold, warm), that make up for it.

    `members` is 0/1 of shape (distinct contents, warm items), and `counts` are its rows' sums. `diagonal` is that of
    K + alpha I.
    """

    find: Finder
    members: sparse.csr_array
    counts: np.ndarray
    kernel: Kernel
    diagonal: float

    @classmethod
    def of(cls, items: Pool, find: Finder, kernel: Kernel, diagonal: float) -> Self:
        return cls(find, sparse.csr_array(items.spread(np.ones_like(items.counts)).T), items.counts, kernel, diagonal)

    def __call__(self, cold: Content, near: Neighbours, features: np.ndarray, embedded: np.ndarray) -> sparse.csr_array:
        """`near` is what `find` gives. `features @ embedded` is the low-rank kernel, (warm, cold)."""
        missed, first = near.similarity.copy(), self.members.indices[self.members.indptr[:-1]]
        missed.data = self.kernel.of_pairs(cold, self.find.warm, near.similarity)
        for item, span in enumerate(map(slice, missed.indptr[:-1], missed.indptr[1:])):
            missed.data[span] -= features[first[missed.indices[span]]] @ embedded[:, item]
        missed.data = np.maximum(missed.data, 0) * near.share
        # Exact for a cluster of equally similar items that no landmark sees.
        return sparse.diags_array(1 / (self.diagonal + missed @ self.counts)) @ missed @ self.members
