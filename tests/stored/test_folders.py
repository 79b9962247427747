"""The folders and splits that a release stored open, report and predict as they did, and can be run into."""

import json
import shutil
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import coldray
from coldray.analysis.stats import intervals
from tests import support
from tests.stored.record import STORED, STUDIES
from tests.support import flat

pytestmark = pytest.mark.filterwarnings("ignore:.* has been edited or upgraded", "ignore:The stored study names")
FOLDERS = sorted(f"{file.parents[1].name}/{file.parent.name}" for file in STORED.glob("*/*/manifest.json"))
IDS = {"user_id": str, "item_id": str}


@pytest.fixture
def copy_of(tmp_path):
    """Copies a release's files, as if it had written them here, and gives the path of one."""

    def copy(name):
        release = name.partition("/")[0]
        root = shutil.copytree(STORED / release, tmp_path / release, ignore=shutil.ignore_patterns("models"))
        for study in root.glob("*/study.yaml"):
            study.write_text(study.read_text().replace("RECORDED/", f"{root}/"))
        return tmp_path / name

    return copy


def cli(*arguments):
    done = support.cli(*arguments)
    assert done.exit_code == 0, done.output
    return done


def shard_bytes(folder):
    return {file.name: file.read_bytes() for file in folder.glob("**/cells/*")}


def assert_same_table(found, file):
    """Release 0.1.0 let a gain's interval reach past what a gain can be."""
    written = pd.read_csv(file)
    # Tests of many entries now use their correlation.
    written = written.drop(columns=["p_adjusted"], errors="ignore")
    written = written.assign(**{end: written[end].clip(-1, 1) for end in ("gain_low", "gain_high") if end in written})
    if "window" in written:
        keys = ["donor", "method", "policy", "window", "scope", "metric"]
        found, written = (table.sort_values(keys, ignore_index=True) for table in (found, written))
    pd.testing.assert_frame_equal(found[written.columns], written, rtol=0, atol=1e-6)


@pytest.mark.parametrize("name", FOLDERS)
def test_a_report_has_the_tables_and_the_verdict_that_the_release_wrote(copy_of, name, monkeypatch):
    if name.startswith("0.1.0"):
        # That release counted one seed's spread among folds twice. This undoes the correction, to hold all else.
        terms = intervals._of_folds
        monkeypatch.setattr(intervals, "_of_folds", lambda *a: replace(terms(*a), over_seeds=terms(*a).monte_carlo))
    folder = copy_of(name)
    before, manifest = shard_bytes(folder), (folder / "manifest.json").read_bytes()
    cli("report", folder)
    for file in (STORED / name).glob("*.csv"):
        assert_same_table(pd.read_csv(folder / file.name), file)
    then, now = (json.loads((one / "verdict.json").read_text()) for one in (STORED / name, folder))
    # Where no gain is proven, the releases kept the baseline, and the verdict now names the best bet.
    same = ["outcome", "metric", "baseline", *["best"] * (then["outcome"] == "better")]
    assert [now[key] for key in same] == [then[key] for key in same]
    assert ("protocol that froze" in now["sentence"]) == (name == "0.2.0/launch")
    assert shard_bytes(folder) == before and (folder / "manifest.json").read_bytes() == manifest


@pytest.mark.parametrize("name", STUDIES)
def test_a_folder_predicts_what_the_release_predicted(copy_of, name):
    folder = copy_of(f"0.2.0/{name}")
    now = coldray.load(folder).predict(folder.with_name("new_items.csv"), method="als/linmap", top=5)
    then = pd.read_csv(f"{folder}.csv", dtype=IDS)
    assert now["item_id"].tolist() == then["item_id"].tolist() and (now["user_id"] == then["user_id"]).mean() > 0.8
    np.testing.assert_allclose(now["score"], then["score"], atol=1e-4)


@pytest.mark.parametrize(
    ("name", "method"),
    [("0.1.0/results", "stacking_plus"), ("0.1.0/outside", "factors/linmap"), ("0.2.0/retired_options", "ensemble")],
)
def test_a_folder_predicts_whatever_options_it_names(copy_of, name, method):
    folder = copy_of(name)
    top = coldray.load(folder).predict(folder.with_name("new_items.csv"), method=method, top=4)
    assert top["item_id"].tolist() == ["140"] * 4 + ["141"] * 4 + ["142"] * 4


def test_an_option_that_is_gone_is_a_warning_in_a_stored_study_and_an_error_in_another(copy_of, tmp_path):
    folder = copy_of("0.2.0/retired_options")
    with warnings.catch_warnings(action="always"):
        said = flat(cli("check", folder / "study.yaml").stderr)
    assert "`data.whole_words` is gone" in said and "`blend` is gone" in said
    own = shutil.copy(folder / "study.yaml", tmp_path)
    with pytest.raises(coldray.InputError, match=r"`data.whole_words` is gone.* Remove it"):
        coldray.run(own, serial=True)
    cli("check", shutil.copy(folder.with_name("untuned") / "study.yaml", tmp_path))


@pytest.mark.parametrize("name", ["untuned", "warmup"])
def test_a_run_into_it_keeps_the_cells_of_todays_versions_and_computes_the_others(copy_of, name, tmp_path):
    folder = copy_of(f"0.2.0/{name}")
    before, cells = shard_bytes(folder), coldray.load(folder).cells()
    said = flat(cli("run", folder / "study.yaml", "--serial", "--out", folder).stderr)
    assert "Since coldray 0.2.0, the numbers of als have a new version" in said and "damaged" not in said
    # In a warm-up every entry is set beside ALS.
    kept = (cells["donor"] == "none") & (name == "untuned")
    assert (f"{kept.sum()} of the {len(cells)} cells are in" in said) == kept.any()
    assert before.items() < shard_bytes(folder).items()
    afresh = coldray.run(folder / "study.yaml", serial=True, quiet=True).per_split().query("donor == 'als'")
    assert coldray.load(folder).per_split().query("donor == 'als'").equals(afresh)


def test_a_launch_of_frozen_windows_moves_aside_whole(copy_of):
    folder = copy_of("0.2.0/launch")
    before, lists = shard_bytes(folder), coldray.load(folder).launch()
    cli("run", folder / "study.yaml", "--serial", "--no-tune", "--out", folder)
    assert shard_bytes(folder / "earlier-0.2.0") == before and coldray.load(folder / "earlier-0.2.0").launch().equals(
        lists
    )
    assert "froze" not in coldray.load(folder).verdict.sentence


def test_cells_of_an_option_that_is_gone_are_not_taken_for_todays(copy_of):
    folder = copy_of("0.2.0/retired_options")
    said = flat(cli("run", folder / "study.yaml", "--serial", "--out", folder).stderr)
    assert "the numbers of als and ensemble have a new version" in said and "als/ensemble changed" in said


@pytest.mark.parametrize("stopped", [False, True])
def test_a_study_whose_splits_have_changed_moves_aside_whole(copy_of, stopped, monkeypatch):
    folder = copy_of("0.1.0/results")
    before, summary = shard_bytes(folder), coldray.load(folder).summary()
    command = "run", folder.with_suffix(".yaml"), "--serial", "--out", folder
    if stopped:
        rename = coldray.storage.folder.Folder.rename

        def stop_after_a_shard(self, name, new):
            rename(self, name, new)
            if name.startswith("cells"):
                raise KeyboardInterrupt

        with monkeypatch.context() as patch:
            patch.setattr("coldray.storage.folder.Folder.rename", stop_after_a_shard)
            assert support.cli(*command).exit_code == 130
    said = flat(cli(*command).stderr)
    assert stopped or "split.stratify was joint and is now separate. So all cells run again" in said
    assert shard_bytes(folder / "earlier-0.1.0") == before
    assert coldray.load(folder / "earlier-0.1.0").summary().equals(summary)
    assert "8 of the 8 cells are in" in flat(cli(*command).stderr)


def test_another_study_is_still_refused_by_an_earlier_releases_folder(copy_of):
    folder = copy_of("0.1.0/results")
    before = shard_bytes(folder)
    with pytest.raises(coldray.InputError, match="holds another study"):
        coldray.run(folder.with_suffix(".yaml"), out=folder, folds=3, serial=True, quiet=True)
    assert shard_bytes(folder) == before and not (folder / "earlier-0.1.0").exists()


def test_files_that_were_made_for_its_splits_are_accepted_and_give_its_numbers(copy_of):
    folder = copy_of("0.1.0/outside")
    grid = "- " + json.dumps({"name": "linmap", "grid": {"alpha": [0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0]}})
    (study := folder.with_name("whole.yaml")).write_text(
        folder.with_suffix(".yaml").read_text().replace("- linmap", grid)
    )
    found = coldray.run(study, serial=True, quiet=True, tune_donors=False, weigh_features=False).per_split()
    assert (
        np.isclose(found["value"], pd.read_csv(folder / "per_split.csv")["value"], atol=0.01, equal_nan=True).mean()
        > 0.9
    )


@pytest.mark.parametrize(
    ("study", "splits"), [("0.1.0/results.yaml", "splits"), ("0.2.0/launch/study.yaml", "launch_splits")]
)
def test_exporting_its_splits_again_changes_none_of_them(copy_of, study, splits, tmp_path):
    name = f"{study.partition('/')[0]}/{splits}"
    cli("splits", copy_of(study), "--final", "--out", tmp_path / name)
    assert (tmp_path / name / "splits.csv").read_text() == (STORED / name / "splits.csv").read_text()
    for file in (STORED / name).glob("*/[rw]*.parquet"):
        then = pd.read_parquet(file)
        assert pd.read_parquet(tmp_path / file.relative_to(STORED))[then.columns].equals(then)
