"""Both scenarios with all that `cold` works with: the commands, resuming, outside files, `predict` and Ray."""

import json
import re
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import coldray
from tests.scenarios.launch.support import SERIAL, awkward_log, dates, day, named, run, table
from tests.support import cli

OWN = {"launch": {"cutoffs": dates(30, 55, 75, 104), "slots": [1, 3]}, "warmup": {"reveal": [0, 2], "folds": 2}}
FLAGS = {
    "launch": ["--cutoffs", "2021-09-01,2022-06-01,2023-03-01", "--slots", "1,3", "--visits", "100"],
    "warmup": ["--reveal", "0,2", "--folds", "2", "--min-interactions", "40"],
}
QUICK = ["--methods", "knn_score_avg", "--donors", "ease", "--baseline", "random", "--no-tune", "--serial"]


@pytest.fixture(scope="module", params=OWN)
def scenario(request):
    return request.param


@pytest.fixture
def undrawn(monkeypatch):
    """Drawing takes most of a small run's time."""
    monkeypatch.setattr("coldray.report.export.outputs._write_report", lambda *arguments: None)


def own_table(results, scenario):
    return getattr(results, scenario)()


def said(*arguments, status=0):
    done = cli(*arguments)
    assert done.exit_code == status, done.output
    return " ".join(done.output.split())


@pytest.fixture(scope="module")
def finished(scenario, files, tmp_path_factory):
    """A results folder, and what its command printed."""
    out = tmp_path_factory.mktemp(scenario) / "out"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("coldray.report.export.outputs._write_report", lambda *arguments: None)
        return out, said(scenario, *files, *FLAGS[scenario], *QUICK, "--out", out)


@pytest.fixture
def out(finished, tmp_path, undrawn):
    return shutil.copytree(finished[0], tmp_path / "out")


def test_the_command_takes_its_flags_and_report_writes_the_same_again(scenario, finished, tmp_path):
    out = shutil.copytree(finished[0], tmp_path / "out")
    results, written = coldray.load(out), pd.read_csv(out / f"{scenario}.csv")
    pd.testing.assert_frame_equal(written, own_table(results, scenario), atol=1e-6)
    column, wanted = (
        ("policy", {"none", "slots=1", "slots=3", "raw", "blend"}) if scenario == "launch" else ("reveal", {0, 2})
    )
    assert set(written[column]) == wanted and ("coldray launch" in finished[1]) == (scenario == "warmup")
    assert json.loads((out / "verdict.json").read_text())["sentence"] == results.verdict.sentence
    (out / f"{scenario}.csv").unlink()
    assert all(results.verdict.sentence in text for text in (finished[1], said("report", out)))
    assert pd.read_csv(out / f"{scenario}.csv").equals(written) and (out / "report.html").exists()


def test_check_saves_a_study_with_the_scenarios_defaults(scenario, files, tmp_path):
    text = said("check", "--full", *files, "--scenario", scenario, *FLAGS[scenario], "--save", tmp_path / "study.yaml")
    saved = (tmp_path / "study.yaml").read_text()
    assert f"scenario: {scenario}" in saved and "seeds: 1" in saved and ("trending" in saved) == (scenario == "launch")
    assert "bit for bit" in text and "bit for bit" in said("check", "--full", tmp_path / "study.yaml")


def test_a_study_resumes_and_grows_by_seeds_methods_and_donors(scenario, files, out):
    def kept_and_all(*arguments):
        counts = re.search(r"(\d+) of the (\d+) cells are in", said(*arguments, "--out", out, "--serial"))
        return tuple(map(int, counts.groups()))

    # A launch has one window, with the rules and the cell of its donor's best method. A warm-up has two folds.
    study, cells, splits = out / "study.yaml", *{"launch": (5, 1), "warmup": (4, 2)}[scenario]
    assert kept_and_all("run", study) == (cells, cells)
    assert kept_and_all(scenario, study, "--seeds", 2) == (cells, 2 * cells)
    contests = 2 if scenario == "launch" else 0
    assert kept_and_all(scenario, "--add-methods", "content_knn") == (2 * cells - contests, 2 * (cells + splits))
    # The methods without a donor run again, to be set beside the new one.
    assert kept_and_all("run", study, "--donors", "ease,trending")[0] == 2 * splits
    grown, at_once = coldray.load(out), coldray.run(study, **SERIAL)
    pd.testing.assert_frame_equal(own_table(grown, scenario), own_table(at_once, scenario), check_exact=True)
    assert len(own_table(grown, scenario).groupby(["donor", "method"])) == (12 if scenario == "launch" else 6)


def test_a_folder_refuses_other_slots_steps_or_scenarios(scenario, files, out):
    study, before = out / "study.yaml", (out / f"{scenario}.csv").read_bytes()
    flag, told = {
        "launch": ("--slots", "launch.slots was [1, 3] and is now [2]"),
        "warmup": ("--reveal", "warmup.reveal was [0, 2] and is now [2]"),
    }[scenario]
    assert told in said(scenario, study, flag, 2, "--out", out, "--serial", status=2)
    assert f"scenario was {scenario} and is now cold" in said("run", *files, *QUICK, "--out", out, status=2)
    assert (out / f"{scenario}.csv").read_bytes() == before


def test_predict_refits_the_entry_as_it_does_after_cold(scenario, finished, files, tables, tmp_path):
    tables[1][:5].assign(item_id=range(900, 905)).to_csv(new := tmp_path / "new.csv", index=False)
    said("predict", finished[0], new, "--method", "knn_score_avg", "--top", 3, "--out", tmp_path / "top.csv")
    cold = coldray.evaluate(*files, methods=["knn_score_avg"], donors=["ease"], tune=False, seeds=1, folds=2, **SERIAL)
    expected = cold.predict(new, method="knn_score_avg", top=3).astype({"item_id": int, "user_id": int})
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "top.csv"), expected, check_dtype=False, atol=1e-6)


def test_the_command_that_a_cold_run_suggests_works(tables, tmp_path, monkeypatch, undrawn):
    monkeypatch.chdir(tmp_path)
    tables[0].rename(columns={"timestamp": "it's when"}).to_csv("my log.csv", index=False)
    tables[1].to_csv("items.csv", index=False)
    inputs = ["run", "my log.csv", "items.csv", "--seeds", 1, "--folds", 2, "--serial", "--no-tune"]
    inputs += ["--methods", "random", "--baseline", "knn_score_avg", "--metric", "auc"]
    advice = cli(*inputs, "--time", "it's when").output
    program, *command = shlex.split(advice.replace("\\\n", "").splitlines()[-1])
    assert "hidden at random" in " ".join(advice.split()) and (program, command[0]) == ("coldray", "launch")
    assert "1 seed × 2 windows" in said(*command, "--serial", "--no-tune", "--windows", 2, "--visits", 50)
    assert coldray.load("coldray-launch").verdict.baseline == "als/knn_score_avg"
    assert "--donors ease" in said(*inputs, "--time", "it's when", "--donors", "ease", "--out", "other")
    assert "coldray launch" not in said(*inputs, "--time", "none", "--donors", "ease", "--out", "timeless")


class Broken:
    def fit(self, warm, rng):
        raise RuntimeError("out of order")


def test_a_failing_donor_costs_the_working_one_nothing(scenario):
    settings = {"methods": ["knn_score_avg", "content_knn"], "tune": False, **OWN[scenario]}
    alone, both = (
        run(awkward_log(), scenario, donors=donors, **settings)
        for donors in (["ease"], [named("broken", Broken()), "ease"])
    )
    pd.testing.assert_frame_equal(own_table(both, scenario), own_table(alone, scenario))
    cells = both.cells()
    assert (cells["status"] == "failed").tolist() == (cells["donor"] == "broken").tolist()
    assert cells.query("donor != 'ease'")["reason"].str.contains("out of order").all()
    assert both.verdict.donor == "ease"


@pytest.mark.parametrize("timed", [True, False])
def test_files_made_from_exported_splits_give_what_the_same_plug_ins_do(scenario, timed, tmp_path):
    events, items = awkward_log()
    events.to_parquet(tmp_path / "events.parquet")
    items.to_parquet(tmp_path / "items.parquet")
    own = OWN[scenario] if timed else {"time": None, **{"launch": {"folds": 2}, "warmup": OWN["warmup"]}[scenario]}
    flags = [word for key, value in own.items() for word in (f"--{key}", ",".join(map(str, np.ravel(value))))]
    said(
        "splits",
        tmp_path / "events.parquet",
        tmp_path / "items.parquet",
        "--scenario",
        scenario,
        *flags,
        "--min-weight",
        0.5,
        "--category",
        "none",
        "--out",
        tmp_path,
    )
    old, new = table(0, 4), table(1, 4)
    for folder in tmp_path.glob("seed-*"):
        warm, roles = (
            pd.read_parquet(folder / f"{name}.parquet").astype({"item_id": int}) for name in ("warm", "roles")
        )
        users, known = warm["user_id"].astype(int).unique(), warm["item_id"].unique()
        pd.DataFrame({"user_id": users, "factors": list(old[users])}).to_parquet(folder / "users.parquet")
        pd.DataFrame({"item_id": known, "factors": list(np.eye(len(items))[known])}).to_parquet(
            folder / "items.parquet"
        )
        for name, scores, columns in (("old", old, known), ("new", new, roles.query("role == 'test'")["item_id"])):
            pairs = pd.merge(pd.DataFrame({"user_id": users}), pd.DataFrame({"item_id": columns}), how="cross")
            pairs.assign(score=scores[pairs["user_id"], pairs["item_id"]]).to_parquet(folder / f"{name}.parquet")
    if scenario == "launch" and timed:
        exported = pd.read_parquet(tmp_path / "seed-0-fold-1" / "warm.parquet").astype({"user_id": int, "item_id": int})
        expected = events[(events["timestamp"] < day(75)) & (events["rating"] > 0)].groupby(["user_id", "item_id"])
        found = exported.set_index(["user_id", "item_id"])["time"].dt.tz_localize(None)
        assert found.to_dict() == expected["timestamp"].max().to_dict()

    def from_files(kind, label, **names):
        return {
            "name": kind,
            "label": label,
            "params": {key: f"{tmp_path}/seed-{{seed}}-fold-{{fold}}/{name}.parquet" for key, name in names.items()},
        }

    donors = [
        from_files("factors_file", "factors", users="users", items="items"),
        from_files("scores_file", "scores", path="old"),
    ]
    given = run((events, items), scenario, donors=donors, methods=[from_files("scores_file", "new", path="new")], **own)
    found, expected = (
        own_table(one, scenario).query("method == 'new'") for one in (given, run((events, items), scenario, **own))
    )
    # Files score no validation item, and those two are learnt on such.
    expected = expected[~expected.iloc[:, 2].isin(["blend", "hybrid"])].drop(columns="donor").reset_index(drop=True)
    for donor in ("factors", "scores"):
        rows = found[found["donor"] == donor].drop(columns="donor").reset_index(drop=True)
        pd.testing.assert_frame_equal(rows, expected, atol=1e-6)


def test_buckets_calibration_and_a_sample_of_users(scenario):
    results = run(awkward_log(), scenario, buckets=2, calibration=["platt"], max_users=12, **OWN[scenario])
    assert (
        set(results.cells()["status"]) == {"ok"}
        and results.cells()["users"].between(5, 12 if scenario == "warmup" else 30).all()
    )
    buckets = results.buckets("auc").query("method == 'new' and bucket != '0'")
    assert buckets["mean"].between(0.2, 0.8).tolist() == [True, True]
    assert buckets["positive_share"].sum() == pytest.approx(1)
    assert results.calibration().query("method == 'new'").select_dtypes("number").notna().all(axis=None)
    everyone = run(awkward_log(), scenario, **OWN[scenario])
    assert not np.allclose(own_table(results, scenario)["mean"], own_table(everyone, scenario)["mean"])


ON_RAY = """
import sys
import pandas as pd
import coldray
from coldray.execution.ray.embedded import embedded_ray
from coldray.scenarios.launch import trials

trials.VISITS_PER_SHARD = 100
launch, warmup = {"windows": 2, "visits": 200, "methods": ["live"]}, {"reveal": [0, 2], "folds": 2}
with embedded_ray(1):
    for scenario, own in {"launch": launch, "warmup": warmup}.items():
        study = {"scenario": scenario, "donors": ["ease", "trending"], "methods": ["knn_score_avg"], "quiet": True}
        ray, serial = (coldray.evaluate(*sys.argv[1:], serial=serial, **study | own) for serial in (False, True))
        assert set(ray.cells()["status"]) == {"ok"}
        for table in (scenario, "per_split", "tuning"):
            pd.testing.assert_frame_equal(getattr(ray, table)(), getattr(serial, table)(), check_exact=True)
"""


def test_ray_gives_the_bits_of_a_serial_run(files):
    done = subprocess.run([sys.executable, "-c", ON_RAY, *files], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
