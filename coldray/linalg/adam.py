"""Gradient descent with a fixed number of steps."""

from collections.abc import Callable, Sequence

import numpy as np


def adam(
    start: Sequence[np.ndarray],
    gradients: Callable[..., Sequence[np.ndarray]],
    steps: int,
    rate: float,
    momentum: float = 0.9,
) -> list[np.ndarray]:
    """Minimise by Adam (Kingma and Ba 2015), given `gradients(*parameters)`. The rate fades in the second half."""
    parameters = [array.copy() for array in start]
    means, squares = [np.zeros_like(array) for array in start], [np.zeros_like(array) for array in start]
    decay = 0.99
    for step in range(1, steps + 1):
        length = rate * min(1, 2 * (steps + 1 - step) / steps) * (1 - decay**step) ** 0.5 / (1 - momentum**step)
        for array, mean, square, gradient in zip(parameters, means, squares, gradients(*parameters), strict=True):
            mean += (1 - momentum) * (gradient - mean)
            square += (1 - decay) * (gradient**2 - square)
            array -= length * mean / (np.sqrt(square) + 1e-6)
    return parameters
