"""Kernels on content, as float32 matrices."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from coldray.core.content import Content
from coldray.core.scores import row_blocks

Kernel = Callable[[Content, Content], np.ndarray]
# Products of smaller numbers turn subnormal in float32, on which processors are many times slower.
_NEGLIGIBLE = 1e-9


@dataclass(frozen=True)
class CosinePower:
    """The cosine similarity to a power."""

    power: int

    def __call__(self, first: Content, second: Content) -> np.ndarray:
        kernel = np.empty((len(first), len(second)), np.float32)
        for rows in row_blocks(len(first), 8 * len(second)):
            cosine = first.take(rows).cosine(second).astype(np.float32)
            cosine *= np.abs(cosine) > _NEGLIGIBLE ** (1 / self.power)
            kernel[rows] = cosine
            for _ in range(self.power - 1):
                kernel[rows] *= cosine
        return kernel
