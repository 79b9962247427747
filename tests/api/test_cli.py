import json
import re
import subprocess
import sys

import pandas as pd
import pytest
import yaml
from click.testing import CliRunner

import coldray
from coldray.cli import main
from coldray.execution.runner import Runner
from coldray.methods import METHODS
from tests.support import flat

QUICK = ["--serial", "--seeds", "1", "--methods", "content_knn", "--no-tune"]


def cli(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_a_run_prints_a_table_within_80_columns_and_writes_every_file(files, tmp_path):
    done = cli("run", *files, *QUICK, "--out", tmp_path, "--metric", "NDCG@20")
    assert done.exit_code == 0
    assert max(map(len, done.stdout.splitlines())) <= 80
    assert "47 candidates" in flat(done.stdout) and "users evaluated" in " ".join(done.stdout.split())
    assert "10/10 cells" in flat(done.stderr) and "user: user_id" in flat(done.stderr)
    headers = {
        "per_split": "seed,fold,repeat,donor,method,metric,value",
        "summary": "donor,method,metric,target,splits,mean,sd,ci_low,ci_high,gain,gain_low,gain_high,p_adjusted",
        "buckets": "donor,method,metric,bucket,items,positives,mean,sd,ci_low,ci_high",
    }
    for name, header in headers.items():
        assert (tmp_path / f"{name}.csv").read_text().startswith(header)
    assert {"ndcg@10", "ndcg@20", "rela_impr"} <= set(pd.read_csv(tmp_path / "summary.csv")["metric"])
    verdict = json.loads((tmp_path / "verdict.json").read_text())
    assert verdict.keys() >= {"outcome", "best", "chance", "loss", "tied", "metric", "baseline", "sentence", "cheapest"}
    assert verdict["metric"] == "ndcg@20"

    summary = (tmp_path / "summary.csv").read_text()
    (tmp_path / "summary.csv").unlink()
    assert cli("report", tmp_path).stdout == done.stdout
    assert (tmp_path / "summary.csv").read_text() == summary


def test_failed_cells_give_status_1_and_the_rest_is_saved(files, tmp_path):
    (tmp_path / "bad.py").write_text("class Bad:\n    def fit(self, train, rng):\n        return 1 / 0\n")
    done = cli("run", *files, *QUICK, "--methods", f"{tmp_path}/bad.py:Bad", "--out", tmp_path / "out")
    assert done.exit_code == 1 and "ZeroDivisionError" in done.stdout
    assert (coldray.load(tmp_path / "out").cells()["status"] == "ok").sum() == 5


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"data": {"items": "nowhere.csv"}}, "nowhere.csv"),
        ({"data": {"user": "userID2"}}, "userID2"),
        ({"data": {"features": {"colour": "text"}}}, "colour"),
        ({"data": {"features": {"title": "txet"}}}, "data.features.title.kind: must be 'category', "),
        ({"metods": []}, "unknown key 'metods'. Did you mean 'methods'?"),
        ({"split": {"fold": 3}}, "split: unknown key 'fold'. Did you mean 'folds'?"),
        ({"split": {"kind": "temporl"}}, "Did you mean 'temporal'?"),
        ({"split": {"cutoff": "2020-01-01"}}, "only in kind: temporal"),
        ({"split": {"kind": "temporal", "cutoff": "banana"}}, "split.cutoff"),
        ({"split": {"kind": "temporal", "cutoff": 0.2, "folds": 1}}, "split.folds: must be greater than or equal to 2"),
        ({"methods": ["linmapp"]}, "Did you mean 'linmap'?"),
        ({"methods": ["linmap", "linmap"]}, "a label of its own"),
        ({"methods": [{"name": "linmap", "params": {"alfa": 1}}]}, "Did you mean 'alpha'?"),
        ({"methods": [{"name": "linmap", "params": {"alpha": -1}}]}, "linmap: alpha: must be greater than 0, not -1"),
        ({"methods": [{"name": "linmap", "grid": {"alpha": [1, "much"]}}]}, "'much'"),
        ({"methods": ["missing.py:Mine"]}, "missing.py: FileNotFoundError"),
        ({"donors": ["als", "bpr"], "baseline": "linmap"}, "Say als/linmap or bpr/linmap"),
        ({"metric": "ndgc@10"}, "Did you mean 'ndcg@10'?"),
        ({"target": {"dramma": 1}}, "Did you mean 'drama'?"),
        ({"seeds": 0}, "seeds: 0 is neither"),
        ({"seeds": 10**12}, "the limit is 100,000"),
        ({"seeds": 100_000, "repeats": 1_000}, "cells in a study"),
        ({"ks": [10**9]}, "the limit is 10,000"),
    ],
)
def test_bad_input_gets_one_message_and_status_2_before_any_work(files, tmp_path, monkeypatch, settings, message):
    monkeypatch.delattr(Runner, "run")
    data = {"interactions": files[0], "items": files[1], **settings.get("data", {})}
    (tmp_path / "study.yaml").write_text(yaml.safe_dump({**settings, "data": data}))
    done = cli("run", tmp_path / "study.yaml", "--out", tmp_path / "out")
    assert done.exit_code == 2
    # Plug-ins are named before any is looked for.
    before, said = flat(done.output).split("Error: ", 1)
    assert re.fullmatch(r"(Plug-ins \S+ )?", before) and message in said
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"seeds: 1\nseeds: 2\n", "line 2: this is not valid YAML: 'seeds' is given twice"),
        (b"data:\n\titems: a\n", "line 2: this is not valid YAML"),
        (b"seeds: 1\n", "data is required"),
        (b"# caf\xe9\n", "not valid YAML in UTF-8"),
        (b"", "is not a study file"),
    ],
)
def test_a_broken_study_file_is_refused_with_its_cause(tmp_path, content, message):
    (tmp_path / "study.yaml").write_bytes(content)
    done = cli("run", tmp_path / "study.yaml")
    assert done.exit_code == 2 and message in flat(done.output)


def test_a_job_with_a_relative_output_path_is_refused(files, monkeypatch):
    monkeypatch.setenv("RAY_JOB_CONFIG_JSON_ENV_VAR", "{}")
    done = cli("run", *files, *QUICK, "--out", "out")
    assert done.exit_code == 2 and "is relative" in flat(done.output)


def test_check_shows_the_data_and_gives_a_study_file_that_runs(tables, files, tmp_path):
    counts = tables[0]["item_id"].value_counts().reindex(range(240), fill_value=0).to_numpy()
    tables[1].assign(n_ratings=counts, buzz=counts + 1).to_csv(tmp_path / "items.csv")
    done = cli("check", files[0], tmp_path / "items.csv", "--full", "--save", tmp_path / "study.yaml")
    shown = " ".join(done.stdout.split())
    for fact in (
        "6,000 pairs",
        "n_ratings",
        "'buzz' is left out as a leak",
        "missed by an unstratified draw",
        "cells",
        "GiB",
    ):
        assert fact in shown
    assert set(yaml.safe_load((tmp_path / "study.yaml").read_text())["data"]["features"]) == {
        "title",
        "genres",
        "price",
        "released",
    }
    ran = cli("run", tmp_path / "study.yaml", *QUICK, "--out", tmp_path / "out")
    assert ran.exit_code == 0 and "buzz" not in ran.stderr


def test_users_text_stays_text_in_the_terminal_and_in_csv(tables, tmp_path):
    items = tables[1].assign(genres=tables[1]["genres"].str.replace("drama", "=1+1"))
    label = "[bold]a_b & 5%\x1b[2J"
    methods = [{"name": "content_knn", "label": label}]
    results = coldray.evaluate(tables[0], items, methods=methods, seeds=1, serial=True, out=tmp_path)
    assert "[bold]a_b & 5%\\x1b[2J" in str(results)
    assert "'=1+1" in set(pd.read_csv(tmp_path / "categories.csv")["category"])
    assert "=1+1" in set(results.categories()["category"])


def test_list_names_every_method():
    shown = cli("list").stdout
    assert all(f"\n{name} " in shown for name in METHODS) and "alpha=10.0" in shown


def test_help_imports_nothing_heavy():
    code = (
        "import sys, coldray.cli; print(*sorted({'numpy', 'pandas', 'ray', 'pydantic', 'numba'} & sys.modules.keys()))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"


def test_every_public_name_exists():
    assert all(getattr(coldray, name) for name in coldray.__all__)


def test_the_demo_can_hide_random_items_instead(tmp_path):
    done = cli("demo", "--scenario", "cold", "--serial", "--no-tune", "--folds", 2, "--out", tmp_path)
    assert done.exit_code == 0 and "2 seeds × 2 folds" in done.output
