"""Methods that borrow the donor's view of the nearest warm items."""

from dataclasses import dataclass
from typing import ClassVar, Protocol, runtime_checkable

import numpy as np
from numpy.random import Generator

from coldray.core.scores import Scores
from coldray.core.training import Grid, SearchSpace, Training, Transfer
from coldray.errors import Unsupported
from coldray.linalg.neighbour_search import USUAL_DEPTH, Finder, Neighbours, Weigh, by_similarity, equally
from coldray.methods.steps import Step, once_per_content
from coldray.utils.constraints import Count, Positive

K_GRID: Grid = {"k": (5, 10, 20, 40, 80, 160)}
# With more warm items, a hill climb ends at the usual depth: deeper lists for all cold items would take gigabytes.
_MOST_WARM_TO_GO_DEEPER = 200_000


@runtime_checkable
class HasNeighbours(Protocol):
    """A built-in method that searches for each cold item's `k` nearest warm items, unless `k` is None."""

    k: int | None


def search_depth(k: int | None, space: SearchSpace) -> int:
    """How deep to search for this k, so that the other values of the grid need no search of their own."""
    deepest = max((value or 0 for value in space.grid.get("k", ())), default=0)
    return max(k or 0, min(deepest, USUAL_DEPTH) if space.climbed else deepest)


def finder(train: Training, k: int) -> Finder:
    """The step from cold content to its k nearest warm items."""
    space = train.search_space
    is_climbed = space.climbed and k in space.grid.get("k", ())
    if is_climbed and k > USUAL_DEPTH and len(train.warm.content) > _MOST_WARM_TO_GO_DEEPER:
        raise Unsupported(f"climbs to at most {USUAL_DEPTH} neighbours in so large a catalogue")
    return Finder(train.warm.content, k, search_depth(k, space), train.exact_up_to)


@dataclass(frozen=True, eq=False)
class Average:
    """From neighbours to the mean of their `scores`, with weights in proportion to `weigh(similarity)`."""

    scores: Scores
    weigh: Weigh

    def __call__(self, near: Neighbours) -> Scores:
        return near.average(self.scores, self.weigh)


@dataclass(frozen=True)
class Softmax:
    temperature: float

    def __call__(self, similarity: np.ndarray) -> np.ndarray:
        # Beyond 700 the exponential would underflow to a row of zeros.
        return np.exp(np.maximum((similarity - 1) / self.temperature, -700))


@dataclass(frozen=True)
class _ByNeighbours:
    k: Count = 20
    grid: ClassVar[Grid] = K_GRID

    def _averaged(self, train: Training, scores: Scores, weigh: Weigh, *then: Step) -> Transfer:
        return once_per_content(finder(train, self.k), Average(scores, weigh), *then)


@dataclass(frozen=True)
class KnnScoreAvg(_ByNeighbours):
    """The donor's scores of the k nearest warm items, averaged with their similarity as the weight."""

    def fit(self, train: Training, rng: Generator) -> Transfer:
        return self._averaged(train, train.scores, by_similarity)


@dataclass(frozen=True)
class AttentionKnn(_ByNeighbours):
    """The donor's scores of the k nearest warm items, weighted by softmax(similarity / temperature)."""

    temperature: Positive = 0.1
    grid: ClassVar[Grid] = {**K_GRID, "temperature": (0.05, 0.1, 0.3, 1.0)}

    def fit(self, train: Training, rng: Generator) -> Transfer:
        return self._averaged(train, train.scores, Softmax(self.temperature))


@dataclass(frozen=True)
class AttentionEmb(AttentionKnn):
    """The factors of the k nearest warm items, weighted by softmax(similarity / temperature), times the users'."""

    def fit(self, train: Training, rng: Generator) -> Transfer:
        _ = train.factors  # Skips the cell where the donor has none.
        return self._averaged(train, train.scores, Softmax(self.temperature))


@dataclass(frozen=True)
class EmbeddingAvg(_ByNeighbours):
    """The plain mean of the factors of the k nearest warm items, times the user factors."""

    def fit(self, train: Training, rng: Generator) -> Transfer:
        _ = train.factors  # Skips the cell where the donor has none.
        return self._averaged(train, train.scores, equally)


@dataclass(frozen=True)
class DebiasedKnn(_ByNeighbours):
    """`knn_score_avg` on the donor's scores less each item's mean over users."""

    def fit(self, train: Training, rng: Generator) -> Transfer:
        return self._averaged(train, train.scores, by_similarity, centred)


def centred(scores: Scores) -> Scores:
    return scores.rescale(np.ones(scores.shape[1]), -scores.moments()[0])


@dataclass(frozen=True)
class ScaleShift(_ByNeighbours):
    """`knn_score_avg` standardised per item over users, then given the warm items' mean and spread."""

    def fit(self, train: Training, rng: Generator) -> Transfer:
        mean, spread = (moment.mean() for moment in train.warm.content.cache.once_per_grid(train.scores.moments))
        return self._averaged(train, train.scores, by_similarity, WithMoments(mean, spread))


@dataclass(frozen=True, eq=False)
class WithMoments:
    """Gives each item's scores this mean and spread over users."""

    mean: float
    spread: float

    def __call__(self, scores: Scores) -> Scores:
        mean, spread = scores.moments()
        scale = np.divide(self.spread, spread, out=np.zeros(len(mean)), where=spread > 1e-6 * self.spread)
        return scores.rescale(scale, self.mean - mean * scale)
