"""A fixed number of threads for all work: matrix products differ in their last bits between thread counts."""

import sys
from contextlib import AbstractContextManager
from functools import lru_cache
from typing import Any

from threadpoolctl import ThreadpoolController


def threads(count: int) -> AbstractContextManager[Any]:
    """Hold the BLAS and OpenMP libraries that are loaded by now to so many threads."""
    return _controller(len(sys.modules)).limit(limits=count)


def one_thread() -> AbstractContextManager[Any]:
    return threads(1)


@lru_cache(maxsize=1)
def _controller(modules: int) -> ThreadpoolController:
    """A controller takes milliseconds to make, and knows only the libraries loaded by then: any import renews it."""
    return ThreadpoolController()
