"""Fans a study out over Ray, with bounds on the tasks in flight and on the splits alive."""

import socket
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from time import monotonic
from typing import Any

import ray

from coldray.study.cell import Cell
from coldray.study.plan import Plan
from coldray.study.tasks import CellTask, DonorTask, SplitTask, check_memory, donor_memory, split_memory
from coldray.study.work import evaluate_cell, prepare_split, train_donor

# Each CPU has a task waiting while it runs one, and an autoscaler sees demand beyond what it has.
_TASKS_PER_CPU = 3
_REFRESH_SECONDS = 5


def _evaluate_here(*arguments: Any) -> Cell:
    node = f"{socket.gethostname()}/{ray.get_runtime_context().get_node_id()[:8]}"
    return replace(evaluate_cell(*arguments), node=node)


@dataclass(eq=False)
class _Split:
    """A split that is alive. Its artifacts leave the store when the last task that holds this is done."""

    known: Any
    exam: Any
    cells_left: int


class Dispatcher:
    """Artifacts are returned by tasks, never put, so that Ray can make them again when a node is lost."""

    def __init__(self, plan: Plan, tasks: Iterable[SplitTask], cpus: int | None) -> None:
        self._plan, self._splits, self._cpus = plan, iter(tasks), cpus
        # An autoscaling cluster may have no worker yet, and then nothing can be known.
        if nodes := _nodes():
            check_memory(plan, max(node.get("memory", 0) for node in nodes), "the largest Ray node")
        self._measure_cluster()
        self._splitter = ray.put(plan.splitter)
        self._running: dict[Any, tuple[_Split, DonorTask | CellTask]] = {}
        self._donors: deque[tuple[_Split, SplitTask, DonorTask]] = deque()
        self._cells: deque[tuple[_Split, Any, CellTask]] = deque()
        self._alive = 0
        self._remote = cache(_remote)

    def run(self) -> Iterator[list[Cell]]:
        try:
            while True:
                if monotonic() - self._measured > _REFRESH_SECONDS:
                    self._measure_cluster()
                while len(self._running) < self._most_tasks and self._submit_next():
                    pass
                if not self._running:
                    return
                yield [cell for reference in self._wait() if (cell := self._collect(reference))]
        finally:
            for reference in self._running:
                ray.cancel(reference)

    def _measure_cluster(self) -> None:
        nodes = _nodes()
        cpus = max(1, int(sum(node["CPU"] for node in nodes)))
        self._most_tasks = self._cpus if self._cpus and self._cpus < cpus else _TASKS_PER_CPU * cpus + 1
        donors = {entry.donor for entry in self._plan.entries}
        artifacts = (split_memory(self._plan) + sum(donor_memory(self._plan, donor) for donor in donors)) // 2
        store = sum(node.get("object_store_memory", 0) for node in nodes)
        self._most_splits = int(max(1, min(store // artifacts, 1.5 * cpus + 1)))
        self._measured = monotonic()

    def _submit_next(self) -> bool:
        """Donors go first: they take longest, and all else waits for them."""
        if self._donors:
            split, task, fit = self._donors.popleft()
            arguments = (split.known, fit.donor, task.seed, task.fold, fit.repeat)
            self._running[self._remote(train_donor, fit.memory).remote(*arguments)] = split, fit
        elif self._alive < self._most_splits and (new := next(self._splits, None)):
            self._open(new)
        elif self._cells:
            split, donor, cell = self._cells.popleft()
            inputs = (split.known, split.exam, donor, cell.key, cell.method, cell.layout)
            self._running[self._remote(_evaluate_here, cell.memory).remote(*inputs)] = split, cell
        else:
            return False
        return True

    def _open(self, task: SplitTask) -> None:
        known, exam = self._remote(prepare_split, task.memory, 2).remote(
            self._splitter, self._plan.layout, task.seed, task.fold
        )
        split = _Split(known, exam, sum(len(fit.cells) for fit in task.donors))
        self._alive += 1
        for fit in task.donors:
            if fit.donor is None:
                self._cells.extend((split, None, cell) for cell in fit.cells)
            else:
                self._donors.append((split, task, fit))

    def _wait(self) -> list[Any]:
        running = list(self._running)
        ready = ray.wait(running, timeout=0.5, fetch_local=False)[0]
        if ready and len(running) > 16:
            return ray.wait(running, num_returns=len(running), timeout=0, fetch_local=False)[0]
        return ready

    def _collect(self, reference: Any) -> Cell | None:
        split, task = self._running.pop(reference)
        if isinstance(task, DonorTask):
            self._cells.extend((split, reference, cell) for cell in task.cells)
            return None
        split.cells_left -= 1
        self._alive -= not split.cells_left
        try:
            return ray.get(reference)
        except ray.exceptions.RayError as error:
            cause = getattr(error, "cause", error)
            return Cell(
                task.key, "failed", f"{type(cause).__name__}: {''.join(str(cause).strip().splitlines()[:1])[:300]}"
            )


def _remote(function: Any, memory: int, returns: int = 1) -> Any:
    return ray.remote(num_cpus=1, memory=memory, num_returns=returns, max_retries=3)(function)


def _nodes() -> list[dict[str, float]]:
    """The resources of each node that can run tasks."""
    return [node["Resources"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
