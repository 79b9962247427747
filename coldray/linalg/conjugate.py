"""Conjugate gradients, for many right sides at once. They only multiply by the system's matrix."""

from collections.abc import Callable

import numpy as np

Multiply = Callable[[np.ndarray], np.ndarray]
_MOST_ITERATIONS, _MOST_ERROR = 2_000, 0.05


def conjugate_gradients(
    multiply: Multiply, right: np.ndarray, shift: float, tolerance: float, precondition: Multiply | None = None
) -> np.ndarray:
    """Solve (A + shift I) X = right. `precondition` roughly does so, and then measures the residual."""
    solution, residual = np.zeros_like(right), right.copy()
    direction = precondition(residual) if precondition else right.copy()
    squares = np.einsum("ij,ij->j", residual, direction)
    goal = tolerance**2 * squares.sum()
    for _ in range(_MOST_ITERATIONS):
        # Where the shift is tiny beside A, that measure can hide a large error. The plain residual bounds it.
        if squares.sum() <= goal and (
            not precondition or np.linalg.norm(residual) <= _MOST_ERROR * shift * np.linalg.norm(solution)
        ):
            return solution
        product = multiply(direction) + shift * direction
        step = _divide(squares, np.einsum("ij,ij->j", direction, product))
        solution += step * direction
        residual -= step * product
        rough = precondition(residual) if precondition else residual
        squares, before = np.einsum("ij,ij->j", residual, rough), squares
        direction *= _divide(squares, before)
        direction += rough
    raise ArithmeticError(f"ridge regression did not converge at alpha {shift}: normalise the features")


def _divide(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.divide(top, bottom, out=np.zeros_like(top), where=bottom != 0)
