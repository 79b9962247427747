"""What was derived from some content, kept beside it so that other methods need not derive it again."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from time import perf_counter
from typing import Any, TypeVar

from coldray.utils.immutable import read_only

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class _Kept:
    value: Any
    seconds: float
    travels: bool


class Cache:
    """A key must name all that its value depends on, by hashes, since a shelf travels between processes.

    `used` is what has been asked for in this process. `borrowed_seconds` is what another spent on making that.
    """

    def __init__(self, arrived: dict[Hashable, _Kept] | None = None) -> None:
        self._arrived = arrived or {}
        self._made: dict[Hashable, _Kept] = {}
        self.used: dict[Hashable, Any] = {}
        self.borrowed_seconds = 0.0

    def once(
        self,
        key: Hashable,
        make: Callable[[], T],
        *,
        serves: Callable[[T], bool] = lambda _: True,
        travels: bool = True,
    ) -> T:
        """What is kept under this key if it `serves`, or else what `make` gives."""
        kept = self._made.get(key) or self._arrived.get(key)
        if kept is None or not serves(kept.value):
            start = perf_counter()
            kept = self._made[key] = _Kept(read_only(make()), perf_counter() - start, travels)
        elif key not in self.used and key not in self._made:
            self.borrowed_seconds += kept.seconds
        self.used[key] = kept.value
        return kept.value

    def take_in(self, other: "Cache") -> None:
        """Add what has arrived on another shelf."""
        self._arrived = self._arrived | other._arrived

    def additions(self) -> "Cache":
        """What was made here, as it would arrive elsewhere."""
        return Cache({key: kept for key, kept in self._made.items() if kept.travels})

    def __reduce__(self) -> tuple[Any, ...]:
        return Cache, (self._arrived | self.additions()._arrived,)
