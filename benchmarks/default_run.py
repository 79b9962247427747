"""The default run beside that of the latest release, as whole processes, and beside what `check` estimates.

COLDRAY_DATA=... python benchmarks/default_run.py [--seeds 3] [DATASET ...]
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
import yaml
from harness import DATASETS, real_tables, watch, write_synthetic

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
    return folder


def run(package, study, out):
    """What it took, and its best NDCG@10."""
    os.environ["PYTHONPATH"] = str(package)
    (path := out.with_suffix(".yaml")).write_text(yaml.safe_dump(study))
    usage = watch(sys.executable, "-P", "-m", "coldray", "run", path, "--out", out, memory=True)
    return usage, pd.read_csv(out / "summary.csv").query("metric == 'ndcg@10'")["mean"].max()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("datasets", nargs="*", default=DATASETS)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    tables = {dataset: real_tables(dataset) for dataset in options.datasets}
    with tempfile.TemporaryDirectory() as temporary:
        folder = unpack_release(Path(temporary))
        small = write_synthetic(folder, 300, 4_000, 20_000)
        for side, package in {"release": folder, "today": ROOT}.items():
            # Fills numba's cache.
            data = {"interactions": str(small[0]), "items": str(small[1])}
            run(package, {"data": data, "seeds": 1, "split": {"kind": "holdout"}}, folder / f"warm-up-{side}")
        for dataset, (interactions, items) in tables.items():
            study = {"data": {"interactions": interactions, "items": items}, "seeds": options.seeds}
            told = estimate(make_plan(build_study(study, {})), usable_cpus())
            then, best_then = run(folder, study, folder / f"{dataset}-release")
            now, best = run(ROOT, study, folder / f"{dataset}-today")
            print(
                f"{dataset}: {now.seconds:.0f} s, {now.seconds / then.seconds:.2f} of the release's, with "
                f"{best / best_then:.3f} of its best NDCG@10. The estimates are {told.seconds / now.seconds:.2f} times "
                f"that time, and {told.memory / 2**30 / now.peak_gib:.2f} times the {now.peak_gib:.1f} GiB. "
                f"It kept {now.cpu_seconds / now.seconds:.2f} cores busy",
                flush=True,
            )


if __name__ == "__main__":
    main()
