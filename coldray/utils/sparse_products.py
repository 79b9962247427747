"""Products of a sparse matrix that come out dense. They add in SciPy's order, so they give its numbers.

SciPy would count the entries of a sparse product, make it, and then spread it: several times the work. With a dense
right side it takes one entry at a time.
"""

import numpy as np
from scipy import sparse

from coldray.utils.jit import njit

Rows = tuple[np.ndarray, np.ndarray, np.ndarray]


def dense_product(left: sparse.csr_array, right: sparse.csr_array | np.ndarray) -> np.ndarray:
    """`left @ right`."""
    return add_products(np.zeros((left.shape[0], right.shape[1]), np.result_type(left.dtype, right.dtype)), left, right)


def add_products(
    out: np.ndarray, left: sparse.csr_array, right: sparse.csr_array | np.ndarray, first_row: int = 0
) -> np.ndarray:
    """Add `left @ right` to `out`, for as many rows of `left` as that has."""
    # The kernels check no index.
    if (left.shape[1], out.shape[1]) != right.shape or first_row + len(out) > left.shape[0]:
        raise ValueError(f"cannot multiply shapes {left.shape} and {right.shape} into {out.shape}")
    left, right = left.tocsr(), right if isinstance(right, np.ndarray) else right.tocsr()
    span = left.indptr[first_row : first_row + len(out) + 1]
    if span[-1] == span[0]:
        return out
    entries = slice(span[0], span[-1])
    rows = (span - span[0]).astype(np.int64), left.indices[entries].astype(np.uint32), left.data[entries].copy()
    if isinstance(right, np.ndarray):
        _gather(out, rows, _fixed(np.ascontiguousarray(right)))
    else:
        _scatter(out, rows, *map(_fixed, (right.indptr, right.indices, right.data)))
    return out


def _fixed(array: np.ndarray) -> np.ndarray:
    """A read-only view, so that one compiled version serves the object store's arrays and all others."""
    return np.lib.stride_tricks.as_strided(array, writeable=False)


@njit(cache=True, nogil=True)
def _scatter(out: np.ndarray, left: Rows, starts: np.ndarray, items: np.ndarray, weights: np.ndarray) -> None:
    rows, columns, values = left
    for row in range(len(out)):
        own = out[row]
        for entry in range(rows[row], rows[row + 1]):
            column, value = columns[entry], values[entry]
            for posting in range(np.uint64(starts[column]), np.uint64(starts[column + 1])):
                own[np.uint32(items[posting])] += value * weights[posting]


@njit(cache=True, nogil=True)
def _gather(out: np.ndarray, left: Rows, right: np.ndarray) -> None:
    rows, columns, values = left
    for row in range(len(out)):
        start, stop = rows[row], rows[row + 1]
        whole = stop - (stop - start) % 4
        for at in range(start, whole, 4):
            a, b, c, d = columns[at], columns[at + 1], columns[at + 2], columns[at + 3]
            of_a, of_b, of_c, of_d = values[at], values[at + 1], values[at + 2], values[at + 3]
            for j in range(out.shape[1]):
                half = out[row, j] + of_a * right[a, j] + of_b * right[b, j]
                out[row, j] = half + of_c * right[c, j] + of_d * right[d, j]
        for at in range(whole, stop):
            a, of_a = columns[at], values[at]
            for j in range(out.shape[1]):
                out[row, j] += of_a * right[a, j]
