"""The verdict's tests, on series whose truth is known."""

import numpy as np
import pytest
from scipy import stats

from coldray.analysis.stats.decision import against_baseline
from coldray.analysis.stats.intervals import Series, estimate, estimate_level
from coldray.analysis.stats.relative import relative_gain
from coldray.analysis.stats.significance import correlation, holm, max_t, tied_with
from coldray.trials.design import Design

FOLDS = Design("folds", 5, 0.2, "kfold")
NOISE = np.array([-2.0, -1, 0, 1, 2])


def with_t(t, noise=NOISE):
    """One seed's folds, whose mean is `t` standard errors above zero."""
    return Series(noise + t * np.sqrt(estimate(Series(noise), FOLDS).variance))


def test_one_seed_counts_the_spread_among_folds_once():
    assert estimate(Series(NOISE), FOLDS).variance == pytest.approx(1.5 * NOISE.var(ddof=1) / 5)


def test_an_entrys_own_level_is_less_sure_with_one_seed_and_no_less_with_two():
    assert estimate_level(Series(NOISE), FOLDS).variance == pytest.approx(2.5 * NOISE.var(ddof=1) / 5)
    two = Series(np.r_[NOISE, NOISE + 1])
    assert estimate_level(two, FOLDS).variance == estimate(two, FOLDS).variance


def test_one_seed_with_skipped_folds_is_no_surer_than_the_folds_that_it_has():
    values = np.array([-1.0, 1, np.nan, np.nan, np.nan])
    assert estimate(Series(values), FOLDS).variance >= np.nanvar(values, ddof=1) / 2


def test_a_second_seed_that_agrees_with_the_first_leaves_the_variance_as_it_was():
    one, two = (estimate(Series(np.tile(NOISE, seeds)), FOLDS) for seeds in (1, 2))
    assert one.variance == pytest.approx(two.variance)
    assert one.with_more_seeds(2).margin == pytest.approx(two.margin)


@pytest.mark.parametrize(("p", "is_tied"), [(0.9 * 0.05 / 8, False), (1.1 * 0.05 / 8, True)])
def test_the_second_of_nine_is_tied_by_eight_one_sided_comparisons(p, is_tied):
    """The other seven are too noisy to be told from anything, so a correction over all 36 pairs would tie it."""
    rng = np.random.default_rng(0)
    series = {0: Series(np.zeros(5)), 1: with_t(-stats.t.isf(p, 4))}
    series |= {entry: Series(100 * rng.permutation(NOISE) - entry) for entry in range(2, 9)}
    assert tied_with(0, series, FOLDS) == list(range(1 if is_tied else 2, 9))


def test_an_entry_that_is_clearly_above_the_one_named_is_not_ruled_out():
    assert tied_with(0, {0: Series(np.zeros(5)), 1: with_t(50), 2: with_t(-50)}, FOLDS) == [1]


def test_each_of_nine_equal_entries_is_named_or_tied_95_times_in_100():
    rng, kept = np.random.default_rng(0), []
    # The interval allows for half as much variance again as the folds show.
    for values in rng.normal(size=(200, 9, 5)) + rng.normal(0, np.sqrt(0.5 / 5), (200, 9, 1)):
        best = int(values.mean(axis=1).argmax())
        kept.append(1 + len(tied_with(best, dict(enumerate(map(Series, values))), FOLDS)))
    assert 0.95 <= np.mean(kept) / 9 < 0.99


def test_more_seeds_settle_a_gain_only_if_it_is_beyond_the_noise_of_items():
    for t, outcome in ((2.1, "better"), (1.9, "inconclusive")):
        gain = estimate(with_t(t), FOLDS)
        assert against_baseline({1: gain}, FOLDS).outcome == "inconclusive"
        assert against_baseline({1: gain.with_more_seeds(40)}, FOLDS).outcome == outcome
        assert against_baseline({1: estimate(Series(np.tile(with_t(t).values, 40)), FOLDS)}, FOLDS).outcome == outcome


WINDOWS = Design("windows", 200, 0.0, "launch")


def gains_of(values, design=WINDOWS):
    return [estimate(Series(own), design) for own in values]


def correlated(rng, together, shape):
    return np.sqrt(together) * rng.normal(size=shape[1]) + np.sqrt(1 - together) * rng.normal(size=shape)


@pytest.mark.parametrize("together", [0.0, 0.6, 0.99])
def test_max_t_is_the_chance_that_any_of_some_correlated_gains_is_as_clear(together):
    values = correlated(np.random.default_rng(0), together, (9, 200))
    values += np.linspace(0.19, 0, 9)[:, None] - values.mean(axis=1, keepdims=True)
    gains = gains_of(values)
    p, adjusted = np.array([gain.p for gain in gains]), max_t(gains)
    limit = np.full(9, stats.norm.isf(p.min() / 2))
    exact = 1 - stats.multivariate_normal(cov=correlation(gains), seed=0, abseps=2e-4).cdf(limit, lower_limit=-limit)
    assert (
        adjusted.min() == pytest.approx(exact, rel=0.06)
        and (p <= adjusted).all()
        and (adjusted <= holm(p) + 1e-12).all()
    )
    assert (adjusted.min() < 2 * p.min()) == (together > 0.9)


@pytest.mark.parametrize(("windows", "together"), [(2, 0.0), (3, 0.5), (6, 0.95)])
def test_among_equal_entries_a_gain_is_proven_under_5_times_in_100(windows, together):
    rng, design = np.random.default_rng(0), Design("windows", windows, 0.0, "launch")
    studies = (gains_of(correlated(rng, together, (8, windows)), design) for _ in range(200))
    assert sum(against_baseline(dict(enumerate(gains)), design).outcome == "better" for gains in studies) <= 10


def test_the_highest_of_many_gains_that_look_like_noise_gets_less_credit_than_it_would_alone():
    values = np.random.default_rng(0).normal(size=(12, 200))
    gains = gains_of(
        values
        - values.mean(axis=1, keepdims=True)
        + np.linspace(0.09, -0.09, 12)[:, None] * (np.arange(12) % 11 == 0)[:, None]
    )
    among, alone = (against_baseline(dict(enumerate(some)), WINDOWS).bet for some in (gains, gains[:1]))
    assert 0.5 < among.chance < alone.chance - 0.05


def test_an_entry_that_ran_on_a_few_lucky_splits_is_not_the_best_bet():
    noise = 0.01 * np.random.default_rng(0).normal(size=(2, 200))
    gains = gains_of([0.2 + noise[0], np.where(np.arange(200) < 20, 0.3 + noise[1], np.nan)])
    assert against_baseline(dict(enumerate(gains)), WINDOWS).leader == 0


def test_no_per_cent_is_given_whose_range_would_be_from_nothing_to_anything():
    own, baseline = Series(np.array([0.0, 0.1, 0.3, 0.0, 0.05])), Series(np.array([0.3, 0.0, 0.0, 0.15, 0.02]))
    assert relative_gain(own, baseline, FOLDS) is None
