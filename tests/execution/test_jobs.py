"""The job scripts, their study files and the cluster files."""

import json
import re
import runpy
import shlex
import sys
import tomllib
from pathlib import Path

import botocore.session
import botocore.validate
import pandas as pd
import pytest
import yaml
from packaging.requirements import Requirement
from ray.autoscaler._private.util import prepare_config, validate_config
from ray.scripts.scripts import start as ray_start

import coldray
from tests.support import SMALL_ALS

ROOT = Path(__file__).parents[2]
JOBS = ROOT / "jobs"


@pytest.fixture
def job(files, tmp_path, monkeypatch, capsys):
    """Runs a script on a small study with these keys too, and gives all that it printed."""

    def run(script, *options, status=0, **keys):
        given = {"data": {"interactions": "interactions.csv", "items": "items.csv"}, "donors": [SMALL_ALS], "seeds": 1}
        given |= {"tune": False}
        (tmp_path / "study.yaml").write_text(yaml.safe_dump(given | keys))
        common = [tmp_path / "study.yaml", "--data", Path(files[0]).parent, "--out", tmp_path / "out", "--serial"]
        common += ["--visits", 100] if "launch" in (*options, keys.get("scenario"), Path(script).stem) else []
        monkeypatch.setattr(sys, "argv", [script, *map(str, common), "--methods", "linmap", *options])
        monkeypatch.syspath_prepend(JOBS)
        with pytest.raises(SystemExit) as ended:
            runpy.run_path(str(JOBS / script))
        assert ended.value.code == status
        captured = capsys.readouterr()
        return captured.err + captured.out

    return run


@pytest.mark.parametrize(
    ("script", "options", "shown"),
    [
        ("study.py", [], "Verdict"),
        ("variance.py", ["--seeds", "2"], "training seed"),
        ("matrix.py", ["--donors", "als,ease"], r"donor\s+als\s+ease\s+none"),
    ],
)
def test_a_job_script_runs_on_a_laptop(job, no_outputs, script, options, shown):
    assert re.search(shown, job(script, *options, split={"folds": 2}))


@pytest.mark.parametrize(
    ("script", "options", "shown"),
    [
        ("launch.py", "--cutoffs 2022-03-01,2022-06-01,2023-01-01 --slots 3", r"by window\n(?s:.*)slots=3"),
        ("variance.py", "--scenario launch --windows 2 --re 1", r"over windows\n\s+mean\s+std"),
        ("variance.py", "--scenario warmup --reveal 0,3 --seeds 1", r"interval\nreveal\s+0\s+3\n"),
        ("matrix.py", "--scenario launch --windows 2 --donors ease,trending", r"alone\ndonor\s+ease\s+none\s+trend"),
        ("matrix.py", "--scenario warmup --reveal 0,3 --donors ease", r"linmap\s+ease\s+donor\s+0\.\d+\s+0\.\d+"),
    ],
)
def test_a_job_script_shows_what_its_scenario_has(job, no_outputs, script, options, shown):
    assert re.search(shown, job(script, *options.split(), split={"folds": 2}))


def test_rolling_writes_a_temporal_study_for_each_cutoff_and_then_names_the_launch(job, no_outputs, tmp_path):
    printed = job("rolling.py", "--cutoffs", "2022-06-01,2023-01-01")
    assert re.search(r"2022-06-01\s+2023-01-01", printed)
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["2022-06-01", "2023-01-01"]
    split = yaml.safe_load((tmp_path / "out" / "2023-01-01" / "study.yaml").read_text())["split"]
    assert (split["kind"], split["cutoff"], split["horizon"]) == ("temporal", "2023-01-01", "60 days")
    assert shlex.split(printed.splitlines()[-1])[2:] == [*sys.argv[1:], "--scenario", "launch"]


@pytest.mark.parametrize(("options", "keys"), [(["--scenario", "launch"], {}), ([], {"scenario": "launch"})])
def test_in_a_rolling_launch_each_cutoff_starts_a_tested_window(job, no_outputs, tmp_path, options, keys):
    printed = job("rolling.py", "--cutoffs", "2023-01-01,2022-06-01", "--horizon", "90", *options, **keys)
    bounds = json.loads((tmp_path / "out" / "manifest.json").read_text())["fixed"]["launch"]["cutoffs"]
    assert [bound[:10] for bound in bounds] == ["2022-03-03", "2022-06-01", "2023-01-01", "2023-04-01"]
    results = coldray.load(tmp_path / "out")
    among = results.per_split("ndcg@10").pivot(index="fold", columns="method", values="value")
    whole = results.windows("ndcg@10").query("method == 'linmap' and policy == 'raw' and scope == 'all'")
    rule = results.verdict.baseline.removeprefix("none/")
    for row, gains in (
        (r"by window\n(?:.+\n)*?.*linmap", among["linmap"] - among[rule]),
        (r"\n.*linmap.*\n(?:.+\n)*? +raw", whole["lead"]),
    ):
        shown = re.search(rf"{row} +(\S+) +(\S+)\n", printed[printed.index("among new items, by") :])
        assert list(map(float, shown.groups())) == pytest.approx(list(gains), abs=1e-4)
    assert "--scenario launch" not in printed


def test_rolling_adds_a_warm_up_even_to_a_study_file_with_a_temporal_split(job, no_outputs, tmp_path):
    options = ["--scenario", "launch", "--cutoffs", "2022-06-01", "--warmup", "--reveal", "0,3"]
    printed = job("rolling.py", *options, split={"kind": "temporal", "cutoff": 0.2, "folds": 2})
    assert set(coldray.load(tmp_path / "out" / "warmup").warmup()["reveal"]) == {0, 3}
    assert len(coldray.load(tmp_path / "out").launch()) and not re.search("split.kind|no effect", printed)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--scenario launch --cutoffs soon", "--cutoffs: 'soon' is not a time"),
        ("--scenario launch --cutoffs 2022-06-01 --horizon 2months", "Months and years differ"),
        ("--scenario warmup --cutoffs 2022-06-01", "--warmup to add one"),
        ("--scenario lunch --cutoffs 2022-06-01", "Did you mean"),
        ("--reveal 0,3 --cutoffs 2022-06-01", "Add --warmup"),
    ],
)
def test_rolling_refuses_bad_options_before_it_writes(job, tmp_path, options, message):
    assert message in job("rolling.py", *options.split(), status=2)
    assert not (tmp_path / "out").exists()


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
    settings |= {"folds": 2, "max_users": 300}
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
    assert "/opt/coldray[cluster]" in commands and "dev0" not in commands and "oom_retries" not in commands


def test_the_launchers_nodes_suit_ec2_and_its_gpu_group_is_off_until_asked_for(monkeypatch):
    monkeypatch.chdir(ROOT)
    config = yaml.safe_load((ROOT / "cluster.yaml").read_text())
    kinds, ec2 = config["available_node_types"], botocore.session.Session().get_service_model("ec2")
    for kind in kinds.values():
        request = {**kind["node_config"], "MinCount": 1, "MaxCount": 1}
        botocore.validate.validate_parameters(request, ec2.operation_model("RunInstances").input_shape)
        assert request["InstanceType"] in ec2.shape_for("InstanceType").enum
        assert request["BlockDeviceMappings"][0]["Ebs"]["VolumeSize"] >= 256
    assert kinds["gpu_worker"]["max_workers"] == 0 and kinds["gpu_worker"]["docker"]["worker_image"].endswith("-gpu")
    kinds["gpu_worker"] |= {"min_workers": 1, "max_workers": 2}
    validate_config(prepare_config(config))


def test_every_cluster_file_pins_one_ray_that_the_package_accepts():
    texts = [(ROOT / name).read_text() for name in ("cluster.yaml", "jobs/Dockerfile", "jobs/rayjob.yaml")]
    (version,) = {found for text in texts for found in re.findall(r"\b2\.\d+\.\d+", text)}
    required = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    assert version in next(r.specifier for r in required if r.name == "ray")
    assert all(f"{version}-py311" in text for text in texts)


def test_the_kuberay_job_runs_files_that_exist_and_writes_to_a_uri():
    job, account = yaml.safe_load_all((JOBS / "rayjob.yaml").read_text())
    assert (job["apiVersion"], job["kind"]) == ("ray.io/v1", "RayJob")
    _, script, study, *options = shlex.split(job["spec"]["entrypoint"])
    assert all((ROOT / path.removeprefix("/opt/coldray/")).is_file() for path in (script, study))
    assert all("://" in options[options.index(name) + 1] for name in ("--out", "--model"))
    head = job["spec"]["rayClusterSpec"]["headGroupSpec"]["template"]["spec"]
    assert (account["kind"], account["metadata"]["name"]) == ("ServiceAccount", head["serviceAccountName"])
    assert job["spec"]["rayClusterSpec"]["authOptions"]["mode"] == "token"


def test_ray_is_told_of_no_more_memory_than_each_pod_has_and_the_gpu_group_is_off():
    cluster = next(yaml.safe_load_all((JOBS / "rayjob.yaml").read_text()))["spec"]["rayClusterSpec"]
    flags = {flag.removeprefix("--") for option in ray_start.params for flag in option.opts}
    for group in (cluster["headGroupSpec"], *cluster["workerGroupSpecs"]):
        told, limits = group["rayStartParams"], group["template"]["spec"]["containers"][0]["resources"]["limits"]
        assert told.keys() <= flags and all(isinstance(value, str) for value in told.values())
        assert int(told["memory"]) + int(told["object-store-memory"]) < int(limits["memory"].removesuffix("Gi")) << 30
        assert ("nvidia.com/gpu" in limits) == (group.get("maxReplicas") == 0)
