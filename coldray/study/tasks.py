"""The cells that are still to run, as a tree of tasks that declare their memory."""

import pickle
from collections.abc import Container, Iterator
from dataclasses import dataclass, replace
from functools import cache, lru_cache

from coldray.errors import InputError
from coldray.study.cell import CellKey
from coldray.study.components import Component, Entry
from coldray.study.measuring import Layout
from coldray.study.plan import Plan

_ANY_TASK = 100 * 2**20


@dataclass(frozen=True, eq=False)
class CellTask:
    key: CellKey
    method: bytes
    layout: Layout
    memory: int


@dataclass(frozen=True, eq=False)
class DonorTask:
    """One fit of a donor, or of none, and the cells that draw on it."""

    repeat: int
    donor: bytes | None
    memory: int
    cells: list[CellTask]


@dataclass(frozen=True, eq=False)
class SplitTask:
    seed: int
    fold: int
    memory: int
    donors: list[DonorTask]


def split_tasks(plan: Plan, done: Container[CellKey]) -> Iterator[SplitTask]:
    """One task per split that has a cell missing. Outside files are read as their split comes up."""
    shipped, view = cache(Component.shipped), lru_cache(1)(plan.view)
    memory = {entry: cell_memory(plan, entry) for entry in plan.entries}
    # Outside scores cover no validation item, so there is nothing to calibrate them on.
    uncalibrated = replace(plan.layout, calibration=())

    def payload(component: Component, seed: int, fold: int) -> bytes:
        if not component.outside:
            return shipped(component)
        given, holds = component.instance.load(view(seed, fold))
        if holds != plan.files[component, seed, fold]:
            raise InputError(f"The files of {component.label} changed while the study ran. Run it again.")
        return pickle.dumps(given)

    for seed, fold in plan.study.splits:
        donors: dict[tuple[Component | None, int], DonorTask] = {}
        for repeat in range(plan.study.repeats):
            for entry, key in plan.keys(seed, fold, repeat):
                if key in done:
                    continue
                if (entry.donor, repeat) not in donors:
                    donor = payload(entry.donor, seed, fold) if entry.donor else None
                    donors[entry.donor, repeat] = DonorTask(repeat, donor, donor_memory(plan, entry.donor), [])
                layout = uncalibrated if entry.method.outside else plan.layout
                cell = CellTask(key, payload(entry.method, seed, fold), layout, memory[entry])
                donors[entry.donor, repeat].cells.append(cell)
        if donors:
            yield SplitTask(seed, fold, split_memory(plan), list(donors.values()))


def split_memory(plan: Plan) -> int:
    content = sum(column.values.size for column in plan.population.content.columns)
    return _ANY_TASK + 16 * plan.size.interactions + 24 * content


def donor_memory(plan: Plan, donor: Component | None) -> int:
    return _ANY_TASK + donor.memory(plan.size) if donor else 0


def cell_memory(plan: Plan, entry: Entry) -> int:
    size = replace(plan.size, factors=getattr(entry.donor and entry.donor.instance, "has_factors", True))
    return split_memory(plan) + 1_000 * (size.users + size.warm) + entry.method.memory(size)


def largest_task(plan: Plan) -> tuple[int, str]:
    """The most memory that one task declares, and whose task that is."""
    cells = [(cell_memory(plan, entry), f"The method {entry.method.label}") for entry in plan.entries]
    donors = [(donor_memory(plan, e.donor), f"The donor {e.donor.label}") for e in plan.entries if e.donor]
    return max(cells + donors)


def check_memory(plan: Plan, available: float, where: str) -> None:
    """Refuse a study with a task that could never be placed."""
    needed, whose = largest_task(plan)
    if needed > available:
        raise InputError(
            f"{whose} needs about {needed / 2**30:,.1f} GiB for {plan.size.warm:,} warm items and "
            f"{plan.size.users:,} users, and {where} has {available / 2**30:,.1f} GiB for tasks. "
            "Leave it out, or use a machine with more memory."
        )
