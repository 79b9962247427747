"""The steps of implicit's ALS, several times faster.

implicit calls BLAS for every interaction, and multiplies by the Gram matrix for every user and item. Here both sides
are first rotated to that matrix's eigenvectors. That changes no score, and makes the matrix diagonal.
"""

import numpy as np
from numpy.random import Generator
from scipy import sparse

from coldray.core.scores import row_blocks
from coldray.utils.jit import njit
from coldray.utils.lanes import LANES, filled, load, store, total, whole_lanes

_STEPS, _SOLVED = 3, 1e-20
_ROTATED_BYTES = 2**17
Entries = tuple[np.ndarray, np.ndarray, np.ndarray]


def alternate(
    confidence: sparse.csr_array, factors: int, regularization: float, iterations: int, rng: Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The users' and the items' factors, from the start that implicit draws."""
    sides = [entries_of(confidence), entries_of(sparse.csr_array(confidence.T))]
    own, other = (whole_lanes(rng.random((count, factors), np.float32) * 0.01) for count in confidence.shape)
    rotation = np.eye(own.shape[1])
    for side in sides * iterations:
        if not np.isfinite(gram := other.T @ other).all():
            raise ValueError("its factors hold NaN or infinity")
        values, vectors = np.linalg.eigh(gram.astype(np.float64))
        turn, rotation = vectors.astype(np.float32), rotation @ vectors
        for matrix in (own, other):
            for rows in row_blocks(len(matrix), matrix[0].nbytes, _ROTATED_BYTES):
                matrix[rows] = matrix[rows] @ turn
        improve(own, other, (values + regularization).astype(np.float32), side, _STEPS, 0.0)
        own, other = other, own
    back = rotation[:factors].T.astype(np.float32)
    return own @ back, other @ back


def entries_of(matrix: sparse.csr_array) -> Entries:
    """Copies of a matrix's parts in the kernel's types, so that one compiled version serves all."""
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32), matrix.data.astype(np.float32)


@njit(cache=True, nogil=True, fastmath={"contract"}, error_model="numpy")
def improve(
    own: np.ndarray, other: np.ndarray, diagonal: np.ndarray, entries: Entries, steps: int, tolerance: float
) -> None:
    """Conjugate gradient steps for each row x of `own`, on (diagonal + Σ (c - 1) y yᵀ) x = Σ c y.

    The sums go over the row's entries, with c the confidence and y the row of `other` (Takács and others 2011). A row
    is done once its residual is `tolerance` of the first. The width is a multiple of the lanes.
    """
    (indptr, rows, confidence), width, zero = entries, own.shape[1], filled(np.float32(0))
    residual, direction, product = np.empty(width, np.float32), np.empty(width, np.float32), np.empty(width, np.float32)
    for row in range(len(own)):
        start, stop, first = indptr[row], indptr[row + 1], row * width
        for f in range(0, width, LANES):
            store(direction, f, load(own, first + f) if stop > start else zero)
            store(own, first + f, load(direction, f))
        # The first turn finds the residual of x itself, as a step of length 1 away from a residual of zero.
        squares, enough = np.float32(0), _SOLVED
        for turn in range(steps + 1):
            curvature = _multiply(direction, diagonal, other, rows, confidence, start, stop, turn == 0, product)
            step, sums = filled(squares / curvature), zero
            for f in range(0, width, LANES):
                left = load(residual, f) - step * load(product, f) if turn else zero - load(product, f)
                if turn:
                    store(own, first + f, load(own, first + f) + step * load(direction, f))
                store(residual, f, left)
                sums = sums + left * left
            kept, squares = filled(total(sums) / squares if turn else np.float32(0)), total(sums)
            enough = enough if turn else max(enough, tolerance**2 * squares)
            if squares < enough:
                break
            for f in range(0, width, LANES):
                store(direction, f, load(residual, f) + kept * load(direction, f))


@njit(cache=True, inline="always")
def _multiply(
    x: np.ndarray,
    diagonal: np.ndarray,
    other: np.ndarray,
    rows: np.ndarray,
    confidence: np.ndarray,
    start: int,
    stop: int,
    less_right_side: bool,
    out: np.ndarray,
) -> float:
    """The system's matrix times x, into `out`, and x times that. Four entries at once share their loads."""
    width, zero, right = len(x), filled(np.float32(0)), np.float32(less_right_side)
    for f in range(0, width, LANES):
        store(out, f, load(diagonal, f) * load(x, f))
    for at in range(start, stop, 4):
        # Beyond the row's end, its last entry stands in, with no weight.
        i, j, k, m = (
            np.uint64(at),
            np.uint64(min(at + 1, stop - 1)),
            np.uint64(min(at + 2, stop - 1)),
            np.uint64(min(at + 3, stop - 1)),
        )
        a, b, c, d = rows[i] * width, rows[j] * width, rows[k] * width, rows[m] * width
        on_a = on_b = on_c = on_d = zero
        for f in range(0, width, LANES):
            some = load(x, f)
            on_a, on_b = on_a + load(other, a + f) * some, on_b + load(other, b + f) * some
            on_c, on_d = on_c + load(other, c + f) * some, on_d + load(other, d + f) * some
        of_a = filled(_weight(total(on_a), confidence[i], right))
        of_b = filled(_weight(total(on_b), confidence[j], right)) if j > i else zero
        of_c = filled(_weight(total(on_c), confidence[k], right)) if k > j else zero
        of_d = filled(_weight(total(on_d), confidence[m], right)) if m > k else zero
        for f in range(0, width, LANES):
            half = load(out, f) + of_a * load(other, a + f) + of_b * load(other, b + f)
            store(out, f, half + of_c * load(other, c + f) + of_d * load(other, d + f))
    sums = zero
    for f in range(0, width, LANES):
        sums = sums + load(x, f) * load(out, f)
    return total(sums)


@njit(cache=True, inline="always")
def _weight(score: float, confidence: float, right: float) -> float:
    return confidence * (score - right) - score
