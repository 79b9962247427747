"""Kernel ridge regression as a smoother: a cold item is a weighted sum of warm items.

The weights are (K + alpha I)⁻¹ K(warm, cold). Warm items with equal content count as one item with less noise, which
changes nothing but the cost. Many distinct items get Nyström's low-rank K (Williams and Seeger 2001).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy import sparse
from scipy.linalg import blas, lapack

from coldray.core.content import Content, Matrix
from coldray.core.scores import Scores, row_blocks
from coldray.core.training import Size, Warm
from coldray.core.visits import Visitors
from coldray.linalg.cholesky import cholesky
from coldray.methods.kernel.features import BLOCK_BYTES, MOST_BYTES, ComputedFeatures, Features, blocks_of, summed
from coldray.utils.sparse_products import dense_product

# Keeps the landmarks' kernel positive definite in float32, where it has low rank.
_JITTER = 0.01
# A multiplication in a sparse product takes about as long as this many in a dense one.
_SPARSE_COST = 8
# A model that is served is often asked about so few items, call after call.
_FEW_ITEMS = 4


class Kernel(Protocol):
    def __call__(self, first: Content, second: Content) -> np.ndarray: ...

    def of_pairs(self, cold: Content, warm: Content, cosines: sparse.csr_array) -> np.ndarray:
        """The kernel at each stored entry of `cosines`, which is (cold, warm)."""


@dataclass(frozen=True, eq=False)
class Pool:
    """The distinct warm contents, most popular first: how many warm items have each, and each warm item's `place`."""

    content: Content
    counts: np.ndarray
    place: np.ndarray

    def spread(self, values: np.ndarray) -> sparse.csr_array:
        """(warm items, distinct), with `values[j]` for the items whose content is j."""
        return sparse.csr_array((values[self.place], self.place, np.arange(len(self.place) + 1)))


def pool(warm: Warm, seed: int) -> Pool:
    """Merge warm items of equal content. Equal popularities fall in a seeded random order."""
    first, place = warm.content.distinct()
    order = np.lexsort((np.random.default_rng(seed).random(len(first)), -np.bincount(place, warm.popularity)))
    place = np.argsort(order).astype(np.int32)[place]
    return Pool(warm.content.take(first[order]), np.bincount(place).astype(np.float32), place)


@dataclass(frozen=True, eq=False)
class Basis:
    """What all alphas share. The warm items' weights are `features @ (gram + alpha I)⁻¹ @ embed(cold)`.

    The shapes are (warm items, rank), (rank, rank) and (rank, cold items).
    """

    features: Matrix
    gram: np.ndarray
    embed: Callable[[Content], np.ndarray]

    @property
    def exact(self) -> bool:
        """Whether the kernel has its full rank."""
        return bool(sparse.issparse(self.features))

    def smoother(self, warm: Warm) -> "Smoother":
        targets = warm.interactions
        return (
            Smoother(targets @ self.features, None, self.features) if self.exact else Smoother(targets, self.features)
        )


@dataclass(frozen=True, eq=False)
class Smoother:
    """`targets @ features @ coefficients`, in the cheaper order, unless that would store a large array.

    Sparse features are in `targets` already, and kept as `pooling` for other histories. Several sets of coefficients
    give their scores side by side, and a set with fewer rows takes the first features.
    """

    targets: sparse.csr_array
    features: Features | None
    pooling: sparse.csr_array | None = None

    def for_visitors(self, visitors: Visitors) -> "Smoother":
        history = visitors.interactions
        return replace(self, targets=history if self.pooling is None else history @ self.pooling)

    @cached_property
    def _by_user(self) -> np.ndarray:
        assert self.features is not None
        return summed(self.targets, self.features)

    def __call__(self, *sets: np.ndarray) -> Scores:
        targets, features = self.targets, self.features
        if features is None:
            return Scores.product(targets, np.hstack(sets))
        (users, warm), rank, cold = targets.shape, features.shape[1], sum(one.shape[1] for one in sets)
        if users <= warm and (sets[0].shape[1] <= _FEW_ITEMS or 4 * users * rank <= MOST_BYTES):
            return Scores.blockwise((users, cold), lambda rows: _side_by_side(self._by_user[rows], sets))
        entries = _SPARSE_COST * targets.nnz
        if 4 * warm * cold <= MOST_BYTES and cold * (warm * rank + entries) < rank * (users * cold + entries):
            weights = np.empty((warm, cold), np.float32)
            for items, some in blocks_of(features):
                weights[items] = _side_by_side(some, sets)
            return Scores.blockwise((users, cold), lambda rows: dense_product(targets[rows], weights))
        return Scores.blockwise((users, cold), lambda rows: _chain(targets[rows], features, sets))


def _chain(targets: sparse.csr_array, features: Features, sets: Sequence[np.ndarray]) -> np.ndarray:
    result = np.empty((targets.shape[0], sum(one.shape[1] for one in sets)), np.float32)
    for rows in row_blocks(len(result), 4 * features.shape[1]):
        result[rows] = _side_by_side(summed(targets[rows], features), sets)
    return result


def _side_by_side(features: np.ndarray, sets: Sequence[np.ndarray]) -> np.ndarray:
    ends = np.cumsum([one.shape[1] for one in sets])
    result = np.empty((len(features), ends[-1]), np.float32)
    for one, end in zip(sets, ends, strict=True):
        np.matmul(features[:, : len(one)], one, out=result[:, end - one.shape[1] : end])
    return result


def basis(items: Pool, kernel: Kernel, landmarks: int) -> Basis:
    """Exact up to twice `landmarks` distinct items, where that costs about the same; else of rank `landmarks`."""
    if len(items.content) > 2 * landmarks:
        return _nystrom(items, kernel, items.content.take(slice(landmarks)))
    roots = np.sqrt(items.counts)
    gram = kernel(items.content, items.content)
    gram *= roots
    gram *= roots[:, None]
    return Basis(items.spread(1 / roots), gram, ExactEmbedding(kernel, items.content, roots))


@dataclass(frozen=True, eq=False)
class ExactEmbedding:
    """The kernel with each distinct warm content, times the root of its count."""

    kernel: Kernel
    warm: Content
    roots: np.ndarray

    def __call__(self, cold: Content) -> np.ndarray:
        return self.kernel(cold, self.warm).T * self.roots[:, None]


@dataclass(frozen=True, eq=False)
class LowRankEmbedding:
    """The kernel with each landmark, times the lower triangle of `whiten`."""

    kernel: Kernel
    landmarks: Content
    whiten: np.ndarray

    def __call__(self, cold: Content) -> np.ndarray:
        return blas.strmm(1.0, self.whiten, self.kernel(cold, self.landmarks).T, lower=True, overwrite_b=True)


def _nystrom(items: Pool, kernel: Kernel, landmarks: Content) -> Basis:
    rank = len(landmarks)
    whiten = lapack.strtri(cholesky(kernel(landmarks, landmarks), _JITTER), lower=True, overwrite_c=True)[0]
    embed = LowRankEmbedding(kernel, landmarks, whiten)
    features, gram = ComputedFeatures(embed, items.content, items.place, rank).stored_if_small(), np.zeros((rank, rank))
    for _, some in blocks_of(features):
        gram += some.T @ some
    return Basis(features, gram.astype(np.float32), embed)


def basis_memory(size: Size, landmarks: int) -> int:
    """The bytes of one basis, with a factor of it and the users along it."""
    rank = _rank(size, landmarks)
    by_item, by_user = 4 * size.warm * rank, 4 * size.users * max(rank, size.cold if size.users > size.warm else 0)
    return (by_item if by_item <= MOST_BYTES else 0) + min(by_user, MOST_BYTES) + 16 * rank**2 + 3 * BLOCK_BYTES


def transfer_memory(size: Size, landmarks: int) -> int:
    """The bytes of the cold items along a basis, in the three forms that exist at once."""
    return 12 * size.cold * _rank(size, landmarks)


def _rank(size: Size, landmarks: int) -> int:
    return size.warm if size.warm <= 2 * landmarks else landmarks
