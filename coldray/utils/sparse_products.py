"""Products of a sparse matrix that come out dense. They add in SciPy's order, so they give its numbers.

SciPy would count the entries of a sparse product, make it, and then spread it: several times the work. With a dense
right side it takes one entry at a time.
"""

import numpy as np
from scipy import sparse

from coldray.utils.jit import njit, read_only_view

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
        _gather(out, rows, read_only_view(np.ascontiguousarray(right)))
    else:
        _scatter(out, rows, *map(read_only_view, (right.indptr, right.indices, right.data)))
    return out


def products_at(entries: sparse.csr_array, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The float32 `left @ right.T` at each stored entry of a matrix of that shape."""
    if entries.shape != (len(left), len(right)) or left.shape[1] != right.shape[1]:
        raise ValueError(f"cannot multiply shapes {left.shape} and {right.shape} at {entries.shape}")
    out, sides = np.empty(entries.nnz, np.float32), (read_only_view(np.ascontiguousarray(one)) for one in (left, right))
    _sampled(out, entries.indptr.astype(np.int64), entries.indices.astype(np.uint32), *sides)
    return out


@njit(cache=True, nogil=True, allocates=False)
def _scatter(out: np.ndarray, left: Rows, starts: np.ndarray, items: np.ndarray, weights: np.ndarray) -> None:
    rows, columns, values = left
    for row in range(len(out)):
        own = out[row]
        for entry in range(rows[row], rows[row + 1]):
            column, value = columns[entry], values[entry]
            for posting in range(np.uint64(starts[column]), np.uint64(starts[column + 1])):
                own[np.uint32(items[posting])] += value * weights[posting]


@njit(cache=True, nogil=True, allocates=False)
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


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"}, allocates=False)
def _sampled(out: np.ndarray, rows: np.ndarray, columns: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    for row in range(len(left)):
        for entry in range(rows[row], rows[row + 1]):
            column, product = columns[entry], np.float32(0)
            for j in range(left.shape[1]):
                product += left[row, j] * right[column, j]
            out[entry] = product
