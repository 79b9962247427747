from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import coldray
from coldray.analysis.stats.intervals import holm
from coldray.methods import METHODS
from tests.support import quick


@dataclass(frozen=True)
class Reversed:
    needs_donor = False

    def fit(self, train, rng):
        transfer = METHODS["content_knn"]().fit(train, rng)
        return lambda cold: -transfer(cold).block(slice(None))


@pytest.fixture(scope="module")
def strong():
    return coldray.synthetic(500, 400, 14_000, signal=1, world=1, tail=0.5)


def test_better_names_the_best_and_those_that_cannot_be_told_from_it(strong):
    verdict = quick(strong, methods=["linmap", "linmap_emb", Reversed()], baseline="random", seeds=2).verdict
    assert (verdict.outcome, verdict.best, verdict.baseline) == ("better", "als/linmap", "none/random")
    assert verdict.tied == ["als/linmap_emb"]
    assert verdict.sentence.startswith("Ship als/linmap.")


@pytest.mark.parametrize(
    ("settings", "outcome"),
    [
        ({"methods": [Reversed(), "random"], "baseline": "linmap"}, "worse"),
        ({"methods": [Reversed(), "linmap_emb"], "baseline": "linmap"}, "inconclusive"),
        ({"methods": ["linmap"], "baseline": "linmap"}, "not_enough_data"),
        ({"baseline": "random", "split": {"kind": "holdout"}, "seeds": 1}, "not_enough_data"),
    ],
)
def test_in_every_other_outcome_the_baseline_is_best(strong, settings, outcome):
    verdict = quick(strong, **{"seeds": 2, **settings}).verdict
    assert (verdict.outcome, verdict.best, verdict.tied) == (outcome, verdict.baseline, [])


def test_seeds_on_one_fixed_test_set_are_repeats_that_cover_users_only(strong, tmp_path):
    pd.DataFrame({"item_id": range(80), "role": "test"}).to_csv(tmp_path / "roles.csv", index=False)
    split = {"kind": "file", "path": tmp_path / "roles.csv"}
    few, many = (quick(strong, split=split, seeds=seeds, methods=["content_knn"]) for seeds in (1, 3))
    assert many.verdict.outcome == "not_enough_data" and "cover users only" in many.verdict.sentence
    columns = ["splits", "mean", "ci_low", "gain_high"]
    np.testing.assert_allclose(few.summary("auc")[columns], many.summary("auc")[columns])
    assert many.summary("item_auc")["ci_low"].isna().all()


def test_shuffled_content_is_rarely_better(tables):
    """A small sample of benchmarks/shuffled.py. At a true rate of 5%, over 3 of 16 has a chance below 1%."""
    outcomes = []
    for seed in range(16):
        items = tables[1].sample(frac=1, random_state=seed).assign(item_id=range(240))
        methods = ["linmap", "knn_score_avg", "content_knn"]
        outcomes.append(
            quick((tables[0], items), methods=methods, features={"genres": "tags"}, seeds=2).verdict.outcome
        )
    assert outcomes.count("better") <= 3


def test_holm_steps_down_and_leaves_out_what_was_not_tested():
    np.testing.assert_allclose(holm(np.array([0.04, np.nan, 0.01, 0.03, 0.9])), [0.09, np.nan, 0.04, 0.09, 0.9])
