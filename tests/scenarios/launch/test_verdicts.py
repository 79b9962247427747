"""Planted launches, whose right verdict is known."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from tests.scenarios.launch.support import dates, events_of, named, run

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
            events_of(users, np.where(rng.random(len(users)) < share, new, old), [10 * window + 5] * len(users))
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
    rows = results.launch("ndcg@10").query("scope == 'all' and method == @method").set_index("policy")
    return rows["gain"] / rows.loc["none", "mean"]


@pytest.fixture(scope="module")
def wanted():
    return launched([0.6] * 5)


@pytest.fixture(scope="module")
def unwanted():
    return launched([0.02] * 5)


def test_where_new_items_are_worth_showing_the_blend_gains_and_a_policy_is_shipped(wanted):
    verdict = wanted.verdict
    assert changes(wanted, "content_knn")["blend"] > 1
    assert verdict.entry == "none/content_knn" and verdict.policy in ("blend", "raw", "slots=2")
    assert f"Ship content_knn under {verdict.policy}" in verdict.sentence and "over time" not in verdict.sentence
    assert f"by {changes(wanted, 'content_knn')[verdict.policy]:.1%}" in verdict.sentence
    assert f"With random picks that is {changes(wanted, 'random')[verdict.policy]:+.1%}" in verdict.sentence


def test_where_they_are_not_nothing_pays_and_the_verdict_gives_the_cost_and_the_reach(unwanted):
    verdict, cost = unwanted.verdict, -changes(unwanted, "content_knn")["slots=1"]
    reach = unwanted.windows().query("method == 'content_knn' and policy == 'slots=1'")["reach"].mean()
    assert verdict.policy == "none" and "No policy pays for itself here" in verdict.sentence
    assert cost > 0 and f" {cost:.1%} (95% interval" in verdict.sentence and f"reaches {reach:.0%}" in verdict.sentence


def test_on_random_scores_the_blend_loses_at_most_one_percent(unwanted, wanted):
    assert changes(unwanted, "random")["slots=2"] < -0.05
    assert min(changes(results, "random")["blend"] for results in (unwanted, wanted)) >= -0.01


def test_a_planted_trend_is_told():
    sentence = launched([0.9, 0.8, 0.65, 0.5, 0.35, 0.2], [1, 1, 0.8, 0.6, 0.4, 0.2]).verdict.sentence
    assert "That gain falls over time" in sentence and "That change falls over time" in sentence
