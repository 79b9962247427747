"""A kernel that learns from the warm items how much each feature matters."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import sparse, special
from scipy.linalg import lapack

from coldray.core.content import Content, Matrix
from coldray.core.scores import row_blocks
from coldray.core.training import Warm
from coldray.linalg.adam import adam
from coldray.linalg.cholesky import cholesky
from coldray.utils.sparse_products import add_products

# One term for broad tastes, and one for items that agree in several features at once.
POWERS = (1, 4)
_SAMPLE = 560
_MOST_COSINES = 32_000_000
_PAIRS_AT_ONCE = 8_192
_SKETCH = 192
_STEPS = 14


@dataclass(frozen=True, eq=False)
class FeatureKernel:
    """Σ over `powers` p of scale_p (Σ over features f of share_pf cosine_f + the remaining share) ^ p.

    `shares` is (powers, features + 1), and its rows sum to 1. `centres` are the origins of vector features.
    """

    scales: np.ndarray
    shares: np.ndarray
    centres: dict[str, np.ndarray]
    powers: tuple[int, ...] = POWERS

    def __call__(self, first: Content, second: Content) -> np.ndarray:
        kernel = np.zeros((len(first), len(second)), np.float32)
        left, right = _units(first, self.centres), _transposed(_units(second, self.centres))
        for rows in row_blocks(len(first), 4 * len(second), 2**20):
            means = [np.full_like(kernel[rows], rest) for rest in self.shares[:, -1]]
            for feature, cosine in enumerate(_cosines(left, right, rows)):
                for mean, share in zip(means, self.shares[:, feature], strict=True):
                    mean += share * cosine
            for mean, scale, power in zip(means, self.scales, self.powers, strict=True):
                kernel[rows] += _times_power(scale, mean, power)
        return kernel

    def of_pairs(self, cold: Content, warm: Content, cosines: sparse.csr_array) -> np.ndarray:
        """The kernel at each stored entry of `cosines`, which is (cold, warm)."""
        pairs, by_feature = cosines.tocoo(), np.ones((len(cold.blocks) + 1, cosines.nnz), np.float32)
        of_cold = _units(cold, self.centres)
        for some in row_blocks(cosines.nnz, 1, _PAIRS_AT_ONCE):
            columns, place = np.unique(pairs.col[some], return_inverse=True)
            sides = zip(of_cold, _units(warm.take(columns), self.centres), strict=True)
            by_feature[:-1, some] = [(own[pairs.row[some]] * other[place]).sum(axis=1) for own, other in sides]
        return self.scales @ (self.shares @ by_feature) ** np.array(self.powers, np.float32)[:, None]


def learn_kernel(
    warm: Warm, rng: Generator, powers: tuple[int, ...] = POWERS, steps: int = _STEPS, rate: float = 0.35
) -> FeatureKernel:
    """The kernel under which the most popular warm items' interactions are most likely.

    Each user is one draw of a Gaussian process over items, with covariance in proportion to K + I.
    """
    features = len(warm.content.blocks)
    count = min(_SAMPLE, int((_MOST_COSINES / features) ** 0.5))
    sample = np.lexsort((rng.random(len(warm.content)), -warm.popularity))[:count]
    # Embeddings tend to share a large mean, which would make all their cosines alike.
    centres = {block.name: np.mean(block.values, axis=0) for block in warm.content.blocks if block.kind == "vector"}
    units = _units(warm.content.take(sample), centres)
    cosines = np.stack([*_cosines(units, _transposed(units), slice(0, len(sample)))])
    targets = _sketch(warm, sample, rng)

    log_scales, logits = np.full(len(powers), -1.5, np.float32), np.zeros((len(powers), features + 1), np.float32)
    logits[:, -1] = -1
    gradients = partial(likelihood_gradients, cosines, targets, powers=powers)
    log_scales, logits = adam([log_scales, logits], gradients, steps, rate, momentum=0.6)
    return FeatureKernel(np.exp(log_scales), special.softmax(logits, axis=1), centres, powers)


def likelihood_gradients(
    cosines: np.ndarray,
    targets: np.ndarray,
    log_scales: np.ndarray,
    logits: np.ndarray,
    powers: tuple[int, ...] = POWERS,
) -> tuple[np.ndarray, np.ndarray]:
    """The gradients of log det(A) / items + log trace(Yᵀ A⁻¹ Y), where A = K + I.

    That is the negative log marginal likelihood at the best overall variance (Rasmussen and Williams 2006, 5.4).
    `cosines` is (features, items, items), and `targets` is Y, (items, draws).
    """
    shares = special.softmax(logits, axis=1)
    means = [np.tensordot(share[:-1], cosines, 1) + share[-1] for share in shares]
    slopes = [_times_power(s, mean, p - 1) for s, mean, p in zip(np.exp(log_scales), means, powers, strict=True)]
    kernel = np.add.reduce([mean * slope for mean, slope in zip(means, slopes, strict=True)])
    lower = lapack.spotri(cholesky(kernel, 1.0), lower=True, overwrite_c=True)[0]
    inverse = lower.T + np.tril(lower, -1)
    solved = inverse @ targets
    by_kernel = inverse / len(targets) - solved @ solved.T / np.vdot(solved, targets)

    by_scale, by_logit = np.empty_like(log_scales), np.empty_like(logits)
    for term, power in enumerate(powers):
        by_mean = by_kernel * slopes[term]
        by_share = np.append(np.tensordot(cosines, by_mean), by_mean.sum())
        by_scale[term] = shares[term] @ by_share
        by_logit[term] = power * shares[term] * (by_share - by_scale[term])
    return by_scale, by_logit


def _sketch(warm: Warm, items: np.ndarray, rng: Generator) -> np.ndarray:
    """Random sums of users, (items, sums), which have the users' covariance. Heavy users are damped."""
    columns, activity = warm.interactions[:, items], np.maximum(np.diff(warm.interactions.indptr), 1)
    sums = np.zeros((len(items), _SKETCH))
    for rows in row_blocks(warm.users, 8 * _SKETCH):
        signs = rng.choice([-1.0, 1.0], (rows.stop - rows.start, _SKETCH))
        sums += columns[rows].T @ (signs * activity[rows, None] ** -0.25)
    return sums.astype(np.float32)


def _units(content: Content, centres: dict[str, np.ndarray]) -> list[Matrix]:
    """Each feature's rows at unit length, in float32. An empty row stays empty."""
    units = []
    for block in content.blocks:
        values: Any = block.values
        if block.name in centres:
            values = (values - centres[block.name]) * np.any(values, axis=1, keepdims=True)
        norms = np.sqrt((values * values).sum(axis=1))
        units.append((sparse.diags_array(1 / np.where(norms > 0, norms, 1)).tocsr() @ values).astype(np.float32))
    return units


def _transposed(units: list[Matrix]) -> list[Matrix]:
    return [sparse.csr_array(unit.T) if sparse.issparse(unit) else unit.T for unit in units]


def _cosines(left: list[Matrix], right: list[Matrix], rows: slice) -> Iterator[np.ndarray]:
    for own, others in zip(left, right, strict=True):
        if isinstance(own, np.ndarray):
            yield own[rows] @ others
        else:
            yield add_products(np.zeros((rows.stop - rows.start, others.shape[1]), np.float32), own, others, rows.start)


def _times_power(scale: float, base: np.ndarray, power: int) -> np.ndarray:
    # Several times faster than NumPy's general power.
    result = np.full_like(base, scale)
    for _ in range(power):
        result *= base
    return result
