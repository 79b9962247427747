"""A command ends with another, which works when it is pasted."""

import shlex
import shutil

import pytest

import coldray
from coldray.cli import main
from coldray.trials.discovery import SCENARIOS
from tests.support import cli, flat

QUICK = ["--methods", "linmap", "--no-tune", "--seeds", "1", "--folds", "2"]


def suggested(*command, status=0):
    """The commands that this one suggests, each of which parses."""
    done = cli(*command)
    assert done.exit_code == status, done.output
    lines = done.stderr.replace("\\\n", "").splitlines()
    assert lines[-1].startswith("  coldray ")
    found = [shlex.split(line)[1:] for line in lines if line.startswith("  coldray ")]
    for name, *arguments in found:
        main.commands[name].make_context(name, arguments)
    return found


def holds(command, *words):
    return f" {shlex.join(words)} " in f" {shlex.join(command)} "


@pytest.fixture
def here(tables, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tables[0].rename(columns={"user_id": "who's that"}).to_csv("my log.csv", index=False)
    tables[1].to_csv("items.csv", index=False)
    return ["my log.csv", "items.csv", "--user", "who's that"]


def test_following_them_leads_from_raw_tables_to_a_served_model(here, monkeypatch):
    monkeypatch.setattr("coldray.analysis.verdict._settling_seeds", lambda overall: None)
    (command,) = suggested("check", *here, *QUICK, "--baseline", "linmap", "--methods", "random")
    command, path = [*command, "--serial", "--out", "shop/"], []
    for _ in range(3):
        path.append(command)
        (command,) = suggested(*command, *["--windows", "2", "--visits", "50"] * (command[0] == "launch"))
    assert [one[0] for one in [*path, command]] == ["run", "launch", "fit", "serve"]
    assert holds(path[1], "--user", "who's that") and holds(path[1], "--no-tune") and holds(path[1], "--serial")
    assert path[2] == ["fit", "shop-launch", "--out", "shop-model"]
    assert len(coldray.load_model(command[1]).recommend()) == 10

    assert suggested("report", "shop-launch") == [path[2]]


def test_a_study_of_the_default_methods_leads_to_a_launch_of_its_own_defaults(here, monkeypatch):
    monkeypatch.setattr("coldray.analysis.verdict._settling_seeds", lambda overall: None)
    cli("check", *here, "--save", "s.yaml")
    (command,) = suggested("run", "s.yaml", "--seeds", "1", "--folds", "2", "--no-tune", "--serial", "--out", "all")
    methods = command[command.index("--methods") + 1].split(",")
    assert command[0] == "launch" and methods == SCENARIOS["launch"].defaults(timed=True)["methods"]


def test_a_saved_study_takes_the_place_of_the_options(here):
    options = ["--scenario", "warmup", "--reveal", "0,2", "--cpus", "1"]
    (command,) = suggested("check", *here, *options)
    assert command[0] == "warmup" and holds(command, "--reveal", "0,2")
    assert suggested("check", *here, *options, "--save", "s.yaml") == [["warmup", "s.yaml", "--cpus", "1"]]


def test_an_open_verdict_asks_for_the_seeds_that_it_names(here, monkeypatch):
    monkeypatch.setattr("coldray.analysis.verdict._settling_seeds", lambda overall: 2)
    options = [*QUICK, "--serial", "--methods", "most_popular", "--baseline", "random", "--out", "open"]
    (again,) = suggested("run", *here, *options)
    assert "2 more seeds" in coldray.load("open").verdict.sentence
    assert holds(again, "--seeds", "3") and holds(again, "--out", "open")
    assert suggested("report", "open") == [["run", "open/study.yaml", "--out", "open", "--seeds", "3"]]
    assert "4 of the 12 cells are in open" in flat(cli(*again).output)


def test_failed_cells_ask_for_the_same_run_again(here, tmp_path):
    (tmp_path / "bad.py").write_text("class Bad:\n    def fit(self, train, rng):\n        return 1 / 0\n")
    command = ["run", *here, *QUICK, "--serial", "--methods", "bad.py:Bad", "--time", "none"]
    (again,) = suggested(*command, status=1)
    assert again[0] == "run" and holds(again, "--methods", "bad.py:Bad") and holds(again, "--time", "none")


def test_without_times_a_run_leads_to_its_model(here):
    command = ["run", *here, *QUICK, "--serial", "--time", "none", "--methods", "grouped_most_popular_pers"]
    assert suggested(*command) == [["fit", "coldray-out", "--out", "coldray-model"]]


def test_the_other_commands_lead_onto_that_path(here, tmp_path, monkeypatch):
    (fetch,) = suggested("demo", "--scenario", "cold", *QUICK, "--serial", "--methods", "random")
    assert [fetch] == suggested("report", "coldray-demo")
    monkeypatch.setenv("COLDRAY_CACHE", str(tmp_path / "cache"))
    shutil.copy("my log.csv", "ratings.csv")
    shutil.copy("items.csv", "movies.csv")
    assert suggested(*fetch, "--from", ".") == [["check", "ml-latest-small.yaml"]]
