"""What a low-rank kernel misses of a cold item's nearest warm items, such as a rare word or a small topic."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from coldray.core.content import Content
from coldray.linalg.neighbour_search import Finder, Neighbours
from coldray.methods.kernel.features import Features, in_parts
from coldray.methods.kernel.smoother import Kernel, Pool
from coldray.utils.sparse_products import add_products, products_at


@dataclass(frozen=True, eq=False)
class LowRankResidual:
    """Weights on the warm items, (cold, warm), that make up for it.

    `members` is 0/1 of shape (distinct contents, warm items), and `counts` are its rows' sums. `diagonal` is that of
    K + alpha I. Only a saved model may not be `coupled`: its basis then explains the whole item besides.
    """

    find: Finder
    members: sparse.csr_array
    counts: np.ndarray
    kernel: Kernel
    diagonal: float
    coupled: bool = False

    @classmethod
    def of(cls, items: Pool, find: Finder, kernel: Kernel, diagonal: float) -> Self:
        members = sparse.csr_array(items.spread(np.ones_like(items.counts)).T)
        return cls(find, members, items.counts, kernel, diagonal, coupled=True)

    def __call__(
        self, cold: Content, near: Neighbours, features: Features, embedded: np.ndarray
    ) -> tuple[sparse.csr_array, np.ndarray]:
        """The weights, and what is left of `embedded` for the basis to explain.

        `near` is what `find` gives. `features @ embedded` is the low-rank kernel, (warm, cold).
        """
        missed, first = near.similarity.copy(), self.members.indices[self.members.indptr[:-1]]
        missed.data = self.kernel.of_pairs(cold, self.find.warm, near.similarity).astype(np.float32)
        numbered = np.arange(missed.nnz), first[missed.indices], missed.indptr
        by_item = np.ascontiguousarray(embedded.T)
        explained = np.zeros_like(by_item)
        for part, some in in_parts(sparse.csr_array(numbered, (len(cold), features.shape[0])), features):
            pairs = part.data
            missed.data[pairs] = (
                np.maximum(missed.data[pairs] - products_at(part, by_item, some), 0) * near.share[pairs]
            )
            part.data = missed.data[pairs] * self.counts[missed.indices[pairs]]
            add_products(explained, part, some)
        # Exact for a cluster of equally similar items that no landmark sees.
        scale = (1 / (self.diagonal + missed @ self.counts)).astype(np.float32)
        weights = sparse.diags_array(scale) @ missed @ self.members
        if not self.coupled:
            return weights, embedded
        explained *= -scale[:, None]
        explained += by_item
        return weights, explained.T
