"""torch, imported when it is first used, and run so that it is reproducible and leaves no trace."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from importlib import import_module
from typing import Any, TypeAlias

import numpy as np

from coldray.utils.extras import require_extra
from coldray.utils.threads import blas_threads

# Annotations are evaluated on import, when there may be no torch.
Tensor: TypeAlias = Any
Module: TypeAlias = Any


class _Lazy:
    """Stands for a module of torch."""

    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        # Tools that inspect a module's globals ask for such names.
        if name.startswith("_"):
            raise AttributeError(name)
        require_extra("neural", "A neural model")
        vars(self)[name] = found = getattr(import_module(self._module), name)
        return found


torch, nn, functional = _Lazy("torch"), _Lazy("torch.nn"), _Lazy("torch.nn.functional")


@contextmanager
def running(seed: int = 0) -> Iterator[None]:
    """Seed torch, give it as many threads as BLAS has, and make new tensors on a GPU if it sees one.

    All of that is undone at the end.
    """
    count = blas_threads()
    on_gpu, count_before = torch.cuda.is_available(), torch.get_num_threads()
    gpus = [torch.cuda.current_device()] if on_gpu else []
    with torch.random.fork_rng(gpus), torch.device("cuda") if on_gpu else nullcontext():
        torch.default_generator.manual_seed(seed)
        if on_gpu:
            torch.cuda.manual_seed(seed)
        torch.set_num_threads(count)
        try:
            yield
        finally:
            torch.set_num_threads(count_before)


def tensor(array: np.ndarray) -> Tensor:
    """A copy, as float32 or int64 or bool. The array may be read-only, and its alignment would affect rounding."""
    return torch.tensor(array, dtype={"f": torch.float32, "b": torch.bool}.get(array.dtype.kind, torch.int64))


def array(values: Tensor) -> np.ndarray:
    """A copy, which further training leaves alone."""
    return values.detach().cpu().numpy().copy()


def with_derivative(x: Tensor, value: Tensor, backward: Callable[[Tensor], Tensor]) -> Tensor:
    """`value` as a function of `x`, where `backward` takes a gradient by the value to the gradient by `x`."""
    return _function().apply(x, value, backward)


@cache
def _function() -> Any:
    class Given(torch.autograd.Function):  # type: ignore[name-defined]
        @staticmethod
        def forward(context: Any, x: Tensor, value: Tensor, backward: Callable[[Tensor], Tensor]) -> Tensor:
            context.given = backward
            return value.detach()

        @staticmethod
        def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
            return context.given(gradient), None, None

    return Given
