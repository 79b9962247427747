"""The cache of what methods derive from some content, so that no other method or grid point derives it again."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from time import perf_counter
from typing import Any, TypeVar

from coldray.utils.immutable import read_only

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class _Cached:
    value: Any
    seconds: float
    travels: bool


class Cache:
    """A store of read-only results, which is pickled with its content and so travels between processes.

    `used` holds what this process has asked for. `borrowed_seconds` is what other processes spent on making that.
    """

    def __init__(self, arrived: dict[Hashable, _Cached] | None = None) -> None:
        self._arrived = arrived or {}
        self._made: dict[Hashable, _Cached] = {}
        self._scratch: Cache | None = None
        self.used: dict[Hashable, Any] = {}
        self.borrowed_seconds = 0.0

    def once(
        self,
        key: Hashable,
        make: Callable[[], T],
        *,
        serves: Callable[[T], bool] = lambda _: True,
        travels: bool = False,
    ) -> T:
        """Return the value under `key` if it `serves`, or else store what `make` gives.

        Only a value that `travels` is pickled. Its key must name all that it depends on, by hashes.
        """
        entry = self._made.get(key) or self._arrived.get(key)
        if entry is None or not serves(entry.value):
            start = perf_counter()
            entry = self._made[key] = _Cached(read_only(make()), perf_counter() - start, travels)
        elif key not in self.used and key not in self._made:
            self.borrowed_seconds += entry.seconds
        self.used[key] = entry.value
        return entry.value

    def once_per_grid(self, function: Callable[..., T], *arguments: Hashable) -> T:
        """Return `function(*arguments)`, which is kept only within `grid_scope`. Content and scores count by identity.

        It suits what the points of a grid share, and what is too large to keep for longer.
        """
        return (self._scratch or Cache()).once((function, *arguments), lambda: function(*arguments))

    @contextmanager
    def grid_scope(self) -> Iterator[None]:
        """Keep the results of `once_per_grid` until the block ends."""
        self._scratch = Cache()
        try:
            yield
        finally:
            self._scratch = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Cache, (self._arrived | {key: entry for key, entry in self._made.items() if entry.travels},)
