"""A donor or a method that is ready to fit."""

import warnings
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from coldray.components import plugins
from coldray.core.needs import Needs
from coldray.core.training import Size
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
    """`written` is how a study file says it. `objective` is what its `grid`, if it has one, is tuned for."""

    label: str
    instance: Any
    grid: dict[str, list[Any]]
    objective: str | None
    contaminated: bool
    written: dict[str, Any]
    fingerprint: str

    @property
    def needs_donor(self) -> bool:
        return bool(getattr(self.instance, "needs_donor", True))

    @property
    def outside(self) -> bool:
        """Whether files stand in for a model."""
        return isinstance(self.instance, Outside)

    def shipped(self, *, tuned: bool = True) -> bytes:
        """What a worker fits."""
        runnable = Tuned(self.instance, self.grid, self.objective) if tuned and self.objective else self.instance
        return plugins.ship(runnable, self.instance)

    def needs(self, size: Size) -> Needs:
        """What it declares, as `needs` and as `memory`, beyond the memory that any work takes."""
        needs = getattr(self.instance, "needs", Needs())
        needs = needs(size) if callable(needs) else needs
        if not isinstance(needs, Needs):
            warnings.warn(f"{self.label}: `needs` is ignored, since it is no coldray.Needs.", stacklevel=1)
            needs = Needs()
        memory = getattr(self.instance, "memory", None)
        return needs.with_more_memory(memory(size) if callable(memory) else 0)
