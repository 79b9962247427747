"""What donors and methods are handed, and what they return. Nothing here leads to a test item."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.random import Generator
from scipy import sparse

from coldray.core.content import Content, Matrix
from coldray.core.scores import Scores, factors
from coldray.core.visits import Visitors
from coldray.errors import Unsupported
from coldray.utils.immutable import read_only

Transfer = Callable[[Content], Scores]
"""What a method's `fit` returns: a function from cold items' content to scores of shape (users, those items)."""
Grid = Mapping[str, Sequence[Any]]


@dataclass(frozen=True, eq=False)
class Warm:
    """The warm items of a split, which are what a donor learns from.

    - `weights` holds the interactions' weights as float32, with shape (users, warm items).
    - `content` is the warm items' content.
    - `ages` has the same entries as `weights`: the days since each pair's latest event. It is None if times were
      not read.
    """

    weights: sparse.csr_array
    content: Content
    ages: sparse.csr_array | None = None

    @property
    def users(self) -> int:
        """The number of users."""
        return int(self.weights.shape[0])

    @cached_property
    def interactions(self) -> sparse.csr_array:
        """The binary matrix R, of shape (users, warm items). It is 1 wherever `weights` has an entry."""
        parts = np.ones(self.weights.nnz, np.float32), self.weights.indices.view(), self.weights.indptr.view()
        return read_only(sparse.csr_array(parts, shape=self.weights.shape))

    @cached_property
    def popularity(self) -> np.ndarray:
        """Each warm item's number of users."""
        return read_only(np.bincount(self.weights.indices, minlength=self.weights.shape[1]).astype(np.float64))


class Pairs(NamedTuple):
    """Scores and 0/1 labels, (users or visits, items). The pairs that are `masked` do not count."""

    scores: Scores
    labels: sparse.csr_array
    masked: Matrix | None = None


class ValidationVisits(Protocol):
    """A replay of earlier visits that face some items."""

    @property
    def labels(self) -> sparse.csr_array:
        """The 0/1 labels, (visits, items)."""

    @property
    def visitors(self) -> Visitors:
        """Each visit's user, with the history that it saw."""

    @property
    def arrays(self) -> list[np.ndarray]:
        """All that it holds, for the leakage audit."""

    def take(self, items: np.ndarray) -> Self:
        """The same for only some of the items."""

    def with_content(self, change: Callable[[Content], Content]) -> Self:
        """The same, with the content that a visit shows changed."""

    def pairs(self, scores: Scores) -> Pairs:
        """A fit's scores of the items, as the visits would get them, with the labels."""


@dataclass(frozen=True, eq=False)
class Validation:
    """The validation items: cold items whose labels a method may learn from.

    - `content` is their content.
    - `labels` is a 0/1 matrix of shape (users, validation items).
    - `users` holds, in order, the indices of the users to learn and tune on. They are a sample of those with a label.
    - `visits` is None, except in a launch with times. Tuning then replays those, and does not use `labels`.
    """

    content: Content
    labels: sparse.csr_array
    users: np.ndarray
    visits: ValidationVisits | None = None

    @property
    def has_labels(self) -> bool:
        """Whether there is anything to tune on."""
        return bool(self.visits.labels.nnz if self.visits else len(self.users))

    def take(self, items: np.ndarray) -> "Validation":
        """The same for only some of the validation items, chosen by their indices."""
        labels = self.labels[:, items]
        labels.sum_duplicates()
        users = self.users[np.diff(labels.indptr)[self.users] > 0]
        content = self.content.take(items).with_cache_of(self.content)
        return read_only(Validation(content, labels, users, self.visits.take(items) if self.visits else None))

    def at_most(self, items: int) -> "Validation":
        """At most so many of the validation items. Those with a label are kept first."""
        if len(self.content) <= items:
            return self
        is_unlabelled = self.labels[self.users].sum(axis=0) == 0
        return self.take(np.argsort(is_unlabelled, kind="stable")[:items])


@dataclass(frozen=True, eq=False)
class FeatureWeights:
    """For each feature: its share of the similarity of two items, and the scale of its columns that gives it that."""

    shares: np.ndarray
    scales: np.ndarray


@dataclass(frozen=True, eq=False)
class Known:
    """All that the donors and methods of a trial may learn from.

    `final` is there where scores are to come from more than `warm`: all that is known once the validation labels are.
    Both have a row for each of `users`, which are indices into the dataset. With more distinct warm contents than
    `exact_up_to`, neighbours may be searched approximately. `earlier` is what a launch tunes its donors on: the warm
    items of the window before, and a replay of its visits. `whole` is its validation of rankers of all candidates.
    """

    users: np.ndarray
    warm: Warm
    validation: Validation | None = None
    final: Warm | None = None
    feature_weights: FeatureWeights | None = None
    exact_up_to: int | None = None
    earlier: tuple[Warm, ValidationVisits] | None = None
    whole: Validation | None = None


@dataclass(frozen=True, eq=False)
class SearchSpace:
    """The grid that tuning is searching, so that one fit can do the work of its other points. It is empty if none is.

    `climbed` says that the search is a hill climb, which visits few of the points.
    """

    grid: Grid = field(default_factory=dict)
    climbed: bool = False


@dataclass
class _Requests:
    """What a method has asked for. Every copy of a `Training` shares it, so it covers a method's members too."""

    validation: bool = False


@dataclass(frozen=True, eq=False)
class Training:
    """What a method's `fit` is given. Asking for something that is absent skips the cell, with the reason.

    - `warm` has the warm items' interactions and content.
    - `final` is None, except in a launch and when predicting. There it is a `Training` of all the data, on which a
      stack refits its members.
    """

    warm: Warm
    _scores: Scores | None = None
    _validation: Validation | None = None
    search_space: SearchSpace = field(default_factory=SearchSpace)
    final: "Training | None" = None
    _requests: _Requests = field(default_factory=_Requests)
    feature_weights: FeatureWeights | None = None
    exact_up_to: int | None = None

    @property
    def scores(self) -> Scores:
        """The donor's scores S, of shape (users, warm items)."""
        if self._scores is None:
            raise Unsupported("asks for a donor's scores, but declares needs_donor = False")
        return self._scores

    @property
    def factors(self) -> tuple[np.ndarray, np.ndarray]:
        """The donor's factors U and V, of shapes (users, d) and (warm items, d)."""
        if (both := factors(self.scores)) is None:
            raise Unsupported("needs user and item factors, and this donor has only scores")
        return both

    @property
    def validation(self) -> Validation:
        """The validation items and their labels."""
        if (validation := self.validation_if_any) is None or not len(validation.users):
            raise Unsupported("needs validation items with interactions, and this split has none")
        return validation

    @property
    def validation_if_any(self) -> Validation | None:
        """The validation items and their labels, or None if the split has none."""
        self._requests.validation = True
        return self._validation

    @property
    def asked_for_validation(self) -> bool:
        """Whether what was fitted on this may have learnt from validation labels, or would have."""
        return self._requests.validation

    def with_search_space(self, space: SearchSpace) -> "Training":
        """A copy for tuning over a grid, of which nothing has been asked yet."""
        return replace(self, search_space=space, _requests=_Requests())

    def with_content(self, change: Callable[[Content], Content]) -> "Training":
        """The same, with all its content changed alike."""
        validation = self._validation
        return replace(
            self,
            warm=replace(self.warm, content=change(self.warm.content)),
            _validation=None if validation is None else replace(validation, content=change(validation.content)),
            final=None if self.final is None else self.final.with_content(change),
            feature_weights=None,
        )

    def with_validation(self, validation: Validation | None) -> "Training":
        """The same, with other validation items or none."""
        return replace(self, _validation=validation if validation and validation.has_labels else None)


@dataclass(frozen=True)
class Size:
    """Upper bounds on one split, from which a donor or method estimates its needs.

    - `users`, `warm`, `cold` and `interactions` count the users, the warm items, the cold items and the interactions.
    - `wide` says whether the content has a sparse block.
    - `factors` says whether the donor has factors.
    - `refitted` says whether the training has a `final`.
    - `dense` counts the columns of vectors, and `words` counts those of sparse blocks.
    """

    users: int
    warm: int
    cold: int
    interactions: int
    wide: bool
    factors: bool = True
    refitted: bool = False
    dense: int = 0
    words: int | None = None


class Donor(Protocol):
    """Learns from warm interactions and scores warm items."""

    def fit(self, warm: Warm, rng: Generator) -> Scores: ...


class Method(Protocol):
    """Learns how to score cold items from their content."""

    def fit(self, train: Training, rng: Generator) -> Transfer: ...
