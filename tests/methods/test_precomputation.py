"""Work that methods share, and grids that are climbed."""

from dataclasses import dataclass
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize

import coldray
from coldray.core.content import Block, Content
from coldray.core.fitting import fit_method
from coldray.core.scores import Scores
from coldray.core.training import FeatureWeights
from coldray.donors import DONORS
from coldray.linalg.exact_search import search_exactly
from coldray.linalg.neighbour_search import Found
from coldray.methods import METHODS
from coldray.methods.ridge import by_iteration
from coldray.study.calls import SCENARIO, trial_calls
from coldray.tuning.feature_weights import Weighing, _with_shares
from coldray.tuning.grid_search import Tuned
from coldray.utils.immutable import frozen
from coldray.utils.seeds import stream
from tests.support import SMALL_ALS, plan_of, quick, split_of

STUDY = {
    "methods": ["knn_score_avg", "attention_knn", "linmap", "stacking_plus", "ensemble"],
    "donors": [SMALL_ALS, SMALL_ALS | {"label": "other", "params": {"factors": 4, "iterations": 2}}],
    "split": {"kind": "holdout"},
    "tune": True,
    "tune_donors": False,
}


@pytest.fixture(scope="module")
def wordy(tables):
    words = np.random.default_rng(0).integers(900, size=(len(tables[1]), 6))
    return tables[0], tables[1][["item_id", "genres"]].assign(text=[" ".join(f"w{n}" for n in row) for row in words])


def test_a_shared_search_is_made_once_and_changes_no_number(wordy, monkeypatch):
    study = STUDY | {"features": {"genres": "tags", "text": "text"}, "weigh_features": False}
    monkeypatch.setattr("coldray.linalg.neighbour_search.search_exactly", searches := Mock(wraps=search_exactly))
    shared = quick(wordy, **study).per_split()
    # One search for each of the validation and the test items.
    assert searches.call_count == 2
    monkeypatch.setattr("coldray.study.calls.worth_sharing", lambda requests: ())
    pd.testing.assert_frame_equal(quick(wordy, **study).per_split(), shared, check_exact=True)
    assert searches.call_count > 2 + 2


def test_no_cache_that_a_fit_can_reach_holds_a_search_for_test_items(wordy):
    plan = plan_of(wordy, **STUDY | {"methods": ["knn_score_avg", "attention_knn"], "weigh_features": False})
    prepare = next(trial_calls(plan, set()))[0]
    known, tasks = (frozen(one)() for one in prepare.function(*prepare.bound({SCENARIO: [plan.scenario]})))

    def searched(content):
        return [set(kept.value.cold) for kept in content.cache._arrived.values() if isinstance(kept.value, Found)]

    assert searched(known.warm.content) == []
    assert searched(known.validation.content) == [set(known.validation.content.hashes)]
    assert searched(tasks[0].query.content) == [set(tasks[0].query.content.hashes)]


def test_a_climb_finds_a_planted_point_by_drafts_and_fits_only_that_in_full(tables):
    known, fits = split_of(plan_of(tables))[0], []
    labels = known.validation.labels.toarray()
    noise = np.random.default_rng(0).normal(size=labels.shape)

    @dataclass(frozen=True)
    class Planted:
        place: int = 0
        rough: bool = False

        def draft(self):
            return Planted(self.place, rough=True)

        def fit(self, train, rng):
            fits.append((self.place, self.rough))
            return lambda cold: labels + noise * (0.5 + abs(self.place - 8))

    fitted = fit_method(Tuned(Planted(), {"place": range(11)}, "auc", quick=True), known, None, stream(0))
    assert fitted.params == {"place": 8}
    assert [place for place, rough in fits if not rough] == [8] and min(place for place, _ in fits) >= 4


def test_a_default_grid_is_climbed_and_one_that_is_written_out_is_searched_whole(tables):
    written = {"name": "linmap", "label": "written", "grid": {"alpha": list(METHODS["linmap"].grid["alpha"])}}
    methods = {entry.method.label: entry.method for entry in plan_of(tables, methods=["linmap", written]).entries}
    assert methods["linmap"].quick and not methods["written"].quick
    assert methods["linmap"].fingerprint != methods["written"].fingerprint


@pytest.mark.parametrize("dense", [{"genres": "tags"}, {}])
def test_a_climbed_regression_is_close_to_the_exact_one(wordy, dense):
    known, task = split_of(plan_of(wordy, features={**dense, "text": "text"}))
    donor, linmap = DONORS["als"](factors=8).fit(known.warm, stream(0)), METHODS["linmap"]
    climbed = fit_method(Tuned(linmap(), linmap.grid, "auc", quick=True), known, lambda _: donor, stream(0))
    exact = fit_method(linmap(**climbed.params), known, lambda _: donor, stream(0))
    found, expected = (one(task.query.content).block(slice(None)) for one in (climbed, exact))
    assert np.linalg.norm(found - expected) < 5e-3 * np.linalg.norm(expected)


@pytest.mark.parametrize("length", [1, 30, 300])
def test_a_climbed_regression_on_more_words_than_items_is_close_to_scikit_learns_at_any_scale(length):
    rng = np.random.default_rng(0)
    has = rng.random((260, 600)) < 1 / np.arange(2, 602) ** 0.7
    words, factors = length * normalize(has), rng.standard_normal((200, 4), np.float32)
    content = Content((Block("title", "text", sparse.csr_array(words)),))
    path = by_iteration(content.take(slice(200)), Scores.product(np.eye(4), factors.T), 0.3, quick=True)
    expected = Ridge(0.3).fit(words[:200], factors).predict(words[200:])
    assert np.linalg.norm(path(content.take(slice(200, None))) - expected) < 0.05 * np.linalg.norm(expected)


def test_vectors_in_float32_are_neither_copied_to_be_weighted_nor_centred_and_give_the_same_regression():
    rng = np.random.default_rng(0)
    vectors = normalize(3 + rng.standard_normal((300, 20), np.float32))
    words = sparse.csr_array(normalize(rng.random((300, 400)) < 0.02))
    content = Content((Block("meaning", "vector", vectors), Block("title", "text", words)))
    scaled = Weighing(_with_shares(np.array([0.8, 0.2]), content))(content)
    assert scaled.blocks[0].values is vectors
    np.testing.assert_allclose(scaled.wide.data, 0.5 * words.data, rtol=1e-5)
    factors = (10 * vectors[:, :4] + rng.standard_normal((300, 4))).astype(np.float32)
    path = by_iteration(scaled, Scores.product(np.eye(4), factors.T), 0.3, quick=True)
    expected = Ridge(0.3).fit(both := scaled.features.toarray(), factors).predict(both)
    assert np.linalg.norm(path(scaled) - expected) < 0.01 * np.linalg.norm(expected - expected.mean(axis=0))


def test_a_search_is_not_reused_for_content_under_other_feature_weights(wordy):
    known, task = split_of(plan_of(wordy))
    sides, count = (known.warm.content, task.query.content), len(known.warm.content.blocks)
    found = []
    for scales in (np.ones(count), np.arange(1.0, count + 1) ** 2):
        weigh = Weighing(FeatureWeights(scales, scales))
        shared = coldray.nearest(*map(weigh, sides), 5)
        alone = coldray.nearest(*(Content(weigh(side).blocks) for side in sides), 5)
        found.append(shared.toarray())
        assert (shared != alone).nnz == 0
    assert not np.array_equal(*found)
