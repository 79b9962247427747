"""Nothing of the user's is overwritten, nothing saved is lost, and outputs agree with their study."""

import errno
import json
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
import yaml
from click.testing import CliRunner

import coldray
from coldray.cli import main
from coldray.methods.regression import Linmap
from coldray.report.export import outputs as files
from coldray.report.figures import catalogue as figures
from coldray.results import shards
from coldray.storage import lock
from coldray.storage.folder import Folder
from tests.stored.record import STORED
from tests.support import quick

TABLES = str(STORED / "0.1.0" / "interactions.csv"), str(STORED / "0.1.0" / "items.csv")
BASELINE = "grouped_most_popular_pers"
pytestmark = pytest.mark.figures


def cli(*arguments, status=0):
    done = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == status, done.output
    return " ".join(done.output.split())


def small(out, **settings):
    return quick(TABLES, **{"out": out, "folds": 2, "methods": ["random"], **settings})


def contents(folder):
    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def put(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("mine")


def methods_in(out):
    return set(pd.read_csv(out / "summary.csv")["method"]) - {BASELINE}


@pytest.fixture(autouse=True)
def few_figures(monkeypatch):
    """Drawing them all takes longer than these studies do."""
    monkeypatch.setattr(figures, "FIGURES", {name: figures.FIGURES[name] for name in ("gains", "time")})
    monkeypatch.setattr(figures.Frame, "finish", lambda *arguments: figures.Chart())
    monkeypatch.setattr(files, "report_page", lambda *arguments: "a report")
    monkeypatch.setattr("coldray.report.figures.chart.Chart.render", lambda chart, kind: b"a figure")


@dataclass(frozen=True)
class Interrupts:
    needs_donor = False

    def fit(self, train, rng):
        raise KeyboardInterrupt


@pytest.mark.parametrize(
    "names",
    [
        ["cells/liver.csv", "study.yaml", "summary.csv"],
        ["cells/liver.parquet"],
        ["cells/liver.csv", "manifest.json"],
        ["cells"],
    ],
)
@pytest.mark.parametrize("command", [("run", *TABLES), ("demo",)], ids=["run", "demo"])
def test_a_users_folder_with_cells_in_it_is_refused_and_left_as_it_was(tmp_path, names, command):
    put(tmp_path, *names)
    before = contents(tmp_path)
    assert "coldray did not write" in cli(*command, "--serial", "--out", tmp_path, status=2)
    assert contents(tmp_path) == before


def test_a_folder_that_lost_its_manifest_resumes_its_own_study_and_no_other(tmp_path):
    small(tmp_path)
    (tmp_path / "manifest.json").unlink()
    before = contents(tmp_path / "cells")
    with pytest.raises(coldray.InputError, match="holds another study"):
        small(tmp_path, folds=3)
    small(tmp_path)
    assert contents(tmp_path / "cells") == before


@pytest.mark.parametrize("kept", [0, 0.9], ids=["emptied", "cut short"])
def test_a_folder_whose_manifest_was_damaged_before_any_cell_was_saved_runs_again(tmp_path, kept):
    small(tmp_path)
    for shard in (tmp_path / "cells").iterdir():
        shard.unlink()
    written = (tmp_path / "manifest.json").read_text()
    (tmp_path / "manifest.json").write_text(written[: int(kept * len(written))])
    small(tmp_path)
    assert coldray.load(tmp_path).cells()["status"].tolist() == ["ok"] * 4


def test_a_users_figure_in_a_results_folder_is_neither_replaced_nor_called_stale(tmp_path):
    put(tmp_path, "figures/gains.png")
    small(tmp_path)
    assert "figures/gains.png would be overwritten" in cli("report", tmp_path, "--figures", "png", status=2)
    cli("report", tmp_path, "--figures", "svg")
    cli("report", tmp_path, "--figures", "svg")
    small(tmp_path, seeds=2)
    assert contents(tmp_path / "figures") == {"gains.png": b"mine", "gains.svg": b"a figure", "time.svg": b"a figure"}


def test_figures_that_the_first_release_wrote_are_written_again(tmp_path):
    out = shutil.copytree(STORED / "0.1.0" / "results", tmp_path / "out")
    put(out, "figures/gains.svg", "figures/splits.svg", "figures/time.svg")
    cli("report", out, "--figures", "svg")
    assert (out / "figures" / "gains.svg").read_text() == "a figure"


@pytest.mark.parametrize("name", ["top.csv", "top.parquet"])
def test_predictions_replace_only_predictions_or_an_empty_file(tmp_path, name):
    results, new, out = small(None), STORED / "0.1.0" / "new_items.csv", tmp_path / name
    theirs = pd.DataFrame({"item_id": [1], "score": [5]})
    for content in (b"\xff\x00mine", theirs.to_csv(index=False).encode(), theirs.to_parquet()):
        out.write_bytes(content)
        with pytest.raises(coldray.InputError, match="would be overwritten"):
            results.predict(new, out=out)
        assert out.read_bytes() == content
    out.write_bytes(b"")
    for by, top in (("item", 1), ("user", 1), ("item", 2)):
        results.predict(new, out=out, by=by, top=top)
    assert len(pd.read_csv(out) if name == "top.csv" else pd.read_parquet(out)) == 6


@pytest.mark.parametrize("name", ["splits.csv", "seed-0-fold-1/warm.parquet", "seed-all-fold-all/roles.parquet"])
def test_exported_splits_replace_no_file_of_the_users(tmp_path, name):
    put(tmp_path, name)
    refusal = cli("splits", *TABLES, "--seeds", 1, "--folds", 2, "--final", "--out", tmp_path, status=2)
    assert "would be overwritten" in refusal and contents(tmp_path) == {name: b"mine"}


def test_a_saved_study_file_replaces_no_file(tmp_path):
    put(tmp_path, "study.yaml")
    assert "exists already" in cli("check", *TABLES, "--save", tmp_path / "study.yaml", status=2)
    assert contents(tmp_path) == {"study.yaml": b"mine"}


def test_a_run_says_what_leaves_the_tables_and_its_advice_brings_that_back(tmp_path):
    before = small(tmp_path, seeds=2, methods=[{"name": "linmap", "params": {"alpha": 3}}]).summary()
    other = ("--seeds", 1, "--folds", 2, "--methods", "random", "--metric", "auc")
    told = cli("run", *TABLES, *other, "--serial", "--out", tmp_path)
    assert "what predict can serve: als/linmap and 1 of the 2 seeds." in told
    assert methods_in(tmp_path) == {"random"}
    assert "Leaving" not in cli("run", *TABLES, *other, "--serial", "--out", tmp_path)
    assert "8 of the 8 cells" in cli("run", tmp_path / "study.previous.yaml", "--serial", "--out", tmp_path)
    assert coldray.load(tmp_path).summary().equals(before)


@pytest.mark.parametrize("inputs", [(), TABLES], ids=["alone", "with tables"])
def test_added_methods_join_the_stored_study_with_its_settings(tmp_path, inputs):
    methods = [{"name": "linmap", "label": "mine", "params": {"alpha": 3}}]
    small(tmp_path, methods=methods)
    command = ("run", *inputs, "--add-methods", "random", "--serial", "--out", tmp_path)
    told = cli(*command)
    assert "4 of the 6 cells are in" in told and "Leaving" not in told
    assert "6 of the 6 cells are in" in cli(*command)
    assert coldray.load(tmp_path).summary().equals(small(None, methods=[*methods, "random"]).summary())


def test_an_added_label_stands_for_the_study_files_entry(tmp_path):
    near = {"name": "content_knn", "label": "near", "params": {"k": 3}}
    study = {"data": dict(zip(("interactions", "items"), TABLES, strict=True)), "methods": ["linmap", near], "seeds": 9}
    (tmp_path / "mine.yaml").write_text(yaml.safe_dump(study))
    small(out := tmp_path / "out")
    assert "4 of the 6 cells" in cli("run", tmp_path / "mine.yaml", "--add-methods", "near", "--serial", "--out", out)
    assert yaml.safe_load((out / "study.yaml").read_text())["methods"] == [BASELINE, "random", near]


def test_objects_can_be_added_to_a_study_of_dataframes(tables, tmp_path):
    quick(tables, out=tmp_path, folds=2, methods=["random"])
    assert "ran on DataFrames" in cli("run", "--add-methods", "linmap", "--out", tmp_path, status=2)
    for alpha in (1.0, 2.0):
        coldray.evaluate(*tables, out=tmp_path, add_methods=Linmap(alpha), serial=True, quiet=True)
    added = {"name": "linmap", "params": {"alpha": 2.0}}
    assert yaml.safe_load((tmp_path / "study.yaml").read_text())["methods"] == [BASELINE, "random", added]


def test_adding_needs_a_results_folder_and_a_method(tmp_path):
    assert "not a results folder" in cli("run", *TABLES, "--add-methods", "random", "--out", tmp_path, status=2)
    with pytest.raises(coldray.InputError, match="Name that folder as `out`"):
        coldray.evaluate(*TABLES, add_methods=["random"])
    small(tmp_path)
    assert "at least one method" in cli("run", "--add-methods", ",", "--out", tmp_path, status=2)
    assert "Give one study file" in cli("run", "--out", tmp_path, status=2)


class Flaky:
    """A file system that fails to open the files whose paths hold `part`."""

    def __init__(self, real, part):
        self._real, self._part = real, part

    def __getattr__(self, name):
        return getattr(self._real, name)

    def open_input_stream(self, path, *args, **kwargs):
        if self._part in path:
            raise OSError(errno.EIO, "the server did not answer")
        return self._real.open_input_stream(path, *args, **kwargs)


@pytest.mark.parametrize("part", ["/cells/", "/manifest.json"])
def test_a_read_error_is_no_damage(tmp_path, monkeypatch, part):
    small(tmp_path)
    before, folder = contents(tmp_path), Folder.at(tmp_path)
    monkeypatch.setattr(lock, "LEASE_SECONDS", 1)
    monkeypatch.setattr(Folder, "at", lambda where: replace(folder, files=Flaky(folder.files, part)))
    for use in (small, coldray.load):
        with pytest.raises(coldray.InputError, match=r"Cannot read .*input/output error"):
            use(tmp_path)
    assert contents(tmp_path) == before


def test_a_lack_of_memory_is_no_damage(tmp_path, monkeypatch):
    def fail(table):
        raise pa.ArrowMemoryError

    small(tmp_path)
    before = contents(tmp_path)
    monkeypatch.setattr(shards, "_labelled_arrays", fail)
    with pytest.raises(MemoryError):
        small(tmp_path)
    assert contents(tmp_path) == before


def test_an_interrupted_run_leaves_no_output_of_the_study_before_under_its_name(tmp_path):
    small(tmp_path)
    cli("report", tmp_path, "--figures", "svg")
    outputs = {*files.OUTPUTS, "figures/gains.svg", "figures/time.svg"}
    with pytest.raises(KeyboardInterrupt):
        small(tmp_path, methods=["random", Interrupts()])
    assert not outputs & contents(tmp_path).keys()
    assert {f"{name}.stale" for name in outputs} <= contents(tmp_path).keys()
    with pytest.warns(UserWarning, match="The study is unfinished"):
        coldray.load(tmp_path).predict(STORED / "0.1.0" / "new_items.csv", method="random")

    cli("report", tmp_path)
    assert outputs <= contents(tmp_path).keys() and not list(tmp_path.rglob("*.stale"))
    assert "have not run" in json.loads((tmp_path / "verdict.json").read_text())["sentence"]


def test_a_figure_that_the_new_study_lacks_is_removed(tmp_path):
    small(tmp_path)
    cli("report", tmp_path, "--figures", "svg")
    small(tmp_path, methods=[BASELINE])
    assert list(contents(tmp_path / "figures")) == ["time.svg"]


def test_a_report_of_a_study_that_was_replaced_meanwhile_is_marked_stale(tmp_path):
    outdated = small(tmp_path)._reduction
    small(tmp_path, seeds=2)
    with pytest.raises(coldray.InputError, match="A run changed the study"):
        files.write_outputs(Folder.at(tmp_path), outdated)
    assert (tmp_path / "summary.csv.stale").exists() and not (tmp_path / "summary.csv").exists()


RIVAL = json.dumps({"id": "rival", "host": "elsewhere", "until": 1e12})


@dataclass(frozen=True)
class LosesTheLease:
    folder: str
    needs_donor = False

    def fit(self, train, rng):
        Path(self.folder, ".lease").write_text(RIVAL)
        raise coldray.Unsupported("is done")


def test_a_run_whose_lease_was_taken_stops_and_leaves_the_lease(tmp_path, monkeypatch):
    monkeypatch.setattr(Folder, "local", False)
    monkeypatch.setattr(lock, "LEASE_SECONDS", 6)
    with pytest.raises(coldray.InputError, match="another run took it"):
        small(tmp_path, methods=[LosesTheLease(str(tmp_path))])
    assert (tmp_path / ".lease").read_text() == RIVAL and not (tmp_path / "summary.csv").exists()
    assert set(coldray.load(tmp_path).cells().query("method == 'LosesTheLease'")["status"]) == {"missing"}


def test_a_lease_is_renewed_only_by_its_owner(tmp_path, monkeypatch):
    chores, every = [], lock.every
    monkeypatch.setattr(Folder, "local", False)
    monkeypatch.setattr(lock, "LEASE_SECONDS", 1)
    monkeypatch.setattr(lock, "every", lambda seconds, chore: chores.append(chore) or every(600, chore))
    with lock.locked(Folder.at(tmp_path)):
        first = json.loads((lease := tmp_path / ".lease").read_text())
        chores[0]()
        assert json.loads(lease.read_text())["until"] > first["until"]
        lease.write_text(RIVAL)
        chores[0]()
    assert lease.read_text() == RIVAL
