"""Fans a study out over Ray, with bounds on the work in flight and on the trials alive."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, wraps
from time import monotonic
from typing import Any
from weakref import WeakKeyDictionary

import ray

from coldray.core.needs import Needs
from coldray.execution.ray.bundles import bundle, run_bundle, with_independence
from coldray.execution.ray.cluster import Cluster
from coldray.execution.ray.installs import Installs, installed, node_name, require
from coldray.execution.ray.starts import Starts, worker_lives
from coldray.study.calls import SCENARIO, Call
from coldray.study.cell import Cell
from coldray.study.demands import trial_bytes
from coldray.study.estimates import own_seconds
from coldray.study.plan import Plan
from coldray.study.running_calls import RunningCalls, timed_out
from coldray.utils.heap import release_free_memory

# Each CPU or GPU has work waiting while it runs some, and an autoscaler sees demand beyond what it has.
_CALLS_PER_PROCESSOR = 3
# From this many CPUs on, a study with a split for each of them sends whole trials.
_CPUS_FOR_BUNDLES = 128
# A look at the calls in flight costs more the more there are, so past this many the driver looks at intervals.
_MANY_CALLS, _LOOK_SECONDS = 200, 0.25
# Filling a large cluster takes seconds, and finished cells are not to wait for that.
_SUBMIT_SECONDS = 0.5
# Below this, a worker keeps little, and would only have to ask for it again.
_LARGE_CALL = 2 * 2**30


@dataclass(eq=False)
class _Job:
    """A call on its way. `waits` counts the calls that it still needs. `trial` holds its trial's unfinished cells.

    `needs` are the call's, with the optional GPUs that it was granted. A bundle has its calls as `parts`.
    Jobs are sent by their `turn`: earlier trials first, so that these end and make room, and then the longest first.
    """

    call: Call
    trial: set[Call]
    needs: Needs
    turn: tuple[int, float]
    waits: int = 0
    references: tuple[Any, ...] = ()
    witness: Any = None
    parts: Sequence[Call] = ()

    def __lt__(self, other: "_Job") -> bool:
        return self.turn < other.turn


class Dispatcher:
    """Artifacts are returned by calls, never put, so that Ray can make them again when a node is lost."""

    def __init__(self, plan: Plan, trials: Iterable[list[Call]], cpus: int | None, running: RunningCalls) -> None:
        self._trials, self._cpus, self._cluster = with_independence(trials), cpus, Cluster(plan, cpus)
        self._splits, self._costs, self._opened = len(plan.splits), own_seconds(plan), 0
        self._installs = Installs()
        self._installs.refuse_others()
        self._trial_bytes, self._underway, self._limit = trial_bytes(plan), running, plan.study.cell_timeout
        self._results: WeakKeyDictionary[Call, tuple[Any, ...]] = WeakKeyDictionary()
        self._results[SCENARIO] = (ray.put(plan.scenario),)
        release_free_memory()
        self._waiting_for: dict[Call, list[_Job]] = defaultdict(list)
        # By whether they are cells, and whether they need a GPU: a queue for a busy GPU must not hold the CPUs up.
        self._ready: dict[tuple[bool, bool], list[_Job]] = defaultdict(list)
        self._running: dict[Any, _Job] = {}
        self._alive, self._cpus_in_flight, self._gpus_in_flight, self._cpus_beside_gpus = 0, 0, 0.0, 0
        self._remote = cache(self._make_remote)

    def run(self) -> Generator[list[Cell], None, None]:
        self._starts = Starts(witnessed=self._limit is not None)
        try:
            while True:
                self._cluster.refresh()
                until = monotonic() + _SUBMIT_SECONDS
                # Donors go first: they take longest, and all else waits for them.
                while self._submit_next(cells=False) or self._open_next() or self._submit_next(cells=True):
                    if self._running and monotonic() > until:
                        break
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
        if not self._running:
            return True
        if self._cpus and self._cpus < self._cluster.cpus and self._cpus_in_flight + needs.cpus > self._cpus:
            return False
        if needs.gpus:
            return self._gpus_in_flight <= _CALLS_PER_PROCESSOR * self._cluster.gpus
        without_gpus = self._cpus_in_flight - self._cpus_beside_gpus
        return without_gpus + needs.cpus <= _CALLS_PER_PROCESSOR * self._cluster.cpus + 1

    def _open_next(self) -> bool:
        most = max(1, min(self._cluster.store // self._trial_bytes, int(1.5 * self._cluster.cpus + 1)))
        can_open = self._alive < most and self._has_room(Needs()) and not self._ready[False, False]
        calls, independent = next(self._trials, ([], False)) if can_open else ([], False)
        if not calls:
            return False
        self._opened += 1
        whole = bundle(calls.copy(), self._trial_bytes) if independent and self._wants_bundles() else None
        if whole and self._cluster.has(whole.needs):
            self._queue_if_ready(_Job(whole, set(), whole.needs, (self._opened, 0), parts=calls.copy()))
        else:
            self._queue_each(calls, self._opened)
        self._alive += 1
        calls.clear()
        return True

    def _wants_bundles(self) -> bool:
        """A time limit needs a process for each call."""
        cpus = min(self._cluster.cpus, self._cpus or self._cluster.cpus)
        return self._limit is None and _CPUS_FOR_BUNDLES <= cpus <= self._splits

    def _queue_each(self, calls: Sequence[Call], number: int) -> None:
        cells = {call for call in calls if call.key}
        for call in calls:
            unfinished = [one for one in call.inputs if one not in self._results]
            cost = self._costs[call.key.donor, call.key.method] if call.key else 0
            job = _Job(call, cells, self._cluster.grant(call.needs), (number, -cost), len(unfinished))
            for one in unfinished:
                self._waiting_for[one].append(job)
            self._queue_if_ready(job)

    def _queue_if_ready(self, job: _Job) -> None:
        if not job.waits:
            heapq.heappush(self._ready[bool(job.call.key), bool(job.needs.gpus)], job)

    def _submit_next(self, *, cells: bool) -> bool:
        queues = self._ready[cells, True], self._ready[cells, False]
        if (queue := next((one for one in queues if one and self._has_room(one[0].needs)), None)) is None:
            return False
        call = (job := heapq.heappop(queue)).call
        remote = self._remote(call.function, job.needs, call.returns, bool(call.name))
        returned = remote.remote(*call.bound(self._results))
        job.references = tuple(returned) if call.returns > 1 else (returned,)
        self._running[job.references[0]] = job
        self._count(job.needs, 1)
        return True

    def _make_remote(self, function: Callable[..., Any], needs: Needs, returns: int, timed: bool) -> Any:
        signed = _signed(function, large=needs.memory >= _LARGE_CALL)
        if function is run_bundle:
            # If its worker dies, its calls are sent one by one, so that a cell that kills workers fails alone.
            return ray.remote(memory=needs.memory, max_retries=0)(self._starts.telling(signed))
        placed = ray.remote(
            num_cpus=needs.cpus, num_gpus=needs.gpus, memory=needs.memory, num_returns=returns, max_retries=3
        )
        return placed(self._starts.announcing(signed) if timed else signed)

    def _count(self, needs: Needs, sign: int) -> None:
        self._cpus_in_flight += sign * needs.cpus
        self._gpus_in_flight += sign * needs.gpus
        self._cpus_beside_gpus += sign * needs.cpus * bool(needs.gpus)

    def _wait(self) -> list[Any]:
        running = list(self._running)
        if len(running) > _MANY_CALLS:
            return ray.wait(running, num_returns=len(running), timeout=_LOOK_SECONDS, fetch_local=False)[0]
        ready = ray.wait(running, timeout=0.5, fetch_local=False)[0]
        if ready and len(running) > 4:
            return ray.wait(running, num_returns=len(running), timeout=0, fetch_local=False)[0]
        return ready

    def _note_starts(self) -> None:
        if news := self._starts.news():
            jobs = {reference.task_id().hex(): job for reference, job in self._running.items()}
            for start in news:
                if job := jobs.get(start.task):
                    for part in job.parts:
                        self._underway.end(part)
                    if start.place is not None or not job.parts:
                        started = job.call if start.place is None else job.parts[start.place]
                        self._underway.start(started, start.seconds_ago)
                    job.witness = start.witness

    def _end_overdue(self) -> list[Cell]:
        """Kill the workers of the calls that are past the time limit. Ray does not try a cancelled call again."""
        if self._limit is None or not (overdue := self._underway.longer_than(self._limit)):
            return []
        cells = []
        for reference, job in list(self._running.items()):
            if job.call not in overdue or ray.wait([reference], timeout=0, fetch_local=False)[0]:
                continue
            lives = worker_lives(job.witness)
            if lives:
                ray.cancel(reference, force=True)
                self._finish(reference, (failure := job.call.failed(timed_out(self._limit)),))
                cells += [failure] if isinstance(failure, Cell) else []
            elif lives is False:
                # It waits to be tried again, and will then have its whole time.
                self._underway.end(job.call)
        return cells

    def _finish(self, reference: Any, results: tuple[Any, ...]) -> None:
        call = (job := self._running.pop(reference)).call
        self._count(job.needs, -1)
        self._underway.end(call)
        if call.key:
            job.trial.remove(call)
            self._alive -= not job.trial
            return
        self._results[call] = results
        for waiting in self._waiting_for.pop(call, ()):
            waiting.waits -= 1
            self._queue_if_ready(waiting)

    def _collect(self, reference: Any) -> list[Cell]:
        if (job := self._running[reference]).parts:
            return self._collect_bundle(reference)
        self._finish(reference, job.references)
        if not job.call.key:
            return []
        try:
            return [ray.get(reference)]
        except ray.exceptions.RayError as error:
            # A node that joined late may be why.
            self._installs.refuse_others()
            cause = getattr(error, "cause", error)
            first_line = str(cause).strip().partition("\n")[0]
            return [Cell(job.call.key, "failed", f"{type(cause).__name__}: {first_line[:300]}")]

    def _collect_bundle(self, reference: Any) -> list[Cell]:
        job = self._running.pop(reference)
        self._count(job.needs, -1)
        for call in job.parts:
            self._underway.end(call)
        try:
            cells: list[Cell] = ray.get(reference).cells()
        except ray.exceptions.RayError:
            self._queue_each(job.parts, job.turn[0])
            return []
        self._alive -= 1
        return cells


def _signed(function: Callable[..., Any], *, large: bool) -> Callable[..., Any]:
    """The same function, which runs only under the driver's coldray, and whose cells say where they ran."""
    drivers = installed()

    @wraps(function)
    def signed(*arguments: Any) -> Any:
        require(drivers)
        if large:
            # The last call's arguments and results were freed only after it.
            release_free_memory()
        result = function(*arguments)
        if large:
            release_free_memory()
        return replace(result, node=node_name()) if isinstance(result, Cell) else result

    return signed
