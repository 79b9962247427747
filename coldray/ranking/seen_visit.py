"""One visit, as the live state and the inventory show it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from coldray.core.content import Content
from coldray.core.visits import Visit
from coldray.ranking.inventory import Inventory
from coldray.ranking.state import History, LiveState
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
        return (self.moment - self.born) / DAY

    @property
    def events(self) -> np.ndarray:
        return self.state.items.pairs[self.items]

    def log_decayed(self, half_life: float) -> np.ndarray:
        """The base-2 logarithm of `decayed`, which never underflows."""
        return self.state.level(half_life)[self.items] - self.moment / (half_life * DAY)

    def decayed(self, half_life: float) -> np.ndarray:
        logarithms = self.log_decayed(half_life)
        # What would underflow is slow to compute.
        return np.exp2(logarithms, out=np.zeros(len(logarithms)), where=logarithms > np.finfo(float).minexp)

    @property
    def content(self) -> Content:
        return self.inventory.content.take(self.items)

    @property
    def history(self) -> Content:
        return self.inventory.content.take(self.taken.items)

    @property
    def history_ages(self) -> np.ndarray:
        return (self.moment - self.taken.times) / DAY
