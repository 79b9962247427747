"""Approximate search in a large catalogue: candidates from two indexes, and then their exact cosines.

faiss's inverted file finds those that are near in the dense columns and the common words. The lists of the items that
have each rare word find the others.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from coldray.core.content import Content
from coldray.core.scores import row_blocks
from coldray.linalg.exact_search import TIE, TopCosines, search_exactly
from coldray.linalg.similarity import Units

# The cold items that recall is measured on, what it must reach, and how many of the nearest it counts.
SAMPLE, LEAST_RECALL, RECALL_AT = 256, 0.95, 20
# A word is rare if at most this share of the items have it. The others are hashed into so many columns.
_RARE, _SKETCH = 0.002, 128
_EFFORTS = (1, 2, 4, 8, 16)
_PROBES, _TRAINING_PER_LIST, _TILE, _ROWS = 8, 40, 8_192, 64


@dataclass(frozen=True, eq=False)
class Index:
    """Of the warm items `columns`. `sketch` is (wide columns, width), and `rare` is (wide columns, those items)."""

    warm: Content
    columns: np.ndarray
    norms: np.ndarray
    sketch: sparse.csr_array
    rare: sparse.csr_array
    lists: Any

    @classmethod
    def of(cls, warm: Content, columns: np.ndarray) -> Self:
        import faiss

        wide = warm.wide[columns]
        is_rare = np.bincount(wide.indices, minlength=wide.shape[1]) <= _RARE * len(columns)
        sketch, count = _count_sketch(~is_rare), max(1, int(2 * len(columns) ** 0.5))
        # The columns come in the order of their hashes, so the first are a random sample.
        sample = _dense(Units.of(warm.take(columns[: _TRAINING_PER_LIST * count])), sketch)
        lists: Any = faiss.index_factory(sample.shape[1], f"IVF{count},SQ8", faiss.METRIC_INNER_PRODUCT)
        lists.cp.niter, lists.cp.min_points_per_centroid, lists.cp.spherical = 6, 1, True
        lists.train(sample)
        norms = np.empty(len(columns))
        for tile in row_blocks(len(columns), 1, _TILE):
            some = warm.take(columns[tile])
            lists.add(_dense(Units.of(some), sketch))
            norms[tile] = np.where(some.norms > 0, some.norms, 1)
        rare = sparse.csr_array((sparse.diags_array(1 / norms) @ wide @ sparse.diags_array(is_rare * 1.0)).T)
        rare.eliminate_zeros()
        # The index goes into the cache of `warm`, and a cycle would keep both in a worker long after its task.
        return cls(Content(warm.blocks), columns, norms, sketch, rare, lists)

    def search(self, cold: Content, depth: int, effort: int) -> sparse.csr_array:
        """As `search_exactly` gives it. More `effort` looks into more lists, and at more candidates."""
        self.lists.nprobe, wanted, found = _PROBES * effort, depth + RECALL_AT * effort, []
        for rows in row_blocks(len(cold), 1, _ROWS):
            some = cold.take(rows)
            pairs = self._candidates(Units.of(some), wanted)
            best = TopCosines(pairs.shape, depth)
            best.add(pairs.row, pairs.col, self._cosines(some, pairs.row, pairs.col))
            found.append(best.found())
        return sparse.vstack(found, format="csr")

    def _candidates(self, units: Units, wanted: int) -> sparse.coo_array:
        shape = len(units), len(self.columns)
        near = self.lists.search(_dense(units, self.sketch), wanted)[1]
        rows, places = np.nonzero(near >= 0)
        by_words, matches = TopCosines(shape, wanted), (units.wide @ self.rare).tocoo()
        by_words.add(matches.row, matches.col, matches.data)
        both = sparse.csr_array((np.ones(len(rows)), (rows, near[rows, places])), shape) + by_words.found()
        return both.tocoo()

    def _cosines(self, cold: Content, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        products, items = np.zeros(len(rows)), self.columns[columns]
        for own, theirs in zip(cold.blocks, self.warm.blocks, strict=True):
            if sparse.issparse(own.values):
                products += own.values[rows].multiply(theirs.values[items]).sum(axis=1)
                continue
            starts = np.searchsorted(rows, np.arange(len(cold) + 1))
            for vector, span in zip(own.values, map(slice, starts[:-1], starts[1:]), strict=True):
                products[span] += theirs.values[items[span]] @ vector
        return products / (np.where(cold.norms > 0, cold.norms, 1)[rows] * self.norms[columns])


def search_approximately(index: Index, cold: Content, depth: int) -> tuple[sparse.csr_array, float] | None:
    """With the least effort that has enough recall on a sample, and the recall on another. None if none has."""
    trial, check = cold.take(slice(0, SAMPLE)), cold.take(slice(SAMPLE, 2 * SAMPLE))
    exact = search_exactly(index.warm, index.columns, cold.take(slice(0, 2 * SAMPLE)), RECALL_AT)
    for effort in _EFFORTS:
        if recall(index.search(trial, depth, effort), exact[:SAMPLE]) >= LEAST_RECALL:
            found = index.search(cold, depth, effort)
            return found, recall(found[SAMPLE : SAMPLE + len(check)], exact[SAMPLE:])
    return None


def recall(found: sparse.csr_array, exact: sparse.csr_array) -> float:
    """The share of the nearest places that were filled with an item at least as similar as the last of them."""
    filled = places = 0
    for row in range(exact.shape[0]):
        nearest, own = (one.data[one.indptr[row] : one.indptr[row + 1]][:RECALL_AT] for one in (exact, found))
        # Vectors in float32 give cosines that differ in their seventh digit.
        filled += int((own[: len(nearest)] >= nearest.min(initial=1) - TIE**0.5).sum())
        places += len(nearest)
    return filled / places if places else 1.0


def _count_sketch(is_kept: np.ndarray) -> sparse.csr_array:
    """Each kept column goes to one of a few, with a random sign, which keeps inner products on average."""
    kept = np.flatnonzero(is_kept)
    signs, width = np.random.default_rng(0).choice([-1.0, 1.0], len(kept)), int(np.clip(len(kept), 1, _SKETCH))
    return sparse.csr_array((signs, (kept, np.arange(len(kept)) % width)), (len(is_kept), width))


def _dense(units: Units, sketch: sparse.csr_array) -> np.ndarray:
    return np.hstack([units.narrow, (units.wide @ sketch).toarray()], dtype=np.float32)
