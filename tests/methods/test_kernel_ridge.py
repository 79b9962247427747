import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from sklearn import kernel_ridge
from sklearn.metrics.pairwise import cosine_similarity

from coldray.core.content import Block, Content
from coldray.core.training import Size, Training, Warm
from coldray.methods.kernel.features import ComputedFeatures
from coldray.methods.kernel.kernel_ridge import KernelRidge
from coldray.methods.kernel.smoother import Smoother


def content_of(*parts):
    return Content(tuple(Block(str(i), "tags", part) for i, part in enumerate(parts)))


def problem(content, cold=20, users=30):
    """Random interactions with all but the last `cold` items."""
    warm = len(content) - cold
    weights = sparse.random_array((users, warm), density=0.2, format="csr", dtype=np.float32, rng=1)
    return Warm(weights, content.take(slice(warm))), content.take(slice(warm, None))


def scores_of(method, warm, cold):
    return method.fit(Training(warm), np.random.default_rng(0))(cold).block(slice(None))


def expected(method, warm, cold):
    def kernel(some):
        return cosine_similarity(some.features, warm.content.features) ** method.power

    model = kernel_ridge.KernelRidge(alpha=method.alpha, kernel="precomputed")
    model.fit(kernel(warm.content), warm.interactions.toarray().T.astype(np.float64))
    return model.predict(kernel(cold)).T


def mixed(items=140):
    words = sparse.random_array((items, 400), density=0.01, format="csr", rng=2)
    return content_of(np.random.default_rng(3).normal(size=(items, 3)) / 2, words)


def repeated(items=140):
    """Three tags, so that many items are equal and some are empty."""
    return content_of((np.random.default_rng(4).random((items, 3)) < 0.5).astype(np.float64))


@pytest.mark.parametrize("content", [mixed(), repeated()], ids=["mixed", "repeated"])
@pytest.mark.parametrize("method", [KernelRidge(0.5, 1), KernelRidge(3.0, 2), KernelRidge(10.0, 3)], ids=repr)
def test_it_equals_scikit_learn(method, content):
    warm, cold = problem(content)
    np.testing.assert_allclose(scores_of(method, warm, cold), expected(method, warm, cold), atol=1e-4)


def test_equal_items_count_once_towards_the_exact_form():
    warm, cold = problem(repeated(2_000))
    method = KernelRidge(landmarks=4)
    np.testing.assert_allclose(scores_of(method, warm, cold), expected(method, warm, cold), atol=1e-4)


@pytest.mark.parametrize(("cold", "users"), [(5, 600), (80, 30)], ids=["few cold items", "few users"])
def test_landmarks_that_span_the_kernel_lose_only_the_jitter(cold, users):
    warm, cold = problem(content_of(np.random.default_rng(5).normal(size=(400, 4))), cold, users)
    method = KernelRidge(landmarks=60)
    np.testing.assert_allclose(scores_of(method, warm, cold), expected(method, warm, cold), atol=1e-2)


def test_a_rare_word_that_no_landmark_has_still_counts():
    # Each series has a word of its own, four warm items and a cold one. Each item has a word of its own too.
    series = np.tile(np.arange(50), 5)
    warm, cold = problem(content_of(sparse.csr_array(np.hstack([np.eye(50)[series], np.eye(250)]))), cold=50)
    method = KernelRidge(power=1, landmarks=3)
    got, exact = scores_of(method, warm, cold), expected(method, warm, cold)
    assert np.linalg.norm(got - exact) < 0.15 * np.linalg.norm(exact)


def test_landmarks_do_not_follow_the_order_of_items():
    rng = np.random.default_rng(6)
    content = mixed()
    # Item i has i + 1 users, so no popularities tie.
    weights = sparse.csr_array(rng.permuted(np.triu(np.ones((120, 120), np.float32)), axis=0))
    method, cold = KernelRidge(landmarks=10), content.take(slice(120, None))
    first, second = (
        scores_of(method, Warm(weights[:, order], content.take(order)), cold)
        for order in (np.arange(120), rng.permutation(120))
    )
    np.testing.assert_allclose(first, second, atol=1e-4)


@pytest.mark.parametrize("landmarks", [10, 1_000])
def test_sharing_work_across_a_grid_changes_no_score(landmarks):
    warm, cold = problem(mixed())
    methods = [KernelRidge(alpha, power, landmarks) for power in (1, 2) for alpha in (1.0, 10.0)]
    with warm.content.cache.grid_scope(), cold.cache.grid_scope():
        shared = [scores_of(method, warm, cold) for method in methods]
    np.testing.assert_array_equal(shared, [scores_of(method, warm, cold) for method in methods])


def test_the_neighbours_do_not_count_again_what_the_landmarks_explain():
    warm, cold = problem(mixed(400))
    exact, fitted = (
        expected(KernelRidge(), warm, cold),
        KernelRidge(landmarks=20).fit(Training(warm), np.random.default_rng(0)),
    )
    coupled = fitted.transfer.steps[0]
    errors = [
        np.linalg.norm(one(cold).block(slice(None)) - exact)
        for one in (coupled, replace(coupled, residual=replace(coupled.residual, coupled=False)))
    ]
    assert errors[0] < 0.9 * errors[1]


@pytest.mark.parametrize("users", [30, 600])
@pytest.mark.parametrize("most_bytes", [0, 3_000])
def test_features_that_are_computed_when_asked_for_give_the_scores_of_stored_ones(users, most_bytes, monkeypatch):
    warm, cold = problem(mixed(), cold=5, users=users)
    stored = scores_of(method := KernelRidge(landmarks=10), warm, cold)
    for module in ("features", "smoother"):
        monkeypatch.setattr(f"coldray.methods.kernel.{module}.MOST_BYTES", most_bytes)
    monkeypatch.setattr("coldray.methods.kernel.features.BLOCK_BYTES", 1_000)
    fitted = method.fit(Training(warm), np.random.default_rng(0))
    assert isinstance(fitted.transfer.steps[0].smoother.features, ComputedFeatures)
    np.testing.assert_allclose(fitted(cold).block(slice(None)), stored, atol=1e-5)


def test_an_alpha_below_the_rounding_error_gives_finite_scores():
    warm, cold = problem(content_of(np.random.default_rng(7).normal(size=(200, 2))))
    assert np.isfinite(scores_of(KernelRidge(alpha=1e-30), warm, cold)).all()


def test_a_large_wide_catalogue_stays_within_the_declared_memory():
    warm, cold = problem(content_of(sparse.random_array((20_100, 100_000), density=1e-4, format="csr", rng=8)), 100)
    method = KernelRidge(landmarks=100)
    tracemalloc.start()
    try:
        scores_of(method, warm, cold)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < method.memory(Size(30, 20_000, 100, warm.weights.nnz, wide=True)) < 20_000**2


@pytest.mark.parametrize(("users", "cold"), [(20, 30), (400, 3), (400, 300)])
def test_sets_of_coefficients_give_their_scores_side_by_side_and_a_short_one_takes_the_first_features(users, cold):
    rng = np.random.default_rng(0)
    targets = sparse.random_array((users, 300), density=0.01, format="csr", dtype=np.float32, rng=rng)
    features, whole, short = (rng.random(shape, np.float32) for shape in ((300, 12), (12, cold), (5, cold)))
    expected = targets @ np.hstack([features @ whole, features[:, :5] @ short])
    np.testing.assert_allclose(Smoother(targets, features)(whole, short).block(slice(None)), expected, rtol=1e-5)
