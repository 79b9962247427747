"""The serial runner, which makes calls in this process on artifacts that behave as those in Ray's store do."""

import copy
import operator
import socket
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from coldray.core.fitting import describe
from coldray.execution.heap import LARGE_CALL, release_free_memory
from coldray.execution.timeouts import TimedProcess
from coldray.study.calls import Call, Takers
from coldray.study.cell import Cell
from coldray.study.running_calls import RunningCalls
from coldray.utils.immutable import frozen


def run_serially(
    given: Mapping[Call, Any], trials: Iterable[list[Call]], running: RunningCalls, limit: float | None = None
) -> Generator[list[Cell], None, None]:
    """Each cell as it is done, from the results that are `given`. Under a time limit, timed calls run in a child."""
    node, takers = socket.gethostname(), Takers()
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
            except Exception as error:
                # A work function catches its own, so this one is from the child process.
                return call.failed(str(error))
            finally:
                running.end(call)

        for calls in trials:
            takers.expect(calls)
            for call in calls:
                if call.needs.memory >= LARGE_CALL:
                    release_free_memory()
                if call.key:
                    results[call] = [partial(copy.copy, cell := replace(run(call), node=node))]
                    yield [cell]
                else:
                    results[call] = _shared(call, run(call))
                takers.release(call, results)
            calls.clear()


def _shared(call: Call, result: Any) -> list[Callable[[], Any]]:
    try:
        return [frozen(one) for one in (result if call.returns > 1 else [result])]
    except Exception as error:
        return [frozen(call.failed(f"its scores cannot be shared: {describe(error)}"))] * call.returns
