"""Runs the work functions in this process, on artifacts that behave as those in Ray's store do."""

import operator
import socket
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

from coldray.core.fitting import describe
from coldray.execution.timeouts import Ended, TimedProcess
from coldray.study.calls import SCENARIO, Call
from coldray.study.cell import Cell
from coldray.study.plan import Plan
from coldray.study.running_calls import RunningCalls
from coldray.utils.immutable import frozen


def run_serially(plan: Plan, trials: Iterable[list[Call]], running: RunningCalls) -> Generator[list[Cell], None, None]:
    """Each cell as it is done. Under a time limit, donors and cells run in one other process."""
    return run_in_turn({SCENARIO: plan.scenario}, trials, running, plan.study.cell_timeout)


def run_in_turn(
    given: Mapping[Call, Any], trials: Iterable[list[Call]], running: RunningCalls, limit: float | None = None
) -> Generator[list[Cell], None, None]:
    """The same, from the results that are `given`."""
    node = socket.gethostname()
    results = WeakKeyDictionary({call: [frozen(result)] for call, result in given.items()})
    with ExitStack() as stack:
        timed: Callable[..., Any] = stack.enter_context(closing(TimedProcess(limit))).call if limit else operator.call

        def run(call: Call) -> Any:
            arguments = call.bound(results, operator.call)
            if not call.name:
                return call.function(*arguments)
            running.start(call)
            try:
                return timed(call.function, *arguments)
            except Ended as reason:
                return call.failed(str(reason))
            except Exception as error:
                return call.failed(_unshared(error))
            finally:
                running.end(call)

        for calls in trials:
            for call in calls:
                if call.key:
                    yield [replace(run(call), node=node)]
                else:
                    results[call] = _shared(call, run(call))
            calls.clear()


def _shared(call: Call, result: Any) -> list[Callable[[], Any]]:
    try:
        return [frozen(one) for one in (result if call.returns > 1 else [result])]
    except Exception as error:
        return [frozen(call.failed(_unshared(error)))] * call.returns


def _unshared(error: Exception) -> str:
    return f"its scores cannot be shared: {describe(error)}"
