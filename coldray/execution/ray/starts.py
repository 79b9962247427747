"""A board on which workers post the calls that they start, since Ray tells the driver only when one ends.

The board's process imports this module, which therefore imports none of the numerical libraries.
"""

import math
from time import monotonic
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

_POLL_SECONDS = 0.25


class _Board:
    def __init__(self) -> None:
        self._posted: dict[str, Any] = {}

    def post(self, task: str, witness: list[Any]) -> None:
        self._posted[task] = witness[0]

    def take(self) -> dict[str, Any]:
        posted, self._posted = self._posted, {}
        return posted


class Starts:
    """The driver's side of the board, which is one small actor. Neither the driver nor a worker ever waits for it."""

    def __init__(self) -> None:
        here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=True)
        placed = ray.remote(_Board).options(num_cpus=0, scheduling_strategy=here, max_restarts=-1, max_task_retries=-1)
        board: Any = placed.remote()
        self.board = board
        self._asked, self._asked_at = self.board.take.remote(), -math.inf

    def news(self) -> dict[str, Any]:
        """The tasks that have started, or started again, since the last news.

        Under a time limit each has a witness, which is an object that lives as long as the task's worker does.
        """
        if monotonic() - self._asked_at < _POLL_SECONDS or not ray.wait([self._asked], timeout=0)[0]:
            return {}
        starts: dict[str, Any] = ray.get(self._asked)
        self._asked, self._asked_at = self.board.take.remote(), monotonic()
        return starts

    def close(self) -> None:
        """End the actor. Ray would print a warning if the last question were still unanswered."""
        ray.wait([self._asked], timeout=1)
        ray.kill(self.board)


def worker_lives(witness: Any) -> bool | None:
    """Whether a witness's worker lives. It is None where Ray cannot tell yet, as while a node does not answer."""
    try:
        ray.get(witness, timeout=1)
    except ray.exceptions.GetTimeoutError:
        return None
    except ray.exceptions.ObjectLostError:
        return False
    return True
