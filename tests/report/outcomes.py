"""A tiny study of each scenario under each outcome."""

from dataclasses import dataclass
from functools import cache
from unittest.mock import patch

import coldray
from coldray.ranking.live_ranker import LiveRanker
from tests.scenarios.launch.support import dates, named, run
from tests.scenarios.launch.test_verdicts import ByTaste, planted
from tests.support import quick

SCENARIOS = ["cold", "warmup", "launch"]
# Each one's outcome, and whether something is chosen over the baseline.
OUTCOMES = {
    "proven": ("better", True),
    "unproven": ("inconclusive", True),
    "unbeaten": ("inconclusive", False),
    "best": ("worse", False),
    "untested": ("not_enough_data", True),
}


@cache
def strong():
    return coldray.synthetic(150, 100, 3_500, signal=1, world=1, tail=0.5)


@cache
def weak():
    return coldray.synthetic(60, 60, 1_100, signal=0.6, seed=3)


@dataclass(frozen=True)
class Modest(ByTaste):
    """A good donor whose scores are below any method's, so that `raw` shows only new items."""

    def fit(self, warm, rng):
        return super().fit(warm, rng) - 100


def study(scenario, case, out):
    if scenario == "launch":
        return _launch(case, out=out, ks=[10])
    tables, settings = {
        "proven": (strong, {"folds": 4, "baseline": "random", "methods": ["linmap", "linmap_emb"]}),
        "unproven": (weak, {"folds": 2, "baseline": "random", "methods": ["linmap", "content_knn"]}),
        "unbeaten": (weak, {"folds": 2, "baseline": "linmap", "methods": ["random"]}),
        "best": (strong, {"folds": 4, "baseline": "linmap", "methods": ["random"]}),
        "untested": (weak, {"split": {"kind": "holdout"}, "baseline": "random"}),
    }[case]
    steps = {"reveal": [0, 2, 5]} if scenario == "warmup" else {}
    return quick(tables(), scenario=scenario, out=out, ks=[10], **settings, **steps)


def _launch(case, **settings):
    if case == "unbeaten":
        return quick(weak(), scenario="launch", windows=2, methods=["live", "linmap"], **settings)
    if case == "untested":
        return quick(weak(), scenario="launch", time=None, split={"kind": "holdout"}, **settings)
    if case == "proven":
        return _planted([0.6] * 3, ByTaste(), methods=["live", "content_knn"], baseline="rules", **settings)
    if case == "unproven":
        return _planted([0.02] * 3, ByTaste(), methods=["content_knn"], **settings)
    # A blend that learns keeps up with its donor, and then not every list is clearly worse.
    with patch("coldray.methods.live.learn_live_ranker", lambda *_, cosines: LiveRanker(cosines)):
        return _planted([0.01] * 5, Modest(), methods=["content_knn"], visits=400, slots=[5], **settings)


def _planted(new_shares, donor, visits=100, **settings):
    settings |= {"donors": [named("taste", donor)], "cutoffs": dates(*range(10, 10 * len(new_shares) + 11, 10))}
    return run(planted(new_shares), features={"kind": "category"}, tune=False, visits=visits, **settings)
