"""This checkout beside release 0.1.0, as whole processes that take turns: their times and their numbers.

    COLDRAY_DATA=... python benchmarks/release.py [--rounds 2]

The release comes from the project's git history, and runs on the same installed packages. Today's side is
given the release's draw, grids and cutting of words, so that both do the same work.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from harness import GENRES, PEER_METHODS, watch, write_study

from coldray.results.continuing import _FIRST_GRIDS

RELEASE, ROOT = "8e89b0f", Path(__file__).resolve().parents[1]
RELEASED_METHODS = [
    *("random", "grouped_most_popular", "grouped_most_popular_pers", "knn_score_avg", "linmap"),
    *("stacking_plus", "content_knn", "kernel_ridge", "ensemble"),
]
STUDIES = {
    "the release's default methods, tuned": {"seeds": 1, "methods": RELEASED_METHODS},
    "16 methods on genres, untuned": {"features": GENRES, "seeds": 4, "methods": PEER_METHODS, "tune": False},
}


def as_released(settings):
    """The settings with which today's code does what the release does unasked. The release lacks most of these keys."""
    grids = _FIRST_GRIDS if settings.get("tune", True) else {}
    methods = [{"name": name, "grid": grids[name]} if name in grids else name for name in settings["methods"]]
    methods = [{"name": one, "params": {"blend": "fixed"}} if one == "ensemble" else one for one in methods]
    return settings | {
        "tune_donors": False,
        "weigh_features": False,
        "methods": methods,
        "split": {"stratify": "joint"},
        "data": {"whole_words": False},
    }


def run(package, study, out):
    """Seconds and numbers. Ray's workers inherit the path."""
    os.environ["PYTHONPATH"] = str(package)
    seconds = watch(sys.executable, "-P", "-m", "coldray", "run", study, "--out", out).seconds
    return seconds, pd.read_csv(out / "per_split.csv").set_index(["seed", "fold", "donor", "method", "metric"])["value"]


def unpack_release(folder):
    """Ray's workers look for packages in the driver's working folder first, so this also moves to an empty one."""
    (folder / "empty").mkdir()
    os.chdir(folder / "empty")
    archive = subprocess.run(["git", "archive", RELEASE, "coldray"], cwd=ROOT, capture_output=True, check=True)
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    return folder


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=2)
    rounds = parser.parse_args().rounds
    data = Path(os.environ["COLDRAY_DATA"]).resolve() / "ml-latest-small"
    with tempfile.TemporaryDirectory() as temporary:
        folder = unpack_release(Path(temporary))
        packages, tables = {"release": folder, "today": ROOT}, (data / "ratings.csv", data / "movies.csv")
        for side, package in packages.items():
            # Fills numba's cache.
            warm_up = write_study(folder, tables, GENRES, seeds=1, methods=["logreg_calib"], tune=False)
            run(package, warm_up, folder / f"warm-up-{side}")
        for name, settings in STUDIES.items():
            by_side = {"release": settings, "today": as_released(settings)}
            seconds, numbers = dict.fromkeys(packages, 0.0), {}
            for turn in range(rounds):
                for side in sorted(packages, reverse=bool(turn % 2)):
                    study = write_study(folder, tables, **by_side[side])
                    took, numbers[side] = run(packages[side], study, folder / f"{name}-{side}-{turn}")
                    seconds[side] += took / rounds
            # A value of the release that today's side lacks counts as infinitely far off.
            released = numbers["release"].dropna()
            gap = (numbers["today"].reindex(released.index) - released).abs().fillna(float("inf")).max()
            print(
                f"{name}: {seconds['today']:.1f} s against the release's {seconds['release']:.1f} s, "
                f"{seconds['today'] / seconds['release']:.3f} times; the numbers differ by at most {gap:.1e}",
                flush=True,
            )


if __name__ == "__main__":
    main()
