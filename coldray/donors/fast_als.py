"""The steps of implicit's ALS, several times faster.

implicit calls BLAS for every interaction, and multiplies by the Gram matrix for every user and item. Here both sides
are first rotated to that matrix's eigenvectors. That changes no score, and makes the matrix diagonal.
"""

import numpy as np
from numpy.random import Generator
from scipy import sparse

from coldray.utils.jit import njit

_STEPS, _SOLVED = 3, 1e-20
# Sums may be taken in any order, so that they run in vector registers.
_ANY_ORDER = {"reassoc", "contract"}


def alternate(
    confidence: sparse.csr_array, factors: int, regularization: float, iterations: int, rng: Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The users' and the items' factors, from the start that implicit draws."""
    sides = [_parts(confidence), _parts(sparse.csr_array(confidence.T))]
    own, other = (rng.random((count, factors), np.float32) * 0.01 for count in confidence.shape)
    rotation = np.eye(factors)
    for side in sides * iterations:
        if not np.isfinite(gram := other.T @ other).all():
            raise ValueError("its factors hold NaN or infinity")
        values, vectors = np.linalg.eigh(gram.astype(np.float64))
        turn, rotation = vectors.astype(np.float32), rotation @ vectors
        own, other = own @ turn, other @ turn
        _improve(own, other, (values + regularization).astype(np.float32), *side)
        own, other = other, own
    back = rotation.T.astype(np.float32)
    return own @ back, other @ back


def _parts(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Copies in the kernel's types, so that one compiled version serves all."""
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32), matrix.data.astype(np.float32)


@njit(cache=True, nogil=True, fastmath=_ANY_ORDER, error_model="numpy")
def _improve(
    own: np.ndarray,
    other: np.ndarray,
    diagonal: np.ndarray,
    indptr: np.ndarray,
    indices: np.ndarray,
    confidence: np.ndarray,
) -> None:
    """Some conjugate gradient steps for each row x of `own`, on (diagonal + Σ (c - 1) y yᵀ) x = Σ c y.

    The sums go over the row's entries, with c the confidence and y the row of `other` (Takács and others 2011).
    """
    width = own.shape[1]
    residual, direction, product = np.empty(width, np.float32), np.empty(width, np.float32), np.empty(width, np.float32)
    for row in range(len(own)):
        if indptr[row] == indptr[row + 1]:
            own[row] = 0
            continue
        entries = indices[indptr[row] : indptr[row + 1]], confidence[indptr[row] : indptr[row + 1]]
        _multiply(own[row], diagonal, other, *entries, np.float32(1), product)
        squares = np.float32(0)
        for f in range(width):
            direction[f] = residual[f] = -product[f]
            squares += product[f] * product[f]
        for _ in range(_STEPS):
            if squares < _SOLVED:
                break
            _multiply(direction, diagonal, other, *entries, np.float32(0), product)
            curvature = np.float32(0)
            for f in range(width):
                curvature += direction[f] * product[f]
            step, before, squares = squares / curvature, squares, np.float32(0)
            for f in range(width):
                own[row, f] += step * direction[f]
                residual[f] -= step * product[f]
                squares += residual[f] * residual[f]
            kept = squares / before
            for f in range(width):
                direction[f] = residual[f] + kept * direction[f]


@njit(cache=True, fastmath=_ANY_ORDER)
def _multiply(
    x: np.ndarray,
    diagonal: np.ndarray,
    other: np.ndarray,
    rows: np.ndarray,
    confidence: np.ndarray,
    right: np.float32,
    out: np.ndarray,
) -> None:
    """The system's matrix times x, less `right` times its right side. Four entries at once share their loads."""
    for f in range(len(x)):
        out[f] = diagonal[f] * x[f]
    whole = len(rows) // 4 * 4
    for at in range(0, whole, 4):
        a, b, c, d = rows[at], rows[at + 1], rows[at + 2], rows[at + 3]
        of_a = of_b = of_c = of_d = np.float32(0)
        for f in range(len(x)):
            of_a += other[a, f] * x[f]
            of_b += other[b, f] * x[f]
            of_c += other[c, f] * x[f]
            of_d += other[d, f] * x[f]
        of_a, of_b = confidence[at] * (of_a - right) - of_a, confidence[at + 1] * (of_b - right) - of_b
        of_c, of_d = confidence[at + 2] * (of_c - right) - of_c, confidence[at + 3] * (of_d - right) - of_d
        for f in range(len(x)):
            out[f] += of_a * other[a, f] + of_b * other[b, f] + of_c * other[c, f] + of_d * other[d, f]
    for at in range(whole, len(rows)):
        a, of_a = rows[at], np.float32(0)
        for f in range(len(x)):
            of_a += other[a, f] * x[f]
        of_a = confidence[at] * (of_a - right) - of_a
        for f in range(len(x)):
            out[f] += of_a * other[a, f]
