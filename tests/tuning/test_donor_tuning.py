"""Donors are tuned on held-out warm interactions."""

import json
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import ndcg_score

import coldray
from coldray.core.training import Known
from coldray.donors import DONORS
from coldray.plugins.loader import unship
from coldray.tuning.donor_search import TunedDonor, climb
from coldray.tuning.held_out import hold_out, transferred
from coldray.utils.seeds import stream
from tests.support import SMALL_ALS, flat, plan_of, planted_genres, quick, split_of


@dataclass(frozen=True)
class Planted:
    """Items that are taken together, under noise that vanishes only at a = 1 and b = 5."""

    a: int = 3
    b: int = 3
    grid: ClassVar = {"a": range(7), "b": range(7)}

    def fit(self, warm, rng):
        known = warm.interactions.toarray()
        scores = known @ known.T @ known * (known == 0)
        scores /= scores.std(axis=1, keepdims=True)
        return scores + np.sqrt(abs(self.a - 1) + abs(self.b - 5)) * rng.normal(size=scores.shape)


class Noise:
    def fit(self, warm, rng):
        return rng.random(warm.weights.shape)


@pytest.fixture(scope="module")
def warm(tables):
    return split_of(plan_of(tables, methods=["linmap"], donors=["trending"]))[0].warm


def tuned(tables, **settings):
    return quick(tables, **{"tune_donors": True, "folds": 2, **settings})


def values(results, donor):
    return results.per_split("ndcg@10").query("donor == @donor")["value"].tolist()


def test_tuning_finds_the_planted_point_and_every_output_tells_of_it(tmp_path):
    events, items = planted_genres()
    # Each genre's first items become the popular ones, so that popularity beats noise.
    place, genre = divmod(events["item_id"], 6)
    tables = events.assign(item_id=genre + 6 * (place**2 // 30)), items
    results = tuned(tables, donors=[Planted(), Noise()], out=tmp_path)
    planted, noise = results.donors().itertuples()
    assert (planted.params, planted.params_share, planted.fits, planted.fits_ahead) == ({"a": 1, "b": 5}, 1, 2, 2)
    assert planted.mean > planted.popularity == noise.popularity > noise.mean and noise.params == {}
    assert json.loads(pd.read_csv(tmp_path / "donors.csv")["params"][0]) == planted.params
    for shown in (" ".join(str(results).split()), (tmp_path / "report.html").read_text()):
        assert "a = 1, b = 5" in shown and f"{planted.mean:.4f}" in shown
        assert "Noise is no better than popularity" in shown and "Planted is no better" not in shown

    fixed = quick(tables, folds=2, donors=[Planted(1, 5), Noise()])
    assert fixed.donors().empty and fixed.per_split().equals(results.per_split())
    new = tables[1].head(3).assign(item_id=["a", "b", "c"])
    assert results.predict(new, method="Planted/linmap").equals(fixed.predict(new, method="Planted/linmap"))


def test_given_parameters_stay_fixed_and_a_given_grid_replaces_the_donors_own(tables):
    donors = [
        {"name": Planted, "label": "fixed", "params": {"a": 2}},
        {"name": Planted, "label": "given", "params": {"a": 1}, "grid": {"b": [0, 4, 2]}},
    ]
    results = tuned(tables, donors=donors)
    assert results.donors()["params"].tolist() == [{"b": 5}, {"b": 4}]
    assert values(results, "fixed") == values(quick(tables, folds=2, donors=[Planted(2, 5)]), "Planted")


@pytest.mark.parametrize(
    ("tune", "tune_donors", "expected"), [(True, None, True), (False, None, False), (True, False, False)]
)
def test_donors_are_tuned_where_methods_are_unless_the_study_says_otherwise(tables, tune, tune_donors, expected):
    (donor,) = plan_of(tables, methods=["linmap"], tune=tune, tune_donors=tune_donors).donors
    (plain,) = plan_of(tables, methods=["linmap"], tune=False).donors
    assert isinstance(unship(donor.shipped()), TunedDonor) == expected == (donor.fingerprint != plain.fingerprint)


def test_nothing_of_the_test_items_reaches_the_tuning(tables, tmp_path):
    interactions, items = tables
    roles = items[["item_id"]].assign(role=np.resize(["test", "validation", "warm", "warm"], len(items)))
    roles.to_csv(tmp_path / "roles.csv", index=False)
    cold = interactions["item_id"].isin(roles.query("role == 'test'")["item_id"])
    rewritten = interactions.assign(user_id=interactions["user_id"].mask(cold, np.roll(interactions["user_id"], 999)))
    split = {"kind": "file", "path": str(tmp_path / "roles.csv")}
    one, other = (quick((log, items), split=split, tune_donors=True) for log in (interactions, rewritten))
    assert len(one.donors()) == 1 and one.donors().equals(other.donors())
    assert values(one, "als") != values(other, "als")


def test_a_donor_is_tuned_alike_whether_or_not_another_needs_the_times(tables):
    alone, beside = (tuned(tables, donors=donors) for donors in ([SMALL_ALS], [SMALL_ALS, "trending"]))
    assert values(alone, "als") == values(beside, "als") and alone.donors().equals(beside.donors().head(1))


@pytest.mark.parametrize(
    ("scenario", "settings", "choices"), [("launch", {"windows": 2}, 3), ("warmup", {"reveal": [1, 2], "folds": 2}, 2)]
)
def test_a_launch_tunes_once_per_moment_and_a_warm_up_once_per_trial(tables, monkeypatch, scenario, settings, choices):
    choose, seen = TunedDonor.choose, []
    monkeypatch.setattr(TunedDonor, "choose", lambda self, *given: seen.append(self.shown) or choose(self, *given))
    results = quick(tables, scenario=scenario, tune_donors=True, **settings)
    assert seen == [True] * choices and results.donors()["fits"].tolist() == [2]
    assert not results.cells()["status"].eq("failed").any()


def test_the_pilot_runs_the_donor_untuned(tables):
    split = {"kind": "holdout", "allocation": "neyman", "buckets": 2, "min_per_stratum": 1}
    plan = plan_of(tables, split=split, baseline="linmap", donors=[SMALL_ALS])
    assert unship(plan.scenario.config.pilot.donor) == DONORS["als"](factors=8, iterations=4)


@pytest.mark.parametrize("which", ["random", "each user's newest", "the log's newest"])
def test_held_out_pairs_are_warm_pairs_that_the_donor_does_not_get(warm, which):
    # Each pair's weight tells which it is.
    numbered = warm.weights.copy()
    numbered.data = np.arange(1, numbered.nnz + 1, dtype=np.float32)
    held = hold_out(replace(warm, weights=numbered), which, stream("test"))
    judged, labels = judged_of(held)
    pairs, kept, labels = numbered.tocoo(), held.kept.weights.tocoo(), labels.tocoo()
    users, items = np.full(kept.shape[0], -1), np.full(kept.shape[1], -1)
    users[kept.row], items[kept.col] = (axis[kept.data.astype(int) - 1] for axis in pairs.coords)
    assert users.min() >= 0 and items.min() >= 0
    assert np.array_equal(held.kept.content.narrow, warm.content.narrow[items])
    hidden = numbered[users[judged[labels.row]], items[labels.col]].astype(int)
    assert hidden.min() > 0 and not set(hidden) & set(kept.data) and 0.02 < len(hidden) / numbered.nnz < 0.3

    ages = pd.DataFrame({"user": pairs.row, "age": warm.ages.data})
    old, new = ages.iloc[kept.data.astype(int) - 1], ages.iloc[hidden - 1]
    gaps = old.groupby("user")["age"].min() - new.groupby("user")["age"].max()
    assert (gaps.min() >= 0, old["age"].min() > new["age"].max()) == (which != "random", which == "the log's newest")


def judged_of(held):
    """The rows of the users who are judged, and their labels."""
    users, items = held.kept.weights.shape
    pairs = held.pairs(coldray.Scores.product(np.arange(users)[:, None], np.ones((1, items))))
    return pairs[0].block(slice(None))[:, 0].astype(int), pairs[1]


def test_the_value_is_ndcg_among_the_items_that_a_user_does_not_have(warm):
    held = hold_out(warm, "random", stream("test"))
    known = held.kept.interactions.toarray()
    scores = (9 * known + Planted(1, 4).fit(held.kept, stream("test"))).astype(np.float32)
    judged, labels = judged_of(held)
    expected = ndcg_score(labels.toarray(), np.where(known, -1e9, scores)[judged], k=10)
    assert held.value(coldray.Scores.blockwise(scores.shape, scores.__getitem__)) == pytest.approx(expected)


def test_the_climb_follows_a_diagonal_ridge_and_tries_few_points():
    tried = set()

    def value(point):
        tried.add(point)
        return sum(point) - 5 * abs(point[0] - point[1])

    assert climb([range(9), range(9)], value) == (8, 8) and len(tried) < 15


@pytest.mark.parametrize("name", ["als", "bpr", "ease", "trending"])
def test_a_built_in_donor_that_is_tuned_is_about_as_good_or_better_on_other_held_out_pairs(warm, name):
    if name == "trending":
        # It is judged on a tenth of the log, which must hold enough users to tell.
        warm = split_of(plan_of(coldray.synthetic(2_000, 400, 40_000), methods=["linmap"], donors=[name]))[0].warm
    donor = DONORS[name]()
    held = hold_out(warm, "the log's newest" if name == "trending" else "random", stream("other"))
    plain, better = (held.value(one.fit(held.kept, stream("test"))) for one in (donor, TunedDonor(donor, donor.grid)))
    assert better > (1.2 if name == "als" else 0.9) * plain


def test_a_point_that_fails_loses_and_data_with_nothing_to_hold_out_keeps_the_defaults(warm):
    @dataclass(frozen=True)
    class Diverges(Planted):
        def fit(self, warm, rng):
            return super().fit(warm, rng) * (np.nan if self.a > 2 else 1)

    tuning = TunedDonor(Diverges(b=5), {"a": range(7)})
    choice = tuning.choose(Known(np.arange(warm.users), warm), stream("test"))
    assert choice.places == {"a": 1} and "NaN" in choice.failure
    single = replace(warm, weights=warm.weights[:, :1], ages=None, content=warm.content.take(slice(1)))
    assert tuning.at(tuning.choose(Known(np.arange(warm.users), single), stream("test"))) == Diverges(b=5)


def test_a_point_that_fails_is_shown(tables):
    @dataclass(frozen=True)
    class Fragile(Planted):
        def fit(self, warm, rng):
            if self.a == 4:
                raise ValueError("four is too much")
            return super().fit(warm, rng)

    assert "tuning failed at {'a': 4, 'b': 3}: ValueError: four is too much" in flat(
        repr(tuned(tables, donors=[Fragile()]))
    )


def test_in_a_plain_run_als_is_tuned_for_what_it_transfers_and_not_for_its_own_list():
    """Hits that content cannot tell fill every list, but popularity has nothing to pass on."""
    (events, items), rng = planted_genres(), np.random.default_rng(0)
    hits = pd.DataFrame(
        [(user, item) for user in range(180) for item in range(150, 190) if rng.random() < 0.85], columns=events.columns
    )
    items = pd.concat([items, pd.DataFrame({"item_id": range(150, 190), "genre": "hit", "aisle": "a0"})])
    known = split_of(plan_of((pd.concat([events, hits]), items), features={"genre": "category"}))[0]
    tuning = TunedDonor(DONORS["als"](factors=8), {"regularization": (1.0, 4_096.0)})
    judge = transferred(known)
    values = [
        judge.value(replace(tuning.donor, regularization=one).fit(known.warm, stream(0))) for one in (1.0, 4_096.0)
    ]
    assert values[0] > values[1] and tuning.choose(known, stream(0)).places == {"regularization": 0}
