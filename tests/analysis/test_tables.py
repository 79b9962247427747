"""The reducer's tables against answers computed from the scores themselves."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import coldray
from coldray.analysis.tables.variance import decompose
from coldray.methods import METHODS
from coldray.metrics.calibration import isotonic, platt
from tests.support import plan_of, quick, split_of


@dataclass(frozen=True)
class Patterned:
    """Scores without ties that a test can compute again."""

    needs_donor = False

    def fit(self, train, rng):
        return lambda cold: pattern(train.warm.users, len(cold))


def pattern(users, items):
    return np.random.default_rng(0).permuted(np.tile(np.arange(items), (users, 1)), axis=1)


@pytest.fixture(scope="module")
def positives(tables):
    """One row per test interaction of one seed: its rank, and its share of negatives below."""
    plan, rows = plan_of(tables), []
    strata = plan.scenario.strata
    for fold in range(5):
        task = split_of(plan, 0, fold)[1]
        labels = task.truth.labels.toarray() > 0
        scores = pattern(*labels.shape)
        for user, item in zip(*labels.nonzero(), strict=True):
            h = task.stratum[item]
            names = strata.bucket_names[strata.bucket[h]], strata.category_names[strata.category[h]]
            rank, auc = (
                (scores[user] >= scores[user, item]).sum(),
                np.mean(scores[user, ~labels[user]] < scores[user, item]),
            )
            rows.append((fold, user, item, *names, rank <= 5, auc))
    return pd.DataFrame(rows, columns=["fold", "user", "item", "bucket", "category", "hit", "auc"])


@pytest.fixture(scope="module")
def patterned(tables):
    return quick(tables, methods=[Patterned(), "most_popular"], auc_pooled=True)


@pytest.mark.parametrize(("table", "part"), [("buckets", "bucket"), ("categories", "category")])
def test_a_part_keeps_the_full_ranks_and_counts_only_its_own_positives(patterned, positives, table, part):
    found = getattr(patterned, table)().query("method == 'Patterned'").set_index(["metric", part])
    expected = (
        positives.groupby([part, "fold", "user"])[["hit", "auc"]]
        .mean()
        .groupby([part, "fold"])
        .mean()
        .groupby(part)
        .mean()
    )
    for metric, column in (("recall@5", "hit"), ("auc", "auc")):
        np.testing.assert_allclose(found.loc[metric].loc[expected.index, "mean"], expected[column], atol=1e-12)
    assert found.loc["auc", "positives"].to_dict() == positives[part].value_counts().to_dict()
    assert found.loc["auc", "items"].sum() == 236
    assert found.loc["slot_share@5", "positive_share"].sum() == pytest.approx(1)


def test_the_random_reference_is_what_a_constant_earns(patterned):
    constant = patterned.buckets().query("method == 'most_popular'")
    np.testing.assert_allclose(constant["random"], constant["mean"], atol=2e-3)
    np.testing.assert_allclose(*constant.query("metric == 'ndcg@10'")[["random", "mean"]].T.to_numpy(), atol=1e-12)


@pytest.mark.parametrize("target", ["population", "macro", {"drama": 3, "comedy": 1}])
def test_item_metrics_are_weighted_to_the_named_target(tables, positives, target):
    results = quick(tables, methods=[Patterned()], target=target)
    by_item = (
        positives.groupby(["bucket", "category", "fold", "item"])["auc"].mean().groupby(["bucket", "category"]).mean()
    )
    sizes = results.strata("item_auc").query("method == 'Patterned'").set_index(["bucket", "category"])["items"]
    weights = sizes if target == "population" else 0 * sizes + 1
    if isinstance(target, dict):
        weights = sizes / sizes.groupby("category").transform("sum") * [target.get(c, 0) for _, c in sizes.index]
    row = results.summary("item_auc").set_index("method").loc["Patterned"]
    assert row["target"] == (target if isinstance(target, str) else "weights")
    assert row["mean"] == pytest.approx(np.average(by_item, weights=weights[by_item.index]), abs=1e-12)


def test_an_empty_part_is_null(tables):
    split = {"kind": "holdout", "test": 0.05}
    empty = quick(tables, split=split).categories("ndcg@10").query("items == 0")
    assert len(empty) and empty["mean"].isna().all()


def test_the_summary_agrees_with_the_splits(tables):
    results = quick(tables, methods=["linmap", "random"], seeds=2)
    values = results.per_split().pivot(index=["seed", "fold"], columns=["metric", "method"], values="value")
    summary, base = results.summary().set_index(["metric", "method"]), "grouped_most_popular_pers"
    for metric in ("ndcg@10", "item_auc", "gini@5"):
        gain = values[metric, "linmap"] - values[metric, base]
        expected = [values[metric, "linmap"].mean(), values[metric, "linmap"].std(), gain.mean()]
        assert summary.loc[metric, "linmap"][["mean", "sd", "gain"]].tolist() == pytest.approx(expected)
        comparison = results.compare("als/linmap", base, metric)
        assert (comparison.wins, comparison.losses) == ((gain > 0).sum(), (gain < 0).sum())
        assert comparison.gain_low == pytest.approx(summary.loc[(metric, "linmap"), "gain_low"], abs=1e-12)
    auc = values["auc"].mean()
    assert summary.loc[("rela_impr", "linmap"), "mean"] == pytest.approx((auc["linmap"] - 0.5) / (auc[base] - 0.5) - 1)
    assert results.spread("auc").set_index("method").loc["linmap", "median"] == values["auc", "linmap"].median()
    assert results.per_seed("auc").query("method == 'linmap'")["value"].tolist() == pytest.approx(
        values["auc", "linmap"].groupby("seed").mean().tolist()
    )


def test_rela_impr_is_null_where_the_baseline_is_no_better_than_random(tables):
    assert quick(tables, baseline="most_popular").summary("rela_impr")["mean"].isna().all()


def test_max_users_samples_the_users_that_are_evaluated(tables):
    cells = quick(tables, max_users=40).cells()
    assert set(cells["users"] + cells["users_without_positive"]) == {40}


def test_the_decomposition_recovers_planted_components():
    rng = np.random.default_rng(0)
    held_out, training_set, training_seed = 4.0, 2.0, 1.0
    splits = rng.normal(0, np.sqrt(0.8 * held_out + training_set), (20_000, 1))
    values = splits + rng.normal(0, np.sqrt(training_seed), (20_000, 3))
    np.testing.assert_allclose(decompose(values, held_out, 0.5, 0.2), [4, 2, 1, 0.5], rtol=0.06)


@dataclass(frozen=True)
class Moody:
    """`content_knn`, turned upside down by its training seed or by its training set, about half of the time."""

    by: str
    needs_donor = False

    def fit(self, train, rng):
        sign = 1 if (rng.integers(2) if self.by == "seed" else train.warm.weights.nnz % 2) else -1
        transfer = METHODS["content_knn"]().fit(train, rng)
        return lambda cold: sign * transfer(cold).block(slice(None))


def test_a_study_finds_the_planted_source_and_no_training_seed_noise_where_there_is_none():
    tables = coldray.synthetic(400, 400, 12_000, signal=1, world=1, tail=0.3)
    methods = ["linmap", *({"name": Moody(by), "label": by} for by in ("seed", "set"))]
    table = quick(tables, methods=methods, donors=["ease"], features={"genres": "tags"}, repeats=3, seeds=2).variance(
        "auc"
    )
    shares = table.pivot(index="method", columns="source", values="share")
    assert shares.loc["linmap", "training seed"] == 0 == shares.loc["set", "training seed"]
    assert shares.loc["seed", "training seed"] > 0.7 and shares.loc["set", "training set"] > 0.7
    assert shares.loc["linmap", "held-out items"] > 0.5
    assert (table.query("clipped")["variance"] == 0).all()


def test_halving_the_precision_takes_four_times_the_seeds(tables):
    results = quick(tables, seeds=4)
    coarse, fine = (results.seeds_needed(precision=p).iloc[0] for p in (2e-4, 1e-4))
    assert fine["seeds_needed"] == pytest.approx(4 * coarse["seeds_needed"], abs=4)
    assert fine["seeds_needed"] == np.ceil(4 * (stats.norm.ppf(0.975) * fine["monte_carlo_se"] / 1e-4) ** 2)


def test_calibration_changes_no_ranking_metric_and_beats_the_base_rate():
    tables = coldray.synthetic(600, 600, 25_000, signal=1, tail=0.3)
    plain, calibrated = (quick(tables, calibration=kinds, folds=3) for kinds in ([], ["platt", "isotonic"]))
    assert plain.per_split().equals(calibrated.per_split()) and plain.calibration().empty
    losses = calibrated.calibration().query("method == 'linmap'").set_index("calibrator")[["log_loss", "brier"]]
    assert (losses.drop("base_rate") < losses.loc["base_rate"]).all(axis=None)
    curve = calibrated.reliability().query("method == 'linmap' and calibrator == 'isotonic' and pairs > 20000")
    np.testing.assert_allclose(curve["predicted"], curve["observed"], rtol=0.15)


@pytest.mark.parametrize("calibrator", [platt, isotonic])
def test_a_calibrator_recovers_a_planted_curve_and_never_falls(calibrator):
    rng = np.random.default_rng(0)
    scores, grid = rng.normal(size=200_000), np.linspace(-2, 2, 50)
    labels = rng.random(200_000) < stats.logistic.cdf(2 * scores - 2)
    np.testing.assert_allclose(calibrator(scores, labels)(grid), stats.logistic.cdf(2 * grid - 2), atol=0.03)
    assert (np.diff(calibrator(-scores, labels)(grid)) >= 0).all()
