"""Content and factors as a network takes them. Whatever is fitted here is fitted on warm items, and then frozen."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from coldray.core.content import Content, Matrix
from coldray.methods.neural.backend import Module, Tensor, nn, tensor
from coldray.methods.neural.layers import Sparse, table

_CLIP = 5.0
# Standardising makes every axis equally loud, so many axes of a weak text drown a strong vector.
COMPONENTS_GRID = {"components": (8, 48, 300)}


@dataclass(frozen=True, eq=False)
class Standardiser:
    """Each column less its mean and over its standard deviation. A constant column becomes 0."""

    mean: np.ndarray
    scale: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        mean, spread = values.mean(axis=0, dtype=np.float64), values.std(axis=0, dtype=np.float64)
        # What varies only by rounding errors must not be blown up.
        varies = spread > 1e-6 * np.abs(mean)
        return cls(mean, varies / np.where(varies, spread, 1))

    def __call__(self, values: np.ndarray, clip: float = _CLIP) -> np.ndarray:
        return ((values - self.mean) * self.scale).clip(-clip, clip).astype(np.float32)


def standardised(values: np.ndarray, clip: float = _CLIP) -> Tensor:
    return tensor(Standardiser.of(values)(values, clip))


@dataclass(frozen=True, eq=False)
class Condenser:
    """Content as dense, standardised columns: the narrow blocks, and the wide ones along `axes`, from an SVD."""

    axes: np.ndarray
    standardise: Standardiser

    @classmethod
    def of(cls, warm: Content, components: int, seed: int) -> Self:
        axes = np.zeros((warm.wide.shape[1], 1), np.float32)
        if warm.wide.count_nonzero():
            wide = warm.wide.astype(np.float32)
            _, sizes, found = randomized_svd(wide, min(components, *wide.shape), n_iter=3, random_state=seed)
            # Beyond the rank an axis is noise, which standardising would make as loud as the rest.
            axes = np.ascontiguousarray(found[sizes > 1e-4 * sizes[0]].T)
        return cls(axes, Standardiser.of(_condensed(warm, axes)))

    def __call__(self, content: Content) -> np.ndarray:
        return self.standardise(_condensed(content, self.axes))


def _condensed(content: Content, axes: np.ndarray) -> np.ndarray:
    return np.hstack([content.narrow, content.wide @ axes])


def modalities(content: Content) -> list[Matrix]:
    """The narrow blocks and the wide blocks, where there are any, each with rows of length 1."""
    parts = [normalize(part) for part in (content.narrow, content.wide) if part.shape[1]]
    return [part.astype(np.float32) for part in parts or [np.zeros((len(content), 1))]]


def operand(part: Matrix) -> Tensor | Sparse:
    """A modality as the left side of `@`."""
    return Sparse(part) if sparse.issparse(part) else tensor(part)


def first_weights(parts: list[Matrix], width: int) -> Module:
    """A linear map for each modality. A row of length 1 then gives outputs of equal size, however many columns."""
    return nn.ParameterList(table(part.shape[1], width, 0.02) for part in parts)


def project(parts: list[Matrix], items: np.ndarray, weights: Module) -> Tensor:
    """One linear layer over all modalities of some items, (items, width)."""
    return sum(operand(part[items]) @ weight for part, weight in zip(parts, weights, strict=True))
