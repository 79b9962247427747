"""Each way to a top k, against a sort of the whole row."""

import numpy as np
import pytest

from coldray.core.scores import Listed
from coldray.linalg.top_k import highest, top_columns, top_items, top_users
from coldray.utils.seeds import stream


@pytest.fixture(params=[(3, 5), (40, 40), (700, 1), (2_003, 10), (2_003, 300)], ids=str)
def case(request):
    """Rows that are all equal, tied in part, without ties, ascending and descending, and a k."""
    (columns, k), rng = request.param, np.random.default_rng(0)
    tied = [rng.integers(-levels, 1, columns) for levels in (0, 1, 50, 10**6)]
    return np.array([*tied, np.arange(columns), -np.arange(columns)], np.float32), k


def test_the_highest_values_and_their_columns_are_those_of_a_stable_sort(case):
    values, k = case
    columns = np.argsort(-values, axis=1, kind="stable")[:, :k]
    np.testing.assert_array_equal(top_columns(values, k), columns)
    np.testing.assert_array_equal(highest(values, k), np.take_along_axis(values, columns, axis=1))


def test_ties_fall_in_one_random_order_however_the_scores_are_parted(case):
    values, k = case
    precedence = np.broadcast_to(stream("ties").permutation(values.shape[1]), values.shape)
    expected = np.lexsort((-precedence, -values))[:, :k]
    parts = [(some, Listed(values[:, some])) for some in np.array_split(np.arange(values.shape[1]), 2)]
    for top in (top_items(parts, values.shape, k), top_users(Listed(values.T), k)):
        (columns, scores), filled = top.best(), expected.shape[1]
        np.testing.assert_array_equal(columns[:, :filled], expected)
        np.testing.assert_array_equal(scores[:, :filled], np.take_along_axis(values, expected, axis=1))
        assert (scores[:, filled:] == -np.inf).all()
