import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import coldray
from coldray.scenarios.cold.allocation import allocate, pilot_spreads
from tests.support import plan_of, quick

STRATUM = st.tuples(st.sampled_from([0, 0, 0.1, 0.5, 1, 1.7, 6]), st.integers(1, 7))


@settings(max_examples=200)
@given(st.lists(STRATUM, min_size=1, max_size=4), st.integers(1, 2), st.floats(0, 1))
def test_the_allocation_is_the_brute_force_optimum(strata, minimum, fullness):
    importance, available = map(np.array, zip(*strata, strict=True))
    lowest = np.minimum(available, minimum)
    total = round(lowest.sum() + fullness * (available.sum() - lowest.sum()))
    counts = allocate(importance, available, total, minimum)
    options = [m for m in itertools.product(*map(range, lowest, available + 1)) if sum(m) == total]
    assert tuple(counts) in options
    assert (importance**2 / counts).sum() == pytest.approx(min((importance**2 / m).sum() for m in options))
    if (counts < available)[importance > 0].any():
        np.testing.assert_array_equal(counts[importance == 0], lowest[importance == 0])


def test_minimums_beyond_the_budget_are_refused():
    with pytest.raises(coldray.InputError, match="min_per_stratum"):
        allocate(np.ones(6), np.full(6, 9), 10, 2)


def test_a_pilot_recovers_planted_spreads_and_lends_one_to_an_unseen_stratum():
    stratum = np.arange(4_000) % 2
    spreads = pilot_spreads(np.random.default_rng(0).normal(5 * stratum, 1 + 2 * stratum), stratum, 3)
    np.testing.assert_allclose(spreads, [1, 3, np.sqrt(5)], rtol=0.05)


def counts_tested(tables, **split):
    plan = plan_of(tables, category=None, split={"kind": "holdout", "buckets": 3, **split})
    return plan.scenario.strata.count(plan.first.test), plan.scenario.strata.bucket_names


def test_equal_and_neyman_allocations_follow_their_rules(tables):
    equal, names = counts_tested(tables, allocation="equal")
    assert np.ptp(equal) <= 1
    neyman, _ = counts_tested(tables, allocation="neyman", spreads=dict(zip(names, (3, 1, 0), strict=True)))
    assert neyman.sum() == equal.sum() and neyman[2] == 2 and 2.5 < neyman[0] / neyman[1] < 3.7


def test_the_pilot_gives_the_noisy_tail_more_items_and_no_method_moves_that(tables):
    split = {"kind": "holdout", "allocation": "neyman", "buckets": 3, "validation": 0.3}
    strata = quick(tables, category=None, split=split, methods=["linmap", "random"], seeds=2).strata("item_auc")
    tested = strata.pivot(index="bucket", columns="method", values="tested").loc[strata["bucket"].unique()]
    assert (tested.nunique(axis=1) == 1).all()
    assert tested.iloc[0, 0] > tested.iloc[2, 0]
