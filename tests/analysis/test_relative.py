import numpy as np
import pytest
from scipy import stats

from coldray.analysis.stats.intervals import Series, estimate
from coldray.analysis.stats.relative import Relative, relative_gain
from coldray.trials.design import Design

WINDOWS = Design("windows", 8, 0.1, "launch")


def paired(seed, floor=0.1, noise=0.01, times=1.3):
    rng = np.random.default_rng(seed)
    shared = rng.normal(0, noise, 8)
    return Series(times * floor + shared + rng.normal(0, noise, 8)), Series(floor + shared + rng.normal(0, noise, 8))


def test_the_ends_are_the_roots_of_fiellers_quadratic():
    own, base = paired(0)
    (a, b), t = (own.values.mean(), base.values.mean()), stats.t.ppf(0.975, 7)
    (aa, ab), (_, bb) = t**2 * np.cov(own.values, base.values) / 8
    roots = np.sort(np.roots([b**2 - bb, -2 * (a * b - ab), a**2 - aa]))
    np.testing.assert_allclose(relative_gain(own, base, WINDOWS), [a / b - 1, *(roots - 1)], atol=1e-6)


def test_the_range_leaves_out_zero_exactly_when_the_plain_gains_does():
    pairs = [paired(seed, times=1.1) for seed in range(30)]
    clear = [bool(estimate(own - base, WINDOWS).p < 0.05) for own, base in pairs]
    assert [relative_gain(own, base, WINDOWS).low > 0 for own, base in pairs] == clear and 5 < sum(clear) < 25


def test_only_the_splits_that_both_have_count():
    own, base = paired(1)
    own.values[0], base.values[0] = np.nan, 5
    assert relative_gain(own, base, WINDOWS).gain == pytest.approx(own.values[1:].mean() / base.values[1:].mean() - 1)


@pytest.mark.parametrize("floor", [0, 0.004])
def test_a_baseline_near_zero_gives_no_per_cent(floor):
    assert relative_gain(paired(0)[0], Series(np.full(8, floor)), WINDOWS) is None


def test_a_baseline_that_could_be_nothing_leaves_the_range_open():
    found = relative_gain(paired(0)[0], Series(np.array([0.1, 0, 0, 0.1, 0, 0, 0, 0])), WINDOWS)
    assert 0 < found.low < found.gain < found.high == np.inf
    assert found.worded()[1].endswith("% or more")
    assert Relative(0.25, 0.004, 0.5).worded() == ("+25%", "+0.4% to +50%")
