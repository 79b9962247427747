"""Each method against its formula, written out on dense matrices."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from coldray import Scores, nearest
from coldray.core.content import Block, Content
from coldray.core.training import SearchSpace, Training, Warm
from coldray.donors import DONORS
from coldray.methods import METHODS
from coldray.methods.regression import ALPHA_GRID
from coldray.utils.seeds import stream
from tests.support import CONTENT_METHODS, plan_of, small, split_of

CONTENT = {
    "ties": {"genres": {"kind": "tags", "normalize": False}},
    "text": {"title": "text"},
    "mixed": {"genres": "tags", "title": "text", "price": "number"},
}


def dense(scores):
    return scores.block(slice(None)).astype(np.float64)


class Case:
    def __init__(self, tables, content, donor):
        known, task = split_of(plan_of(tables, features=CONTENT[content]))
        params = {"factors": 8, "iterations": 4} if donor == "als" else {}
        self.train = Training(known.warm, DONORS[donor](**params).fit(known.warm, stream(0)), known.validation)
        self.cold, self.donor = task.query.content, donor
        self.R, self.S = known.warm.interactions.toarray().astype(np.float64), dense(self.train.scores)
        self.F = known.warm.content.features.toarray()

    def check(self, name, expected, **params):
        found = dense(METHODS[name](**params).fit(self.train, stream(0))(self.cold))
        np.testing.assert_allclose(found, expected, atol=3e-5 * np.abs(expected).max())

    def similarity(self, cold=None):
        return cosine_similarity((cold or self.cold).features.toarray(), self.F).clip(0).round(11)

    def shares(self, k=20, cold=None):
        similarity = self.similarity(cold)
        kth = -np.sort(-similarity, axis=1)[:, [k - 1]]
        above, tied = similarity > kth, similarity == kth
        return above + tied * (k - above.sum(axis=1, keepdims=True)) / tied.sum(axis=1, keepdims=True)

    def weights(self, weigh, k=20, cold=None):
        weights = self.shares(k, cold) * weigh(self.similarity(cold))
        weights[~self.similarity(cold).any(axis=1)] = 1
        return weights / weights.sum(axis=1, keepdims=True)

    def knn(self, cold=None):
        return self.S @ self.weights(lambda s: s, cold=cold).T

    def ridge(self, targets, alpha=10, cold=None):
        return Ridge(alpha).fit(self.F, targets).predict((cold or self.cold).features.toarray())

    def grouped(self, cold):
        warm, cold = self.train.warm.content.categories, cold.categories
        return [self.R @ warm @ cold.T, np.tile(self.R.sum(axis=0) @ warm @ cold.T, (len(self.R), 1))]


@pytest.fixture(scope="module", params=[(c, d) for c in CONTENT for d in ("als", "ease")], ids=str)
def case(tables, request):
    return Case(tables, *request.param)


def test_grouped_methods_sum_over_the_groups(case):
    personal, overall = case.grouped(case.cold)
    case.check("grouped_most_popular_pers", personal)
    case.check("grouped_most_popular", overall)


def test_without_a_category_all_features_are_the_groups(tables):
    known, task = split_of(plan_of(tables, features=CONTENT["mixed"], category=None))
    expected = (known.warm.interactions @ known.warm.content.features @ task.query.content.features.T).toarray()
    for name, rows in (("grouped_most_popular_pers", expected), ("grouped_most_popular", expected.sum(axis=0))):
        found = dense(METHODS[name]().fit(Training(known.warm), stream(0))(task.query.content))
        np.testing.assert_allclose(found, np.broadcast_to(rows, found.shape), rtol=1e-5, atol=1e-5)


def test_neighbour_methods_share_tied_slots(case):
    knn, attention = case.knn(), case.S @ case.weights(lambda s: np.exp(s / 0.1)).T
    case.check("knn_score_avg", knn)
    case.check("attention_knn", attention)
    case.check("debiased_knn", (case.S - case.S.mean(axis=0)) @ case.weights(lambda s: s).T)
    standard = (knn - knn.mean(axis=0)) / knn.std(axis=0)
    case.check("scale_shift", standard * case.S.std(axis=0).mean() + case.S.mean())
    np.testing.assert_allclose(
        nearest(case.train.warm.content, case.cold, 7, np.exp).toarray(), case.weights(np.exp, 7), atol=1e-9
    )
    if case.donor == "als":
        case.check("attention_emb", attention)
        case.check("embedding_avg", case.S @ case.weights(np.ones_like).T)


def test_regressions_equal_scikit_learns_ridge(case):
    case.check("linmap", case.ridge(case.S.T).T)
    if case.donor == "als":
        users, items = case.train.factors
        vectors = case.ridge(items)
        norms = np.linalg.norm(vectors, axis=1, keepdims=True)
        case.check("linmap_emb", case.ridge(case.S.T).T)
        case.check(
            "magnitude_scaling", users @ (vectors / norms * (norms + np.linalg.norm(items, axis=1).mean()) / 2).T
        )


def test_work_shared_across_a_grid_gives_what_separate_fits_give(case):
    grid = {**ALPHA_GRID, "k": (3, 20, 90)}
    train = Training(case.train.warm, case.train.scores, search_space=SearchSpace(grid))
    fits = [("linmap", {"alpha": a}, case.ridge(case.S.T, a).T) for a in grid["alpha"]]
    fits += [("knn_score_avg", {"k": k}, case.S @ case.weights(lambda s: s, k).T) for k in grid["k"]]
    caches = train.warm.content.cache, case.cold.cache
    with caches[0].grid_scope(), caches[1].grid_scope():
        for name, params, expected in fits:
            found = dense(METHODS[name](**params).fit(train, stream(0))(case.cold))
            np.testing.assert_allclose(found, expected, atol=1e-4 * np.abs(expected).max())
        assert 0 < sum(len(cache._scratch.used) for cache in caches) <= 2 + len(grid["alpha"])
    assert all(cache._scratch is None for cache in caches)


def test_donor_free_methods_match_history_against_content(case):
    similarity = case.similarity()
    case.check("content_knn", case.R @ similarity.T)
    case.check("content_knn", case.R @ (similarity * case.shares(9)).T, k=9)
    inverse = np.linalg.inv(case.R.T @ case.R + 50 * np.eye(len(case.F)))
    case.check("ease_prior", case.R @ inverse @ similarity.T, l2=50)


def test_ease_prior_is_the_same_with_fewer_users_than_items(tables):
    case = Case((tables[0].query("user_id < 60"), tables[1]), "mixed", "ease")
    assert len(case.R) < len(case.F)
    inverse = np.linalg.inv(case.R.T @ case.R + 50 * np.eye(len(case.F)))
    case.check("ease_prior", case.R @ inverse @ case.similarity().T, l2=50)


@pytest.mark.parametrize("name", ["logreg_calib", "stacking", "stacking_plus"])
def test_meta_methods_equal_a_balanced_logistic_regression_on_validation_labels(case, name):
    def signals(cold):
        if name == "logreg_calib":
            highest = np.column_stack([case.S[:, row > 0].max(axis=1) for row in case.shares(cold=cold)])
            return np.stack([case.knn(cold), case.S @ case.weights(np.ones_like, cold=cold).T, highest], axis=-1)
        member = case.knn(cold) if name == "stacking" else case.ridge(case.S.T, cold=cold).T
        return np.stack([*case.grouped(cold), member], axis=-1)

    validation = case.train.validation
    model = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced", tol=1e-8))
    model.fit(
        signals(validation.content)[validation.users].reshape(-1, 3),
        validation.labels[validation.users].toarray().ravel(),
    )
    expected = model.decision_function(signals(case.cold).reshape(-1, 3))
    found = dense(METHODS[name]().fit(case.train, stream(0))(case.cold)).ravel()
    assert np.corrcoef(found, expected)[0, 1] > 0.9999


def test_an_item_similar_to_nothing_gets_the_mean_of_all_warm_items():
    warm, cold = (
        Content((Block("v", "vector", np.array(rows)),)) for rows in ([[1.0, 0], [2, 1], [1, 3]], [[-1.0, -1]])
    )
    np.testing.assert_allclose(nearest(warm, cold, 2).toarray(), 1 / 3)


@pytest.mark.parametrize("name", [name for name in CONTENT_METHODS if name != "random"])
def test_items_with_equal_content_tie_to_the_last_bit(tables, name):
    case = Case(tables, "ties", "als")
    cold = case.cold.take(np.arange(101) % 7)
    scores = dense(small(name).fit(case.train, stream(0))(cold))
    np.testing.assert_array_equal(scores, scores[:, np.arange(101) % 7])


def test_ease_is_a_ridge_regression_of_each_item_on_all_others(tables):
    case = Case(tables, "ties", "ease")
    for item in (0, 77, len(case.F) - 1):
        others = np.delete(case.R, item, axis=1)
        expected = Ridge(500, fit_intercept=False).fit(others, case.R[:, item]).predict(others)
        np.testing.assert_allclose(case.S[:, item], expected, atol=1e-6)


def test_lazy_scores_mix_as_their_matrices_do():
    rng = np.random.default_rng(0)
    left, right, weights = rng.normal(size=(9, 3)), rng.normal(size=(3, 5)), rng.normal(size=(4, 5))
    matrix = left @ right
    forms = [
        Scores.product(a(left), b(right)) for a in (np.array, sparse.csr_array) for b in (np.array, sparse.csc_matrix)
    ]
    for scores in [*forms, Scores.blockwise((9, 5), lambda users: matrix[users])]:
        for form in (np.array, sparse.coo_array):
            np.testing.assert_allclose(
                scores.mix(form(weights)).block(np.array([1, 7])), matrix[[1, 7]] @ weights.T, atol=1e-5
            )
        np.testing.assert_allclose(scores.moments(), [matrix.mean(axis=0), matrix.std(axis=0)], atol=1e-5)


@pytest.mark.parametrize("words", [20, 300])
def test_sparse_ridge_equals_scikit_learns_with_fewer_features_than_items_and_with_more(words):
    rng = np.random.default_rng(0)
    text = sparse.random_array((110, words), density=0.2, format="csr", rng=rng)
    content = Content((Block("text", "text", text), Block("vector", "vector", 3 + rng.normal(size=(110, 4)))))
    warm, cold, vectors = content.take(slice(100)), content.take(slice(100, None)), rng.normal(size=(100, 5))
    train = Training(Warm(sparse.csr_array(np.ones((5, 100))), warm), Scores.product(np.eye(5), vectors.T))
    expected = Ridge(0.5).fit(warm.features.toarray(), vectors).predict(cold.features.toarray())
    np.testing.assert_allclose(dense(METHODS["linmap"](0.5).fit(train, rng)(cold)), expected.T, atol=1e-4)
