"""A board on which workers post the calls that they start, since Ray tells the driver only when one ends.

The board's process imports this module, which therefore imports none of the numerical libraries.
"""

import math
from time import monotonic
from typing import Any, NamedTuple

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

_POLL_SECONDS = 0.25


class Start(NamedTuple):
    """The start of the call at a `place` in a task, or with None the end of the last that was posted.

    `witness` is an object that lives as long as the call's worker does, if one was asked for.
    """

    seconds_ago: float
    place: int | None
    witness: Any


class _Board:
    def __init__(self) -> None:
        self._posted: dict[str, tuple[float, int | None, Any]] = {}

    def post(self, task: str, place: int | None, seconds_ago: float, witness: list[Any]) -> None:
        self._posted[task] = monotonic() - seconds_ago, place, witness[0]

    def take(self) -> dict[str, Start]:
        posted, self._posted = self._posted, {}
        return {task: Start(monotonic() - at, place, witness) for task, (at, place, witness) in posted.items()}


class Starts:
    """The driver's side of the board, which is one small actor. Neither the driver nor a worker ever waits for it."""

    def __init__(self) -> None:
        here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=True)
        placed = ray.remote(_Board).options(num_cpus=0, scheduling_strategy=here, max_restarts=-1, max_task_retries=-1)
        board: Any = placed.remote()
        self.board = board
        self._asked, self._asked_at = self.board.take.remote(), -math.inf

    def news(self) -> dict[str, Start]:
        """Each task's latest start that has not been told yet. A task that Ray tries again starts again."""
        if monotonic() - self._asked_at < _POLL_SECONDS or not ray.wait([self._asked], timeout=0)[0]:
            return {}
        starts: dict[str, Start] = ray.get(self._asked)
        self._asked, self._asked_at = self.board.take.remote(), monotonic()
        return starts


def worker_lives(witness: Any) -> bool | None:
    """Whether a witness's worker lives. It is None where Ray cannot tell yet, as while a node does not answer."""
    try:
        ray.get(witness, timeout=1)
    except ray.exceptions.GetTimeoutError:
        return None
    except ray.exceptions.ObjectLostError:
        return False
    return True
