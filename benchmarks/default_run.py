"""A default command beside that of the latest release, as whole processes, and beside what `check` estimates.

COLDRAY_DATA=... python benchmarks/default_run.py {run,launch,demo} [DATASET ...]

`run` also takes the dataset `sample`, which is synthetic: 100,000 ratings of 1,700 items. `demo` starts with nothing
compiled, as on a fresh install.
"""

import argparse
import compileall
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
import yaml
from harness import DATASETS, TIMED, real_tables, watch, write_synthetic

import coldray
from coldray.study.config.file import build_study
from coldray.study.estimates import estimate
from coldray.study.plan import make_plan
from coldray.utils.threads import usable_cpus

RELEASE, ROOT = "f51de9d", Path(__file__).resolve().parents[1]


def unpack_release(folder):
    """Ray's workers look for packages in the driver's working folder first, so this also moves to an empty one."""
    (folder / "empty").mkdir()
    os.chdir(folder / "empty")
    archive = subprocess.run(["git", "archive", RELEASE, "coldray"], cwd=ROOT, capture_output=True, check=True)
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    for package in (folder, ROOT):
        compileall.compile_dir(package / "coldray", quiet=1)
    return folder


def timed(package, *arguments):
    os.environ["PYTHONPATH"] = str(package)
    return watch(sys.executable, "-P", "-m", "coldray", *arguments, memory=True)


def run(package, command, study, out):
    """What it took, and its best NDCG@10."""
    (path := out.with_suffix(".yaml")).write_text(yaml.safe_dump(study))
    usage = timed(package, command, path, "--out", out)
    return usage, pd.read_csv(out / "summary.csv").query("metric == 'ndcg@10'")["mean"].max()


def study_of(tables):
    return {"data": dict(zip(("interactions", "items"), tables, strict=True))}


def demos(folder):
    for side, package in {"release": folder, "today": ROOT}.items():
        os.environ["NUMBA_CACHE_DIR"] = str(folder / f"cache-{side}")
        first, second = (timed(package, "demo", "--out", folder / f"{side}-{n}").seconds for n in range(2))
        print(f"{side}: {first:.1f} s at first, and then {second:.1f} s", flush=True)


def compare(folder, command, dataset):
    study = study_of(
        map(str, write_synthetic(folder, 943, 1_700, 100_000)) if dataset == "sample" else real_tables(dataset)
    )
    plan = make_plan(build_study(study, {"scenario": "launch"} if command == "launch" else {}), audited=False)
    told = estimate(plan, usable_cpus())
    then, best_then = run(folder, command, study, folder / f"{dataset}-release")
    now, best = run(ROOT, command, study, out := folder / f"{dataset}-today")
    if command == "run":
        result = f"with {best / best_then:.3f} of its best NDCG@10"
    else:
        counts = coldray.load(out)._reduction.manifest.counts
        labelled = counts["visits in the tested windows"] - counts["of them with no label, which are not scored"]
        visits = min(labelled, plan.study.section.visits * len(plan.splits)) * len(plan.entries)
        result = f"scoring {visits / now.seconds:,.0f} visits a second over all entries"
    print(
        f"{dataset}: {now.seconds:.0f} s, {now.seconds / then.seconds:.2f} of the release's, {result}. The estimates "
        f"are {told.seconds / now.seconds:.2f} times that time, and {told.memory / 2**30 / now.peak_gib:.2f} times the "
        f"{now.peak_gib:.1f} GiB. It kept {now.cpu_seconds / now.seconds:.2f} cores busy",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("command", choices=["run", "launch", "demo"])
    parser.add_argument("datasets", nargs="*")
    options = parser.parse_args()
    os.environ["COLDRAY_DATA"] = str(Path(os.environ.get("COLDRAY_DATA", "")).resolve())
    with tempfile.TemporaryDirectory() as temporary:
        folder = unpack_release(Path(temporary))
        if options.command == "demo":
            demos(folder)
            return
        small = study_of(map(str, write_synthetic(folder, 300, 6_000, 30_000)))
        small |= {"seeds": 1, "split": {"kind": "holdout"}} if options.command == "run" else {"launch": {"windows": 1}}
        for side, package in {"release": folder, "today": ROOT}.items():
            # Fills numba's cache.
            run(package, options.command, small, folder / f"warm-up-{side}")
        for dataset in options.datasets or (["sample", *DATASETS] if options.command == "run" else TIMED):
            compare(folder, options.command, dataset)


if __name__ == "__main__":
    main()
