"""The job scripts, their study files and the cluster files."""

import re
import runpy
import shlex
import sys
import tomllib
from pathlib import Path

import pandas as pd
import pytest
import yaml
from packaging.requirements import Requirement
from ray.autoscaler._private.util import prepare_config, validate_config

import coldray
from tests.support import SMALL_ALS

ROOT = Path(__file__).parents[2]
JOBS = ROOT / "jobs"


@pytest.mark.parametrize(
    ("script", "options", "shown"),
    [
        ("study.py", [], "Verdict"),
        ("variance.py", ["--seeds", "2"], "training seed"),
        ("matrix.py", ["--donors", "als,ease"], r"donor\s+als\s+ease\s+none"),
        ("rolling.py", ["--cutoffs", "2022-06-01,2023-01-01"], r"2022-06-01\s+2023-01-01"),
    ],
)
def test_a_job_script_runs_on_a_laptop(files, tmp_path, monkeypatch, capsys, script, options, shown):
    given = {"data": {"interactions": "interactions.csv", "items": "items.csv"}, "donors": [SMALL_ALS], "seeds": 1}
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(given))
    common = [tmp_path / "study.yaml", "--data", Path(files[0]).parent, "--out", tmp_path / "out", "--serial"]
    monkeypatch.setattr(sys, "argv", [script, *map(str, common), "--methods", "linmap", *options])
    monkeypatch.syspath_prepend(JOBS)
    with pytest.raises(SystemExit) as ended:
        runpy.run_path(JOBS / script)
    assert ended.value.code == 0 and re.search(shown, capsys.readouterr().out)


def write_dat(table, path, encoding):
    path.write_text("".join("::".join(map(str, row)) + "\n" for row in table.to_numpy()), encoding=encoding)


def write_layout(name, tables, folder):
    """Synthetic data in the layout in which a dataset is published."""
    interactions, items = tables
    movies = items.assign(title=items["title"] + ", Café (" + items["released"].dt.year.astype(str) + ")")
    movies = movies[["item_id", "title", "genres"]]
    if name in ("ml-1m", "movietweetings-100k"):
        write_dat(interactions, folder / "ratings.dat", "ascii")
        write_dat(movies, folder / "movies.dat", "latin-1" if name == "ml-1m" else "utf-8")
    elif name == "kion":
        day = pd.to_datetime(interactions["timestamp"], unit="s").dt.date
        views = interactions.assign(last_watch_dt=day, total_dur=60, watched_pct=20.0 * interactions["rating"])
        views.drop(columns=["rating", "timestamp"]).to_csv(folder / "interactions.csv", index=False)
        words = {"genres": items["genres"].str.replace("|", ", "), "keywords": items["title"].str.replace(" ", ", ")}
        movies.assign(**words, description=items["title"]).to_csv(folder / "items_en.csv")
    else:
        names = {"user_id": "userId", "item_id": "movieId"}
        interactions.rename(columns=names).to_csv(folder / "ratings.csv", index=False)
        movies.rename(columns=names).to_csv(folder / "movies.csv", index=False)


def statuses(name, folder):
    settings = {"seeds": 1, "methods": ["content_knn"], "tune": False, "serial": True, "quiet": True}
    return set(coldray.run(JOBS / "studies" / f"{name}.yaml", data_folder=folder, **settings).cells()["status"])


@pytest.mark.parametrize("name", ["ml-1m", "ml-20m", "kion", "ml-latest-small", "movietweetings-100k"])
def test_a_study_file_reads_its_published_layout(tables, tmp_path, name):
    write_layout(name, tables, tmp_path)
    assert statuses(name, tmp_path) == {"ok"}


@pytest.mark.parametrize("name", ["ml-latest-small", "movietweetings-100k", "online-retail"])
def test_a_study_file_runs_on_its_real_data(real_data, name):
    assert statuses(name, real_data / name) == {"ok"}


def test_the_launcher_file_is_valid_and_exposes_no_dashboard(monkeypatch):
    monkeypatch.chdir(ROOT)
    config = prepare_config(yaml.safe_load((ROOT / "cluster.yaml").read_text()))
    validate_config(config)
    commands = " ".join(c for key, listed in config.items() if key.endswith("_commands") for c in listed)
    assert config["auth_mode"] == "token"
    assert re.findall(r"--dashboard-host=(\S+)", commands) == ["127.0.0.1"]
    assert "/opt/coldray[cluster]" in commands and "dev0" not in commands


def test_every_cluster_file_pins_one_ray_that_the_package_accepts():
    texts = [(ROOT / name).read_text() for name in ("cluster.yaml", "jobs/Dockerfile", "jobs/rayjob.yaml")]
    (version,) = {found for text in texts for found in re.findall(r"\b2\.\d+\.\d+", text)}
    required = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    assert version in next(r.specifier for r in required if r.name == "ray")
    assert all(f"{version}-py311" in text for text in texts)


def test_the_kuberay_job_runs_files_that_exist_and_writes_to_a_uri():
    job = yaml.safe_load((JOBS / "rayjob.yaml").read_text())
    assert (job["apiVersion"], job["kind"]) == ("ray.io/v1", "RayJob")
    _, script, study, *options = shlex.split(job["spec"]["entrypoint"])
    assert all((ROOT / path.removeprefix("/opt/coldray/")).is_file() for path in (script, study))
    assert "://" in options[options.index("--out") + 1]
    assert yaml.safe_load(job["spec"]["runtimeEnvYAML"])["env_vars"]
    assert job["spec"]["rayClusterSpec"]["authOptions"]["mode"] == "token"
