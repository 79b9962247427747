"""One thread per task: matrix products differ in their last bits between thread counts."""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController


def one_thread() -> AbstractContextManager[Any]:
    """Hold BLAS and OpenMP to one thread."""
    return _controller().limit(limits=1)


@cache
def _controller() -> ThreadpoolController:
    # A controller knows only the libraries that are loaded when it is made, and takes milliseconds to make.
    import coldray.donors
    import coldray.methods  # noqa: F401

    return ThreadpoolController()
