"""A 64-bit hash of each row of some matrices, by which equal contents are found without comparing them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

_NUMBERS_AT_ONCE = 2**16
# The constants of SplitMix64 (Steele, Lea and Flood 2014).
_STEP, _FIRST, _SECOND = np.array([0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB], np.uint64)


def row_hashes(matrices: Sequence[Any], start: np.ndarray | None = None) -> np.ndarray:
    """Of dense or CSR matrices side by side, after those that gave `start`.

    Among ten million different rows, two share a hash with a chance of 3 in a million.
    """
    hashes = np.zeros(matrices[0].shape[0], np.uint64) if start is None else start
    for matrix in matrices:
        hashes = _scrambled(hashes + (_of_dense(matrix) if isinstance(matrix, np.ndarray) else _of_sparse(matrix)))
    return hashes


def _of_dense(matrix: np.ndarray) -> np.ndarray:
    columns, step = np.arange(matrix.shape[1]), max(1, _NUMBERS_AT_ONCE // max(1, matrix.shape[1]))
    sums = np.empty(len(matrix), np.uint64)
    for start in range(0, len(matrix), step):
        sums[start : start + step] = _of_entries(matrix[start : start + step], columns).sum(axis=1)
    return sums


def _of_sparse(matrix: Any) -> np.ndarray:
    running = np.zeros(matrix.nnz + 1, np.uint64)
    np.cumsum(_of_entries(matrix.data, matrix.indices), out=running[1:])
    return np.diff(running[matrix.indptr])


def _of_entries(values: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return _scrambled(values.astype(np.float64).view(np.uint64) + _scrambled(columns.astype(np.uint64)))


def _scrambled(bits: np.ndarray) -> np.ndarray:
    bits = bits + _STEP
    for shift, factor in ((30, _FIRST), (27, _SECOND)):
        bits ^= bits >> np.uint64(shift)
        bits *= factor
    return bits ^ (bits >> np.uint64(31))
