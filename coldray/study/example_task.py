"""A few of one split's test items, followed through every method, so that a person can judge them.

Cells keep only the dataset's indices. They get their names when the study has run.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from coldray.core.scores import Scores, row_blocks
from coldray.linalg.top_k import top_columns
from coldray.trials.partition import Axes
from coldray.trials.trial import Prediction, RankingTask, Task, Trial
from coldray.utils.measures import ArrayKey, Measures

EXAMPLES, NEAREST, HAD = 24, 3, 2
_NUMBERED = {"example": [str(place) for place in range(EXAMPLES)]}
# `hits` is the number of the item's takers who have it in their top k, with ties at their expectation.
ITEMS = ArrayKey.of("examples", "item", _NUMBERED | {"of": ["item", "takers", "hits", "place", "candidates", "k"]})
NEIGHBOURS = ArrayKey.of("examples", "nearest", _NUMBERED | {"rank": [str(rank) for rank in range(NEAREST)]})
# `first` is the candidate that the user ranks first. They `had` the warm items of theirs that are most like this one.
TAKERS = ArrayKey.of(
    "examples",
    "taker",
    _NUMBERED | {"outcome": ["hit", "miss"], "of": ["user", "place", "first", *(f"had {n}" for n in range(HAD))]},
)


@dataclass(frozen=True, eq=False)
class Sample:
    """The candidate in `column`, its `nearest` warm items, and its `takers` as ascending rows of the query's users.

    `had` has a row for each of them, with the item's cosine with each warm item of theirs.
    """

    column: int
    nearest: np.ndarray
    takers: np.ndarray
    had: sparse.csr_array


@dataclass(frozen=True, eq=False)
class ExamplesTask(Task):
    """It shares its query with the trial's first task, and so costs no transfer."""

    samples: tuple[Sample, ...]
    axes: Axes
    k: int

    @property
    def has_labels(self) -> bool:
        return True

    def measure(self, prediction: Prediction) -> Measures:
        found, axes = {heading: np.full(heading.shape, np.nan) for heading in (ITEMS, NEIGHBOURS, TAKERS)}, self.axes
        for at, (sample, standing) in enumerate(
            zip(self.samples, self._standings(self.query.scores(prediction.scores)), strict=True)
        ):
            above, tied, first = standing
            places, hits = above + (tied + 1) / 2, np.clip((self.k - above) / tied, 0, 1).sum()
            found[ITEMS][at] = axes.test[sample.column], len(places), hits, np.median(places), len(axes.test), self.k
            found[NEIGHBOURS][at, : len(sample.nearest)] = axes.warm[sample.nearest]
            for outcome, chosen in enumerate([places <= self.k, places > self.k]):
                # The middle one of each outcome, so that neither is picked to impress.
                if len(rows := np.flatnonzero(chosen)):
                    row = rows[np.argsort(places[rows], kind="stable")[len(rows) // 2]]
                    user, own = axes.users[self.query.users[sample.takers[row]]], sample.had[[row]]
                    had = axes.warm[own.indices[_most_similar(own.data, HAD)]]
                    found[TAKERS][at, outcome, : 3 + len(had)] = user, places[row], axes.test[first[row]], *had
        return found

    def _standings(self, scores: Scores) -> list[np.ndarray]:
        """For each sample's takers: the candidates above it, those tied with it, itself included, and their first."""
        takers = np.unique(np.concatenate([sample.takers for sample in self.samples]))
        found: list[list] = [[] for _ in self.samples]
        for some in (takers[rows] for rows in row_blocks(len(takers), 4 * scores.shape[1])):
            block = np.array(scores.block(some))
            if self.query.masked is not None:
                block[self.query.masked[some].nonzero()] = -np.inf
            for sample, own in zip(self.samples, found, strict=True):
                lists = block[np.isin(some, sample.takers)]
                score = lists[:, [sample.column]]
                own.append([(lists > score).sum(axis=1), (lists == score).sum(axis=1), lists.argmax(axis=1)])
        return [np.hstack(own) for own in found]


def examples_task(trial: Trial, axes: Axes, k: int) -> tuple[ExamplesTask, ...]:
    """Its items are picked before any method has run. There is none where nothing is ranked."""
    task = trial.tasks[0]
    if not (isinstance(task, RankingTask) and task.has_labels):
        return ()
    # A launch has visitors whom the fit does not know, and who have no history to show.
    labels = sparse.csc_array(task.truth.labels.multiply(task.query.users[:, None] >= 0))
    labels.eliminate_zeros()
    if not labels.nnz:
        return ()
    warm = trial.known.final or trial.known.warm
    columns, samples = _spread_over(np.diff(labels.indptr)), []
    for column, cosines in zip(columns, task.query.content.take(columns).cosine(warm.content), strict=True):
        takers = np.sort(labels[:, [column]].indices)
        history = warm.interactions[task.query.users[takers]]
        had = sparse.csr_array((cosines[history.indices], history.indices, history.indptr), history.shape)
        samples.append(Sample(int(column), _most_similar(cosines, NEAREST), takers, had))
    return (ExamplesTask(ITEMS.task, task.query, tuple(samples), axes, k),)


def _spread_over(takers: np.ndarray) -> np.ndarray:
    """Items at even steps through all the test interactions, so that they stand for what users take."""
    order = np.argsort(-takers, kind="stable")
    steps = (np.arange(EXAMPLES) + 0.5) / EXAMPLES * takers.sum()
    return order[np.unique(np.searchsorted(takers[order].cumsum(), steps))]


def _most_similar(cosines: np.ndarray, k: int) -> np.ndarray:
    """The indices of the k highest cosines, as far as those are above zero."""
    top = top_columns(cosines[None], k)[0]
    return top[cosines[top] > 0]
