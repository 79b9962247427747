"""A trial: what is known, apart from the tasks that it is tested on."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.random import Generator
from scipy import sparse

from coldray.core.content import Content
from coldray.core.fitting import DonorScores, Fitted
from coldray.core.scores import Scores, of_users
from coldray.core.training import Known, Method, Pairs
from coldray.metrics.calibration import calibrate
from coldray.metrics.evaluation import Truth
from coldray.metrics.spec import MetricSpec
from coldray.metrics.statistics import Statistics, measure
from coldray.ranking.judgments import Judgments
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

    def scores(self, fitted: Scores) -> Scores:
        """A fit's scores of the candidates, with a row for each ranking."""
        return of_users(fitted, self.users)

    def with_content(self, change: Callable[[Content], Content]) -> Self:
        return replace(self, content=change(self.content))


class Shard(NamedTuple):
    """One of so many shares of a task's rankings, which different calls can measure."""

    place: int = 0
    of: int = 1

    def rows(self, rankings: int) -> slice:
        return slice(rankings * self.place // self.of, rankings * (self.place + 1) // self.of)


@dataclass(frozen=True, eq=False)
class CellFit:
    """A cell's fitted method with all that went into it, for a task that goes on to learn more.

    `name` and `is_rule` are the method's, before tuning wrapped it. `donors` are those that it is set beside. One that
    `won_contest` is fitted a second time, as its donor's best on the validation items.
    """

    name: str
    is_rule: bool
    method: Method
    known: Known
    fitted: Fitted
    donors: Mapping[str, DonorScores]
    won_contest: bool = False


@dataclass(frozen=True, eq=False)
class Prediction:
    """A method's answer to a query: `scores` of its candidates, with a row for every user who is known.

    `score_validation` gives its scores of the validation items likewise, or None if the trial has none. It is itself
    None for scores from a file. `donors` holds what the task prepared from each donor that the method is set beside,
    and `learnt` is what the task learnt from the fit.
    """

    scores: Scores
    score_validation: Callable[[], Scores | None] | None = None
    donors: Mapping[str, Any] = field(default_factory=dict)
    learnt: Any = None

    @property
    def validation_scores(self) -> Scores | None:
        return self.score_validation() if self.score_validation else None


@dataclass(frozen=True, eq=False)
class Task:
    """A query. A subclass adds the truth, and measures against it.

    One that `is_for_winners` is measured again for the winner of each contest.
    """

    name: str
    query: Query
    is_for_winners: ClassVar[bool] = False

    @property
    def has_labels(self) -> bool:
        return False

    def prepare(self, donor: Mapping[str, Scores], shard: Shard) -> Any:
        """What all methods share of one donor in a shard, from its scores at each stage."""
        return None

    def learn(self, fit: CellFit) -> Any:
        """What it makes of a cell's fit, once for all shards."""
        return None

    def measure(self, prediction: Prediction) -> Measures:
        """What a cell keeps. This is called only where the task has labels."""
        return {}

    def tally(self, prediction: Prediction, shard: Shard) -> Any:
        """One shard's share of that. A task that cannot be shared out gives all of it to the first."""
        return None if shard.place else self.measure(prediction)

    def combine(self, prediction: Prediction, tallies: Sequence[Any]) -> Measures:
        """What a cell keeps, from the tallies of all shards."""
        return dict(tallies[0])

    def calibrate(self, prediction: Prediction, known: Known, kinds: tuple[str, ...], rng: Generator) -> dict[str, Any]:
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
        scores = self.query.scores(prediction.scores)
        return self.labelled(measure(scores, self.truth, self.stratum, self.spec, self.query.masked))

    def labelled(self, statistics: Statistics) -> Measures:
        """A method's statistics and the common ones, under their keys."""
        found = self.common | statistics
        return {ArrayKey.of(self.name, name, axes): found[name] for name, axes in self.spec.statistics.items()}

    def calibrate(self, prediction: Prediction, known: Known, kinds: tuple[str, ...], rng: Generator) -> dict[str, Any]:
        if not ((earlier := self.validation) and (of_validation := prediction.validation_scores)):
            return {}
        validation = Pairs(of_users(of_validation, earlier.users), earlier.labels, earlier.masked)
        test = Pairs(self.query.scores(prediction.scores), self.truth.labels, self.query.masked)
        return calibrate(kinds, validation, test, rng)


@dataclass(frozen=True, eq=False)
class Trial:
    """`known` has no path to a task. The first task is the one that methods are picked by."""

    known: Known
    tasks: tuple[Task, ...]
