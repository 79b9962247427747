"""Where a study runs: this process, a running Ray, or an embedded one."""

import logging
import os
import signal
import sys
import threading
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import psutil

from coldray.errors import InputError
from coldray.execution.embedded import OOM_RETRIES, embedded_ray
from coldray.execution.serial import run_serially
from coldray.metrics.ranking import compile_kernel
from coldray.study.cell import Cell
from coldray.study.plan import Plan
from coldray.study.tasks import SplitTask, check_memory


@dataclass(frozen=True)
class Runner:
    """`cpus` sizes an embedded Ray, and caps the tasks in flight on any other."""

    address: str | None = None
    cpus: int | None = None
    serial: bool = False

    def __post_init__(self) -> None:
        if self.serial and self.address:
            raise InputError("serial runs without Ray, so it cannot take an address. Give one of them.")
        if self.cpus is not None and not 1 <= self.cpus <= 100_000:
            raise InputError(f"cpus: must be from 1 to 100,000, not {self.cpus}.")

    @property
    def _address(self) -> str | None:
        """Where Ray is to be found: "local" for an embedded one, and None where the caller has started it."""
        if "ray" in sys.modules and sys.modules["ray"].is_initialized():
            return None
        return self.address or os.environ.get("RAY_ADDRESS") or "local"

    def check(self, plan: Plan) -> None:
        """Refuse, before Ray starts, a study that is to run on this machine and does not fit it."""
        if self.serial or self._address == "local":
            check_memory(plan, psutil.virtual_memory().total, "this machine")

    def run(self, plan: Plan, tasks: Iterable[SplitTask]) -> Generator[list[Cell], None, None]:
        """Cells as they arrive. On Ray, a list comes at least every second, though it may be empty."""
        if self.serial:
            yield from run_serially(plan, tasks)
            return

        from coldray.execution.dispatch import Dispatcher

        with ExitStack() as stack:
            if address := self._address:
                on_sigterm = signal.getsignal(signal.SIGTERM)
                compiling = threading.Thread(target=compile_kernel, daemon=True)
                compiling.start()
                stack.enter_context(embedded_ray(self.cpus) if address == "local" else _connected(address))
                if on_sigterm and threading.current_thread() is threading.main_thread():
                    # Ray's own handler prints a C++ stack.
                    signal.signal(signal.SIGTERM, on_sigterm)
                compiling.join()
            yield from Dispatcher(plan, tasks, self.cpus).run()


@contextmanager
def _connected(address: str) -> Iterator[None]:
    import ray

    for name, value in OOM_RETRIES.items():
        os.environ.setdefault(name, value)
    try:
        ray.init(address=address, logging_level=logging.ERROR)
    except (ConnectionError, ValueError, ray.exceptions.RayError) as error:
        raise InputError(f"Cannot join the Ray cluster at {address}: {error}") from error
    try:
        yield
    finally:
        ray.shutdown()
