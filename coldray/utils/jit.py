"""numba's decorator, for an install that may have nowhere to keep compiled code."""

from collections.abc import Callable
from typing import Any

import numba


def njit(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """As `numba.njit`. Where no folder can hold its cache, each process compiles for itself."""

    def decorate(function: Callable[..., Any]) -> Any:
        try:
            return numba.njit(**options)(function)  # noqa: TID251
        except RuntimeError:
            return numba.njit(**options | {"cache": False})(function)  # noqa: TID251

    return decorate
