"""Tells the driver when a call really starts, since Ray tells it only when one ends."""

import math
from collections.abc import Callable
from functools import wraps
from time import monotonic
from typing import Any, NamedTuple

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

_POLL_SECONDS = 0.25


class Start(NamedTuple):
    """`witness` is an object that lives as long as the call's worker does, if one was asked for.

    `place` says which of a bundle's calls it is, if any.
    """

    task: str
    seconds_ago: float
    witness: Any
    place: int | None


class _Board:
    def __init__(self) -> None:
        self._posted: list[tuple[str, float, Any, int | None]] = []

    def post(self, task: str, witness: list[Any], place: int | None = None, seconds_ago: float = 0.0) -> None:
        self._posted.append((task, monotonic() - seconds_ago, witness[0], place))

    def take(self) -> list[Start]:
        posted, self._posted = self._posted, []
        return [Start(task, monotonic() - at, witness, place) for task, at, witness, place in posted]


class Starts:
    """Workers post to one small actor beside the driver. Neither they nor the driver ever wait for it."""

    def __init__(self, *, witnessed: bool) -> None:
        here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=True)
        placed = ray.remote(_Board).options(num_cpus=0, scheduling_strategy=here, max_restarts=-1, max_task_retries=-1)
        board: Any = placed.remote()
        self._board = board
        self._witnessed = witnessed
        self._asked, self._asked_at = self._board.take.remote(), -math.inf

    def announcing(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """The same function, which first says that it has started."""
        # Not at the top: the board's process imports this module, and needs none of the numerical libraries.
        from coldray.metrics.evaluation import compile_kernel

        board, witnessed = self._board, self._witnessed

        @wraps(function)
        def announced(*arguments: Any) -> Any:
            if witnessed:
                # A new node compiles it, which is no part of the time that a call is given.
                compile_kernel()
            # In a list, a reference travels as it is.
            board.post.remote(ray.get_runtime_context().get_task_id(), [ray.put(None) if witnessed else None])
            return function(*arguments)

        return announced

    def telling(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """The same for a bundle, whose function takes a last argument by which it tells of its slow calls."""
        board = self._board

        def bundle(*arguments: Any) -> Any:
            task = ray.get_runtime_context().get_task_id()
            return function(*arguments, lambda place, seconds: board.post.remote(task, [None], place, seconds))

        return bundle

    def news(self) -> list[Start]:
        """The starts that have not been told yet. A call that Ray tries again starts again."""
        if monotonic() - self._asked_at < _POLL_SECONDS or not ray.wait([self._asked], timeout=0)[0]:
            return []
        starts: list[Start] = ray.get(self._asked)
        self._asked, self._asked_at = self._board.take.remote(), monotonic()
        return starts

    def close(self) -> None:
        ray.kill(self._board)


def worker_lives(witness: Any) -> bool | None:
    """None where Ray cannot tell yet, as while a node does not answer."""
    try:
        ray.get(witness, timeout=1)
    except ray.exceptions.GetTimeoutError:
        return None
    except ray.exceptions.ObjectLostError:
        return False
    return True
