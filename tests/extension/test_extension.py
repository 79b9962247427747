"""In a copy of the package, a scenario is one new folder, and a metric or a format is one file and a table's line."""

import json
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

import coldray
from tests.support import SMALL_ALS, quick

ADDED = {
    "metrics": ("toy_metric", '"hits@k": "toy_metric:HitCount",'),
    "ingest/io/formats": ("toy_format", '".feather": "toy_format:read",'),
}
SCRIPT = f"""
import pickle, sys
import coldray
from coldray.execution.ray.embedded import embedded_ray

tables, out = sys.argv[1:3], sys.argv[3]
usual = {{"donors": [{SMALL_ALS}], "methods": ["linmap"], "tune": False, "quiet": True}}
toy = {{"scenario": "toy", "toy": {{"every": 4}}, "metric": "hits@20", **usual}}
with embedded_ray(1):
    first = coldray.evaluate(*tables, **toy, seeds=1, out=f"{{out}}/toy")
    resumed = coldray.run(f"{{out}}/toy/study.yaml", seeds=2, out=f"{{out}}/toy", quiet=True)
serial = coldray.evaluate(*tables, **toy, seeds=2, serial=True)
found = {{
    "first": first.cells(),
    "resumed": resumed.cells(),
    "printed": str(resumed),
    "by task": {{
        task: [(one.task(task).summary(), one.task(task).cells()) for one in (coldray.load(f"{{out}}/toy"), serial)]
        for task in resumed.tasks
    }},
}}
coldray.api.studies.write_outputs = lambda *arguments: None
found |= {{
    "older kept": coldray.evaluate(*tables, **usual, seeds=2, serial=True, out=f"{{out}}/older").summary(),
    "older again": coldray.evaluate(
        *tables, **usual, seeds=2, serial=True, out=f"{{out}}/older", metric="hits@10"
    ).summary(),
}}
with open(f"{{out}}/found", "wb") as file:
    pickle.dump(found, file)
"""


@pytest.fixture(scope="module")
def extended(tables, tmp_path_factory):
    """The folder in which the extended package ran, and what it found."""
    root = tmp_path_factory.mktemp("extended")
    package = shutil.copytree(Path(coldray.__file__).parent, root / "coldray")
    shutil.copytree(Path(__file__).with_name("toy"), package / "scenarios" / "toy")
    for folder, (module, line) in ADDED.items():
        shutil.copy(Path(__file__).with_name(f"{module}.py"), package / folder)
        table = package / folder / "__init__.py"
        table.write_text(table.read_text().replace("    },\n", f"        {line}\n    }},\n"))
    paths = root / "interactions.feather", root / "items.feather"
    for table, path in zip(tables, paths, strict=True):
        table.to_feather(path)
    with patch("coldray.api.studies.write_outputs"):
        quick(tables, out=root / "older")
    environment = {**os.environ, "PYTHONPATH": str(root)}
    subprocess.run([sys.executable, "-c", SCRIPT, *paths, root], cwd=root, env=environment, check=True)
    return root, pickle.loads((root / "found").read_bytes())


def test_both_tasks_give_on_ray_what_they_give_serially(extended):
    by_task = extended[1]["by task"]
    assert list(by_task) == ["light users", "heavy users"]
    for (on_ray, cells), (serial, _) in by_task.values():
        pd.testing.assert_frame_equal(on_ray, serial, check_exact=True)
        assert set(on_ray["splits"]) == {8} and cells["node"].str.contains("/").all()
    light, heavy = (cells["users"] + cells["users_without_positive"] for (_, cells), _ in by_task.values())
    assert (light != heavy).all() and (light + heavy).between(280, 300).all()


def test_the_toy_scenario_brings_its_table_verdict_and_report_section(extended):
    root, found = extended
    table = pd.read_csv(root / "toy" / "by_users.csv").set_index(["users", "metric", "method"])["mean"]
    verdict = json.loads((root / "toy" / "verdict.json").read_text())
    of_best = table.loc[:, "hits@20", verdict["best"].partition("/")[2]]
    assert verdict["served_better"] == of_best.idxmax() == "heavy users"
    assert "By kind of user" in found["printed"] and "It serves heavy users better." in found["printed"]
    section = (root / "toy" / "report.html").read_text().partition('<section id="users">')[2].partition("</section>")[0]
    assert "Heavy users do" in section and "<svg" in section and f"{of_best.max():.4f}" in section


def test_the_toy_scenario_has_a_command_with_its_option(extended):
    root, environment = extended[0], {**os.environ, "PYTHONPATH": str(extended[0])}
    command = [sys.executable, "-m", "coldray", "toy", "toy/study.yaml", "--every", "2", "--seeds", "1", "--serial"]
    subprocess.run(command, cwd=root, env=environment, check=True)
    assert json.loads((root / "coldray-toy" / "manifest.json").read_text())["design"]["folds"] == 2
    with pytest.raises(coldray.InputError, match="the scenario toy, which this coldray lacks"):
        coldray.load(root / "coldray-toy")


def test_the_toy_scenario_resumes(extended):
    root, found = extended
    assert found["resumed"].query("seed == 0").reset_index(drop=True).equals(found["first"])
    assert sum(len(pd.read_parquet(file)) for file in (root / "toy" / "cells").iterdir()) == 16


def test_the_toy_metric_decides_and_is_in_the_summary_the_terminal_and_the_report(extended):
    root, found = extended
    summary = found["by task"]["heavy users"][0][0].set_index(["metric", "method"])[["mean", "ci_high", "gain_low"]]
    np.testing.assert_allclose(summary.loc["hits@20"], 20 * summary.loc["precision@20"], atol=1e-12)
    assert summary.loc["hits@20", "ci_high"].min() > 1
    assert "hits@20" in found["printed"] and "hits@5" in set(pd.read_csv(root / "toy" / "summary.csv")["metric"])
    assert "hits@k: The number of positives in the top k." in (root / "toy" / "report.html").read_text()


def test_cells_from_before_a_metric_are_kept_unless_the_study_is_judged_by_it(extended):
    kept, again = (extended[1][name].groupby("metric")["splits"].max() for name in ("older kept", "older again"))
    assert (kept["ndcg@10"], kept["hits@10"], again["hits@10"]) == (10, 5, 10)


def test_a_version_without_the_metric_opens_a_folder_that_has_it_unless_that_is_judged_by_it(extended, tmp_path):
    folder = shutil.copytree(extended[0] / "older", tmp_path / "older")
    with pytest.raises(coldray.InputError, match="judged by hits@10, which this coldray does not have"):
        coldray.load(folder)
    manifest = folder / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"metric": "hits@10"', '"metric": "auc"'))
    expected = extended[1]["older again"].query("not metric.str.startswith('hits')").reset_index(drop=True)
    pd.testing.assert_frame_equal(coldray.load(folder).summary(), expected)
