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
from coldray.linalg.approximate_search import SAMPLE, Index, search_approximately
from coldray.linalg.exact_search import ALL_TIES_UP_TO, TIE, search_exactly
from coldray.utils.measures import ArrayKey
from coldray.utils.seeds import digest

RECALL = ArrayKey.of("search", "recall", {"of": ["test items"]})
Weigh = Callable[[np.ndarray], np.ndarray]
# A hill climb seldom gets further, so a deeper search waits until it does.
USUAL_DEPTH = 160
_ENTRIES_AT_ONCE = 2**20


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
            return near.with_items(near.items + rest.items)
        return total([near, rest])


@dataclass(frozen=True, eq=False)
class Found:
    """A search among distinct contents, with both sides in the order of their hashes. `cold` has those of the rows.

    So it serves any items with these contents, for every k up to `depth`. `recall` is None where it was exact.
    """

    similarity: sparse.csr_array
    cold: np.ndarray
    depth: int
    recall: float | None = None


@dataclass(frozen=True, eq=False)
class _Distinct:
    """Some items' distinct contents. `members` is 0/1 of shape (contents, items)."""

    key: str
    first: np.ndarray
    members: sparse.csr_array

    @classmethod
    def of(cls, content: Content) -> "_Distinct":
        hashes, first, place = np.unique(content.hashes, return_index=True, return_inverse=True)
        places = place.astype(np.int32), np.arange(len(place), dtype=np.int32)
        return cls(digest(hashes), first, sparse.csr_array((np.ones(len(place)), places)))


@dataclass(frozen=True, eq=False)
class Search:
    """What was `found`, for the cold items with these `rows` of it, among the warm items that are its `members`."""

    found: Found
    rows: np.ndarray
    members: sparse.csr_array

    def nearest(self, k: int) -> Neighbours:
        k, blocks = min(k, self.members.shape[1]), row_blocks(len(self.rows), self.found.depth, _ENTRIES_AT_ONCE)
        parts = [self._nearest(self.found.similarity[self.rows[rows]], k) for rows in blocks]
        similarity = sparse.vstack([part.similarity for part in parts], format="csr")
        share, spare = np.concatenate([part.share for part in parts]), np.concatenate([part.spare for part in parts])
        return Neighbours(similarity, share, spare)

    def _nearest(self, found: sparse.csr_array, k: int) -> Neighbours:
        cold, counts = found.shape[0], np.diff(self.members.indptr)[found.indices]
        rows, running = np.repeat(np.arange(cold), np.diff(found.indptr)), np.cumsum(np.append(0, counts))
        kth = np.searchsorted(running, running[found.indptr[:-1]] + k) - 1
        margin = found.data - np.where(kth < found.indptr[1:], np.append(found.data, 0)[kth], 0)[rows]
        keep = np.flatnonzero(margin >= -TIE)
        rows, counts, tied = rows[keep], counts[keep], margin[keep] <= TIE
        listed, ties = np.bincount(rows, counts, cold), np.bincount(rows, counts * tied, cold)
        share = np.where(tied, ((k - listed + ties) / np.maximum(ties, 1))[rows], 1.0)

        # The product hands each entry's number on to all the warm items that have its content.
        starts = np.searchsorted(rows, np.arange(cold + 1)).astype(np.int32)
        numbered = sparse.csr_array((np.arange(1.0, len(keep) + 1), found.indices[keep], starts), shape=found.shape)
        similarity = (numbered @ self.members).sorted_indices()
        entry = similarity.data.astype(np.int64) - 1
        similarity.data = found.data[keep][entry]
        return Neighbours(similarity, share[entry], np.maximum(k - listed, 0))


def search(warm: Content, cold: Content, depth: int, exact_up_to: int | None = None) -> Search:
    """Each cold item's `depth` most similar warm items, and those tied with the last. The cold cache keeps them."""
    distinct = warm.cache.once(("distinct", warm.key), lambda: _Distinct.of(warm))
    hashes, first = np.unique(cold.hashes, return_index=True)
    contents = len(distinct.first)
    # For a few cold items, an index costs more than it saves.
    is_large = exact_up_to is not None and contents > exact_up_to and len(first) > 4 * SAMPLE
    # What such a search finds depends on its depth, and a cell's numbers must not depend on which other cells run.
    is_partial = is_large or contents > ALL_TIES_UP_TO
    depth = min(max(depth, USUAL_DEPTH) if is_partial else depth, contents)

    def find() -> Found:
        if is_large:
            index = warm.cache.once(("index", distinct.key), lambda: Index.of(warm, distinct.first))
            if approximate := search_approximately(index, cold.take(first), depth):
                return Found(approximate[0], hashes, depth, approximate[1])
        return Found(search_exactly(warm, distinct.first, cold.take(first), depth), hashes, depth)

    def serves(found: Found) -> bool:
        if is_partial:
            return found.depth == depth and np.array_equal(found.cold, hashes)
        return found.depth >= depth and bool(np.isin(hashes, found.cold).all())

    found = cold.cache.once(("search", distinct.key, is_large), find, serves=serves, travels=True)
    return Search(found, np.searchsorted(found.cold, cold.hashes), distinct.members)


def least_recall(cold: Content) -> float | None:
    """Of the approximate searches that were used for these items, if any was."""
    searches = (one for one in cold.cache.used.values() if isinstance(one, Found))
    return min((one.recall for one in searches if one.recall is not None), default=None)


@dataclass(frozen=True, eq=False)
class Finder:
    """From cold content to its k nearest `warm` items. One search of `depth` serves all the k of a grid."""

    warm: Content
    k: int
    depth: int
    exact_up_to: int | None = None

    def __call__(self, cold: Content) -> Neighbours:
        return cold.cache.once_per_grid(search, self.warm, cold, self.depth, self.exact_up_to).nearest(self.k)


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
