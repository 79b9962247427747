"""What serving a cell's fitted method would cost."""

import math
from time import perf_counter

from coldray.core.content import Content
from coldray.core.fitting import Fitted
from coldray.core.scores import Scores, row_blocks, vectors
from coldray.serving.serialization import NotSerializable, serialize

_TIMED_USERS = 128


class TimedTransfer:
    """A fitted method that transfers each content once, and notes how long that took."""

    def __init__(self, fitted: Fitted) -> None:
        self._fitted = fitted
        self._done: dict[Content, tuple[Scores, float]] = {}

    def __call__(self, cold: Content) -> Scores:
        if cold not in self._done:
            start = perf_counter()
            # A search that was shared would have to be made alone.
            self._done[cold] = self._fitted(cold), perf_counter() - start + cold.cache.borrowed_seconds
        return self._done[cold][0]

    def costs(self) -> dict[str, float]:
        """From the first transfer. Scores are lazy, so one block of users is timed, and stands for all."""
        scores, seconds = next(iter(self._done.values()))
        (users, items), both = scores.shape, vectors(scores)
        some, start = next(row_blocks(min(users, _TIMED_USERS), 4 * items)), perf_counter()
        scores.block(some)
        seconds += (perf_counter() - start) * users / some.stop
        try:
            size = float(serialize(self._fitted.transfer).size)
        except NotSerializable:
            size = math.nan
        return {"item_seconds": seconds / items, "size_bytes": size, "vector_width": both[0].shape[1] if both else 0}
