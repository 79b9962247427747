"""Nearest warm items by cosine, with ties that never follow the order of the items.

Neighbours tied at the k-th place share the slots that remain. Negative similarities count as zero, so
all the warm items that are not similar tie there; they are handled as one, and never listed.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from coldray.core.content import Content
from coldray.core.scores import Product, Scores, row_blocks, total
from coldray.core.training import SharedWork, Training, shared_work

Weigh = Callable[[np.ndarray], np.ndarray]
# Equal cosines differ by rounding errors, which stay far below this.
_TIE = 1e-12
_MOST_LISTED = 100_000_000


@dataclass(frozen=True, eq=False)
class Neighbours:
    """The similar ones among each cold item's k nearest warm items.

    `similarity` is (cold, warm), and `share` is each stored entry's share of a slot. `spare` is the slots
    per cold item that are left to the items of similarity zero.
    """

    similarity: sparse.csr_array
    share: np.ndarray
    spare: np.ndarray

    def weights(self, weigh: Weigh) -> tuple[sparse.csr_array, np.ndarray]:
        """Weights in proportion to `weigh(similarity)`: a sparse part, and what each row adds everywhere.

        Together they sum to 1 per cold item. One that is similar to nothing gets the mean of all.
        """
        near = self.similarity
        listed = np.diff(near.indptr)
        rows = np.repeat(np.arange(len(listed)), listed)
        values = weigh(near.data) * self.share
        rest = np.where(listed > 0, self.spare * weigh(np.zeros(1)), 1.0)
        whole = np.bincount(rows, values, len(listed)) + rest
        each = rest / whole / np.maximum(near.shape[1] - listed, 1)
        parts = (values / whole[rows] - each[rows], near.indices, near.indptr)
        return sparse.csr_array(parts, shape=near.shape), each

    def average(self, scores: Scores, weigh: Weigh) -> Scores:
        """The neighbours' scores, averaged with those weights."""
        weights, each = self.weights(weigh)
        near = scores.mix(weights)
        if not each.any():
            return near
        rest = scores.mix(np.ones((1, scores.shape[1]))).mix(each[:, None])
        if isinstance(near, Product) and isinstance(rest, Product):
            return Scores.product(near.users, (near.items + rest.items).T)
        return total([near, rest])


@dataclass(frozen=True, eq=False)
class Search:
    """One search that serves every k up to its depth: `best` is (cold, depth), in descending order."""

    similarity: sparse.csr_array
    best: np.ndarray

    def nearest(self, k: int) -> Neighbours:
        found, cold = self.similarity, len(self.best)
        k = min(k, self.best.shape[1])
        rows = np.repeat(np.arange(cold), np.diff(found.indptr))
        margin = found.data - self.best[rows, k - 1]
        keep = margin >= -_TIE
        rows, tied = rows[keep], margin[keep] <= _TIE
        listed, ties = np.bincount(rows, minlength=cold), np.bincount(rows, tied, cold)
        share = np.where(tied, ((k - listed + ties) / np.maximum(ties, 1))[rows], 1.0)
        parts = (found.data[keep], found.indices[keep], np.concatenate([[0], np.cumsum(listed)]))
        return Neighbours(sparse.csr_array(parts, shape=found.shape), share, np.maximum(k - listed, 0))


def search(warm: Content, cold: Content, depth: int) -> Search:
    """Each cold item's `depth` most similar warm items and those tied with the last, in blocks."""
    depth = min(depth, len(warm))
    found, best, listed = [], [], 0
    for rows in row_blocks(len(cold), 8 * len(warm)):
        cosine = cold.take(rows).cosine(warm)
        top = np.sort(np.partition(cosine, -depth, axis=1)[:, -depth:], axis=1)[:, ::-1]
        keep = cosine >= np.maximum(top[:, -1:] - _TIE, _TIE)
        places, counts = np.flatnonzero(keep), np.count_nonzero(keep, axis=1)
        parts = (cosine.ravel()[places], places % len(warm), np.concatenate([[0], np.cumsum(counts)]))
        found.append(sparse.csr_array(parts, shape=cosine.shape))
        best.append(top)
        if (listed := listed + len(places)) > _MOST_LISTED:
            raise MemoryError(
                f"more than {_MOST_LISTED:,} neighbours and ties: lower k, or add a feature that tells items apart"
            )
    return Search(sparse.vstack(found, format="csr"), np.vstack(best))


@dataclass(frozen=True, eq=False)
class Finder:
    """From cold content to its k nearest `warm` items. One search of `depth` serves all the k of a grid."""

    warm: Content
    k: int
    depth: int
    shared: SharedWork = shared_work()

    def __call__(self, cold: Content) -> Neighbours:
        return self.shared.once(search, self.warm, cold, self.depth).nearest(self.k)


def finder(train: Training, k: int) -> Finder:
    depth = max(value or 0 for value in (k, *train.shared.grid.get("k", ())))
    return Finder(train.warm.content, k, depth, train.shared)


def by_similarity(similarity: np.ndarray) -> np.ndarray:
    return similarity


def equally(similarity: np.ndarray) -> np.ndarray:
    return np.ones_like(similarity)


def nearest(warm: Content, cold: Content, k: int, weigh: Weigh = by_similarity) -> sparse.csr_array:
    """Weights of each cold item's k nearest warm items, (cold, warm), for `Scores.mix`.

    A row sums to 1, in proportion to `weigh(cosine similarity)`. Tied neighbours share the slots that remain,
    and an item similar to nothing gets the mean of all warm items.
    """
    weights, each = search(warm, cold, k).nearest(k).weights(weigh)
    return weights + sparse.csr_array(each[:, None]) @ sparse.csr_array(np.ones((1, len(warm))))
