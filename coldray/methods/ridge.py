"""Ridge regression with an intercept, from content to a donor's scores."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy import linalg, sparse

from coldray.core.content import Content
from coldray.core.scores import Product, Scores, factors, row_blocks
from coldray.core.training import Training, Transfer
from coldray.linalg.cholesky import cholesky, solve
from coldray.linalg.conjugate import Multiply, conjugate_gradients
from coldray.methods.steps import ForUsers, Linear, Mixing, chain
from coldray.utils.sparse_products import add_products

# The residuals at which conjugate gradients stop. The second, in float32, is for a grid that is climbed.
_TOLERANCE, _QUICK_TOLERANCE = 1e-6, 2e-3


def ridge(train: Training, alpha: float) -> Transfer:
    """The regression of the donor's scores on warm content, by the solver that suits their shapes."""
    content, scores = train.warm.content, train.scores
    if not content.wide.shape[1]:
        return content.cache.once_per_grid(_by_eigenvectors, content, scores)(alpha)
    if not isinstance(scores, Product) or not factors(scores):
        return _by_kernel(content, scores, alpha)
    linear = content.cache.once_per_grid(by_iteration, content, scores, alpha, train.search_space.climbed)
    return chain(linear, ForUsers(scores.users, scores.fold))


def _by_eigenvectors(content: Content, scores: Scores) -> Callable[[float], Transfer]:
    """Narrow content: one eigendecomposition of FᵀF serves every alpha."""
    mean = content.narrow.mean(axis=0, dtype=np.float64)
    centred = np.subtract(content.narrow, mean, dtype=content.narrow.dtype)
    if centred.shape[1] <= len(content):
        values, vectors = linalg.eigh(centred.T @ centred)
    else:
        # With fewer items than columns, only as many eigenvectors count.
        vectors, roots, _ = linalg.svd(centred.T, full_matrices=False)
        values = roots**2
    basis = scores.mix(np.vstack([(centred @ vectors).T, np.full(len(content), 1 / len(content), centred.dtype)]))
    return lambda alpha: chain(Loadings(mean, vectors, np.maximum(values, 0) + alpha), Mixing(basis))


@dataclass(frozen=True, eq=False)
class Loadings:
    """Narrow content along the eigenvectors, over their shifted eigenvalues, and then a 1 for the intercept."""

    mean: np.ndarray
    vectors: np.ndarray
    values: np.ndarray

    def __call__(self, cold: Content) -> np.ndarray:
        return np.column_stack([(cold.narrow - self.mean) @ self.vectors / self.values, np.ones(len(cold))])


def by_iteration(content: Content, scores: Product, alpha: float, quick: bool) -> Linear:
    """Wide content and factors: conjugate gradients, which only multiply by the sparse F."""
    # The preconditioner holds a number for each pair of dense columns.
    quick = quick and content.narrow.shape[1] <= len(content)
    dtype, tolerance = (np.float32, _QUICK_TOLERANCE) if quick else (np.float64, _TOLERANCE)
    narrow_mean, wide_mean = content.narrow.mean(axis=0, dtype=np.float64), content.wide.mean(axis=0).astype(dtype)
    if content.narrow.dtype == dtype == np.float32:
        # A large catalogue's vectors are centred in each product, to spare a copy.
        narrow, uncentred = content.narrow, narrow_mean.astype(dtype)
    else:
        narrow, uncentred = np.subtract(content.narrow, narrow_mean, dtype=dtype), np.zeros(len(narrow_mean), dtype)
    wide = content.wide.astype(dtype)
    mean, cut, wide_t = scores.items.mean(axis=0, dtype=np.float64), len(narrow_mean), wide.T.tocsr()
    right = np.subtract(scores.items, mean, dtype=dtype)

    def forward(coefficients: np.ndarray) -> np.ndarray:
        product = narrow @ coefficients[:cut]
        product -= wide_mean @ coefficients[cut:] + uncentred @ coefficients[:cut]
        return add_products(product, wide, coefficients[cut:])

    def backward(centred: np.ndarray) -> np.ndarray:
        product = np.zeros((cut + wide.shape[1], centred.shape[1]), dtype)
        product[:cut] = narrow.T @ centred - np.outer(uncentred, centred.sum(axis=0))
        add_products(product[cut:], wide_t, centred)
        return product

    # The system has one row per feature or, in its dual form, one per item.
    if quick or cut + wide.shape[1] < len(content):
        rough = _preconditioner(narrow, uncentred, wide, alpha) if quick else None
        solved = conjugate_gradients(lambda x: backward(forward(x)), backward(right), alpha, tolerance, rough)
    else:
        solved = backward(conjugate_gradients(lambda x: forward(backward(x)), right, alpha, tolerance))
    on_narrow, on_wide = np.split(solved, [cut])
    return Linear(on_narrow, on_wide, mean - narrow_mean @ on_narrow - wide_mean @ on_wide)


def _preconditioner(narrow: np.ndarray, mean: np.ndarray, wide: sparse.csr_array, alpha: float) -> Multiply:
    """Solves for the centred dense columns together, and for each sparse column as if it were the only one."""
    centred = (narrow[rows] - mean for rows in row_blocks(len(narrow), 4 * len(mean)))
    cut, factor = len(mean), cholesky(reduce(np.add, (some.T @ some for some in centred)), alpha)
    spread = np.maximum(wide.power(2).sum(axis=0) - wide.sum(axis=0) ** 2 / len(narrow), 0)
    scale = (1 / (spread + alpha)).astype(np.float32)[:, None]
    return lambda residual: np.vstack([solve(factor, residual[:cut]), scale * residual[cut:]])


def _by_kernel(content: Content, scores: Scores, alpha: float) -> Transfer:
    """Wide content without factors: a Cholesky factor of the centred warm × warm kernel."""
    warm_means = content.narrow @ content.narrow.mean(axis=0) + content.wide @ content.wide.mean(axis=0)
    kernel = _centred_kernel(content, content, warm_means)
    kernel.flat[:: len(content) + 1] += alpha
    factor = linalg.cho_factor(kernel.T, overwrite_a=True, check_finite=False)[0]
    return chain(DualWeights(content, warm_means, factor), Mixing(scores))


@dataclass(frozen=True, eq=False)
class DualWeights:
    """Each cold item's weights on the warm items, from the upper Cholesky `factor` of their kernel."""

    warm: Content
    warm_means: np.ndarray
    factor: np.ndarray

    def __call__(self, cold: Content) -> np.ndarray:
        kernel = _centred_kernel(cold, self.warm, self.warm_means)
        weights = linalg.cho_solve((self.factor, False), kernel.T, overwrite_b=True, check_finite=False).T
        return weights - weights.mean(axis=1, keepdims=True) + np.float32(1 / len(self.warm))


def _centred_kernel(some: Content, warm: Content, warm_means: np.ndarray) -> np.ndarray:
    kernel = np.empty((len(some), len(warm)), np.float32)
    for rows in row_blocks(len(some), 8 * len(warm)):
        products = some.take(rows).dot(warm) - warm_means
        kernel[rows] = products - products.mean(axis=1, keepdims=True)
    return kernel
