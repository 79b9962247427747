"""Tiny runs that compile the kernels, or load them from numba's cache. Each of two workers can take one."""

from functools import cache

import numpy as np
from scipy import sparse

from coldray.core.content import Block, Content
from coldray.core.scores import Scores, same_for_all
from coldray.donors.fast_als import alternate
from coldray.metrics.evaluation import Truth, rank_candidates
from coldray.metrics.names import study_metrics
from coldray.ranking.inventory import Inventory, ItemTimes
from coldray.ranking.live_ranker import LiveRanker, learn_live_ranker
from coldray.ranking.logit import Choices, fit_logit
from coldray.ranking.replay import Timeline, Visits
from coldray.ranking.state import Feed, LiveState
from coldray.ranking.top_places import top_places


def compile_scoring() -> None:
    """The kernels of ranking scores, and of fitting ALS and the logit."""
    pairs = sparse.csr_array(np.eye(2, dtype=np.float32))
    rank_candidates(Scores.product(pairs, np.eye(2)), Truth(pairs), study_metrics([1]))
    alternate(pairs, 1, 1.0, 1, np.random.default_rng(0))
    fit_logit(
        Choices(np.eye(2, dtype=np.float32), np.ones(2, np.float32), np.array([0, 1, 2]), np.ones((2, 1), np.float32))
    )


def compile_replay() -> None:
    """Those of replaying visits. Its one user has taken the first of two items twice, and comes back for the second."""
    first, keys = np.zeros(1, np.int32), np.arange(2, dtype=np.uint64)
    inventory = Inventory(Content((Block("", "vector", np.eye(2)),)), ItemTimes.all_at_once(2), fitted=2)
    events, had = Feed(first, first, np.ones(1, np.int64), np.ones(1, np.float32)), sparse.csr_array([[1, 0]])
    timeline = Timeline(inventory, LiveState(keys[:1], keys, "max"), events.take(np.array([0, 0])), 0, first, had)
    replay = Visits(timeline, first, np.array([2]), first + 1, sparse.csr_array([[0, 1]])).facing()
    scores = same_for_all(1, np.ones(2))
    learn_live_ranker(replay, scores, cosines=True)
    top_places(replay, scores.by_visit(LiveRanker(cosines=True)), 1)


@cache
def compile_all() -> None:
    """Both, once in a process. Under a time limit, every call asks for them."""
    compile_scoring()
    compile_replay()
