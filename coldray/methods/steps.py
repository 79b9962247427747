"""The general steps that transfers are made of. They hold only data, so that a fitted method can be saved."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from coldray.core.content import Content, Matrix
from coldray.core.scores import Fold, Gathered, Scores, VisitScorer, folding_product
from coldray.core.training import Transfer

Step = Callable[[Any], Any]


@dataclass(frozen=True, eq=False)
class Chain:
    """Each step is given what the one before it gave."""

    steps: tuple[Step, ...]

    def __call__(self, given: Any) -> Any:
        for step in self.steps:
            given = step(given)
        return given


def chain(*steps: Step) -> Chain:
    return Chain(steps)


@dataclass(frozen=True, eq=False)
class OncePerContent:
    """A transfer that scores each distinct content once. BLAS would give equal columns different last bits."""

    transfer: Transfer

    def __call__(self, cold: Content) -> Scores:
        distinct, place = cold.cache.once_per_grid(_distinct, cold)
        return self.transfer(cold) if distinct is cold else Gathered(self.transfer(distinct), place)


def _distinct(content: Content) -> tuple[Content, np.ndarray]:
    first, place = content.distinct()
    return content if len(first) == len(content) else content.take(first).with_cache_of(content), place


def once_per_content(*steps: Step) -> Transfer:
    """The transfer that takes these steps from content to scores, under which equal contents tie exactly."""
    return OncePerContent(chain(*steps))


@dataclass(frozen=True, eq=False)
class Each:
    """A list of what each step makes of the same thing."""

    steps: tuple[Step, ...]

    def __call__(self, given: Any) -> list[Any]:
        return [step(given) for step in self.steps]


@dataclass(frozen=True, eq=False)
class Linear:
    """From content to vectors, by weights on its narrow and on its wide columns."""

    narrow: np.ndarray
    wide: np.ndarray
    intercept: np.ndarray | float = 0.0

    def __call__(self, cold: Content) -> np.ndarray:
        return cold.narrow @ self.narrow + cold.wide @ self.wide + self.intercept


@dataclass(frozen=True, eq=False)
class Affine:
    """A layer. `weights` is a matrix, (inputs, outputs), or one number for each column."""

    weights: np.ndarray
    bias: np.ndarray | float = 0.0

    def __call__(self, vectors: Matrix) -> np.ndarray:
        return (vectors @ self.weights if self.weights.ndim == 2 else vectors * self.weights) + self.bias


@dataclass(frozen=True, eq=False)
class Rectifier:
    """The ReLU, or with a `slope` below zero the leaky one."""

    slope: float = 0.0

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        return np.maximum(vectors, self.slope * vectors)


@dataclass(frozen=True, eq=False)
class ForUsers:
    """From item vectors to their inner products with `users`, (users, width). `fold` gives those of visitors."""

    users: Matrix
    fold: Fold | None = None

    def __call__(self, items: Matrix) -> Scores:
        return folding_product(self.users, items, self.fold)


@dataclass(frozen=True, eq=False)
class Mixing:
    """From weights, (cold items, columns of `scores`), to those sums of the columns."""

    scores: Scores

    def __call__(self, weights: Matrix) -> Scores:
        return self.scores.mix(weights)


@dataclass(frozen=True, eq=False)
class AtVisits:
    """From scores to the same, which a launch passes through `score` at each visit."""

    score: VisitScorer

    def __call__(self, scores: Scores) -> Scores:
        return scores.by_visit(self.score)
