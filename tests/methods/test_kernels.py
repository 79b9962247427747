"""The compiled kernels give what the libraries that they stand in for give."""

import numpy as np
import pytest
from scipy import sparse

from coldray.core.training import Warm
from coldray.donors import DONORS
from coldray.methods.ensemble.listwise import Ranker
from coldray.utils.seeds import stream
from coldray.utils.sparse_products import add_products, dense_product
from coldray.utils.threads import one_thread
from tests.methods.test_ensemble import planted


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize("density", [0, 0.05, 0.6])
def test_a_sparse_product_is_scipys(dtype, dense, density):
    rng = np.random.default_rng(0)
    left = sparse.random_array((23, 30), density=density, format="csr", dtype=dtype, rng=rng)
    right = sparse.random_array((30, 41), density=0.3, format="csr", dtype=dtype, rng=rng)
    expected, given = (left @ right).toarray(), right.toarray() if dense else right
    found = dense_product(left, given)
    assert found.dtype == dtype
    np.testing.assert_allclose(found, expected, rtol=10 * np.finfo(dtype).eps)
    np.testing.assert_allclose(add_products(np.ones((5, 41), dtype), left, given, 7), 1 + expected[7:12], rtol=1e-6)


def test_a_product_of_shapes_that_do_not_fit_is_refused_before_it_reads_past_an_array():
    with pytest.raises(ValueError, match="cannot multiply"):
        dense_product(sparse.eye_array(5, format="csr"), np.ones((4, 2)))
    with pytest.raises(ValueError, match="cannot multiply"):
        add_products(np.zeros((5, 2)), sparse.eye_array(5, format="csr"), sparse.eye_array(5, format="csr"))


@pytest.mark.parametrize(("alpha", "regularization", "factors"), [(1, 1, 4), (0.25, 0.5, 7), (8, 16, 33)])
def test_the_fast_solver_takes_the_steps_of_implicit(alpha, regularization, factors):
    weights, content, _ = planted()
    weights.data = np.random.default_rng(0).integers(1, 5, weights.nnz).astype(np.float32)
    # A launch has users without history.
    weights = sparse.vstack([weights, sparse.csr_array((2, weights.shape[1]), dtype=np.float32)], format="csr")
    with one_thread():
        ours, theirs = (
            DONORS["als"](factors, regularization, 2, alpha, solver).fit(Warm(weights, content), stream(0))
            for solver in ("fast", "implicit")
        )
    assert not ours.users[-2:].any()
    # Both start from tiny factors, and the first steps magnify their rounding errors.
    for found, expected in ((ours.users, theirs.users), (ours.items, theirs.items)):
        assert np.linalg.norm(found - expected) < 0.02 * np.linalg.norm(expected)


def test_the_fast_solver_ends_where_each_item_solves_its_least_squares():
    weights, content, _ = planted(items=40, users=30)
    scores = DONORS["als"](3, 2.0, 50, 4.0, "fast").fit(Warm(weights, content), stream(0))
    for liked, found in zip(weights.toarray().T, scores.items, strict=True):
        weighed = scores.users.T * np.where(liked, 4.0, 1.0)
        expected = np.linalg.solve(weighed @ scores.users + 2 * np.eye(3), weighed @ liked)
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_the_rankers_network_is_its_formula():
    rng = np.random.default_rng(0)
    shapes = (3, 1), (3, 1), 3, (8, 3), (8, 1), 8, (3, 7, 101)
    centre, spread, direct, inner, bias, outer, signals = (rng.standard_normal(one, np.float32) for one in shapes)
    spread[1] = np.inf
    x = (signals.reshape(3, -1) - centre) / spread
    expected = (direct @ x + outer @ np.maximum(inner @ x + bias, 0)).reshape(7, 101)
    np.testing.assert_allclose(Ranker(centre, spread, direct, inner, bias, outer)(signals), expected, 1e-4, 1e-4)
