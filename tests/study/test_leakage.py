"""The protocol's leakage tests, for every method and donor. Each is also shown to catch a planted leak."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import coldray
from coldray.core.training import Training, Warm
from coldray.data import encoders
from coldray.donors import DONORS
from coldray.methods import METHODS
from coldray.plugins.loader import unship
from coldray.scenarios.launch.base import LaunchBase
from coldray.scenarios.warmup.trials import Warmup
from coldray.trials import audit, partition, scenario, timeline
from coldray.utils.seeds import stream
from coldray.utils.threads import one_thread
from tests.support import CONTENT_METHODS, NEURAL, plan_of, runnable, small

SMALL = {"als": {"factors": 8, "iterations": 3}, "bpr": {"factors": 8, "iterations": 5}} | NEURAL
TEST_ITEMS = np.arange(0, 240, 5)
FEATURES = {"genres": "tags", "title": "text", "price": "number"}


@pytest.fixture(scope="module")
def fixed(tmp_path_factory):
    path = tmp_path_factory.mktemp("split") / "roles.csv"
    roles = np.array(["test", "validation", "warm", "warm", "warm"])[np.arange(240) % 5]
    pd.DataFrame({"item_id": range(240), "role": roles}).to_csv(path, index=False)
    return {"kind": "file", "path": path}


def outcomes(tables, split, methods, donor="als", axes=None):
    """Each method's tuned parameters and scores, from one split, and that split's items by id."""
    donors = [{"name": donor, "params": SMALL.get(donor, {})}]
    plan = plan_of(tables, split=split, methods=methods, donors=donors, features=FEATURES, max_users=250)
    first = plan.first
    if axes:
        first = replace(first, test=axes.test)
    known, query = plan.scenario.known(first, 0, 0)
    found = {}
    with one_thread():
        scores = DONORS[donor](**SMALL.get(donor, {})).fit(known.warm, stream(1))
        for entry in plan.entries:
            try:
                transfer = unship(entry.method.shipped()).fit(Training(known.warm, scores, known.validation), stream(2))
            except coldray.Unsupported:
                continue
            found[entry.method.label] = getattr(transfer, "params", {}), transfer(query.content).block(query.users)
    return found, first, plan.dataset.item_ids[first.test].astype(int)


def with_other_test_interactions(tables):
    interactions, rng = tables[0], np.random.default_rng(0)
    tested = np.intersect1d(TEST_ITEMS, interactions["item_id"])
    others = pd.DataFrame({"user_id": rng.integers(400, size=2_000), "item_id": np.resize(tested, 2_000), "rating": 5})
    others["timestamp"] = rng.integers(interactions["timestamp"].min(), interactions["timestamp"].max() + 10**7, 2_000)
    return pd.concat([interactions[~interactions["item_id"].isin(tested)], others]), tables[1]


def with_other_content(tables, item):
    items = tables[1].copy()
    common = items["title"].str.split().explode().mode()[0]
    items.loc[item, ["title", "genres", "price"]] = [f"unheard words {common}", "opera|drama", 1e6]
    return tables[0], items


def changed_by_test_interactions(tables, split, methods, donor="als", unchanged=None):
    before = (unchanged or outcomes(tables, split, methods, donor))[0]
    after = outcomes(with_other_test_interactions(tables), split, methods, donor)[0]
    return [name for name in before if before[name][0] != after[name][0] or (before[name][1] != after[name][1]).any()]


def changed_by_one_items_content(tables, split, methods, donor="als", unchanged=None):
    before, _, ids = unchanged or outcomes(tables, split, methods, donor)
    after = outcomes(with_other_content(tables, ids[3]), split, methods, donor)[0]
    # BLAS rounds a column differently when the distinct columns around it change.
    moved = {name: np.delete(np.abs(before[name][1] - after[name][1]), 3, axis=1).max() for name in before}
    return [n for n in before if before[n][0] != after[n][0] or moved[n] > 1e-5 * np.abs(before[n][1]).max()]


def changed_by_the_future(tables, methods):
    split, interactions = {"kind": "temporal", "cutoff": "2023-03-01"}, tables[0].copy()
    late = interactions["timestamp"] >= pd.Timestamp("2023-03-01").timestamp()
    interactions.loc[late, "user_id"] = np.random.default_rng(0).integers(300, size=late.sum(), dtype=np.int32)
    before, axes, _ = outcomes(tables, split, methods)
    after = outcomes((interactions, tables[1]), split, methods, axes=axes)[0]
    return [name for name in before if not np.array_equal(before[name][1], after[name][1])]


def methods_for(donor):
    """All with ALS. With the others, those that are not neural and ask for a donor."""
    asking = [name for name in CONTENT_METHODS if name not in NEURAL and getattr(METHODS[name], "needs_donor", True)]
    return runnable(CONTENT_METHODS) if donor == "als" else asking


@pytest.fixture(scope="module", params=DONORS)
def with_donor(request, tables, fixed):
    """A donor's methods, its name, and their outcomes on the tables as they are."""
    small(request.param)
    methods = methods_for(request.param)
    return methods, request.param, outcomes(tables, fixed, methods, request.param)


def test_rewriting_the_test_interactions_changes_no_score_and_no_tuned_parameter(tables, fixed, with_donor):
    assert changed_by_test_interactions(tables, fixed, *with_donor) == []


def test_one_test_items_content_changes_no_other_score(tables, fixed, with_donor):
    assert changed_by_one_items_content(tables, fixed, *with_donor) == []


def test_rewriting_all_that_follows_the_cutoff_changes_no_score(tables):
    assert changed_by_the_future(tables, runnable(CONTENT_METHODS)) == []


@dataclass(frozen=True)
class Spy:
    """Fails if it is handed an item of weight 77, which only cold items have, or the word that only they use."""

    words: int

    def fit(self, warm, rng):
        assert warm.weights.max() < 77 and warm.content.features.shape[1] == self.words, "saw a cold item"
        return np.zeros(warm.weights.shape)


def spy_saw_a_cold_item(tables, split):
    cold = tables[0]["item_id"] % 5 < 2
    words = np.where(np.arange(240) % 5 < 2, "secret", np.array(["red", "blue"])[np.arange(240) % 2])
    marked = tables[0].assign(rating=np.where(cold, 77, 1)), tables[1].assign(title=words)
    settings = {"donors": [Spy(2)], "methods": ["linmap"], "features": {"title": "text"}, "split": split}
    cells = coldray.evaluate(*marked, seeds=1, serial=True, quiet=True, **settings).cells()
    return cells.query("method == 'linmap'")["status"].tolist() != ["ok"]


def test_a_spy_donor_never_sees_a_cold_item(tables, fixed):
    assert not spy_saw_a_cold_item(tables, fixed)


@pytest.fixture
def unaudited(monkeypatch):
    monkeypatch.setattr(scenario.Scenario, "audit", lambda *arguments: "")


@pytest.fixture
def activity_from_all_items(monkeypatch):
    """A planted leak: interactions are weighted by each user's activity, cold items included."""
    honest = partition.known_part

    def leaky(interactions, content, axes, *arguments):
        known, *rest = honest(interactions, content, axes, *arguments)
        activity = interactions.history.sum(axis=1)[axes.users]
        weights = sparse.csr_array(sparse.diags_array(activity) @ known.warm.weights)
        return replace(known, warm=Warm(weights, known.warm.content)), *rest

    monkeypatch.setattr(scenario, "known_part", leaky)


@pytest.fixture
def idf_from_all_items(monkeypatch):
    """A planted leak: the vocabulary and IDF are fitted on cold items too."""
    honest = encoders.Encoder.fit

    def leaky(block, warm):
        return honest(block, np.arange(block.values.shape[0]) if block.kind == "text" else warm)

    monkeypatch.setattr(encoders.Encoder, "fit", leaky)


def test_a_planted_leak_of_interactions_is_caught(tables, fixed, activity_from_all_items, unaudited):
    assert "linmap" in changed_by_test_interactions(tables, fixed, ["linmap"])
    assert spy_saw_a_cold_item(tables, fixed)


def test_a_planted_leak_of_content_is_caught(tables, fixed, idf_from_all_items, unaudited):
    assert "linmap" in changed_by_one_items_content(tables, fixed, ["linmap"])
    assert spy_saw_a_cold_item(tables, fixed)


def test_a_planted_leak_from_the_future_is_caught(tables, monkeypatch, unaudited):
    honest = timeline.merge_events
    monkeypatch.setattr(timeline, "merge_events", lambda dataset, keep: honest(dataset))
    assert "linmap" in changed_by_the_future(tables, ["linmap"])


@pytest.mark.parametrize("leak", ["activity_from_all_items", "idf_from_all_items"])
def test_the_audit_of_every_study_catches_planted_leaks(tables, leak, request):
    request.getfixturevalue(leak)
    with pytest.raises(audit.Leak):
        plan_of(tables)


def test_the_check_of_every_split_catches_an_item_with_two_roles(tables):
    plan = plan_of(tables)
    known, history = plan.scenario.trial(0, 0).known, plan.scenario.interactions(0).history
    with pytest.raises(audit.Leak, match="two roles"):
        audit.check_partition(history, replace(plan.first, test=plan.first.warm[:5]), known)
    with pytest.raises(audit.Leak, match="not the warm items' history"):
        audit.check_partition(history, plan.scenario.axes(0, 1), known)


@pytest.mark.parametrize(
    ("settings", "owner"),
    [
        ({"scenario": "warmup", "reveal": [0, 2]}, Warmup),
        ({"scenario": "launch", "windows": 2}, LaunchBase),
        ({"scenario": "launch", "time": None}, LaunchBase),
    ],
)
def test_the_audit_catches_a_leak_that_is_only_in_the_donors_snapshots(tables, monkeypatch, settings, owner):
    def leaking(self, seed, key):
        interactions, axes = honest(self, seed, key)
        history = interactions.history.copy()
        # Each weight tells of all that its user ever takes.
        history.data += np.bincount(self.events.user, self.events.weight, history.shape[0])[history.tocoo().row]
        return partition.Snapshot(replace(interactions, history=history), axes)

    kind = type(plan_of(tables, **settings).scenario)
    honest, hold = owner.snapshot, kind.hold
    monkeypatch.setattr(
        kind, "hold", lambda self, dataset: vars(self).update(events=dataset.events) or hold(self, dataset)
    )
    monkeypatch.setattr(owner, "snapshot", leaking)
    with pytest.raises(audit.Leak, match="snapshot"):
        plan_of(tables, **settings)
