"""Precomputations: work that several methods of a trial would each do, such as the search for neighbours."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Protocol, runtime_checkable

from numpy.random import Generator

from coldray.core.content import Content
from coldray.core.training import SearchSpace, Size, Training
from coldray.linalg.neighbour_search import USUAL_DEPTH, search


@dataclass(frozen=True)
class Precomputation(ABC):
    """Work whose result is left in the cache of some content. Among equal ones, the largest `extent` serves all."""

    extent: int = field(default=0, compare=False, kw_only=True)
    needs_donor: ClassVar[bool] = False

    @abstractmethod
    def compute(self, train: Training, tested: Sequence[Content], rng: Generator) -> None:
        """Fill the caches. `rng` is the one that a method is fitted with. With `needs_donor`, `tested` is empty."""


@runtime_checkable
class HasPrecomputations(Protocol):
    """A built-in method that lists the work that it could share with others."""

    def precomputations(self, space: SearchSpace, size: Size) -> list[Precomputation]: ...


@dataclass(frozen=True)
class Neighbourhood(Precomputation):
    """The search for the neighbours of the test items, or of the validation items. Its `extent` is its depth."""

    of_validation: bool

    def compute(self, train: Training, tested: Sequence[Content], rng: Generator) -> None:
        if self.of_validation:
            search(train.warm.content, train.validation.content, self.extent, train.exact_up_to)
            return
        for cold in tested:
            search((train.final or train).warm.content, cold, self.extent, train.exact_up_to)


def search_depth(k: int | None, space: SearchSpace) -> int:
    """How deep to search for this k, so that the other values of the grid need no search of their own."""
    deepest = max((value or 0 for value in space.grid.get("k", ())), default=0)
    return max(k or 0, min(deepest, USUAL_DEPTH) if space.climbed else deepest)


def neighbourhoods(k: int | None, space: SearchSpace, *, stacked: bool = False) -> list[Precomputation]:
    """The searches of a method with this k. One that is tuned or `stacked` also scores the validation items."""
    depth, sides = search_depth(k, space), (False, True) if stacked or space.grid else (False,)
    return [Neighbourhood(of_validation, extent=depth) for of_validation in sides if depth]
