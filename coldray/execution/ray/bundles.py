"""A whole trial as one call. Each call costs the driver milliseconds, and a large cluster would wait for it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, pairwise
from typing import Any, Self

import numpy as np

from coldray.core.needs import Needs
from coldray.execution.ray.installs import node_name
from coldray.execution.serial import run_in_turn
from coldray.study.calls import SCENARIO, Call, Output
from coldray.study.cell import Cell
from coldray.study.running_calls import RunningCalls
from coldray.utils.measures import ArrayKey
from coldray.utils.periodic import every

_LOOK_SECONDS = 2.0


def with_independence(trials: Iterable[list[Call]]) -> Iterator[tuple[list[Call], bool]]:
    """Each trial's calls, and whether they share no result with the trial before or after."""
    for calls, following in pairwise(chain(trials, [list[Call]()])):
        own = set(calls)
        independent = _inputs(calls) <= own | {SCENARIO} and own.isdisjoint(_inputs(following))
        own.clear()
        yield calls, independent


def _inputs(calls: list[Call]) -> set[Call]:
    return {one for call in calls for one in call.inputs}


def bundle(calls: list[Call], artifact_bytes: int) -> Call | None:
    """One call that makes them all in turn, and gives their cells. None if any could use more than one CPU."""
    if any(call.needs.cpus > 1 or call.needs.gpus or call.needs.optional_gpus for call in calls):
        return None
    needs = Needs(memory=max(call.needs.memory for call in calls) + artifact_bytes)
    # In one argument, so that the calls still refer to this very SCENARIO when they arrive.
    return Call(run_bundle, (Output(SCENARIO), (SCENARIO, calls)), needs)


def run_bundle(scenario: Any, graph: tuple[Call, list[Call]], tell: Callable[[int | None, float], None]) -> "Packed":
    """`tell` is given the place of a call that takes long, and its seconds so far. It gets None when that has ended."""
    (source, calls), running, told = graph, RunningCalls(), None

    def look() -> None:
        nonlocal told
        slow, seconds = next(iter(running.longer_than(_LOOK_SECONDS).items()), (None, 0.0))
        if slow is not told:
            tell(calls.index(slow) if slow else None, seconds)
        told = slow

    with every(_LOOK_SECONDS, look):
        return Packed.of(list(chain.from_iterable(run_in_turn({source: scenario}, [calls.copy()], running))))


@dataclass(frozen=True, eq=False)
class Packed:
    """Cells without their measures, and each statistic as the places of its cells and one array. It unpickles fast."""

    bare: list[Cell]
    arrays: list[tuple[ArrayKey, list[int], np.ndarray]]

    @classmethod
    def of(cls, cells: list[Cell]) -> Self:
        found: dict[ArrayKey, dict[int, np.ndarray]] = defaultdict(dict)
        for place, cell in enumerate(cells):
            for heading, values in cell.measures.items():
                found[heading][place] = values
        arrays = [(heading, list(own), np.stack(list(own.values()))) for heading, own in found.items()]
        return cls([replace(cell, measures={}, node=node_name()) for cell in cells], arrays)

    def cells(self) -> list[Cell]:
        for heading, places, stacked in self.arrays:
            heading = _shared(heading)
            for place, values in zip(places, stacked, strict=True):
                self.bare[place].measures[heading] = values
        return self.bare


@lru_cache(maxsize=1024)
def _shared(heading: ArrayKey) -> ArrayKey:
    """One copy of each, which is quick to compare with itself."""
    return heading
