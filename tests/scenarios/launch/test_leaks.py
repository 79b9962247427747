"""Nothing from a window's start on reaches what is fitted for it, nor a visit's future its scores."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import coldray
from coldray.data.log import Log
from coldray.methods import live
from coldray.ranking.replay import ReplayedScores
from coldray.scenarios.launch import base
from coldray.scenarios.launch import trials as launch
from coldray.trials import visit_log
from coldray.trials.audit import Leak
from tests.scenarios.launch.spies import hashed, notes, spies
from tests.scenarios.launch.support import dates, day, events_of
from tests.support import SMALL_ALS, plan_of, quick

CUTOFFS = ["2021-09-01", "2022-06-01", "2023-03-01", "2024-07-01"]
LAST_START = pd.Timestamp(CUTOFFS[-2])
# The features are named, since the whole log decides which guessed ones are left out as leaks.
FEATURES = {"genres": "tags", "price": "number", "released": "date", "title": "text"}
SETTINGS = {"scenario": "launch", "cutoffs": CUTOFFS, "duplicates": "sum", "features": FEATURES}


def with_another_future(tables):
    """From the last window's start on: other users, items, weights and times, and other content for what appears."""
    (events, items), rng, start = tables, np.random.default_rng(0), int(LAST_START.timestamp())
    future = {"user_id": rng.integers(340, size=900), "item_id": rng.integers(240, size=900)}
    future |= {"rating": rng.integers(1, 99, 900), "timestamp": start + 86_400 * rng.integers(480, size=900)}
    late = items["released"] >= LAST_START
    items = items.assign(title=items["title"].mask(late, "unheard of"), price=items["price"].mask(late, 1e6))
    return pd.concat([events[events["timestamp"] < start], pd.DataFrame(future)]), items


def all_that_is_fitted(tables, path, monkeypatch):
    rankers, learn = [], live.learn_live_ranker

    def noted(*arguments, **options):
        model = learn(*arguments, **options)
        rankers.append((model.half_life, model.weights and hashed(*vars(model.weights).values())))
        return model

    with monkeypatch.context() as patch:
        patch.setattr(live, "learn_live_ranker", noted)
        study = spies(path)
        results = quick(
            tables, **SETTINGS, visits=300, **study | {"methods": [*study["methods"], "stacking_plus", "live"]}
        )
    assert set(results.cells()["status"]) == {"ok"}
    return {"given": notes(path), "tuned": results.cells()["params"].tolist(), "rankers": rankers}, results


def test_another_future_changes_nothing_that_is_given_tuned_or_learnt(tables, tmp_path, monkeypatch):
    before, results = all_that_is_fitted(tables, tmp_path / "before", monkeypatch)
    after, other = all_that_is_fitted(with_another_future(tables), tmp_path / "after", monkeypatch)
    assert before == after
    assert {one["by"] for one in before["given"]} == {"donor", "method", "stack"}
    assert any(before["tuned"]) and len(set(before["rankers"])) > 4
    values = [
        one.windows("ndcg@10").query("scope == 'all'").groupby("window")["value"].sum() for one in (results, other)
    ]
    assert (values[0] == values[1]).tolist() == [True, False]


@pytest.fixture
def merged_before_the_cut(monkeypatch):
    """A planted leak: a known pair's weight counts its later events too."""
    honest = Log.before

    def leaky(log, moment):
        weights, latest = honest(log, moment)
        return honest(log, None)[0].multiply(weights > 0).tocsr(), latest

    monkeypatch.setattr(Log, "before", leaky)


@pytest.fixture
def cut_a_day_late(monkeypatch):
    honest = Log.before
    monkeypatch.setattr(Log, "before", lambda log, moment: honest(log, moment + 86_400 * 10**6))


@pytest.fixture
def tuned_on_the_window_itself(monkeypatch):
    honest = launch.Launch.period

    def leaky(scenario, *arguments, **options):
        period = honest(scenario, *arguments, **options)
        later = scenario._log.begun(period.interactions.cutoff, 2**62)
        return replace(period, interactions=replace(period.interactions, validation=later))

    monkeypatch.setattr(launch.Launch, "period", leaky)


@pytest.fixture
def encoded_with_the_new_items(monkeypatch):
    honest = base.encode
    monkeypatch.setattr(base, "encode", lambda raw, *sets: honest(raw, np.concatenate(sets), *sets)[1:])


@pytest.fixture
def earlier_visits_not_cut(monkeypatch):
    honest = visit_log.VisitLog.between
    monkeypatch.setattr(
        visit_log.VisitLog, "between", lambda log, start, stop, cut: honest(log, start, stop + 10**13, cut=cut)
    )


LEAKS = [
    "earlier_visits_not_cut",
    "merged_before_the_cut",
    "cut_a_day_late",
    "tuned_on_the_window_itself",
    "encoded_with_the_new_items",
]


@pytest.mark.parametrize("leak", LEAKS)
def test_the_audit_catches_a_planted_leak(tables, leak, request):
    events, items = tables
    repeated = pd.concat([events, events.assign(timestamp=np.minimum(events["timestamp"] + 10**7, 1_719_000_000))])
    assert "For 2 windows" in plan_of((repeated, items), **SETTINGS).audit
    request.getfixturevalue(leak)
    with pytest.raises(Leak):
        plan_of((repeated, items), **SETTINGS)


def test_the_spies_see_a_planted_leak_that_is_not_audited(tables, tmp_path, monkeypatch, tuned_on_the_window_itself):
    monkeypatch.setattr(launch.Launch, "audit", lambda *arguments: "")
    for name, own in (("before", tables), ("after", with_another_future(tables))):
        quick(own, **SETTINGS, visits=50, **spies(tmp_path / name))
    assert notes(tmp_path / "before") != notes(tmp_path / "after")


@pytest.fixture(scope="module")
def changing_tastes(tmp_path_factory):
    """In windows of ten days, a user takes a new item like their first, then unlike, then like, then unlike.

    Each row's weight is its day, plus one. Gives the results and the spies' notes.
    """
    users, path = np.arange(40), tmp_path_factory.mktemp("spied") / "notes"
    # The first items weigh most in everyone's history.
    first = [events_of(users, 2 * copy + users % 2, [0] * 40) for copy in range(3)]
    later = [
        events_of(users, 10 * one + (users + one + 1) % 2 + users // 2 % 5 * 2, [10 * one + 5] * 40)
        for one in range(1, 5)
    ]
    events = pd.concat(first + later)
    events["rating"] = (events["timestamp"] - day(0)).dt.days + 1
    items = pd.DataFrame(
        {"item_id": range(50), "kind": ["even", "odd"] * 25, "released": day(np.arange(50) // 10 * 10)}
    )
    settings = {"scenario": "launch", "cutoffs": dates(10, 20, 30, 40, 50), "features": {"kind": "category"}}
    return quick(
        (events, items),
        baseline="random",
        weight="rating",
        metric="ndcg@5",
        tune_donors=False,
        **settings,
        **spies(path),
    ), path


def test_a_method_is_tuned_on_the_window_before_and_refitted_on_all_that_is_known(changing_tastes):
    results, path = changing_tastes
    assert [own["sign"] for own in results.cells().query("method == 'spy0'")["params"]] == [1, -1, 1]
    assert results.per_split("auc").query("method == 'spy0'")["value"].max() < 0.5
    fits = [(one["sign"], max(one["weights"]), len(one["weights"])) for one in notes(path, by="method")]
    # As its window's best, it is then fitted again for its blend.
    assert fits == [
        *[(-1, 1, 120), (1, 1, 120), (1, 16, 160)] * 2,
        *[(-1, 16, 160), (1, 16, 160), (-1, 26, 200)] * 2,
        *[(-1, 26, 200), (1, 26, 200), (1, 36, 240)] * 2,
    ]


def test_one_fit_of_the_donor_serves_a_window_and_the_tuning_of_the_next(changing_tastes):
    assert [max(one["weights"]) for one in notes(changing_tastes[1], by="donor")] == [1, 16, 26, 36]


def scores_by_visit(tables, monkeypatch, **settings):
    """The scores that each visit of the last window got from each ranker, by its user, its time and the item's key."""
    found, block = {}, ReplayedScores.block

    def noted(scores, rows):
        values, replay = block(scores, rows), scores._replay
        visits, keys = replay.visits, replay.visits.timeline.start
        for own, barred, user, time in zip(
            values, replay.is_barred(rows), visits.users[rows], visits.times[rows], strict=True
        ):
            scored = dict(zip(keys.items.key[replay.items[~barred]].tolist(), own[~barred].tolist(), strict=True))
            found.setdefault((int(keys.users.key[user]), int(time)), []).append(scored)
        return values

    with monkeypatch.context() as patch:
        patch.setattr(ReplayedScores, "block", noted)
        # Noise follows an item's place among all those of its window.
        patch.setattr(base.LaunchBase, "required_methods", lambda timed: base.RULES)
        patch.setattr("coldray.study.work.examples_task", lambda *arguments: ())
        patch.setattr("coldray.api.studies.Reduction", lambda folder: None)
        methods = ["live", "content_knn", "kernel_ridge", "linmap"]
        study = SETTINGS | {"cutoffs": CUTOFFS[1:], "visits": "all", "donors": [SMALL_ALS]}
        quick(tables, methods=methods, **study, **settings)
    return found


@pytest.mark.parametrize("delay", [0, 3])
def test_nothing_that_a_visit_cannot_have_seen_changes_its_scores(monkeypatch, delay):
    (events, items), rng = coldray.synthetic(200, 120, 3_000, signal=0.9), np.random.default_rng(0)
    moment = pd.Timestamp("2023-08-01")
    seconds, later = int(moment.timestamp()), items["released"] >= moment
    future = events["timestamp"] >= seconds + 3_600
    changed = events.assign(user_id=events["user_id"].mask(future, rng.integers(230, size=len(events))))
    changed = changed[~future | (rng.random(len(events)) < 0.7)]
    other_items = items.assign(
        title=items["title"].mask(later, "unheard of"), released=items["released"].mask(later, moment)
    )
    before, after = (
        {
            key: scores
            for key, scores in scores_by_visit(log, monkeypatch, delay=delay).items()
            if key[1] < seconds * 10**6
        }
        for log in ((events, items), (changed, other_items))
    )
    assert before.keys() == after.keys() and sum(time >= LAST_START.value // 1_000 for _, time in before) > 50
    for key, rankings in before.items():
        for own, other in zip(rankings, after[key], strict=True):
            assert own == pytest.approx(other, rel=1e-4, abs=1e-4)


def test_where_users_pick_at_random_among_the_candidates_no_entry_beats_random():
    rng, released = np.random.default_rng(0), np.r_[np.zeros(40), np.linspace(1, 100, 200)]
    rows, had = [], [set() for _ in range(400)]
    for moment in np.sort(rng.uniform(1, 100, 5_000)):
        user = rng.integers(400)
        item = rng.choice([item for item in range(released.searchsorted(moment)) if item not in had[user]])
        had[user].add(item)
        rows.append((user, item, day(moment)))
    events = pd.DataFrame(rows, columns=["user_id", "item_id", "timestamp"])
    items = pd.DataFrame({"item_id": range(240), "kind": rng.choice(list("abcdef"), 240), "released": day(released)})
    results = quick((events, items), scenario="launch", windows=3, methods=["live", "linmap"], baseline="random")
    assert results.verdict.outcome != "better"
    lists = results.launch("ndcg@10").query("scope == 'all'")
    chance = lists.query("method == 'random' and policy == 'slots=1'")["mean"].item()
    assert (lists["ci_low"] < chance * 1.05).all() and results.verdict.policy in ("none", "raw")
