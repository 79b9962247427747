"""A warm-up against plain loops, and what its fits may know."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from statistics import mean

import numpy as np
import pandas as pd
import pytest

from coldray.trials.roles import Role
from tests.scenarios.launch import loops
from tests.scenarios.launch.spies import notes, spies
from tests.scenarios.launch.support import ITEMS, NUMBERED, USERS, events_of, named, numbered_items, run, table
from tests.support import plan_of

STEPS, POOL, FOLDS = [0, 1, 2, 4], 4, 3
SPLIT = {"reveal": STEPS, "folds": FOLDS, "validation": 0.2}


@dataclass(frozen=True)
class SharedUsers:
    """An item's score is the number of items that its users share with this one."""

    def fit(self, warm, rng):
        return (warm.interactions @ warm.interactions.T @ warm.interactions).toarray()


@pytest.fixture(scope="module")
def log():
    """No two rows have one time. Some pairs repeat, and some items have too few users to be tested."""
    rng = np.random.default_rng(0)
    shares = np.linspace(1, 6, ITEMS)
    items = rng.choice(ITEMS, 700, p=shares / shares.sum())
    return events_of(rng.integers(USERS, size=700), items, rng.permutation(700)), numbered_items(ITEMS)


def users_in_order(events):
    return events.sort_values("timestamp").groupby("item_id")["user_id"].unique().map(list).to_dict()


def items_by_role(log, fold, **settings):
    """Which items are dealt where is the one thing that is taken from coldray."""
    plan = plan_of(log, scenario="warmup", **NUMBERED, **settings)
    roles, ids = plan.scenario.roles(0, fold), plan.dataset.item_ids.astype(int)
    return [set(ids[roles == role].tolist()) for role in (Role.WARM, Role.VALIDATION, Role.TEST)]


@pytest.fixture(scope="module")
def results(log):
    return run(log, "warmup", donors=[named("shared", SharedUsers())], ks=[3], metric="ndcg@3", **SPLIT)


def test_the_items_with_enough_users_are_each_tested_once_and_the_others_stay_warm(log):
    popular = {item for item, users in users_in_order(log[0]).items() if len(users) >= POOL + 5}
    folds = [items_by_role(log, fold, **SPLIT) for fold in range(FOLDS)]
    assert Counter(item for *_, test in folds for item in test) == dict.fromkeys(popular, 1)
    assert len(popular) < ITEMS and all(set(log[0]["item_id"]) - popular <= warm for warm, *_ in folds)


def test_the_curves_of_the_method_and_the_donor_equal_plain_loops(log, results):
    order, by_content, expected = users_in_order(log[0]), table(1, 4), defaultdict(list)
    for fold in range(FOLDS):
        warm, validation, test = items_by_role(log, fold, **SPLIT)
        users = {user for item in warm for user in order[item]}
        labels = {user: {item for item in test if user in order[item][POOL:]} for user in users}
        for step in STEPS:
            known = {item: order[item] if item in warm else order[item][:step] for item in warm | validation | test}
            has = {user: {item for item in known if user in known[item]} for user in range(USERS)}
            for ranker in ("method", "donor"):
                candidates = defaultdict(dict)
                for user in users:
                    for item in (item for item in test if user not in order[item][:POOL]):
                        shared = sum(len(has[user] & has[other]) for other in known[item])
                        candidates[user][item] = shared if ranker == "donor" else by_content[user, item]
                for metric, value in loops.means([(candidates[user], labels[user]) for user in users], 3).items():
                    expected[ranker, step, metric].append(value)
    found = results.warmup().query("method == 'new'").set_index(["ranker", "reveal", "metric"])["mean"]
    assert found[list(expected)].tolist() == pytest.approx([mean(values) for values in expected.values()], abs=1e-6)
    among = results.per_split("ndcg@3").query("method == 'new'")["value"]
    assert among.tolist() == pytest.approx(expected["method", 0, "ndcg@3"], abs=1e-6)


def test_content_is_the_same_at_every_step_and_at_first_the_donor_knows_nothing(results):
    found = results.warmup()
    assert list(found) == ["donor", "method", "ranker", "reveal", "metric", "mean", "ci_low", "ci_high"]
    curves = found.query("method == 'new' and metric == 'auc'").pivot(index="reveal", columns="ranker", values="mean")
    assert curves.index.tolist() == STEPS and curves["method"].nunique() == 1 and curves["donor"].nunique() == 4
    assert curves.loc[0, "donor"] == pytest.approx(0.5) and curves.loc[0, "hybrid"] == curves.loc[0, "method"]


@pytest.mark.parametrize("timed", [True, False])
def test_each_step_reveals_so_many_of_each_pool_and_no_label(log, timed):
    plan = plan_of(log, scenario="warmup", **NUMBERED, **SPLIT, time="timestamp" if timed else None)
    scenario, order = plan.scenario, users_in_order(log[0])
    users, items = plan.dataset.user_ids.astype(int), plan.dataset.item_ids.astype(int)
    axes, trial = scenario.axes(0, 1), scenario.trial(0, 1)
    revealed = {0: dict.fromkeys(range(ITEMS), frozenset())}
    for step, label in zip(STEPS[1:], list(scenario.snapshots(1).values())[1:], strict=True):
        history = scenario.snapshot(0, label).interactions.history.toarray()
        revealed[step] = {item: set(users[history[:, item] > 0]) for item in range(ITEMS)}
    side = trial.tasks[1].test
    rows = users[trial.known.users[side.users]]
    for column, item in enumerate(axes.test):
        own = [revealed[step][item] for step in STEPS]
        assert list(map(len, own)) == STEPS and own[1] < own[2] < own[3]
        assert set(rows[side.masked.toarray()[:, column] > 0]) == own[-1] & set(rows)
        assert set(rows[side.labels.toarray()[:, column] > 0]) == set(order[items[item]]) & set(rows) - own[-1]
    first_come = [revealed[POOL][item] == set(order[items[item]][:POOL]) for item in axes.test]
    assert all(first_come) if timed else not any(first_come)


def test_other_labels_change_no_fit_and_no_weight_of_the_mix(log, tmp_path):
    split = {"reveal": STEPS, "split": {"kind": "holdout", "test": 0.3, "validation": 0.2}}
    (events, items), order, rng = log, users_in_order(log[0]), np.random.default_rng(1)
    test = items_by_role(log, 0, **split)[2]
    is_label = [
        item in test and user in order[item][POOL:]
        for user, item in zip(events["user_id"], events["item_id"], strict=True)
    ]
    others = [events[~np.array(is_label)]]
    for item in test:
        takers = rng.permutation(np.setdiff1d(range(USERS), order[item][:POOL]))[: len(order[item]) - POOL]
        others.append(events_of(takers, item, 800 + np.arange(len(takers))))

    def fitted(events, name):
        results = run((events, items), "warmup", **split, **spies(tmp_path / name))
        warming = results._reduction.findings.curves
        weights = [warming.weights(*pairing).tolist() for pairing in warming.pairings]
        return (notes(tmp_path / name), results.cells()["params"].tolist(), weights), results.warmup()["mean"]

    (before, curves), (after, other_curves) = fitted(events, "before"), fitted(pd.concat(others), "after")
    assert before == after and not np.allclose(curves, other_curves)
    # One more fit judges the donor on held-out warm interactions.
    assert len(notes(tmp_path / "before", by="donor")) == len(STEPS) + 1 and len(before[2]) == 3


def test_the_donor_takes_over_where_content_says_nothing_and_never_where_it_says_all():
    rng = np.random.default_rng(0)
    user, item = np.nonzero((np.arange(120)[:, None] % 4 == np.arange(60) % 4) & (rng.random((120, 60)) < 0.6))
    events = events_of(user, item, rng.permutation(len(user)))
    settings = {"donors": [named("shared", SharedUsers())], "methods": ["content_knn"], "tune": False, **SPLIT}
    verdicts = [
        run(
            (events, pd.DataFrame({"item_id": range(60), "kind": kinds})),
            "warmup",
            features={"kind": "category"},
            **settings,
        ).verdict
        for kinds in (rng.choice(list("abcd"), 60), list("abcd") * 15)
    ]
    assert verdicts[0].takeover == 1 and "from 1 interaction on" in verdicts[0].sentence
    assert verdicts[1].takeover is None and "never overtakes content_knn" in verdicts[1].sentence
    assert all("fairly popular" in verdict.sentence for verdict in verdicts)
