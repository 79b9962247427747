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


def blas_threads() -> int:
    """The limit that is in force, for a library that is loaded too late to be held to it."""
    pools = _controller(len(sys.modules)).select(user_api="blas").info()
    return min((pool["num_threads"] for pool in pools), default=1)


@lru_cache(maxsize=1)
def _controller(modules: int) -> ThreadpoolController:
    """A controller takes milliseconds to make, and knows only the libraries loaded by then: any import renews it."""
    return ThreadpoolController()
