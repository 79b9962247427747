"""Kernel ridge regression as a smoother: a cold item is a weighted sum of warm items.

The weights are (K + alpha I)⁻¹ K(warm, cold). Warm items with equal content count as one item with less noise, which
changes nothing but the cost. Many distinct items get Nyström's low-rank K (Williams and Seeger 2001).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import linalg, sparse
from scipy.linalg import blas, lapack

from coldray.core.content import Content
from coldray.core.scores import Scores, row_blocks
from coldray.core.training import Size, Warm
from coldray.methods.kernels import Kernel

# Keeps the landmarks' kernel positive definite in float32, where it has low rank.
_JITTER = 0.01
_BLOCK_BYTES = 32 * 2**20


@dataclass(frozen=True, eq=False)
class Pool:
    """The distinct warm contents, most popular first. `members` is 0/1 of shape (warm items, distinct)."""

    content: Content
    members: sparse.csr_array
    counts: np.ndarray


def pool(warm: Warm, seed: int) -> Pool:
    """Merge warm items of equal content. Equal popularities fall in a seeded random order."""
    first, place = warm.content.distinct()
    order = np.lexsort((np.random.default_rng(seed).random(len(first)), -np.bincount(place, warm.popularity)))
    place = np.argsort(order)[place]
    members = sparse.csr_array((np.ones(len(place), np.float32), place, np.arange(len(place) + 1)))
    return Pool(warm.content.take(first[order]), members, np.bincount(place).astype(np.float32))


def seed_from(rng: Generator) -> int:
    return int(rng.integers(2**63))


@dataclass(frozen=True, eq=False)
class Basis:
    """The part of a regression that all alphas share.

    The weights of the distinct warm items are `features @ (gram + alpha I)⁻¹ @ embed(cold)`.
    """

    gram: np.ndarray
    features: np.ndarray | sparse.csr_array
    embed: Callable[[Content], np.ndarray]


def basis(items: Pool, kernel: Kernel, landmarks: int) -> Basis:
    """Exact up to twice `landmarks` distinct items, where that costs no more; else of rank `landmarks`."""
    content, roots = items.content, np.sqrt(items.counts)
    if len(content) <= 2 * landmarks:
        gram = kernel(content, content)
        gram *= roots
        gram *= roots[:, None]
        features = sparse.csr_array(sparse.diags_array(1 / roots))
        return Basis(gram, features, lambda cold: kernel(content, cold) * roots[:, None])

    chosen = content.take(slice(landmarks))
    whiten = lapack.strtri(cholesky(kernel(chosen, chosen), _JITTER), lower=True, overwrite_c=True)[0]

    def embed(some: Content) -> np.ndarray:
        return blas.strmm(1.0, whiten, kernel(some, chosen).T, lower=True, overwrite_b=True)

    features, gram = np.empty((len(content), landmarks), np.float32), np.zeros((landmarks, landmarks), np.float32)
    for rows in row_blocks(len(content), 4 * landmarks, _BLOCK_BYTES):
        features[rows] = embed(content.take(rows)).T
        scaled = features[rows] * roots[rows, None]
        gram += scaled.T @ scaled
    return Basis(gram, features, embed)


def cholesky(symmetric: np.ndarray, ridge: float) -> np.ndarray:
    """The lower factor of `symmetric + ridge I`."""
    shifted = symmetric.copy()
    shifted.flat[:: len(shifted) + 1] += ridge
    return linalg.cholesky(shifted.T, lower=True, overwrite_a=True, check_finite=False)


def solve(factor: np.ndarray, right: np.ndarray) -> np.ndarray:
    return linalg.cho_solve((factor, True), right, check_finite=False)


def smooth(targets: sparse.csr_array, features: np.ndarray | sparse.csr_array, coefficients: np.ndarray) -> Scores:
    """`targets @ features @ coefficients`, multiplied in the order that keeps the least in memory."""
    rank, cold = coefficients.shape
    if sparse.issparse(features) or cold <= rank:
        return Scores.product(targets, features @ coefficients)
    return Scores.blockwise((targets.shape[0], cold), lambda users: (targets[users] @ features) @ coefficients)


def smoother_memory(size: Size, landmarks: int) -> int:
    """The bytes of one basis, with its factor and the coefficients of the cold items."""
    rank = min(size.warm, 2 * landmarks)
    return 4 * (2 * size.warm * min(size.warm, landmarks) + 3 * rank**2 + 4 * rank * size.cold) + 3 * _BLOCK_BYTES
