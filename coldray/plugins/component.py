"""A donor or a method that is ready to fit."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from coldray.core.needs import Needs
from coldray.core.training import SearchSpace, Size
from coldray.core.traits import HasMemory, HasNeeds, Traits
from coldray.methods.neighbours import HasNeighbours, search_depth
from coldray.plugins import loader
from coldray.tuning.donor_search import TunedDonor
from coldray.tuning.feature_weights import Weighed
from coldray.tuning.grid_search import Tuned
from coldray.tuning.shared_work import CacheRequest

# Ends the label of a component that saw the test items.
CONTAMINATED = " (contaminated)"


class External(ABC):
    """Files that stand in for a model."""

    @abstractmethod
    def load(self, split: Any) -> tuple[Any, str]:
        """A donor or method that holds this split's numbers, and a hash of them."""


@dataclass(frozen=True, eq=False)
class Component:
    """`written` is how a study file says it. `objective` is what its `grid`, if it has one, is tuned for.

    A method that is `weighed` is given content under the trial's feature weights. The grid of one that is `quick` is
    climbed, and not searched whole.
    A donor that is `judged` is tried on held-out warm interactions first. One whose list is `shown` is tuned for that.
    """

    label: str
    instance: Any
    traits: Traits
    grid: dict[str, list[Any]]
    objective: str | None
    contaminated: bool
    written: dict[str, Any]
    fingerprint: str
    weighed: bool = False
    judged: bool = False
    shown: bool = False
    built_in: bool = False
    quick: bool = False

    @property
    def external(self) -> bool:
        """Whether files stand in for a model."""
        return isinstance(self.instance, External)

    def shipped(self, *, tuned: bool = True) -> bytes:
        """What a worker fits."""
        runnable = self.instance
        if tuned and self.judged:
            runnable = TunedDonor(self.instance, self.grid, self.shown)
        elif tuned and self.objective:
            runnable = Tuned(self.instance, self.grid, self.objective, self.quick)
        return loader.ship(Weighed(runnable) if tuned and self.weighed else runnable, self.instance)

    @property
    def cache_requests(self) -> list[CacheRequest]:
        """Its searches for the nearest warm items. One that is tuned or stacks also scores the validation items."""
        if not self.built_in or not isinstance(self.instance, HasNeighbours):
            return []
        depth = search_depth(self.instance.k, SearchSpace(self.grid, self.quick))
        sides = (False, True) if self.grid or self.traits.refits else (False,)
        return [CacheRequest(depth, of_validation, self.weighed) for of_validation in sides if depth]

    def needs(self, size: Size) -> Needs:
        """What it declares, as `needs` and as `memory`, beyond the memory that any work takes."""
        with loader.blamed(f"{self.label}: its needs or memory cannot be told"):
            declared = self.instance.needs if isinstance(self.instance, HasNeeds) else Needs()
            needs = declared(size) if callable(declared) else declared
            if not isinstance(needs, Needs):
                raise TypeError(f"needs must give a coldray.Needs, not {repr(needs)[:80]}")
            if isinstance(self.instance, HasMemory) and callable(self.instance.memory):
                return needs.with_more_memory(Needs(memory=self.instance.memory(size)).memory)
            return needs
