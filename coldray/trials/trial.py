"""A trial: what is known, apart from the tasks that it is tested on."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import sparse

from coldray.core.content import Content
from coldray.core.scores import Scores, of_users
from coldray.core.training import Known
from coldray.metrics.calibration import Pairs, calibrate
from coldray.metrics.evaluation import Truth
from coldray.metrics.spec import MetricSpec
from coldray.metrics.statistics import Statistics, measure
from coldray.ranking.top_places import Judgments
from coldray.utils.measures import ArrayKey, Measures

NEW_ITEMS = "new items"
# The stages of a donor that a method is given: its scores of `Known.warm`, and of `Known.final`.
WARM, FINAL = "warm", "final"


@dataclass(frozen=True, eq=False)
class Query:
    """Rank the candidates, which have this `content`, for `users`: ascending rows of the warm interactions.

    `masked` is 0/1 of shape (users, candidates), and marks the pairs that are left out.
    """

    content: Content
    users: np.ndarray
    masked: sparse.csr_array | None = None


@dataclass(frozen=True, eq=False)
class Prediction:
    """A method's answer to a query: `scores` of its candidates, with a row for every user who is known.

    `score_validation` gives its scores of the validation items likewise, or None if the trial has none. It is itself
    None for scores from a file. `donors` holds what the task prepared from each donor that the method is set beside.
    """

    scores: Scores
    score_validation: Callable[[], Scores | None] | None = None
    donors: Mapping[str, Any] = field(default_factory=dict)

    @property
    def validation_scores(self) -> Scores | None:
        return self.score_validation() if self.score_validation else None


@dataclass(frozen=True, eq=False)
class Task:
    """A query. A subclass adds the truth, and measures against it."""

    name: str
    query: Query

    @property
    def has_labels(self) -> bool:
        return False

    def prepare(self, donor: Mapping[str, Scores]) -> Any:
        """What all methods share of one donor, from its scores at each stage."""
        return None

    def measure(self, prediction: Prediction) -> Measures:
        """What a cell keeps. This is called only where the task has labels."""
        return {}

    def calibrate(self, prediction: Prediction, kinds: tuple[str, ...], rng: Generator) -> dict[str, Any]:
        """How well each kind of calibrator turns the scores into probabilities."""
        return {}


@dataclass(frozen=True, eq=False)
class RankingTask(Task):
    """Each user ranks the candidates among themselves. Only the evaluator receives this.

    `stratum` is each candidate's. `common` holds the statistics that are the same for every method. `validation` is
    the same task on the validation items.
    """

    truth: Truth
    stratum: np.ndarray
    spec: MetricSpec
    common: Statistics
    validation: Judgments | None = None

    @property
    def has_labels(self) -> bool:
        return bool(self.truth.labels.nnz)

    def measure(self, prediction: Prediction) -> Measures:
        scores = of_users(prediction.scores, self.query.users)
        found = self.common | measure(scores, self.truth, self.stratum, self.spec, self.query.masked)
        return {ArrayKey.of(self.name, name, axes): found[name] for name, axes in self.spec.statistics.items()}

    def calibrate(self, prediction: Prediction, kinds: tuple[str, ...], rng: Generator) -> dict[str, Any]:
        if not ((earlier := self.validation) and (of_validation := prediction.validation_scores)):
            return {}
        validation = Pairs(of_users(of_validation, earlier.users), earlier.labels, earlier.masked)
        test = Pairs(of_users(prediction.scores, self.query.users), self.truth.labels, self.query.masked)
        return calibrate(kinds, validation, test, rng)


@dataclass(frozen=True, eq=False)
class Trial:
    """`known` has no path to a task. The first task is the one that methods are picked by."""

    known: Known
    tasks: tuple[Task, ...]
