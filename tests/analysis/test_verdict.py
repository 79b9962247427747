import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import coldray
from coldray.analysis.stats.significance import holm
from coldray.methods import METHODS
from tests.support import SMALL_ALS, quick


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
    assert verdict.chance > 0.99 and "That gain is proven" in verdict.sentence


@pytest.mark.parametrize(
    ("settings", "outcome"),
    [
        ({"methods": [Reversed(), "random"], "baseline": "linmap"}, "worse"),
        ({"methods": [Reversed(), "linmap_emb"], "baseline": "linmap"}, "inconclusive"),
        ({"methods": ["linmap"], "baseline": "linmap"}, "not_enough_data"),
    ],
)
def test_the_baseline_is_best_where_nothing_is_above_it(strong, settings, outcome):
    verdict = quick(strong, **{"seeds": 2, **settings}).verdict
    assert (verdict.outcome, verdict.best, verdict.tied, verdict.chance) == (outcome, verdict.baseline, [], None)


def test_seeds_on_one_fixed_test_set_are_repeats_that_cover_users_only(strong, tmp_path):
    pd.DataFrame({"item_id": range(80), "role": "test"}).to_csv(tmp_path / "roles.csv", index=False)
    split = {"kind": "file", "path": tmp_path / "roles.csv"}
    few, many = (quick(strong, split=split, seeds=seeds, methods=["content_knn"]) for seeds in (1, 3))
    assert many.verdict.outcome == "not_enough_data" and "cover users only" in many.verdict.sentence
    columns = ["splits", "mean", "ci_low", "gain_high"]
    np.testing.assert_allclose(few.summary("auc")[columns], many.summary("auc")[columns])
    assert many.summary("item_auc")["ci_low"].isna().all()


def test_shuffled_content_is_rarely_better(tables):
    """A small sample of benchmarks/verdicts.py. At a true rate of 5%, over 3 of 16 has a chance below 1%."""
    outcomes = []
    for seed in range(16):
        items = tables[1].sample(frac=1, random_state=seed).assign(item_id=range(240))
        methods = ["linmap", "knn_score_avg", "content_knn"]
        outcomes.append(
            quick((tables[0], items), methods=methods, features={"genres": "tags"}, folds=3).verdict.outcome
        )
    assert outcomes.count("better") <= 3


def test_holm_steps_down_and_leaves_out_what_was_not_tested():
    np.testing.assert_allclose(holm(np.array([0.04, np.nan, 0.01, 0.03, 0.9])), [0.09, np.nan, 0.04, 0.09, 0.9])


@pytest.mark.parametrize("scenario", [{}, {"scenario": "warmup", "reveal": [0, 2]}])
def test_an_unproven_gain_is_still_the_best_bet_and_is_what_fit_saves(scenario, tmp_path):
    tables = coldray.synthetic(60, 60, 1_100, signal=0.6, seed=3)
    results = quick(tables, methods=["linmap", "content_knn"], baseline="random", folds=2, out=tmp_path, **scenario)
    verdict, means = results.verdict, results.summary("ndcg@10").set_index("method")["mean"]
    assert (
        verdict.outcome == "inconclusive" and verdict.best.endswith(means.idxmax()) and verdict.best != verdict.baseline
    )
    assert 0.5 < verdict.chance < 1 and verdict.loss > 0 and "not proven" in verdict.sentence
    assert results.fit().card["entry"] == json.loads((tmp_path / "verdict.json").read_text())["best"] == verdict.best
    assert "The best bet, but not proven." in (tmp_path / "report.html").read_text()


def test_one_split_names_a_best_bet_without_a_chance(strong):
    verdict = quick(strong, baseline="random", split={"kind": "holdout"}).verdict
    assert (verdict.outcome, verdict.best, verdict.chance) == ("not_enough_data", "als/linmap", None)


def test_the_gain_over_the_best_simple_method_is_given(strong):
    results = quick(strong, methods=["linmap", "content_knn", "grouped_most_popular"], baseline="random")
    verdict = results.verdict
    assert verdict.simple == "none/content_knn" and verdict.best == "als/linmap"
    assert verdict.gain_over_simple == pytest.approx(results.compare("linmap", "content_knn").gain)
    assert f"simple method, content_knn, it gains {verdict.gain_over_simple:+.4f}" in verdict.sentence


def test_with_times_a_plain_run_does_not_say_what_to_ship(strong):
    timed, untimed = (quick(strong, baseline="random", **time).verdict.sentence for time in ({}, {"time": None}))
    assert untimed.startswith("Ship als/linmap.") and "launch" not in untimed
    assert timed.startswith("On hidden items, choose als/linmap.") and "Ship" not in timed and "only a launch" in timed


def test_nothing_below_the_baseline_is_tied_or_cheapest():
    tables = coldray.synthetic(60, 60, 1_100, signal=0.6, seed=3)
    results = quick(
        tables, methods=["linmap", "content_knn", "random", Reversed()], baseline="grouped_most_popular", folds=2
    )
    gains = results.summary("ndcg@10").set_index("method")["gain"]
    offered = [name.partition("/")[2] for name in [*results.verdict.tied, results.verdict.cheapest]]
    assert (gains < 0).any() and (gains[offered] > 0).all()


def test_a_winner_that_gives_all_users_the_same_items_is_called_that(strong):
    alike, personal = (quick(strong, donors=[donor], baseline="linmap").verdict for donor in ("trending", SMALL_ALS))
    assert not alike.personal and "trending/linmap is not personal" in alike.sentence
    assert personal.personal and "personal" not in personal.sentence
