"""A trial: what is known, apart from the tasks that it is tested on."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from coldray.core.content import Content
from coldray.core.measures import Heading, Measures
from coldray.core.scores import Scores
from coldray.core.training import Known
from coldray.metrics.measuring import Statistics, measure
from coldray.metrics.ranking import Truth
from coldray.metrics.rubric import Rubric


@dataclass(frozen=True, eq=False)
class Query:
    """Rank the candidates, which have this `content`, for `users`: ascending rows of the warm interactions.

    `masked` is 0/1 of shape (users, candidates), and marks the pairs that are left out.
    """

    content: Content
    users: np.ndarray
    masked: sparse.csr_array | None = None


@dataclass(frozen=True, eq=False)
class Task:
    """A query without a truth, as `predict` has."""

    name: str
    query: Query

    def measure(self, scores: Scores) -> Measures:
        """What a cell keeps of the query's scores, (users, candidates)."""
        return {}


@dataclass(frozen=True, eq=False)
class RankingTask(Task):
    """Each user ranks the candidates among themselves. Only the evaluator receives this.

    `stratum` is each candidate's. `common` holds the statistics that are the same for every method.
    """

    truth: Truth
    stratum: np.ndarray
    rubric: Rubric
    common: Statistics

    def measure(self, scores: Scores) -> Measures:
        if not self.truth.labels.nnz:
            return {}
        found = self.common | measure(scores, self.truth, self.stratum, self.rubric, self.query.masked)
        return {Heading.of(self.name, name, axes): found[name] for name, axes in self.rubric.statistics.items()}


@dataclass(frozen=True, eq=False)
class Trial:
    """`known` has no path to a task. The first task is the one that the verdict goes by."""

    known: Known
    tasks: tuple[Task, ...]
