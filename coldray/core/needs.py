"""What a donor or method needs of the machine that fits it."""

import math
from dataclasses import dataclass
from numbers import Integral, Real


@dataclass(frozen=True)
class Needs:
    """CPUs, GPUs and bytes of memory. Ray sets them aside, and BLAS and OpenMP get one thread per CPU.

    `gpus` is a whole number, or a share of one GPU.
    """

    cpus: int = 1
    gpus: float = 0
    memory: int = 0

    def __post_init__(self) -> None:
        if not isinstance(self.cpus, Integral) or self.cpus < 1:
            raise ValueError(f"cpus must be a whole number from 1 up, not {self.cpus!r}")
        if not _is_amount(self.gpus) or (self.gpus > 1 and self.gpus % 1):
            raise ValueError(f"gpus must be a whole number, or a share of one, not {self.gpus!r}")
        if not _is_amount(self.memory):
            raise ValueError(f"memory must be a number of bytes, not {self.memory!r}")

    def with_more_memory(self, extra: int) -> "Needs":
        return Needs(self.cpus, self.gpus, int(self.memory + extra))


def _is_amount(value: object) -> bool:
    return isinstance(value, Real) and 0 <= float(value) < math.inf
