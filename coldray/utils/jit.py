"""numba's decorator, for an install that may have nowhere to keep compiled code."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np


def njit(*, allocates: bool = True, **options: Any) -> Callable[[Callable[..., Any]], Any]:
    """As `numba.njit`. Where no folder can hold its cache, each process compiles for itself.

    Code that `allocates` no array need not count references to them, which can take most of a short loop's time.
    """

    # No C code calls a kernel, and its wrapper would be compiled too.
    options |= {"no_cfunc_wrapper": True, "_nrt": allocates}

    def decorate(function: Callable[..., Any]) -> Any:
        try:
            return numba.njit(**options)(function)  # noqa: TID251
        except RuntimeError:
            return numba.njit(**options | {"cache": False})(function)  # noqa: TID251

    return decorate


def read_only_view(array: np.ndarray) -> np.ndarray:
    """For an argument of a kernel, so that one compiled version serves the object store's arrays and all others."""
    view = array.view()
    view.flags.writeable = False
    return view
