"""Planted launches, whose right verdict is known."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import coldray
from tests.scenarios.launch.support import dates, day, events_of, named, run
from tests.support import SMALL_ALS

TASTES, OLD, FRESH, USERS = 4, 160, 16, 400


def planted(new_shares, on_taste=None):
    """A user takes two items of their taste in each window of ten days, which brings FRESH items.

    For each window, `new_shares` is the share of those that are new, and `on_taste` the share of those that fit.
    """
    rng, users, rows = np.random.default_rng(0), np.tile(np.arange(USERS), 2), []
    for window, (share, fitting) in enumerate(
        zip([0, *new_shares], [1, *(on_taste or [1] * len(new_shares))], strict=True)
    ):
        taste = np.where(rng.random(len(users)) < fitting, users, rng.integers(TASTES, size=len(users))) % TASTES
        new = OLD + FRESH * (window - 1) + TASTES * rng.integers(FRESH // TASTES, size=len(users)) + taste
        old = TASTES * rng.integers(OLD // TASTES, size=len(users)) + users % TASTES
        rows.append(
            events_of(
                users, np.where(rng.random(len(users)) < share, new, old), 10 * window + 1 + 8 * rng.random(len(users))
            )
        )
    item = np.arange(OLD + FRESH * len(new_shares))
    released = dates(*np.maximum((item - OLD) // FRESH + 1, 0) * 10)
    return pd.concat(rows), pd.DataFrame(
        {"item_id": item, "kind": np.array(list("abcd"))[item % TASTES], "released": released}
    )


@dataclass(frozen=True)
class ByTaste:
    def fit(self, warm, rng):
        return warm.interactions @ warm.content.cosine(warm.content)


def launched(new_shares, on_taste=None):
    settings = {"donors": [named("taste", ByTaste())], "methods": ["content_knn"], "tune": False}
    cutoffs = dates(*range(10, 10 * len(new_shares) + 11, 10))
    return run(planted(new_shares, on_taste), features={"kind": "category"}, cutoffs=cutoffs, **settings)


def changes(results, method):
    """By policy, as shares of the floor."""
    rows = (
        results.launch("ndcg@10").query("scope == 'all' and method == @method and donor != 'none'").set_index("policy")
    )
    return rows["gain"] / rows.loc["none", "mean"]


@pytest.fixture(scope="module")
def wanted():
    return launched([0.6] * 5)


@pytest.fixture(scope="module")
def unwanted():
    return launched([0.02] * 5)


def test_where_content_tells_the_blend_gains_by_it_and_is_shipped(wanted):
    verdict, rows = wanted.verdict, wanted.launch("ndcg@10").query("scope == 'all'")
    assert changes(wanted, "content_knn")["blend"] > 1.05 * changes(wanted, "random")["blend"] > 0
    assert (verdict.entry, verdict.donor, verdict.best) == ("none/content_knn", "taste", "none/content_knn")
    shipped = rows.loc[rows["mean"].idxmax()]
    assert verdict.sentence.startswith(f"Ship taste/content_knn under {shipped['policy']} for the whole list.")
    assert verdict.policy == shipped["policy"] and "over time" not in verdict.sentence
    assert "by {lead:+.4f} (95% interval {lead_low:+.4f} to {lead_high:+.4f})".format(**shipped) in verdict.sentence
    assert "the content in taste/content_knn" in verdict.sentence


def test_where_new_items_are_not_wanted_slots_cost_and_the_blend_does_not(unwanted):
    verdict = unwanted.verdict
    assert changes(unwanted, "random")["slots=2"] < -0.05
    blends = unwanted.launch("ndcg@10").query("scope == 'all' and policy == 'blend'")
    assert (blends["gain"] > 0).all() and verdict.donor == "taste" and verdict.policy in ("none", "blend")
    assert "without a cold-start method, taste alone" in verdict.sentence


def test_a_planted_trend_is_told():
    sentence = launched([0.7] * 6, [1, 1, 0.9, 0.8, 0.7, 0.6]).verdict.sentence
    assert "That lead falls over time" in sentence


@pytest.fixture(scope="module")
def newest_wins():
    """Each visit takes the latest item, which nothing can better."""
    rng, released = np.random.default_rng(0), np.arange(150) / 2
    moments = np.sort(rng.uniform(1, 75, 1_500))
    events = events_of(np.arange(1_500) % 700, released.searchsorted(moments) - 1, moments)
    items = pd.DataFrame({"item_id": range(150), "kind": rng.choice(list("abc"), 150), "released": day(released)})
    settings = {"donors": [SMALL_ALS], "methods": ["live", "linmap"], "baseline": "rules", "windows": 2}
    return run((events, items), features={"kind": "category"}, **settings), items


def test_where_a_rule_is_best_it_is_shipped_and_live_falls_back_on_it(newest_wins):
    verdict, rows = newest_wins[0].verdict, newest_wins[0].launch("ndcg@10").query("scope == 'all'")
    assert (verdict.entry, verdict.donor, verdict.policy) == ("none/newest", "als", "raw")
    assert verdict.sentence.startswith("Ship newest for the whole list: nothing beats it here.")
    assert rows.query("method == 'live' and policy == 'blend'")["mean"].item() == pytest.approx(1)


def test_without_a_content_method_a_model_predicts_by_the_map_of_live_and_the_better_rule_is_the_baseline(tmp_path):
    tables, settings = planted([0.6] * 3), {"features": {"kind": "category"}, "baseline": "rules", "tune": False}
    results = run(
        tables,
        methods=["trending", "live"],
        donors=[SMALL_ALS],
        cutoffs=dates(10, 20, 30, 40),
        out=tmp_path,
        **settings,
    )
    assert coldray.load(tmp_path).verdict.baseline == "none/newest"
    model, new = results.fit(), pd.DataFrame({"item_id": list("wxyz"), "kind": list("abcd")})
    assert model.card["content_entry"] == "als/live"
    assert model.predict(new, by="user", top=1, users=[0, 1, 2, 3])["item_id"].tolist() == list("wxyz")


def test_a_model_of_a_rule_lists_by_it_and_predicts_by_the_best_content(newest_wins, tmp_path):
    results = newest_wins[0]
    results.fit(out=tmp_path)
    model, new = coldray.load_model(tmp_path), pd.DataFrame({"item_id": ["fresh"], "kind": ["a"]})
    assert model.card["entry"] == "none/newest" and model.card["content_entry"] == "als/linmap"
    assert model.lists(new, users=[100])["item_id"].tolist()[:3] == ["fresh", "149", "148"]
    assert model.predict(new, top=3).equals(results.predict(new, top=3))
    with pytest.raises(coldray.InputError, match="newest ranks visits"):
        results.predict(new, method="newest")
