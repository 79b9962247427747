"""The dispatcher, which fans a study out over Ray with bounds on the work in flight and on the trials alive."""

import heapq
import math
import pickle
from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, wraps
from time import monotonic
from typing import Any
from weakref import WeakKeyDictionary

import ray

from coldray.core.needs import Needs
from coldray.execution.heap import LARGE_CALL, release_free_memory
from coldray.execution.ray.bundles import bundle, has_independent_trials, run_bundle
from coldray.execution.ray.cluster import Cluster, installed, node_name
from coldray.execution.ray.starts import Starts, worker_lives
from coldray.study.calls import SCENARIO, Call, Takers
from coldray.study.cell import Cell
from coldray.study.compilation import compile_all, compile_replay, compile_scoring
from coldray.study.demands import trial_bytes
from coldray.study.estimates import cell_costs, is_predictable
from coldray.study.plan import Plan
from coldray.study.running_calls import RunningCalls, timed_out

# Each CPU or GPU has work waiting while it runs some, and an autoscaler sees demand beyond what it has.
_CALLS_PER_PROCESSOR = 3
# From this many CPUs on, a study with a split for each of them sends whole trials.
_CPUS_FOR_BUNDLES = 128
# Filling a large cluster takes seconds, and finished cells are not to wait for that.
_SUBMIT_SECONDS = 0.5


@dataclass(eq=False)
class _RayTask:
    """A call on its way to a worker. A bundle has its calls as `parts`.

    `needs` are the call's, with the optional GPUs that it was granted. `waits` counts the calls that it still needs.
    Earlier trials are sent first, so that these end and make room, and within a trial the longest tasks.
    """

    call: Call
    needs: Needs
    trial: int
    seconds: float = 0
    waits: int = 0
    parts: Sequence[Call] = ()
    references: tuple[Any, ...] = ()
    witness: Any = None

    def __lt__(self, other: "_RayTask") -> bool:
        return (self.trial, -self.seconds) < (other.trial, -other.seconds)


class Dispatcher:
    """The driver's loop. Artifacts are returned by calls, never put, so that Ray can remake those of a lost node."""

    def __init__(self, plan: Plan, trials: Iterable[list[Call]], cpus: int | None, running: RunningCalls) -> None:
        self._trials, self._cpus, self._cluster = enumerate(trials), cpus or math.inf, Cluster(plan, cpus)
        self._splits, self._trial_bytes, self._limit = len(plan.splits), trial_bytes(plan), plan.study.cell_timeout
        # A time limit needs a process for each call.
        self._may_bundle = self._limit is None and has_independent_trials(plan)
        self._costs = cell_costs(plan) | {one.key: math.inf for one in plan.entries if not is_predictable(one.method)}
        self._results: WeakKeyDictionary[Call, tuple[Any, ...]] = WeakKeyDictionary(
            {SCENARIO: (ray.put(plan.scenario),)}
        )
        release_free_memory()
        self._waiting_for: dict[Call, list[_RayTask]] = defaultdict(list)
        # By whether they are cells, and whether they need a GPU: a queue for a busy GPU must not hold the CPUs up.
        self._ready: dict[tuple[bool, bool], list[_RayTask]] = defaultdict(list)
        self._in_flight: dict[Any, _RayTask] = {}
        self._running, self._takers = running, Takers()
        # For each trial that is alive, the number of its tasks that have not ended.
        self._tasks_left: dict[int, int] = {}
        self._needs_in_flight: Counter[Needs] = Counter()
        self._remote = cache(self._make_remote)
        # On a fresh install, every worker would otherwise compile every kernel, and all at the same time.
        self._to_compile = (compile_replay, compile_scoring) if plan.scenario.replays_visits else ()

    def run(self) -> Generator[list[Cell], None, None]:
        """The cells as they arrive: a list at least every second, which may be empty."""
        self._starts = Starts()
        for function in self._to_compile:
            ray.remote(max_retries=0)(function).remote()
        try:
            while True:
                self._cluster.refresh()
                until = monotonic() + _SUBMIT_SECONDS
                # Donors go first: they take longest, and all else waits for them.
                while self._submit_next(cells=False) or self._open_next() or self._submit_next(cells=True):
                    if self._in_flight and monotonic() > until:
                        break
                if not self._in_flight:
                    return
                cells = [cell for reference in self._wait() for cell in self._collect(reference)]
                self._note_starts()
                yield cells + self._end_overdue()
        finally:
            for reference in self._in_flight:
                # A plug-in may ignore anything gentler, and would then hold a cluster's CPU for ever.
                ray.cancel(reference, force=True)
            self._starts.close()

    def _has_room(self, needs: Needs) -> bool:
        if not self._in_flight:
            return True
        sent = self._needs_in_flight.items()
        if self._cpus < self._cluster.cpus and needs.cpus + sum(one.cpus * count for one, count in sent) > self._cpus:
            return False
        if needs.gpus:
            return sum(one.gpus * count for one, count in sent) <= _CALLS_PER_PROCESSOR * self._cluster.gpus
        without_gpus = sum(one.cpus * count for one, count in sent if not one.gpus)
        return without_gpus + needs.cpus <= _CALLS_PER_PROCESSOR * self._cluster.cpus + 1

    def _open_next(self) -> bool:
        """Queue the next trial, if there is one and the bounds allow it."""
        most = max(1, min(self._cluster.store // self._trial_bytes, int(1.5 * self._cluster.cpus + 1)))
        can_open = len(self._tasks_left) < most and self._has_room(Needs()) and not self._ready[False, False]
        if not can_open or not (following := next(self._trials, None)):
            return False
        trial, calls = following
        is_large = _CPUS_FOR_BUNDLES <= min(self._cluster.cpus, self._cpus) <= self._splits
        whole = bundle(calls.copy(), self._trial_bytes) if self._may_bundle and is_large else None
        if whole and self._cluster.has(whole.needs):
            self._tasks_left[trial] = 1
            self._queue_if_ready(_RayTask(whole, whole.needs, trial, parts=calls.copy()))
        else:
            self._queue_each(calls, trial)
        calls.clear()
        return True

    def _queue_each(self, calls: Sequence[Call], trial: int) -> None:
        self._tasks_left[trial] = len(calls)
        self._takers.expect(calls)
        for call in calls:
            unfinished = [one for one in call.inputs if one not in self._results]
            seconds = self._costs[call.key.donor, call.key.method] if call.key else 0
            task = _RayTask(call, self._cluster.grant(call.needs), trial, seconds, len(unfinished))
            for one in unfinished:
                self._waiting_for[one].append(task)
            self._queue_if_ready(task)

    def _queue_if_ready(self, task: _RayTask) -> None:
        if not task.waits:
            heapq.heappush(self._ready[bool(task.call.key), bool(task.needs.gpus)], task)

    def _submit_next(self, *, cells: bool) -> bool:
        queues = self._ready[cells, True], self._ready[cells, False]
        if (queue := next((one for one in queues if one and self._has_room(one[0].needs)), None)) is None:
            return False
        call = (task := heapq.heappop(queue)).call
        remote = self._remote(call.function, task.needs, call.returns, bool(call.name))
        returned = remote.remote(*call.bound(self._results))
        task.references = tuple(returned) if call.returns > 1 else (returned,)
        self._in_flight[task.references[0]] = task
        self._needs_in_flight[task.needs] += 1
        return True

    def _make_remote(self, function: Callable[..., Any], needs: Needs, returns: int, timed: bool) -> Any:
        # If a bundle's worker dies, its calls are sent one by one, so that a cell that kills workers fails alone.
        retries, board = 0 if function is run_bundle else 3, self._starts.board if timed else None
        placed = ray.remote(
            num_cpus=needs.cpus, num_gpus=needs.gpus, memory=needs.memory, num_returns=returns, max_retries=retries
        )
        return placed(_on_worker(function, needs, board, witnessed=self._limit is not None))

    def _wait(self) -> list[Any]:
        """Some tasks that have ended. A look costs more the more are in flight, so it waits for a share of them."""
        references = list(self._in_flight)
        return ray.wait(references, num_returns=1 + len(references) // 8, timeout=0.25, fetch_local=False)[0]

    def _note_starts(self) -> None:
        if news := self._starts.news():
            for reference, task in self._in_flight.items():
                if (task_id := reference.task_id().hex()) in news:
                    self._running.start(task.call)
                    task.witness = news[task_id]

    def _end_overdue(self) -> list[Cell]:
        """Kill the workers of the calls that are past the time limit. Ray does not try a cancelled call again."""
        if self._limit is None or not (overdue := self._running.longer_than(self._limit)):
            return []
        cells = []
        for reference, task in list(self._in_flight.items()):
            if task.call not in overdue or ray.wait([reference], timeout=0, fetch_local=False)[0]:
                continue
            if lives := worker_lives(task.witness):
                ray.cancel(reference, force=True)
                self._finish(reference, (failure := task.call.failed(timed_out(self._limit)),))
                cells += [failure] if isinstance(failure, Cell) else []
            elif lives is False:
                # It waits to be tried again, and will then have its whole time.
                self._running.end(task.call)
        return cells

    def _finish(self, reference: Any, results: tuple[Any, ...]) -> None:
        """Take a task out of flight, and queue those that waited only for its results."""
        task = self._in_flight.pop(reference)
        self._needs_in_flight[task.needs] -= 1
        self._running.end(task.call)
        self._tasks_left[task.trial] -= 1
        if not self._tasks_left[task.trial]:
            del self._tasks_left[task.trial]
        self._results[task.call] = results
        self._takers.release(task.call, self._results)
        for waiting in self._waiting_for.pop(task.call, ()):
            waiting.waits -= 1
            self._queue_if_ready(waiting)

    def _collect(self, reference: Any) -> list[Cell]:
        """The cells of a task that has ended. Any other result stays in the object store."""
        task = self._in_flight[reference]
        self._finish(reference, task.references)
        if not task.call.key and not task.parts:
            return []
        try:
            result = ray.get(reference)
        except ray.exceptions.RayError as error:
            # A node that joined late may be why.
            self._cluster.refuse_other_installs()
            if not task.call.key:
                self._queue_each(task.parts, task.trial)
                return []
            cause = getattr(error, "cause", error)
            first_line = str(cause).strip().partition("\n")[0]
            result = Cell(task.call.key, "failed", f"{type(cause).__name__}: {first_line[:300]}")
            # A call that takes this cell goes on with its failure.
            self._results[task.call] = (result,)
        return pickle.loads(result) if task.parts else [result]


def _on_worker(function: Callable[..., Any], needs: Needs, board: Any, *, witnessed: bool) -> Callable[..., Any]:
    """A work function as a worker runs it. It posts its start on the `board`, if any, and its cell names the node."""
    drivers, is_large = installed(), needs.memory >= LARGE_CALL

    @wraps(function)
    def run(*arguments: Any) -> Any:
        # A node can join, and be given work, before the driver has seen it.
        if installed() != drivers:
            raise RuntimeError(f"its worker has {installed()}, and the driver has {drivers}")
        if board is not None:
            if witnessed:
                # A new node compiles them, which is no part of the time that a call is given.
                compile_all()
            # In a list, a reference travels as it is.
            board.post.remote(ray.get_runtime_context().get_task_id(), [ray.put(None) if witnessed else None])
        if is_large:
            # The last call's arguments and results were freed only after it.
            release_free_memory()
        result = function(*arguments)
        if is_large:
            release_free_memory()
        return replace(result, node=node_name()) if isinstance(result, Cell) else result

    return run
