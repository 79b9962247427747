"""One visit, as the live state and the inventory show it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from coldray.core.content import Content
from coldray.core.visits import Visit
from coldray.ranking.inventory import Inventory
from coldray.ranking.state import History, LiveState
from coldray.utils.jit import njit
from coldray.utils.time_units import DAY


@dataclass(frozen=True, eq=False)
class SeenVisit(Visit):
    """The visit of `user` at `moment`.

    `items` are its candidates in the `inventory`, and `born` is when each appeared. A history that is `given` takes the
    place of the state's.
    """

    state: LiveState
    inventory: Inventory
    user: int
    moment: int
    items: np.ndarray
    born: np.ndarray
    given: History | None = None

    @cached_property
    def taken(self) -> History:
        return self.given or self.state.history(self.user)

    @property
    def time(self) -> np.datetime64:
        return np.datetime64(self.moment, "us")

    @property
    def ages(self) -> np.ndarray:
        return (self.moment - self.born) * (1 / DAY)

    @property
    def events(self) -> np.ndarray:
        return self.state.items.pairs[self.items]

    def log_decayed(self, half_life: float) -> np.ndarray:
        return _less(
            self.state.level(half_life), self.items.astype(np.int32, copy=False), self.moment / (half_life * DAY)
        )

    @property
    def content(self) -> Content:
        return self.inventory.content.take(self.items)

    @property
    def history(self) -> Content:
        return self.inventory.content.take(self.taken.items)

    @property
    def history_ages(self) -> np.ndarray:
        return (self.moment - self.taken.times) / DAY


@njit(cache=True, nogil=True)
def _less(values: np.ndarray, places: np.ndarray, amount: float) -> np.ndarray:
    """`values[places] - amount` in one pass, which every visit makes over all its candidates."""
    found = np.empty(len(places))
    for at in range(len(places)):
        found[at] = values[np.uint32(places[at])] - amount
    return found
