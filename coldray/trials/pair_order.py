"""The order of each item's users."""

import numpy as np
from numpy.random import Generator
from scipy import sparse


def places_in_items(pairs: sparse.csr_array, rng: Generator, times: np.ndarray | None = None) -> np.ndarray:
    """For each stored pair, its place among its item's users: by its time if there are `times`, and then at random.

    The random order is a hash of the user and the item, so the order of two pairs depends on no other pair.
    """
    of_user, of_item = (rng.integers(2**64, size=count, dtype=np.uint64) for count in pairs.shape)
    tiebreaks = np.repeat(of_user, np.diff(pairs.indptr)) * (of_item[pairs.indices] | np.uint64(1))
    order = np.lexsort((tiebreaks, *([] if times is None else [times]), pairs.indices))
    counts = np.bincount(pairs.indices, minlength=pairs.shape[1])
    places = np.empty(pairs.nnz, np.int64)
    places[order] = np.arange(pairs.nnz) - np.repeat(np.cumsum(counts) - counts, counts)
    return places


def kept(pairs: sparse.csr_array, keep: np.ndarray) -> sparse.csr_array:
    """The matrix with only some of its stored pairs."""
    indptr = np.append(0, np.cumsum(keep))[pairs.indptr].astype(pairs.indptr.dtype)
    return sparse.csr_array((pairs.data[keep], pairs.indices[keep], indptr), pairs.shape)
