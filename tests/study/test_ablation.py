import json
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest

import coldray
from coldray.donors import DONORS
from coldray.study.calls import trial_calls
from coldray.study.work import train_donor
from tests.support import SMALL_ALS, cli, flat, plan_of, quick

FEATURES = {"genres": "tags", "title": "text", "price": "number"}


@pytest.fixture(scope="module")
def planted():
    """Users take mostly the items of one shelf. `colour` is drawn at random."""
    rng = np.random.default_rng(0)
    shelf, taste = rng.integers(6, size=240), rng.integers(6, size=200)
    user, item = np.nonzero(rng.random((200, 240)) < np.where(taste[:, None] == shelf, 0.4, 0.02))
    items = {"item_id": range(240), "shelf": [f"s{one}" for one in shelf], "colour": rng.choice(list("rgbw"), 240)}
    return pd.DataFrame({"user_id": user, "item_id": item}), pd.DataFrame(items)


def ablated(planted, **settings):
    defaults = {"features": {"shelf": "category", "colour": "category"}, "category": None, "folds": 3}
    return quick(planted, ablate=True, **defaults | settings)


def by_feature(results, method, metric="ndcg@10"):
    return results.ablation(metric).query("method == @method").set_index("feature")


@pytest.fixture(scope="module")
def found(planted):
    return ablated(planted, methods=["random", "most_popular", "linmap", "content_knn"], folds=5)


@pytest.mark.parametrize("method", ["linmap", "content_knn"])
def test_planted_signal_and_planted_noise_are_found(found, method):
    shelf, colour = (by_feature(found, method).loc[name] for name in ("shelf", "colour"))
    assert shelf.gain_high < -0.2 and shelf.p_adjusted < 0.01
    # Noise may cost a little, and must not seem to help.
    assert colour.gain_low > -0.03 and 0 < colour.gain_high < 0.03


def test_methods_that_ignore_content_lose_exactly_nothing(found):
    rows = found.ablation().query("method in ['random', 'most_popular']")
    assert len(rows) and (rows[["gain", "gain_low", "gain_high"]] == 0).all(axis=None)


def test_the_terminal_tells_of_the_leading_entry(found):
    lines = [line.strip() for line in str(found).splitlines() if "without " in line and "(" in line and ": " in line]
    assert lines[0].startswith("without shelf: -0.") and lines[0].endswith("so it helps")
    assert lines[1].startswith("without colour") and lines[1].endswith("no clear effect")


def test_the_figure_draws_the_tables_numbers(found):
    points = found.plot("ablation", entries=["linmap"]).axes[0].lines[0]
    assert list(points.get_xdata()) == list(by_feature(found, "linmap").loc[["shelf", "colour"], "gain"])


def test_no_other_table_and_no_verdict_changes(planted, found):
    methods = ["random", "most_popular", "linmap", "content_knn"]
    plain = quick(planted, features={"shelf": "category", "colour": "category"}, category=None, methods=methods)
    assert plain.verdict == found.verdict
    for table in ("summary", "per_split", "buckets", "tuning"):
        pd.testing.assert_frame_equal(getattr(plain, table)(), getattr(found, table)())
    with pytest.raises(coldray.InputError, match="--ablate"):
        plain.ablation()


def test_no_donor_is_fitted_again(planted, monkeypatch):
    fits, fit = [], DONORS["als"].fit

    def counted(self, warm, rng):
        fits.append([block.name for block in warm.content.blocks])
        return fit(self, warm, rng)

    monkeypatch.setattr(DONORS["als"], "fit", counted)
    assert len(ablated(planted, methods=["linmap", "knn_score_avg"]).ablation("auc")) == 3 * 2
    assert fits == [["colour", "shelf"]] * 3


@pytest.mark.parametrize("scenario", ["cold", "launch", "warmup"])
def test_the_calls_of_donors_are_the_same_in_every_scenario(tables, scenario):
    def fits(**settings):
        plan = plan_of(tables, scenario=scenario, methods=["linmap", "content_knn"], seeds=1, **settings)
        return [call.name for calls in trial_calls(plan, ()) for call in calls if call.function is train_donor]

    assert fits(ablate=True) == fits() != []


@pytest.mark.parametrize(
    "settings",
    [
        {"folds": 2, "tune": True, "tune_donors": False, "methods": [{"name": "linmap", "grid": {"alpha": [1, 30]}}]},
        {"scenario": "launch", "windows": 2, "methods": ["linmap", "content_knn"]},
        {"scenario": "warmup", "folds": 2, "reveal": [0, 2], "methods": ["linmap", "content_knn"]},
    ],
    ids=["tuned and weighed", "launch", "warmup"],
)
def test_an_ablated_entry_equals_a_study_that_never_had_the_feature(tables, settings):
    whole = quick(tables, features=FEATURES, ablate=True, **settings)
    without = quick(tables, features={"genres": "tags", "price": "number"}, **settings).summary()
    rows = whole.ablation().query("feature == 'title'").merge(without, on=["donor", "method", "metric"])
    rows = rows.merge(whole.summary()[["donor", "method", "metric", "mean"]])
    assert len(rows) == len(whole.ablation()) // 3 and rows["gain_x"].abs().max() > 0.01
    np.testing.assert_allclose(rows["mean_x"], rows["mean_y"], atol=1e-7)
    np.testing.assert_allclose(rows["gain_x"], rows["mean_y"] - rows["mean"], atol=1e-7)


@dataclass(frozen=True)
class ByShelf:
    """Raises a KeyError without the shelf, unless it could still read that from the categories."""

    needs_donor: ClassVar[bool] = False

    def fit(self, train, rng):
        def shelf(content):
            return {block.name: block.values for block in content.blocks}["shelf"]

        if len(train.warm.content.blocks) == 1 and train.warm.content.blocks[0].name == "colour":
            assert train.warm.content.categories is None and train.validation.content.categories is None
        profiles = train.warm.interactions @ shelf(train.warm.content)
        return lambda cold: coldray.Scores.product(profiles, shelf(cold).T)


def test_a_feature_that_is_the_category_goes_as_both_and_a_plug_in_that_needs_it_is_named(planted):
    results = ablated(planted, category="shelf", methods=[ByShelf()])
    baseline, own = (by_feature(results, method) for method in ("grouped_most_popular_pers", "ByShelf"))
    assert baseline.loc["shelf", "gain_high"] < -0.1 and baseline.loc["colour", "gain"] == 0
    assert own.loc["shelf", "splits"] == 0 and np.isnan(own.loc["shelf", "gain"]) and own.loc["colour", "gain"] == 0
    assert "ByShelf without shelf, 3 of 3 cells: KeyError" in str(results)
    assert "without shelf, the category too" in str(results)
    assert "failed" not in results.verdict.sentence


def test_one_feature_gets_a_warning_and_the_rest_of_the_study(planted):
    results = ablated(planted, features={"shelf": "category"})
    assert "'shelf' is the only feature" in " ".join(results._reduction.manifest.warnings)
    assert len(results.cells()) == 2 * 3


def test_adding_it_to_a_finished_folder_runs_only_the_new_cells(files, tmp_path):
    study = {"data": dict(zip(("interactions", "items"), files, strict=True), features=FEATURES), "donors": [SMALL_ALS]}
    study |= {"methods": ["linmap"], "seeds": 1, "split": {"folds": 2}, "tune": False}
    (file := tmp_path / "mine.yaml").write_text(json.dumps(study))
    out = tmp_path / "out"
    assert "(2 entries + 6 that each lack one of 3 features) = 16 cells" in flat(cli("check", file, "--ablate").output)
    assert cli("run", file, "--out", out, "--serial").exit_code == 0
    summary = (out / "summary.csv").read_text()

    (out / "ablation.csv").write_text("mine")
    assert cli("run", "--out", out, "--ablate", "--serial").exit_code == 2
    (out / "ablation.csv").unlink()
    added = cli("run", "--out", out, "--ablate", "--serial")
    assert added.exit_code == 0 and "4 of the 16 cells are in" in flat(added.output) and "changed" not in added.output
    assert len(pd.read_parquet(out / "cells", columns=["seed"])) == 16
    assert (out / "summary.csv").read_text() == summary
    table = pd.read_csv(out / "ablation.csv")
    assert list(table)[:7] == ["donor", "method", "metric", "feature", "gain", "gain_low", "gain_high"]
    pd.testing.assert_frame_equal(table, coldray.run(file, ablate=True, serial=True, quiet=True).ablation())

    assert "the ablation" in flat(cli("run", file, "--out", out, "--serial").output)
    assert not list(out.glob("ablation*"))
