"""Cholesky factors in float32: of the interactions' Gram matrix, and of kernels."""

import numpy as np
from scipy import linalg, sparse
from scipy.linalg import lapack

from coldray.core.scores import row_blocks


def gram_cholesky(interactions: sparse.csr_array, l2: float) -> np.ndarray:
    """The upper Cholesky factor of RᵀR + l2 I, float32, built in place without a second copy."""
    by_item = sparse.csr_array(interactions.T)
    items = by_item.shape[0]
    gram = np.empty((items, items), np.float32)
    for rows in row_blocks(items, 4 * items):
        (by_item[rows] @ interactions).toarray(out=gram[rows])
    gram.flat[:: items + 1] += l2
    return linalg.cholesky(gram.T, overwrite_a=True, check_finite=False)


def gram_memory(items: int, interactions: int) -> int:
    """The bytes that `gram_cholesky` takes."""
    return 4 * items**2 + 16 * interactions


def cholesky(symmetric: np.ndarray, ridge: float) -> np.ndarray:
    """The lower factor of `symmetric + ridge I`. A ridge that float32's rounding swallows is raised until it holds."""
    while True:
        shifted = symmetric.copy()
        shifted.flat[:: len(shifted) + 1] += ridge
        factor, failed = lapack.spotrf(shifted.T, lower=True, overwrite_a=True)
        if not failed:
            return factor
        if not np.isfinite(symmetric).all():
            raise ValueError("the kernel holds NaN or infinity")
        ridge = max(10 * ridge, 1e-5 * float(symmetric.max()))


def solve(factor: np.ndarray, right: np.ndarray, *, lower: bool = True) -> np.ndarray:
    """A⁻¹ `right`, from A's lower or upper factor."""
    return linalg.cho_solve((factor, lower), right, check_finite=False)
