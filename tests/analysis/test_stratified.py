"""The stratified estimator and its variance, by simulation on a catalogue whose truth is known."""

import numpy as np
import pytest
from scipy import sparse

from coldray.analysis.stats.stratified import stratified_variance, stratum_variances, weighted_values
from coldray.core.scores import Scores
from coldray.metrics.evaluation import Truth, rank_candidates
from coldray.metrics.names import known_metrics
from coldray.metrics.spec import MetricSpec
from coldray.metrics.statistics import measure, stratified_truth
from coldray.metrics.sums import Sums
from coldray.scenarios.cold.allocation import allocate

SIZES = np.array([2_800, 900, 300])
WEIGHTS = SIZES / SIZES.sum()
STRATUM = np.repeat(range(3), SIZES)
METRICS = known_metrics(["recall@5", "item_auc"])
RUBRIC = MetricSpec(METRICS, ("a", "b", "c"), (), np.arange(3), np.zeros(3, int), SIZES, WEIGHTS, weigh_rivals=True)


def draw(counts, rng):
    return np.concatenate([rng.choice(np.flatnonzero(h == STRATUM), m, replace=False) for h, m in enumerate(counts)])


@pytest.fixture(scope="module")
def equal_allocation():
    """The true item_auc, and its estimates from 400 draws of 24 items per stratum. Head items score higher."""
    rng = np.random.default_rng(0)
    labels = rng.random((150, len(STRATUM))) < np.array([0.04, 0.06, 0.1])[STRATUM]
    scores = (rng.normal(size=labels.shape) + 0.7 * labels + rng.normal(0.8 * STRATUM, 0.5)).astype(np.float32)
    whole = rank_candidates(
        Scores.blockwise(scores.shape, scores.__getitem__), Truth(sparse.csr_array(labels)), METRICS
    )
    cells = []
    for _ in range(400):
        items = draw([24] * 3, rng)
        some, stratum = scores[:, items], STRATUM[items]
        truth = stratified_truth(
            sparse.csr_array(labels[:, items]), np.arange(150) % 32, np.arange(72) % 8, stratum, RUBRIC
        )
        cells.append(measure(Scores.blockwise(some.shape, some.__getitem__), truth, stratum, RUBRIC))
    arrays = {name: np.array([cell[name] for cell in cells]) for name in cells[0]}
    sums = Sums(arrays["stratum_total"], arrays["stratum_count"])
    return np.nanmean(whole.whole.item_means()[:, -1]), arrays | {"stratum_sums": sums}


def test_weighted_item_auc_is_unbiased_under_equal_allocation_where_the_raw_mean_is_not(equal_allocation):
    truth, arrays = equal_allocation
    weighted = weighted_values(arrays["stratum_sums"], WEIGHTS[None])[0][:, 0, -1]
    raw = arrays["value"][:, -1]
    assert abs(weighted.mean() - truth) < 0.004
    assert abs(raw.mean() - truth) > 0.05


def test_the_item_jackknife_matches_the_observed_variance_of_item_auc(equal_allocation):
    arrays = equal_allocation[1]
    observed = weighted_values(arrays["stratum_sums"], WEIGHTS[None])[0][:, 0, -1].var(ddof=1)
    assert arrays["held_out_variance"][:, -1].mean() / observed == pytest.approx(1, abs=0.3)


def independent_losses(counts, spreads, draws=4_000):
    """Estimates from repeated draws of one catalogue's losses, and the variance that the formula gives them."""
    rng = np.random.default_rng(1)
    losses = rng.normal(STRATUM, np.array(spreads)[STRATUM])
    sums, squares = Sums(*np.zeros((2, draws, 3, 1))), np.zeros((draws, 3, 1))
    for i in range(draws):
        items = draw(counts, rng)
        sums.totals[i, :, 0], sums.counts[i, :, 0] = np.bincount(STRATUM[items], losses[items]), counts
        squares[i, :, 0] = np.bincount(STRATUM[items], losses[items] ** 2)
    formula = stratified_variance(WEIGHTS, stratum_variances(sums, squares)[:, 0], np.array(counts), SIZES)
    return weighted_values(sums, WEIGHTS[None])[0][:, 0, 0], formula


def test_the_variance_formula_matches_for_independent_losses():
    estimates, formula = independent_losses([1_400, 100, 200], [3, 1, 2])
    assert estimates.var(ddof=1) / formula == pytest.approx(1, abs=0.07)


def test_neyman_beats_proportional_where_spreads_differ():
    spreads = np.array([0.2, 0.5, 5])
    neyman, proportional = (
        independent_losses(allocate(importance, SIZES, 200, 2), spreads)[0].var()
        for importance in (WEIGHTS * spreads, WEIGHTS)
    )
    assert neyman < 0.3 * proportional


def test_an_unobserved_stratum_is_named_by_its_weight_and_one_that_some_splits_miss_is_pooled():
    sums = Sums(totals=np.array([[2.0, 0, 0], [0, 7, 0]]), counts=np.array([[2.0, 0, 0], [2, 1, 0]]))[..., None]
    values, missing = weighted_values(sums, np.array([[0.5, 0.25, 0.25]]))
    assert missing.item() == 0.25
    assert values.mean() == pytest.approx((0.5 * 0.5 + 0.25 * 7) / 0.75)
