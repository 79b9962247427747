"""Bundles: whole trials as one call. Each call costs the driver milliseconds, and a large cluster would wait."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, pairwise
from typing import Any, Self

import numpy as np
import ray

from coldray.core.needs import Needs
from coldray.execution.ray.cluster import node_name
from coldray.execution.serial import run_serially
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
    """One call that makes these in turn, and gives their cells. It is None if any could use more than one CPU."""
    if any(call.needs.cpus > 1 or call.needs.gpus or call.needs.optional_gpus for call in calls):
        return None
    needs = Needs(memory=max(call.needs.memory for call in calls) + artifact_bytes)
    # In one argument, so that the calls still refer to this very SCENARIO when they arrive.
    return Call(run_bundle, (Output(SCENARIO), (SCENARIO, calls)), needs)


def run_bundle(board: Any, scenario: Any, graph: tuple[Call, list[Call]]) -> "CellBatch":
    """The cells of a trial's calls. Only a call that takes long is posted on the board, which so has little to do."""
    (source, calls), running, posted = graph, RunningCalls(), None
    task = ray.get_runtime_context().get_task_id()

    def look() -> None:
        nonlocal posted
        slow, seconds = next(iter(running.longer_than(_LOOK_SECONDS).items()), (None, 0.0))
        if slow is not posted:
            board.post.remote(task, calls.index(slow) if slow else None, seconds, [None])
        posted = slow

    with every(_LOOK_SECONDS, look):
        return CellBatch.of(list(chain.from_iterable(run_serially({source: scenario}, [calls.copy()], running))))


@dataclass(frozen=True, eq=False)
class CellBatch:
    """A bundle's cells, in a form that the driver unpickles fast.

    `bare` are the cells without their measures. `arrays` has each statistic as the places of its cells and one array.
    """

    bare: list[Cell]
    arrays: list[tuple[ArrayKey, list[int], np.ndarray]]

    @classmethod
    def of(cls, cells: list[Cell]) -> Self:
        found: dict[ArrayKey, dict[int, np.ndarray]] = defaultdict(dict)
        for place, cell in enumerate(cells):
            for key, values in cell.measures.items():
                found[key][place] = values
        arrays = [(key, list(own), np.stack(list(own.values()))) for key, own in found.items()]
        return cls([replace(cell, measures={}, node=node_name()) for cell in cells], arrays)

    def cells(self) -> list[Cell]:
        for key, places, stacked in self.arrays:
            key = _shared(key)
            for place, values in zip(places, stacked, strict=True):
                self.bare[place].measures[key] = values
        return self.bare


@lru_cache(maxsize=1024)
def _shared(key: ArrayKey) -> ArrayKey:
    """The one copy of a key that all cells share, which is quick to compare with itself."""
    return key
