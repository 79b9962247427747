"""Fans a study out over Ray, with bounds on the work in flight and on the trials alive."""

import socket
from collections import deque
from collections.abc import Generator, Iterable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import ray

from coldray.core.needs import Needs
from coldray.execution.cluster import Cluster
from coldray.execution.starts import Starts, worker_lives
from coldray.study.calls import CellCall, DonorCall, TrialCall
from coldray.study.cell import Cell
from coldray.study.demands import donor_needs, trial_needs
from coldray.study.plan import Plan
from coldray.study.underway import Underway, timed_out
from coldray.study.work import evaluate_cell, prepare_trial, train_donor

# Each CPU has work waiting while it runs some, and an autoscaler sees demand beyond what it has.
_CALLS_PER_CPU = 3


def _evaluate_here(*arguments: Any) -> Cell:
    node = f"{socket.gethostname()}/{ray.get_runtime_context().get_node_id()[:8]}"
    return replace(evaluate_cell(*arguments), node=node)


@dataclass(eq=False)
class _LiveTrial:
    """A trial's artifacts. They leave the store when the last call that holds this is done."""

    call: TrialCall
    known: Any
    tasks: Any
    cells_left: int


class Dispatcher:
    """Artifacts are returned by calls, never put, so that Ray can make them again when a node is lost."""

    def __init__(self, plan: Plan, calls: Iterable[TrialCall], cpus: int | None, underway: Underway) -> None:
        self._trials, self._cpus, self._cluster = iter(calls), cpus, Cluster(plan, cpus)
        donors = {entry.donor for entry in plan.entries if entry.donor}
        # About half of the memory that making the artifacts takes stays, as the artifacts themselves.
        self._trial_bytes = (trial_needs(plan).memory + sum(donor_needs(plan, one).memory for one in donors)) // 2
        self._scenario = ray.put(plan.scenario)
        self._running: dict[Any, tuple[_LiveTrial, DonorCall | CellCall]] = {}
        self._donors: deque[tuple[_LiveTrial, DonorCall]] = deque()
        self._cells: deque[tuple[_LiveTrial, CellCall, Any]] = deque()
        self._alive = self._cpus_in_flight = 0
        self._remote = cache(_remote)
        self._underway, self._limit = underway, plan.study.cell_timeout
        self._witnesses: dict[DonorCall | CellCall, Any] = {}

    def run(self) -> Generator[list[Cell], None, None]:
        self._starts = Starts(witnessed=self._limit is not None)
        self._announcing = cache(self._starts.announcing)
        try:
            while True:
                self._cluster.refresh()
                while self._submit_next():
                    pass
                if not self._running:
                    return
                cells = [cell for reference in self._wait() for cell in self._collect(reference)]
                self._note_starts()
                yield cells + self._end_overdue()
        finally:
            for reference in self._running:
                # A plug-in may ignore anything gentler, and would then hold a cluster's CPU for ever.
                ray.cancel(reference, force=True)
            self._starts.close()

    def _has_room(self, needs: Needs) -> bool:
        cpus = self._cluster.cpus
        most = self._cpus if self._cpus and self._cpus < cpus else _CALLS_PER_CPU * cpus + 1
        return not self._running or self._cpus_in_flight + needs.cpus <= most

    def _can_open_trial(self) -> bool:
        most = max(1, min(self._cluster.store // self._trial_bytes, int(1.5 * self._cluster.cpus + 1)))
        return self._alive < most and self._has_room(Needs())

    def _submit_next(self) -> bool:
        """Donors go first: they take longest, and all else waits for them."""
        if self._donors:
            if not self._has_room(self._donors[0][1].needs):
                return False
            trial, fit = self._donors.popleft()
            self._submit(train_donor, trial, fit, trial.known, fit.donor, trial.call.seed, trial.call.fold, fit.repeat)
        elif self._can_open_trial() and (new := next(self._trials, None)):
            self._open(new)
        elif self._cells and self._has_room(self._cells[0][1].needs):
            trial, cell, donor = self._cells.popleft()
            inputs = (trial.known, trial.tasks, donor, cell.key, cell.method, cell.calibration)
            self._submit(_evaluate_here, trial, cell, *inputs)
        else:
            return False
        return True

    def _submit(self, function: Any, trial: _LiveTrial, call: DonorCall | CellCall, *arguments: Any) -> None:
        self._running[self._remote(self._announcing(function), call.needs).remote(*arguments)] = trial, call
        self._cpus_in_flight += call.needs.cpus

    def _open(self, call: TrialCall) -> None:
        known, tasks = self._remote(prepare_trial, call.needs, 2).remote(self._scenario, call.seed, call.fold)
        trial = _LiveTrial(call, known, tasks, sum(len(fit.cells) for fit in call.donors))
        self._alive += 1
        for fit in call.donors:
            if fit.donor is None:
                self._cells.extend((trial, cell, None) for cell in fit.cells)
            else:
                self._donors.append((trial, fit))

    def _wait(self) -> list[Any]:
        running = list(self._running)
        ready = ray.wait(running, timeout=0.5, fetch_local=False)[0]
        if ready and len(running) > 16:
            return ray.wait(running, num_returns=len(running), timeout=0, fetch_local=False)[0]
        return ready

    def _note_starts(self) -> None:
        if news := self._starts.news():
            calls = {reference.task_id().hex(): call for reference, (_, call) in self._running.items()}
            for start in news:
                if call := calls.get(start.task):
                    self._underway.start(call, start.seconds_ago)
                    self._witnesses[call] = start.witness

    def _end_overdue(self) -> list[Cell]:
        """Kill the workers of the calls that are past the time limit. Ray does not try a cancelled call again."""
        if self._limit is None or not (overdue := self._underway.longer_than(self._limit)):
            return []
        cells = []
        for reference, (trial, call) in list(self._running.items()):
            if call not in overdue or ray.wait([reference], timeout=0, fetch_local=False)[0]:
                continue
            lives = worker_lives(self._witnesses[call])
            if lives:
                ray.cancel(reference, force=True)
                self._release(reference)
                lost, culprit = (call.cells, "the donor failed: ") if isinstance(call, DonorCall) else ([call], "")
                cells += [Cell(one.key, "failed", culprit + timed_out(self._limit)) for one in lost]
                self._count_done(trial, len(lost))
            elif lives is False:
                # It waits to be tried again, and will then have its whole time.
                self._underway.end(call)
        return cells

    def _release(self, reference: Any) -> tuple[_LiveTrial, DonorCall | CellCall]:
        trial, call = self._running.pop(reference)
        self._cpus_in_flight -= call.needs.cpus
        self._underway.end(call)
        self._witnesses.pop(call, None)
        return trial, call

    def _count_done(self, trial: _LiveTrial, cells: int) -> None:
        trial.cells_left -= cells
        if not trial.cells_left:
            self._alive -= 1

    def _collect(self, reference: Any) -> list[Cell]:
        trial, call = self._release(reference)
        if isinstance(call, DonorCall):
            self._cells.extend((trial, cell, reference) for cell in call.cells)
            return []
        self._count_done(trial, 1)
        try:
            return [ray.get(reference)]
        except ray.exceptions.RayError as error:
            cause = getattr(error, "cause", error)
            first_line = str(cause).strip().partition("\n")[0]
            return [Cell(call.key, "failed", f"{type(cause).__name__}: {first_line[:300]}")]


def _remote(function: Any, needs: Needs, returns: int = 1) -> Any:
    placed = ray.remote(
        num_cpus=needs.cpus, num_gpus=needs.gpus, memory=needs.memory, num_returns=returns, max_retries=3
    )
    return placed(function)
