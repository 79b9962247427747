"""A piece of work that several methods would each do."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from numpy.random import Generator

from coldray.core.content import Content
from coldray.core.training import Training


@dataclass(frozen=True)
class Precomputation(ABC):
    """A built-in method lists those that it uses in `groundwork(shared, size)`."""

    needs_donor: ClassVar[bool] = False

    @property
    def kind(self) -> Hashable:
        """Of the pieces of one kind, the largest serves all."""
        return self

    @property
    def extent(self) -> int:
        return 0

    @abstractmethod
    def compute(self, train: Training, tested: Sequence[Content], rng: Generator) -> None:
        """`rng` is the one that a method is fitted with. A piece that needs a donor is given no test items."""
