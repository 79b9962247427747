"""Conjugate gradients, for many right sides at once. They only multiply by the system's matrix."""

from collections.abc import Callable

import numpy as np

Multiply = Callable[[np.ndarray], np.ndarray]
_MOST_ITERATIONS, _MOST_ERROR = 2_000, 0.05


def preconditioned_solve(
    multiply: Multiply, precondition: Multiply, right: np.ndarray, shift: float, tolerance: float
) -> np.ndarray:
    """Solve (A + shift I) X = right. `precondition` roughly does so, and measures the residual."""
    solution, residual = np.zeros_like(right), right.copy()
    direction = precondition(residual)
    squares = np.einsum("ij,ij->j", residual, direction)
    goal = tolerance**2 * squares.sum()
    for _ in range(_MOST_ITERATIONS):
        # Where the shift is tiny beside A, that measure can hide a large error. The plain residual bounds it.
        if squares.sum() <= goal and np.linalg.norm(residual) <= _MOST_ERROR * shift * np.linalg.norm(solution):
            return solution
        product = multiply(direction) + shift * direction
        step = _divide(squares, np.einsum("ij,ij->j", direction, product))
        solution += step * direction
        residual -= step * product
        rough = precondition(residual)
        squares, before = np.einsum("ij,ij->j", residual, rough), squares
        direction *= _divide(squares, before)
        direction += rough
    raise _unsolved(shift)


def shifted_solve(
    multiply: Multiply, right: np.ndarray, shifts: tuple[float, ...], tolerance: float
) -> list[np.ndarray]:
    """Solve (A + shift I) X = right for ascending shifts, from one Krylov space (Jegerlehner 1996).

    A shifted system's residual is `zeta` times that of the least shifted one, so it needs no product with A.
    """
    residual = right.copy()
    squares = np.einsum("ij,ij->j", residual, residual)
    goal = tolerance**2 * squares.sum()
    solutions, directions = [np.zeros_like(right) for _ in shifts], [right.copy() for _ in shifts]
    zeta, zeta_before = np.ones((2, len(shifts), right.shape[1]), right.dtype)
    step_before, turn = np.ones_like(squares), np.zeros_like(squares)
    for _ in range(_MOST_ITERATIONS):
        unsolved = [i for i in range(len(shifts)) if zeta[i] ** 2 @ squares > goal]
        if not unsolved:
            return solutions
        product = multiply(directions[0]) + shifts[0] * directions[0]
        step = _divide(squares, np.einsum("ij,ij->j", directions[0], product))
        residual -= step * product
        squares, squares_before = np.einsum("ij,ij->j", residual, residual), squares
        turn, turn_before = _divide(squares, squares_before), turn
        for i in unsolved:
            damping = zeta_before[i] * step_before * (1 + (shifts[i] - shifts[0]) * step)
            memory = step * turn_before * (zeta_before[i] - zeta[i])
            shrink = _divide(zeta_before[i] * step_before, damping + memory)
            zeta_before[i], zeta[i] = zeta[i], zeta[i] * shrink
            solutions[i] += step * shrink * directions[i]
            directions[i] *= turn * shrink**2
            directions[i] += zeta[i] * residual
        step_before = step
    raise _unsolved(shifts[0])


def _divide(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.divide(top, bottom, out=np.zeros_like(top), where=bottom != 0)


def _unsolved(shift: float) -> ArithmeticError:
    return ArithmeticError(f"ridge regression did not converge at alpha {shift}: normalise the features")
