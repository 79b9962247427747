"""What a donor or method needs of the machine that fits it."""

import math
from dataclasses import dataclass, replace
from numbers import Integral, Real


@dataclass(frozen=True)
class Needs:
    """What one fit of a donor or method needs of its machine. Ray sets that aside.

    - `cpus`: 1 by default. BLAS and OpenMP get one thread for each.
    - `gpus`: a whole number, or a share of one GPU.
    - `memory`: in bytes.
    - `optional_gpus`: like `gpus`, but the fit does without them where no machine has any.
    """

    cpus: int = 1
    gpus: float = 0
    memory: int = 0
    optional_gpus: float = 0

    def __post_init__(self) -> None:
        if not isinstance(self.cpus, Integral) or self.cpus < 1:
            raise ValueError(f"cpus must be a whole number from 1 up, not {self.cpus!r}")
        for name, gpus in (("gpus", self.gpus), ("optional_gpus", self.optional_gpus)):
            if not _is_amount(gpus) or (gpus > 1 and gpus % 1):
                raise ValueError(f"{name} must be a whole number, or a share of one, not {gpus!r}")
        if not _is_amount(self.memory):
            raise ValueError(f"memory must be a number of bytes, not {self.memory!r}")

    def with_more_memory(self, extra: int) -> "Needs":
        return replace(self, memory=int(self.memory + extra))

    def at_best(self) -> "Needs":
        """The same, where the optional GPUs are to be had."""
        return replace(self, gpus=max(self.gpus, self.optional_gpus), optional_gpus=0)


def _is_amount(value: object) -> bool:
    return isinstance(value, Real) and 0 <= float(value) < math.inf
