"""What is said and done about a study's size, before it runs."""

import io
import re

import numpy as np
import pytest
from rich.console import Console
from sklearn.linear_model import Ridge

from coldray.core.content import Block, Content
from coldray.core.training import Training, Warm
from coldray.donors import DONORS
from coldray.methods import METHODS
from coldray.report.terminal.progress import progress
from coldray.study.cell import Cell
from coldray.study.estimates import cell_costs, estimate
from coldray.study.running_calls import RunningCalls
from coldray.utils.seeds import stream
from tests.support import cli, plan_of, quick, split_of


def test_check_estimates_a_run_and_fails_where_it_cannot_fit(files, tmp_path):
    assert re.search(r"Estimate\s+about [\d.]+ \w+ and [\d.]+ GiB on 3 cores", cli("check", *files, "--cpus", 3).stdout)
    serial = cli("check", *files, "--serial")
    assert "on 1 core like" in serial.stdout and "--serial" in serial.stderr
    done = cli("check", *files, "--memory", 0.2, "--save", tmp_path / "study.yaml")
    assert done.exit_code == 2 and (tmp_path / "study.yaml").exists()
    assert re.search(r"ensemble needs .* that machine gives it 0.2 GiB. Leave it out", " ".join(done.stderr.split()))


def test_an_estimate_follows_the_work_and_the_cores_and_names_what_it_cannot_tell(tables, monkeypatch):
    class Mine:
        def fit(self, train, rng):
            raise AssertionError

    monkeypatch.setattr("coldray.study.estimates.slowness", lambda: 1.0)
    few, many = (plan_of(tables, methods=["ensemble", Mine()], seeds=seeds) for seeds in (100, 1_000))
    assert estimate(many, 2).seconds == pytest.approx(10 * estimate(few, 2).seconds, rel=0.05)
    assert estimate(many, 8).seconds == pytest.approx(estimate(many, 2).seconds / 4, rel=0.05)
    assert estimate(many, 8).memory > estimate(many, 2).memory == estimate(few, 2).memory
    assert estimate(few, 2).unknown == ["Mine"]


def test_the_time_left_weighs_cells_by_their_cost_and_waits_for_a_pace(tables, monkeypatch):
    plan, now = plan_of(tables, methods=["ensemble"], seeds=1), [0.0]
    monkeypatch.setattr("coldray.report.terminal.progress.monotonic", lambda: now[0])

    def told(entry, splits):
        out, now[0] = Console(file=io.StringIO()), 0.0
        with progress(out, plan, (), RunningCalls()) as advance:
            advance([Cell(key, "ok") for split in splits for own, key in plan.keys(*split, 0) if own is entry])
            now[0] = 100.0
        return out.file.getvalue()

    cheap, costly = (cell_costs(plan)[entry.key] for entry in (plan.baseline, plan.entries[-1]))
    assert costly > 3 * cheap and "left" not in told(plan.baseline, plan.splits)
    assert f"about {100 * (5 * cheap + 2 * costly) / (3 * costly):,.0f} s left" in told(
        plan.entries[-1], plan.splits[:3]
    )


def test_the_vectors_of_a_large_catalogue_stay_dense_in_single_precision_with_the_same_results(tables, monkeypatch):
    vectors = np.random.default_rng(0).normal(size=(len(tables[1]), 24))
    given, features = (tables[0], tables[1].assign(vector=list(vectors))), {"vector": "vector", "genres": "tags"}
    study = {"features": features, "methods": ["linmap", "knn_score_avg", "kernel_ridge"], "split": {"kind": "holdout"}}
    double = quick(given, **study).summary("auc")["mean"]
    monkeypatch.setattr("coldray.data.encoders._MOST_DOUBLES", 1_000)
    monkeypatch.setattr(Content, "features", property(lambda _: pytest.fail("made sparse rows")))
    assert split_of(plan_of(given, features=features))[0].warm.content.narrow.dtype == np.float32
    np.testing.assert_allclose(quick(given, **study).summary("auc")["mean"], double, atol=1e-4)


def test_linmap_with_more_columns_than_items_needs_no_square_of_the_columns(tables):
    warm = split_of(plan_of(tables))[0].warm
    vectors = np.random.default_rng(0).normal(size=(len(warm.content) + 5, 3_000)) / 50
    old, new = (Content((Block("vector", "vector", rows),)) for rows in (vectors[5:], vectors[:5]))
    train = Training(Warm(warm.weights, old), DONORS["als"](factors=4, iterations=2).fit(warm, stream(0)))
    transfer = METHODS["linmap"](alpha=1.0).fit(train, stream(0))
    expected = train.factors[0] @ Ridge(1.0).fit(vectors[5:], train.factors[1]).predict(vectors[:5]).T
    np.testing.assert_allclose(transfer(new).block(slice(None)), expected, atol=1e-5)
    assert transfer.transfer.steps[0].steps[0].vectors.shape == (3_000, len(old))
