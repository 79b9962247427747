"""What a donor is judged by: warm interactions that are held out from it, or the validation items."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.random import Generator
from scipy import sparse

from coldray.core.scores import Scores, of_users, same_for_all, without_visits
from coldray.core.training import Known, Pairs, SearchSpace, Training, Warm
from coldray.methods.regression import Linmap
from coldray.methods.ridge import ridge
from coldray.metrics.objective import metric_value
from coldray.tuning.feature_weights import Weighing
from coldray.utils.default_metric import DEFAULT_METRIC
from coldray.utils.immutable import read_only

Which = Literal["random", "each user's newest", "the log's newest"]
_OF_A_USER, _OF_THE_LOG = 0.2, 0.1
MOST_USERS = 2_000


@dataclass(frozen=True, eq=False)
class HeldOut:
    """`kept` is what a donor learns from. `pairs` sets its scores against the labels of so many `rankings`."""

    kept: Warm
    rankings: int
    pairs: Callable[[Scores], Pairs]

    def value(self, scores: Scores) -> float:
        """The metric of a donor's scores of the kept items, with what each user is known to have left out."""
        return metric_value(self.pairs(scores), DEFAULT_METRIC)

    @property
    def popularity(self) -> float:
        """The same for a ranking by the items' numbers of users."""
        return self.value(same_for_all(self.kept.users, self.kept.popularity))


def transferred(known: Known) -> HeldOut:
    """The validation items, as a quick `linmap` scores them from a donor of all the warm items."""
    assert known.validation
    weigh = Weighing(known.feature_weights) if known.feature_weights else lambda content: content
    warm, cold = replace(known.warm, content=weigh(known.warm.content)), weigh(known.validation.content)
    users = known.validation.users[:: math.ceil(len(known.validation.users) / MOST_USERS)]
    labels = known.validation.labels[users]

    def pairs(scores: Scores) -> Pairs:
        train = Training(warm, without_visits(scores), search_space=SearchSpace(climbed=True))
        return Pairs(of_users(ridge(train, Linmap().alpha)(cold), users), labels)

    return HeldOut(known.warm, len(users), pairs)


def hold_out(warm: Warm, which: Which, rng: Generator, share_of_items: float = 1.0) -> HeldOut | None:
    """Part the interactions of the most popular `share_of_items`. None where that leaves nothing to judge by.

    Users and items that keep no interaction go, since a donor is never given such.
    """
    pairs = warm.weights.tocoo()
    ages = np.zeros(pairs.nnz, np.float32) if warm.ages is None or which == "random" else warm.ages.data
    if which == "the log's newest":
        held = ages <= np.quantile(ages, _OF_THE_LOG)
        ages = ages - ages[held].max()
    else:
        held = _newest_of_some_users(warm.weights.indptr, pairs.row, ages, rng)
    kept = ~held & (warm.popularity >= np.quantile(warm.popularity, 1 - share_of_items))[pairs.col]
    users, items = np.unique(pairs.row[kept]), np.unique(pairs.col[kept])

    def matrix(values: np.ndarray, chosen: np.ndarray) -> sparse.csr_array:
        whole = sparse.csr_array((values[chosen], (pairs.row[chosen], pairs.col[chosen])), pairs.shape)
        return whole[users][:, items]

    labels = matrix(np.ones(pairs.nnz, np.float32), held)
    if not labels.nnz:
        return None
    judged = np.sort(rng.permutation(np.flatnonzero(np.diff(labels.indptr)))[:MOST_USERS])
    # The ages of a random part are as they were.
    kept_ages = None if warm.ages is None else matrix(warm.ages.data if which == "random" else ages, kept)
    rest = Warm(matrix(pairs.data, kept), warm.content.take(items), kept_ages)
    truth = labels[judged], read_only(rest).interactions[judged]
    return HeldOut(rest, len(judged), lambda scores: Pairs(of_users(scores, judged), *truth))


def _newest_of_some_users(indptr: np.ndarray, user: np.ndarray, ages: np.ndarray, rng: Generator) -> np.ndarray:
    """Which pairs are among the newest of a sampled user, who has two or more. Chance orders equal ages."""
    counts = np.diff(indptr)
    sampled = np.sort(rng.permutation(np.flatnonzero(counts > 1))[:MOST_USERS])
    pairs = np.flatnonzero(np.isin(user, sampled))
    newest_first = pairs[np.lexsort((rng.random(len(pairs)), ages[pairs], user[pairs]))]
    place = pairs - indptr[user[pairs]]
    held = np.zeros(len(user), bool)
    held[newest_first[place < _OF_A_USER * counts[user[pairs]]]] = True
    return held
