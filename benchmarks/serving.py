"""A loaded model beside `predict` on its study, for one new item, and the memory that very many new items take.

COLDRAY_DATA=... python benchmarks/serving.py [METHOD ...]
"""

import itertools
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from harness import real_frames, real_tables

import coldray

METHODS = ["linmap", "kernel_ridge", "ensemble"]
COUNTS = (10_000, 100_000)
# The high-water mark of a process, which a child does not inherit as it does ru_maxrss.
PEAK = """
import sys, time, coldray
folder, new, by, out = sys.argv[1:]
coldray.load_model(folder).predict(new, by=by, top=10, out=out)
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1]
print(f"{int(peak) / 2**10:.0f} MiB in {time.process_time():.0f} s")
"""


def seconds(call, times):
    """The median of the process's CPU time, which other programs disturb least."""
    found = []
    for _ in range(times):
        start = time.process_time()
        call()
        found.append(time.process_time() - start)
    return statistics.median(found)


def new_items(movies, count):
    """Each has one film's genres and a title made of two others', so that hardly any two are alike."""
    rng = np.random.default_rng(0)
    own, first, second = (movies.iloc[rng.integers(len(movies), size=count)].reset_index(drop=True) for _ in range(3))
    titles = first["title"].str.split().str[0] + " " + second["title"]
    return own.assign(movieId=[f"new {number}" for number in range(count)], title=titles)


def compare(results, method, folder, one):
    refitting = seconds(lambda: results.predict(one, method=method, top=610), 1)
    card = results.fit(method, out=folder / method).card
    model = coldray.load_model(folder / method)
    loaded = seconds(lambda: model.predict(one, top=610), 21)
    print(
        f"{method}: one item for all users takes {refitting:.2f} s by `predict`, and {1e3 * loaded:.1f} ms once "
        f"loaded: {refitting / loaded:.0f} times faster. The model has {card['size_bytes'] / 1e6:.0f} MB.",
        flush=True,
    )


def main():
    warnings.simplefilter("ignore")
    methods, movies = sys.argv[1:] or METHODS, real_frames("ml-latest-small")[1]
    settings = {"split": {"kind": "holdout"}, "seeds": 1, "tune": False, "serial": True, "quiet": True}
    results = coldray.evaluate(*real_tables("ml-latest-small"), methods=methods, **settings)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for method in methods:
            compare(results, method, folder, new_items(movies, 1))
        for method, count in itertools.product(methods, COUNTS):
            new_items(movies, count).to_csv(new := folder / "new.csv", index=False)
            for by in ("item", "user"):
                command = sys.executable, "-c", PEAK, folder / method, new, by, folder / "top.parquet"
                peak = subprocess.check_output(command, text=True).strip()
                print(f"{method}: {count:,} new items by {by} take {peak}", flush=True)


if __name__ == "__main__":
    main()
