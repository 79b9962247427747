"""What release 0.1.0 stored opens, reports, predicts and resumes."""

import json
import re
import shutil
from dataclasses import replace

import pandas as pd
import pytest
from click.testing import CliRunner
from coldray.results.continuing import with_defaults_of
from tests.release.recorded import RELEASED_TUNING, assert_same_numbers, with_possible_gains
from tests.release.studies import GRIDS, RECORDED

import coldray
from coldray.analysis import intervals
from coldray.cli import main
from coldray.methods import METHODS
from coldray.study.file import build_study
from tests.support import flat


@pytest.fixture
def root(tmp_path):
    """A copy of all that was recorded, as if the release had written it here."""
    copy = shutil.copytree(RECORDED, tmp_path / "recorded")
    for study in copy.glob("*/study.yaml"):
        study.write_text(study.read_text().replace("RECORDED/", f"{copy}/"))
    return copy


def cli(*arguments):
    done = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done


def shard_bytes(folder):
    return {file.name: file.read_bytes() for file in (folder / "cells").iterdir()}


@pytest.fixture
def counted_twice(monkeypatch):
    """Undoes one correction, so that all else is held: the release counted one seed's spread among folds twice."""
    of_folds = intervals._of_folds

    def as_released(*arguments):
        terms = of_folds(*arguments)
        return replace(terms, over_seeds=terms.monte_carlo)

    monkeypatch.setattr(intervals, "_of_folds", as_released)


def released_words(printed):
    """The release did not say among how many candidates it ranked, a grid's edge, or a gain in per cent."""
    printed = re.sub(r",\s+which\s+is\s+[-+][\d.]+%\s+\([^)]*\)", "", printed)
    printed = re.sub(r"(?s)Tuning chose a grid's edge.*?(Note\s+)?(?=At a rough guess)", "", printed)
    return re.sub(r"\s+among\s+about\s+70\s+candidates", "", without_key(printed)).split()


def without_key(printed):
    """Without the leaderboard's rule and key, nor the intervals of its levels, which only summary.csv now has."""
    printed = re.sub(r"(?s)─+|(Ranked among|Intervals are 95%).*?\n\n", "", printed)
    return re.sub(r"\d\.\d{3} to \d\.\d{3}|(95% )?interval(?= +(gain|p) )", "", printed)


@pytest.mark.parametrize("name", ["results", "outside"])
@pytest.mark.usefixtures("counted_twice")
def test_its_report_has_the_tables_that_the_release_wrote(root, name):
    before, manifest = shard_bytes(root / name), (root / name / "manifest.json").read_bytes()
    assert (
        released_words(cli("report", root / name).stdout) == without_key((RECORDED / f"{name}.txt").read_text()).split()
    )
    for file in (RECORDED / name).glob("*.csv"):
        written = with_possible_gains(pd.read_csv(file))
        pd.testing.assert_frame_equal(pd.read_csv(root / name / file.name)[written.columns], written, rtol=0, atol=1e-6)
    assert (root / name / "report.html").exists()
    assert shard_bytes(root / name) == before and (root / name / "manifest.json").read_bytes() == manifest


def test_it_resumes_with_another_seed_and_its_shards_stay_the_same_bytes(root):
    folder = root / "results"
    before, old = shard_bytes(folder), coldray.load(folder)
    done = cli("run", root / "results.yaml", "--seeds", 2, "--serial", "--out", folder)
    assert "8 of the 16 cells are in" in flat(done.stderr) and "damaged" not in done.output
    assert before.items() < shard_bytes(folder).items()
    assert json.loads((folder / "manifest.json").read_text())["format_version"] == 2

    resumed = coldray.load(folder)
    # Item metrics are weighted by what all the splits test, so their values move with any added seed.
    by_user = "seed == 0 and not metric.str.contains('item_|mdg')"
    assert (
        resumed.per_split()
        .query(by_user)
        .reset_index(drop=True)
        .equals(old.per_split().query(by_user).reset_index(drop=True))
    )
    assert resumed.cells().query("seed == 0").reset_index(drop=True).equals(old.cells())
    afresh = coldray.run(folder / "study.yaml", serial=True, quiet=True)
    for table in ("per_split", "summary", "categories", "stratified", "variance"):
        assert_same_numbers(getattr(resumed, table)(), getattr(afresh, table)())


def test_it_keeps_the_features_that_it_began_with_where_todays_guess_has_more(root):
    items = pd.read_csv(root / "items.csv", dtype=str)
    items.assign(brand=[f"b{row % 5}" for row in range(len(items))]).to_csv(root / "items.csv", index=False)
    assert "brand" in cli("check", root / "results.yaml").stdout
    before = shard_bytes(root / "results")
    cli("run", root / "results.yaml", "--serial", "--out", root / "results")
    assert shard_bytes(root / "results") == before and "brand" not in (root / "results" / "study.yaml").read_text()


@pytest.mark.parametrize(("name", "method"), [("results", "stacking_plus"), ("outside", "factors/linmap")])
def test_it_predicts(root, name, method):
    top = coldray.load(root / name).predict(root / "new_items.csv", method=method, top=4)
    assert top["item_id"].tolist() == ["140"] * 4 + ["141"] * 4 + ["142"] * 4


def test_files_that_were_made_for_its_splits_are_accepted_and_give_its_numbers(root):
    whole_grid = "- " + json.dumps({"name": "linmap", "grid": GRIDS["linmap"]})
    (root / "whole.yaml").write_text((root / "outside.yaml").read_text().replace("- linmap", whole_grid))
    found = coldray.run(root / "whole.yaml", serial=True, quiet=True, **RELEASED_TUNING).per_split()
    assert_same_numbers(found, pd.read_csv(RECORDED / "outside" / "per_split.csv"))
    before = shard_bytes(root / "outside")
    cli("run", root / "outside.yaml", "--serial", "--out", root / "outside")
    assert shard_bytes(root / "outside") == before


def test_exporting_its_splits_again_changes_none_of_them(root):
    cli("splits", root / "results.yaml", "--final", "--out", root / "splits")
    assert (root / "splits" / "splits.csv").read_text() == (RECORDED / "splits" / "splits.csv").read_text()
    for name in ("roles", "warm"):
        for file in RECORDED.glob(f"splits/*/{name}.parquet"):
            assert pd.read_parquet(root / file.relative_to(RECORDED)).equals(pd.read_parquet(file))


def test_it_keeps_its_draw_and_says_what_that_costs(root):
    for _ in range(2):
        done = cli("run", root / "results.yaml", "--seeds", 2, "--serial", "--out", root / "results")
        assert "Release 0.1.0 began this folder" in flat(done.stderr) and "The draw is joint" in flat(done.stderr)
    anew = cli("run", root / "results.yaml", "--serial", "--out", root / "anew")
    assert "0.1.0" not in anew.stderr and "joint" not in anew.stderr


def grids_of(folder):
    return {entry["method"]: entry["grid"] for entry in json.loads((folder / "manifest.json").read_text())["entries"]}


def default_grid(name):
    return {key: list(values) for key, values in METHODS[name].grid.items()}


def test_it_keeps_its_grids_and_a_new_study_has_the_wider_ones(root):
    for out in ("results", "anew"):
        cli("run", root / "results.yaml", "--serial", "--out", root / out)
    assert grids_of(root / "results") == grids_of(RECORDED / "results")
    assert grids_of(root / "anew")["stacking_plus"] == default_grid("stacking_plus") != GRIDS["stacking_plus"]


@pytest.mark.parametrize("name", GRIDS)
def test_a_method_that_ran_on_the_releases_grid_keeps_it_and_one_that_is_added_does_not(name):
    manifest = coldray.load(RECORDED / "results")._reduction.manifest
    study = build_study({"data": {"interactions": "a.csv", "items": "b.csv"}, "methods": [name]}, {})
    ran = manifest.entries[-1].model_copy(update={"method": name, "name": name, "grid": GRIDS[name]})
    kept, added = (
        with_defaults_of(manifest.model_copy(update={"entries": entries}), study).methods[0].grid
        for entries in ([ran], [])
    )
    # The order of the keys is part of a cell's fingerprint.
    assert list(kept.items()) == list(GRIDS[name].items()) and added is None
    assert all(set(values) <= set(default_grid(name)[key]) for key, values in kept.items())


def test_it_keeps_its_donors_untuned_and_a_new_study_tunes_them(root):
    (root / "results" / "donors.csv").write_text("mine")
    kept, anew = (
        coldray.run(root / "results.yaml", out=root / out, serial=True, quiet=True) for out in ("results", "anew")
    )
    assert kept.donors().empty and shard_bytes(root / "results") == shard_bytes(RECORDED / "results")
    assert anew.donors()["params"][0].keys() == {"alpha", "regularization", "solver"}
    with pytest.raises(coldray.InputError, match=r"donors\.csv that would be overwritten"):
        coldray.run(root / "results.yaml", out=root / "results", tune_donors=True, serial=True, quiet=True)


def test_asking_it_for_the_separate_draw_is_refused(root):
    with pytest.raises(coldray.InputError, match=r"split.stratify was joint and is now separate"):
        coldray.run(root / "results.yaml", out=root / "results", stratify="separate", serial=True, quiet=True)
