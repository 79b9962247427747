"""How many CPUs there are, and limits on threads. Matrix products differ in their last bits between thread counts."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import lru_cache

from threadpoolctl import ThreadpoolController

# What a library reads when it is loaded, here or in a child process. The last is joblib's n_jobs=-1.
THREAD_VARIABLES = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"),
    *("NUMEXPR_NUM_THREADS", "RAYON_NUM_THREADS", "POLARS_MAX_THREADS", "LOKY_MAX_CPU_COUNT"),
)
# Libraries with a count of their own, and the functions that get and set it.
_OWN_POOLS = {
    "pyarrow": ("cpu_count", "set_cpu_count"),
    "torch": ("get_num_threads", "set_num_threads"),
    "numba": ("get_num_threads", "set_num_threads"),
}


def usable_cpus() -> int:
    """The CPUs that this process may use, by its affinity mask and its container's quota."""
    from joblib import cpu_count

    return int(cpu_count())


@contextmanager
def threads(count: int) -> Iterator[None]:
    """Hold numerical libraries to so many threads: those that are loaded, and those that the block loads."""
    with ExitStack() as stack:
        # Asked before any is changed, since torch and OpenMP share a count.
        own = {name: getattr(sys.modules[name], get)() for name, (get, _) in _OWN_POOLS.items() if name in sys.modules}
        stack.enter_context(_controller(len(sys.modules)).limit(limits=count))
        for name, before in own.items():
            library = sys.modules[name]
            resize = getattr(library, _OWN_POOLS[name][1])
            resize(min(count, library.config.NUMBA_NUM_THREADS) if name == "numba" else count)
            stack.callback(resize, before)
        stack.enter_context(variables(dict.fromkeys(THREAD_VARIABLES, str(count))))
        yield


def one_thread() -> AbstractContextManager[None]:
    return threads(1)


def blas_threads() -> int:
    """The limit on BLAS's threads that is in force, for a library that has to be told it."""
    pools = _controller(len(sys.modules)).select(user_api="blas").info()
    return min((pool["num_threads"] for pool in pools), default=1)


@contextmanager
def variables(values: Mapping[str, str]) -> Iterator[None]:
    """Set environment variables for a block. No other is touched, since other threads may be reading them."""
    before = {name: os.environ.get(name) for name, value in values.items() if os.environ.get(name) != value}
    os.environ.update({name: values[name] for name in before})
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@lru_cache(maxsize=1)
def _controller(modules: int) -> ThreadpoolController:
    """A controller of the libraries loaded so far. One takes milliseconds to make, so only an import renews it."""
    return ThreadpoolController()
