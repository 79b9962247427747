"""The parts that several networks are made of."""

from functools import cached_property

import numpy as np
from scipy import sparse

from coldray.methods.neural.backend import Module, Tensor, functional, nn, tensor, torch, with_derivative


class Sparse:
    """A constant sparse matrix, which multiplies a dense tensor with `@`.

    Both directions are sums of rows, which torch does several times faster than its own sparse gradients.
    """

    def __init__(self, matrix: sparse.csr_array) -> None:
        self._matrix = matrix
        self._columns, self._starts, self._values = map(tensor, (matrix.indices, matrix.indptr[:-1], matrix.data))

    @cached_property
    def _transposed(self) -> "Sparse":
        # A backward pass runs outside the device's context.
        with self._values.device:
            return Sparse(self._matrix.T.tocsr())

    def __matmul__(self, dense: Tensor) -> Tensor:
        return with_derivative(dense, self._times(dense), lambda gradient: self._transposed._times(gradient))

    def _times(self, dense: Tensor) -> Tensor:
        table = dense.detach().contiguous()
        return functional.embedding_bag(self._columns, table, self._starts, mode="sum", per_sample_weights=self._values)


def tower(inputs: int, width: int, dropout: float = 0.0, outputs: int | None = None) -> Module:
    """The T of Heater, ALDI and GAR: linear, batch norm, tanh, linear."""
    hidden = linear(inputs, width), nn.BatchNorm1d(width), nn.Tanh(), nn.Dropout(dropout)
    return nn.Sequential(*hidden, linear(width, outputs or width))


def linear(inputs: int, outputs: int) -> Module:
    """A linear layer that starts small, as in those three papers."""
    layer = nn.Linear(inputs, outputs)
    nn.init.trunc_normal_(layer.weight, std=0.01, a=-0.02, b=0.02)
    nn.init.zeros_(layer.bias)
    return layer


def table(count: int, width: int, spread: float) -> Tensor:
    """Learnt vectors, (count, width), that start normal with this standard deviation."""
    return nn.Parameter(spread * torch.randn(count, width))


def rows(values: Tensor, indices: np.ndarray) -> Tensor:
    """`values[indices]`, with a gradient that is summed in a fixed order."""
    return values.index_select(0, tensor(indices))


def unit(vectors: Tensor) -> Tensor:
    """Each row at length 1."""
    return functional.normalize(vectors, dim=-1)


def dot(first: Tensor, second: Tensor) -> Tensor:
    """Inner products, row by row."""
    return (first * second).sum(-1)
