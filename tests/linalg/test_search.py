"""The search for neighbours, against all pairs at once."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import cosine_similarity

import coldray
from coldray.core.content import Block, Content
from coldray.errors import InputError
from coldray.linalg import exact_search
from coldray.linalg.neighbour_search import least_recall, search
from tests.support import quick


def content_of(items, seed, *, levels=None):
    """Clustered vectors and a few words, of which some are rare. With `levels`, many items are alike."""
    rng, centres = np.random.default_rng(seed), np.random.default_rng(0).normal(size=(40, 12))
    vectors = centres[rng.integers(40, size=items)] + rng.normal(size=(items, 12))
    vectors = vectors / 5 if levels is None else rng.integers(levels, size=(items, 3)) - 0.5
    words = np.minimum(rng.zipf(1.3 if levels is None else 2.5, (items, 2)), 2_000) - 1
    text = sparse.csr_array((np.full(2 * items, 0.7), (np.repeat(np.arange(items), 2), words.ravel())), (items, 2_000))
    return Content((Block("vector", "vector", vectors), Block("text", "text", text)))


def shares(warm, cold, k):
    similarity = cosine_similarity(cold.features, warm.features).round(11)
    kth = -np.sort(-similarity, axis=1)[:, [k - 1]]
    above, tied = similarity > kth, similarity == kth
    return (similarity > 0) * (above + tied * (k - above.sum(axis=1, keepdims=True)) / tied.sum(axis=1, keepdims=True))


def found_shares(found, k):
    near = found.nearest(k)
    return sparse.csr_array(
        (near.share, near.similarity.indices, near.similarity.indptr), near.similarity.shape
    ).toarray()


@pytest.mark.parametrize("levels", [None, 2, 3])
@pytest.mark.parametrize("tile", [7, 50, 8_192])
def test_tiles_of_any_size_find_what_all_pairs_at_once_do(monkeypatch, levels, tile):
    monkeypatch.setattr(exact_search, "_TILE", tile)
    monkeypatch.setattr(exact_search, "_COLD_AT_ONCE", 70)
    warm, cold = content_of(400, 1, levels=levels), content_of(90, 2, levels=levels)
    found = search(warm, cold, 30)
    for k in (1, 9, 30):
        np.testing.assert_allclose(found_shares(found, k), shares(warm, cold, k), atol=1e-9)


def test_one_search_serves_other_orders_some_of_the_items_and_smaller_depths(monkeypatch):
    warm, cold = content_of(300, 1, levels=3), content_of(60, 2, levels=3)
    search(warm, cold, 30)
    monkeypatch.setattr("coldray.linalg.neighbour_search.search_exactly", lambda *_: pytest.fail("searched again"))
    others, some = (
        warm.take(np.random.default_rng(0).permutation(300)),
        cold.take(np.arange(59, 0, -3)).with_cache_of(cold),
    )
    np.testing.assert_allclose(found_shares(search(others, some, 10), 10), shares(others, some, 10), atol=1e-9)
    with pytest.raises(pytest.fail.Exception):
        search(warm.take(slice(200)), cold, 10)


def test_in_a_large_catalogue_ties_with_the_last_place_are_cut_short_and_still_fill_it(monkeypatch):
    monkeypatch.setattr(exact_search, "ALL_TIES_UP_TO", 100)
    monkeypatch.setattr(exact_search, "MOST_TIES", 15)
    words = sparse.csr_array(np.eye(301))
    both = Content((Block("kind", "category", np.ones((301, 1))), Block("text", "text", words)))
    found = found_shares(search(both.take(slice(300)), both.take(slice(300, 301)), 5), 5)
    assert np.count_nonzero(found) == 20 and found.sum() == pytest.approx(5)


def test_equal_rows_and_only_those_are_found_equal():
    content = content_of(2_000, 3, levels=2)
    first, place = content.distinct()
    expected = np.unique(content.features.toarray(), axis=0, return_index=True)[1]
    np.testing.assert_array_equal(first, np.sort(expected))
    assert (content.features[first[place]] != content.features).nnz == 0


def test_an_approximate_search_has_about_the_recall_that_it_states():
    warm, cold = content_of(6_000, 1), content_of(1_100, 2)
    found = found_shares(search(warm, cold, 20, exact_up_to=0), 20)
    recall = np.minimum(found, shares(warm, cold, 20)).sum() / found.sum()
    assert 0.93 < recall < 1 and least_recall(cold) == pytest.approx(recall, abs=0.02)


def test_a_study_tells_of_an_approximate_search_and_asks_for_its_extra(monkeypatch):
    tables = coldray.synthetic(300, 3_000, 30_000, tail=0.1)
    study = {"methods": ["content_knn", "knn_score_avg"], "split": {"kind": "holdout", "test": 0.45}, "ks": [10]}
    exact, approximate = quick(tables, **study), quick(tables, **study, exact_search_up_to=1_000)
    told = [" ".join(results._reduction.warnings) for results in (exact, approximate)]
    assert "approximately" not in told[0] and "for als/knn_score_avg. The search found at least" in told[1]
    np.testing.assert_allclose(*(one.summary("auc")["mean"] for one in (exact, approximate)), atol=0.005)
    monkeypatch.setitem(coldray.utils.extras.EXTRAS, "index", "not_installed")
    with pytest.raises(InputError, match=r"exact_search_up_to.*\[index\]"):
        quick(tables, **study, exact_search_up_to=1_000)


def test_a_climb_in_a_large_catalogue_stops_at_its_depth_and_a_given_k_does_not(tables, monkeypatch):
    def chosen(**method):
        results = quick(tables, methods=[{"name": "content_knn", **method}], tune=True, tune_donors=False, folds=2)
        assert set(results.cells()["status"]) == {"ok"}
        return results.tuning().query("cells > 0")["value"].astype(str).tolist()

    monkeypatch.setattr("coldray.methods.history.ContentKnn.grid", {"k": (1, 2, 40)})
    assert "40" in chosen()
    monkeypatch.setattr("coldray.methods.neighbours.USUAL_DEPTH", 2)
    monkeypatch.setattr("coldray.methods.neighbours._MOST_WARM_TO_GO_DEEPER", 10)
    assert "40" not in chosen() and "40" in chosen(grid={"k": [2, 40]})
