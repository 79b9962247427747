"""Where a study runs: this process, a running Ray, or an embedded one."""

import math
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass

import psutil

from coldray.errors import InputError
from coldray.execution.ray.embedded import connected_ray, embedded_ray
from coldray.execution.serial import run_serially
from coldray.study.calls import SCENARIO, Call
from coldray.study.cell import Cell
from coldray.study.demands import Capacity, unmet_need
from coldray.study.plan import Plan
from coldray.study.running_calls import RunningCalls
from coldray.utils.threads import threads, usable_cpus


@dataclass(frozen=True)
class Runner:
    """The choice of where a study runs.

    `cpus` sizes an embedded Ray, caps the CPUs in use on any other, and holds this process's threads.
    """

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

    def limiting(self) -> AbstractContextManager[None]:
        """A limit on threads for all that the driver does itself: reading, encoding, drawing splits and reducing."""
        return threads(self.cpus) if self.cpus and self.cpus < usable_cpus() else nullcontext()

    def check(self, plan: Plan) -> None:
        """Refuse, before Ray starts, a study that is to run on this machine and does not fit it."""
        if self.serial or self._address == "local":
            # Only Ray can count the GPUs, and it does so when it has started.
            machine = Capacity(self.cpus or usable_cpus(), math.inf, psutil.virtual_memory().total)
            if unmet := unmet_need(plan, [machine], "this machine"):
                raise InputError(unmet)

    @contextmanager
    def run(self, plan: Plan, calls: Iterable[list[Call]], running: RunningCalls) -> Iterator[Iterator[list[Cell]]]:
        """Start Ray if need be, and refuse what it cannot place. No work is done until the cells are asked for.

        On Ray, a list of cells comes at least every second, though it may be empty.
        """
        with ExitStack() as stack:
            if self.serial:
                cells = run_serially({SCENARIO: plan.scenario}, calls, running, plan.study.cell_timeout)
            else:
                from coldray.execution.ray.dispatch import Dispatcher

                if address := self._address:
                    stack.enter_context(embedded_ray(self.cpus) if address == "local" else connected_ray(address))
                cells = Dispatcher(plan, calls, self.cpus, running).run()
            yield stack.enter_context(closing(cells))
