"""A donor or a method that is ready to fit."""

import inspect
import warnings
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from coldray.components import plugins
from coldray.core.needs import Needs
from coldray.core.training import SharedWork, Size
from coldray.errors import InputError
from coldray.methods.donor_tuning import TunedDonor
from coldray.methods.feature_weights import Weighed
from coldray.methods.groundwork import Wish
from coldray.methods.search import Neighbourhood
from coldray.methods.tuning import Tuned

# Ends the label of a component that saw the test items.
CONTAMINATED = " (contaminated)"


class Outside(ABC):
    """Files that stand in for a model."""

    @abstractmethod
    def load(self, split: Any) -> tuple[Any, str]:
        """A donor or method that holds this split's numbers, and a hash of them."""


@dataclass(frozen=True, eq=False)
class Component:
    """`written` is how a study file says it. `objective` is what its `grid`, if it has one, is tuned for.

    A method that is `weighed` is given content under the trial's feature weights. The grid of one that is `quick` is
    climbed, and not searched whole.
    A donor that is `judged` is tried on held-out warm interactions first: the newest, where the study is `timed`.
    """

    label: str
    instance: Any
    grid: dict[str, list[Any]]
    objective: str | None
    contaminated: bool
    written: dict[str, Any]
    fingerprint: str
    weighed: bool = False
    judged: bool = False
    timed: bool = False
    built_in: bool = False
    quick: bool = False

    @property
    def needs_donor(self) -> bool:
        return bool(getattr(self.instance, "needs_donor", True))

    @property
    def needs_time(self) -> bool:
        """Whether it reads `Warm.ages`, so that the study must read the times."""
        return bool(getattr(self.instance, "needs_time", False))

    @property
    def outside(self) -> bool:
        """Whether files stand in for a model."""
        return isinstance(self.instance, Outside)

    def shipped(self, *, tuned: bool = True) -> bytes:
        """What a worker fits."""
        runnable = self.instance
        if tuned and self.judged:
            runnable = TunedDonor(self.instance, self.grid, self.timed)
        elif tuned and self.objective:
            runnable = Tuned(self.instance, self.grid, self.objective, self.quick)
        return plugins.ship(Weighed(runnable) if tuned and self.weighed else runnable, self.instance)

    def wishes(self, size: Size) -> list[Wish]:
        """The work that it could share with other methods."""
        if not self.built_in or not hasattr(self.instance, "groundwork"):
            return []
        pieces = self.instance.groundwork(SharedWork(self.grid, quick=self.quick), size)
        return [Wish(piece, self.weighed) for piece in pieces]

    def searches(self, size: Size) -> bool:
        """Whether it looks for the nearest warm items."""
        return any(isinstance(wish.piece, Neighbourhood) for wish in self.wishes(size))

    def needs(self, size: Size) -> Needs:
        """What it declares, as `needs` and as `memory`, beyond the memory that any work takes."""
        with plugins.blamed(f"{self.label}: its needs(size) failed"):
            needs = self._declared_needs(size)
        with plugins.blamed(f"{self.label}: its memory(size) failed"):
            memory = getattr(self.instance, "memory", None)
            return needs.with_more_memory(Needs(memory=memory(size)).memory if callable(memory) else 0)

    def _declared_needs(self, size: Size) -> Needs:
        needs = getattr(self.instance, "needs", Needs())
        if isinstance(needs, Needs):
            return needs
        if not callable(needs) or not inspect.signature(needs).parameters:
            # The class has a use of its own for the name.
            warnings.warn(f"{self.label}: `needs` is ignored, since it is no coldray.Needs.", stacklevel=1)
            return Needs()
        if not isinstance(given := needs(size), Needs):
            raise InputError(f"{self.label}: needs(size) must return a coldray.Needs, not {repr(given)[:80]}.")
        return given
