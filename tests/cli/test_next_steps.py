"""Each command ends with another, which works when it is pasted."""

import re
import shlex
import shutil

import pandas as pd
import pytest

import coldray
from coldray.analysis.reduction import Reduction
from coldray.analysis.verdict import Verdict
from coldray.cli import main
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
    monkeypatch.setattr("coldray.analysis.stats.significance.seeds_to_settle", lambda gains, seeds: None)
    (command,) = suggested("check", *here, *QUICK, "--baseline", "linmap", "--methods", "random", "--donors", "als")
    command, path = [*command, "--serial", "--out", "shop/"], []
    for _ in range(7):
        path.append(command)
        (command,) = suggested(*command)
    assert [one[0] for one in path] == ["run", "launch", "warmup", "fit", "predict", "vectors", "predict"]
    for one in path[1:3]:
        assert holds(one, "--user", "who's that") and holds(one, "--no-tune") and holds(one, "--serial")
    assert path[3] == ["fit", "shop-launch", "--out", "shop-model"]
    assert coldray.load("shop-warmup").warmup().size and pd.read_csv("exact.csv")["rank"].max() == 10

    assert suggested("report", "shop-launch") == [path[3]]
    (refit,) = suggested("predict", "shop", "items.csv", "--method", "random", "--top", 1, "--out", "a.csv")
    assert refit == ["fit", "shop", "--out", "shop-model", "--method", "random"]
    assert suggested("compare", "shop", "shop-launch", "--names", "a,b") == [
        ["compare", "shop", "shop-launch", "--names", "a,b", "--out", "comparison.html"]
    ]


@pytest.mark.parametrize(
    ("of_run", "of_launch", "thin", "folder"),
    [
        (("better", "a"), ("inconclusive", "baseline"), False, "shop"),
        (("better", "a"), ("better", "b"), True, "shop"),
        (("better", "a"), ("better", "b"), False, "shop-launch"),
        (("better", "a"), ("better", "a"), True, "shop-launch"),
        (("better", "a"), ("worse", "baseline"), False, "shop-launch"),
        (("inconclusive", "baseline"), ("better", "b"), True, "shop-launch"),
    ],
)
def test_a_clear_run_is_fitted_in_place_of_a_doubtful_launch(here, monkeypatch, of_run, of_launch, thin, folder):
    def verdict(reduction):
        outcome, best = of_launch if reduction.manifest.design.moments else of_run
        return Verdict(outcome, best, [], "ndcg@10", "baseline", "")

    monkeypatch.setattr("coldray.analysis.stats.significance.seeds_to_settle", lambda gains, seeds: None)
    for name in ("_FEW_ITEMS", "FEW_USERS"):
        monkeypatch.setattr(f"coldray.scenarios.launch.trials.{name}", 10**6 * thin)
    options = [*here, *QUICK, "--serial", "--methods", "random", "--donors", "als"]
    (launch,) = suggested("run", *options, "--out", "shop")
    (warmup,) = suggested(*launch, "--windows", 3)
    real = Reduction.verdict.func
    monkeypatch.setattr(Reduction, "verdict", property(lambda one: real(one) if one.warming else verdict(one)))
    assert suggested(*warmup) == [["fit", folder, "--out", "shop-model"]]


def test_a_saved_study_takes_the_place_of_the_options(here):
    options = ["--scenario", "warmup", "--reveal", "0,2", "--cpus", "1"]
    (command,) = suggested("check", *here, *options)
    assert command[0] == "warmup" and holds(command, "--reveal", "0,2")
    assert suggested("check", *here, *options, "--save", "s.yaml") == [["warmup", "s.yaml", "--cpus", "1"]]


def test_an_open_verdict_asks_for_the_seeds_that_it_names_and_the_launch_follows(here, monkeypatch):
    for home in ("ruling", "verdict"):
        monkeypatch.setattr(f"coldray.analysis.{home}.seeds_to_settle", lambda gains, seeds: 2)
    options = [*QUICK, "--serial", "--methods", "most_popular", "--baseline", "random", "--out", "open"]
    again, launch = suggested("run", *here, *options)
    assert "2 more seeds" in coldray.load("open").verdict.sentence
    assert holds(again, "--seeds", "3") and holds(again, "--out", "open") and holds(launch, "--seeds", "1")
    assert suggested("report", "open") == [["run", "open/study.yaml", "--out", "open", "--seeds", "3"]]
    assert "4 of the 12 cells are in open" in flat(cli(*again).output)


def test_failed_cells_ask_for_the_same_run_again(here, tmp_path):
    (tmp_path / "bad.py").write_text("class Bad:\n    def fit(self, train, rng):\n        return 1 / 0\n")
    command = ["run", *here, *QUICK, "--serial", "--methods", "bad.py:Bad", "--time", "none"]
    (again,) = suggested(*command, status=1)
    assert again[0] == "run" and holds(again, "--methods", "bad.py:Bad") and holds(again, "--time", "none")


def test_a_scenario_that_the_data_cannot_bear_is_passed_over(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    interactions, items = coldray.synthetic(20, 60, 400)
    interactions.assign(timestamp=1_700_000_000).to_csv("log.csv", index=False)
    items[["item_id", "genres"]].to_csv("items.csv", index=False)
    command = ["run", "log.csv", "items.csv", *QUICK, "--serial", "--methods", "grouped_most_popular_pers"]
    assert re.search("hidden at random.* a launch would be refused", flat(cli(*command).stderr))
    assert suggested(*command) == [["fit", "coldray-out", "--out", "coldray-model"]]


def test_the_other_commands_lead_onto_that_path(here, tmp_path, monkeypatch):
    assert suggested("list")[0][0] == "demo"
    (fetch,) = suggested("demo", *QUICK, "--serial", "--methods", "random")
    assert [fetch] == suggested("fetch") == suggested("report", "coldray-demo")
    monkeypatch.setenv("COLDRAY_CACHE", str(tmp_path / "cache"))
    shutil.copy("my log.csv", "ratings.csv")
    shutil.copy("items.csv", "movies.csv")
    assert suggested(*fetch, "--from", ".") == [["check", "ml-latest-small.yaml"]]
    assert suggested("splits", *here, "--folds", 2, "--seeds", 1, "--out", "splits") == [
        ["run", *here[:2], "--seeds", "1", "--folds", "2", *here[2:]]
    ]
