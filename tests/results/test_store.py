import json
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
from pyarrow import fs

import coldray
from coldray.results import cell_writer as store
from coldray.storage import folder as folders
from coldray.storage import lock
from coldray.storage.folder import Folder
from coldray.utils.seeds import stream
from tests.support import flat, quick


def shards(out):
    return sorted((out / "cells").glob("*.parquet"))


def stored(out):
    return pd.concat(map(pd.read_parquet, shards(out)))


@pytest.fixture(autouse=True)
def no_report(monkeypatch):
    """These tests are about cells, and drawing a report takes longer than their studies do."""
    monkeypatch.setattr("coldray.api.studies.write_outputs", lambda *arguments: None)


@pytest.fixture
def shard_per_cell(monkeypatch):
    monkeypatch.setattr(store, "_SAVE_CELLS", 1)


def test_adding_seeds_and_methods_computes_only_the_missing_cells(tables, tmp_path):
    quick(tables, out=tmp_path)
    grown = {"seeds": 2, "methods": ["random", "linmap"]}
    results = quick(tables, out=tmp_path, **grown)
    assert len(stored(tmp_path)) == len(results.cells()) == 30
    assert results.per_split().equals(quick(tables, **grown).per_split())
    assert coldray.load(tmp_path).summary().equals(results.summary())
    assert len(quick(tables, out=tmp_path).cells()) == 10


def test_the_saved_study_file_runs_the_same_study(files, tmp_path):
    methods = ["linmap", {"name": "knn_score_avg", "label": "knn", "grid": {"k": [3, 9]}}]
    split = {"kind": "temporal", "cutoff": "2023-01-01", "horizon": 400}
    first = quick(files, out=tmp_path, methods=methods, split=split, tune=True)
    again = coldray.run(tmp_path / "study.yaml", out=tmp_path, serial=True, quiet=True)
    assert len(stored(tmp_path)) == 15 and again.per_split().equals(first.per_split())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"folds": 4}, "split.folds was 5 and is now 4"),
        ({"min_weight": 3}, "the data, or how it is read, differs"),
        ({"features": {"genres": "tags"}}, "the data, or how it is read, differs"),
        ({"max_users": 50}, "max_users was None and is now 50"),
    ],
)
def test_other_data_or_settings_never_mix_in(tables, tmp_path, change, message):
    before = quick(tables, out=tmp_path).summary()
    with pytest.raises(coldray.InputError, match=message):
        quick(tables, out=tmp_path, **change)
    assert coldray.load(tmp_path).summary().equals(before)


def test_the_tuning_objective_is_part_of_a_cells_identity(tables, tmp_path, capsys):
    quick(tables, out=tmp_path, tune=True)
    quick(tables, out=tmp_path, tune=True, tune_metric="auc", quiet=False)
    assert stored(tmp_path)["method"].value_counts().to_dict() == {"linmap": 10, "grouped_most_popular_pers": 5}
    assert "als/linmap changed" in flat(capsys.readouterr().err)


class FailsWhile:
    def __init__(self, flag):
        self.flag = str(flag)

    def fit(self, train, rng):
        if Path(self.flag).exists():
            raise OSError("the model server is down")
        return lambda cold: train.scores.mix(coldray.nearest(train.warm.content, cold, 5))


def test_a_failed_cell_is_tried_again_on_the_next_run(tables, tmp_path):
    (flag := tmp_path / "down").touch()
    assert (quick(tables, out=tmp_path, methods=[FailsWhile(flag)]).cells()["status"] == "failed").sum() == 5
    flag.unlink()
    assert set(quick(tables, out=tmp_path, methods=[FailsWhile(flag)]).cells()["status"]) == {"ok"}
    assert len(stored(tmp_path)) == 15


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 3] ^= 0xFF
    path.write_bytes(content)


@pytest.mark.parametrize("damage", [flip_a_byte, lambda path: path.write_bytes(path.read_bytes()[:500])])
def test_a_damaged_shard_is_named_and_the_others_stay_usable(tables, tmp_path, shard_per_cell, damage):
    whole = quick(tables, out=tmp_path).per_split()
    damage(victim := shards(tmp_path)[3])
    partial = coldray.load(tmp_path)
    assert partial.cells()["status"].value_counts().to_dict() == {"ok": 9, "missing": 1}
    assert f"{victim.name} is damaged" in " ".join(str(partial).split())
    assert quick(tables, out=tmp_path).per_split().equals(whole)
    assert len(stored(tmp_path)) == 10


def test_a_shard_of_another_study_is_never_counted(tables, tmp_path):
    quick(tables, out=tmp_path / "other", min_weight=3)
    whole = quick(tables, out=tmp_path / "out").per_split()
    shutil.copy(shards(tmp_path / "other")[0], tmp_path / "out" / "cells" / "9.parquet")
    assert coldray.load(tmp_path / "out").per_split().equals(whole)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_gets_a_clear_message_and_leaves_the_saved_cells(tables, tmp_path, shard_per_cell, monkeypatch):
    class FillingUp:
        """After four shards, the next hidden file lies on a device with no space."""

        @property
        def hex(self):
            if len(shards(tmp_path)) == 4:
                (tmp_path / "cells" / f".{folders._HOST}-{os.getpid()}-next.partial").symlink_to("/dev/full")
            return "next"

    with monkeypatch.context() as patched:
        patched.setattr(folders, "uuid", type("uuid", (), {"uuid4": FillingUp}))
        with pytest.raises(coldray.InputError, match=r"no space left on device.*run the same command again"):
            quick(tables, out=tmp_path)
    assert (coldray.load(tmp_path).cells()["status"] == "ok").sum() == 4
    assert quick(tables, out=tmp_path).per_split().equals(quick(tables).per_split())


def test_two_runs_cannot_write_one_folder(tables, tmp_path):
    with lock.locked(Folder.at(tmp_path)), pytest.raises(coldray.InputError, match="Another run is writing"):
        quick(tables, out=tmp_path)


def test_a_folder_without_locks_is_held_by_a_lease_that_expires(tmp_path, monkeypatch):
    monkeypatch.setattr(lock, "LEASE_SECONDS", 5)
    remote = Folder(fs.SubTreeFileSystem(str(tmp_path), fs.LocalFileSystem()), "out", "s3://bucket/out")
    with lock.locked(remote), pytest.raises(coldray.InputError, match="Another run is writing"), lock.locked(remote):
        pass
    remote.write(".lease", json.dumps({"id": "dead", "host": "elsewhere", "until": 1}))
    with lock.locked(remote):
        assert json.loads(remote.read(".lease"))["id"] != "dead"
    assert not remote.has(".lease")


def test_data_and_results_may_be_at_uris(files, tmp_path):
    results = quick([Path(file).as_uri() for file in files], out=tmp_path.as_uri())
    assert coldray.load(tmp_path.as_uri()).summary().equals(results.summary())


def test_a_newer_format_and_a_folder_without_results_are_refused(tmp_path):
    with pytest.raises(coldray.InputError, match="not a results folder"):
        coldray.load(tmp_path)
    (tmp_path / "manifest.json").write_text('{"format_version": 99}')
    with pytest.raises(coldray.InputError, match="has format 99"):
        coldray.load(tmp_path)


def test_a_users_own_study_file_is_never_overwritten(tables, tmp_path):
    (tmp_path / "study.yaml").write_text("mine")
    with pytest.raises(coldray.InputError, match="would be overwritten"):
        quick(tables, out=tmp_path)


@pytest.mark.parametrize("name", ["categories.csv", "manifest.json", "report.html"])
def test_a_users_own_file_is_never_overwritten(tables, tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(coldray.InputError, match=f"{name} would be overwritten"):
        quick(tables, out=tmp_path)
    assert (tmp_path / name).read_text() == "mine"


def test_an_upgrade_that_corrects_a_number_runs_every_cell_again_and_the_manifest_keeps_both_versions(
    tables, tmp_path, monkeypatch
):
    before = quick(tables, out=tmp_path)
    monkeypatch.setattr("coldray.scenarios.cold.trials.Cold.version", 99)
    monkeypatch.setattr("coldray.results.manifest.installed_versions", lambda: {"coldray": "99"})
    assert coldray.load(tmp_path).summary().equals(before.summary())
    assert len(quick(tables, out=tmp_path).cells()) == 10 and len(stored(tmp_path)) == 20
    assert json.loads((tmp_path / "manifest.json").read_text())["versions"]["coldray"] == f"{coldray.__version__}, 99"


def test_splits_that_are_drawn_otherwise_are_never_paired_with_the_stored_ones(tables, tmp_path, monkeypatch):
    quick(tables, out=tmp_path)
    monkeypatch.setattr("coldray.scenarios.cold.kinds.stream", lambda *key: stream("another", *key))
    with pytest.raises(coldray.InputError, match="draw other splits"):
        quick(tables, out=tmp_path, methods=["random"])


def test_a_folder_of_format_1_opens_whole(tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "out")
    results = coldray.load(folder)
    assert results.cells()["status"].tolist() == ["ok"] * 4
    assert results.verdict.outcome == json.loads((folder / "verdict.json").read_text())["outcome"]
    for name in ("per_split", "summary", "buckets"):
        written = pd.read_csv(folder / f"{name}.csv", dtype={"bucket": str})
        # With one seed, that release counted a source of a gain's variance twice.
        found, same = getattr(results, name)(), written.columns.difference(["gain_low", "gain_high", "p_adjusted"])
        pd.testing.assert_frame_equal(found[same], written[same], check_dtype=False)
        if "gain_low" in written:
            assert (found["gain_low"] >= written["gain_low"] - 1e-6).equals(written["gain_low"].notna())
