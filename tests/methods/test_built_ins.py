import tracemalloc
from dataclasses import dataclass

import numpy as np
import pytest

import coldray
from coldray.donors import DONORS
from coldray.methods import METHODS
from coldray.testing import check_donor, check_method
from tests.support import CONTENT_METHODS, NEURAL, SMALL_ALS, quick, small

# The neural methods meet planted structure in tests/neural.
PLAIN = [name for name in CONTENT_METHODS if name not in NEURAL]
TRIVIAL = {"random", "most_popular", "grouped_most_popular"}
NEED_FACTORS = {"linmap_emb", "embedding_avg", "attention_emb", "magnitude_scaling", "dropoutnet"}


@pytest.mark.parametrize("name", METHODS)
def test_a_built_in_method_keeps_the_contract(name):
    check_method(METHODS[name](**NEURAL.get(name, {})) if name in DONORS else small(name))


@pytest.mark.parametrize("name", DONORS)
def test_a_built_in_donor_keeps_the_contract(name):
    check_donor(small(name))


@pytest.fixture(scope="module")
def everything():
    tables = coldray.synthetic(500, 300, 14_000, signal=1, world=1, tail=0.5)
    donors = [SMALL_ALS, {"name": "bpr", "params": {"factors": 8, "learning_rate": 0.05}}, "ease"]
    return quick(tables, methods=PLAIN, donors=donors, folds=4)


def test_every_method_beats_random_on_planted_structure(everything):
    auc = everything.summary("auc").query("method not in @TRIVIAL")
    assert set(auc["method"]) == set(PLAIN) - TRIVIAL
    assert auc.query("mean < 0.53").empty


def test_a_method_that_needs_factors_is_skipped_with_ease_and_says_why(everything):
    skipped = everything.cells().query("status != 'ok'")
    assert set(zip(skipped["donor"], skipped["method"], strict=True)) == {("ease", name) for name in NEED_FACTORS}
    assert set(skipped["status"]) == {"skipped"}
    assert "ease/linmap_emb, 4 of 4 cells: needs user and item factors" in str(everything)


def test_a_method_without_a_donor_runs_once_per_split(everything):
    assert everything.cells().query("method == 'content_knn'")["donor"].tolist() == ["none"] * 4


@pytest.mark.parametrize("pair", [("linmap", "linmap_emb"), ("attention_knn", "attention_emb")])
def test_with_a_factor_donor_the_score_and_factor_forms_are_equal(everything, pair):
    assert everything.compare(*(f"als/{name}" for name in pair)).ties == 4


def test_most_popular_earns_exactly_what_a_random_order_is_expected_to(everything):
    values = everything.per_split().query("method == 'most_popular'").set_index("metric")["value"]
    candidates = everything.cells().query("method == 'most_popular'")["candidates"].to_numpy()
    np.testing.assert_allclose(values["auc"], 0.5, atol=1e-12)
    np.testing.assert_allclose(values["recall@10"], 10 / candidates, atol=1e-12)
    np.testing.assert_allclose(values["gini@10"], 0, atol=1e-12)
    assert abs(everything.compare("random", "most_popular").gain) < 0.01


def test_more_factors_than_items_still_give_finite_scores():
    results = quick(coldray.synthetic(40, 25, 300), donors=["als", "bpr"])
    assert set(results.cells()["status"]) == {"ok"}


def test_no_matrix_of_users_by_warm_items_is_ever_allocated():
    tables = coldray.synthetic(12_000, 12_000, 60_000, tail=0.2)
    methods = ["knn_score_avg", "linmap", "scale_shift", "stacking_plus", "content_knn"]
    settings = {"split": {"kind": "holdout", "test": 0.05, "validation": 0.02}, "methods": methods}
    tracemalloc.start()
    try:
        cells = quick(tables, **settings).cells()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert set(cells["status"]) == {"ok"}
    assert peak < 0.3 * 4 * 10_000 * 10_000


@dataclass(frozen=True)
class Dial:
    """`linmap` at sign 1, and its opposite at sign -1."""

    sign: int = -1
    grid = {"sign": (-1, 1, 0)}

    def fit(self, train, rng):
        transfer = METHODS["linmap"]().fit(train, rng)
        return lambda cold: self.sign * transfer(cold).block(slice(None))


@dataclass(frozen=True)
class Crammer:
    """At `cram`, it recalls the validation labels of any content that it was fitted on, and knows nothing else."""

    cram: bool = True
    grid = {"cram": (True, False)}

    def fit(self, train, rng):
        validation = train.validation
        if not self.cram:
            return METHODS["linmap"]().fit(train, rng)
        return lambda cold: validation.labels @ (validation.content.cosine(cold) > 0.9999)


def chosen(tables, method, **settings):
    cells = quick(tables, methods=[method], **{"tune": True, "validation": 0.4, "folds": 3, **settings}).cells()
    return cells.query("donor == 'als'")["params"].tolist()


def test_tuning_picks_the_best_point_of_the_grid_and_records_it(tables):
    assert chosen(tables, Dial(), tune_metric="auc") == [{"sign": 1}] * 3


def test_a_method_that_learns_from_validation_labels_is_tuned_on_others(tables):
    assert chosen(tables, Crammer(), tune_metric="auc") == [{"cram": False}] * 3


@dataclass(frozen=True)
class Opportunist:
    """`linmap` where it has validation items, and otherwise its opposite. At `eager`, it looks for them."""

    eager: bool = False
    grid = {"eager": (False, True)}

    def fit(self, train, rng):
        try:
            sign = 1 if self.eager and len(train.validation.content) else -1
        except coldray.Unsupported:
            sign = -1
        return Dial(sign).fit(train, rng)


def test_a_method_that_can_do_without_validation_items_still_gets_them(tables):
    assert chosen(tables, Opportunist(), tune_metric="auc") == [{"eager": True}] * 3


def test_a_given_parameter_is_fixed_and_a_given_grid_replaces_the_default(tables):
    assert chosen(tables, {"name": "linmap", "params": {"alpha": 7}}) == [{}] * 3
    assert chosen(tables, {"name": "linmap", "grid": {"alpha": [7]}}) == [{"alpha": 7.0}] * 3
    assert chosen(tables, "linmap", tune=False) == [{}] * 3


def test_without_validation_items_tuning_keeps_the_defaults_and_stacks_are_skipped(tables):
    cells = quick(tables, methods=["linmap", "stacking"], tune=True, validation=0).cells().set_index("method")
    assert set(cells.loc["linmap", "status"]) == {"ok"}
    assert set(cells.loc["stacking", "reason"]) == {"needs validation items with interactions, and this split has none"}
