"""What the statistical benchmarks share: one study on many datasets of a synthetic world, and release 0.1.0's rule."""

import argparse
import pickle
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import coldray
from coldray.analysis.stats.intervals import Series, estimate
from coldray.utils.seeds import digest

COMMON = {
    "features": {"genres": "tags", "price": "number"},
    "donors": [{"name": "als", "params": {"factors": 8, "iterations": 4}}],
    "ks": [10],
    "tune": False,
}
METRICS = ("auc", "ndcg@10")


def read_options(description, datasets):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--datasets", type=int, default=datasets)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3], help="the sizes of study to assess")
    parser.add_argument("--world", type=int, default=0)
    parser.add_argument("--kind", choices=["kfold", "holdout"], default="kfold")
    parser.add_argument("--processes", type=int, default=1)
    parser.add_argument(
        "--cache", type=Path, help="a folder that keeps the series; empty it when coldray's cells change"
    )
    return parser.parse_args()


def simulate(data, study, options):
    """For each dataset: the manifest, and each metric's series by entry."""
    settings = COMMON | study | {"seeds": max(options.seeds), "split": {"kind": options.kind}}
    one = partial(_series, data | {"world": options.world}, settings, options.cache)
    with ProcessPoolExecutor(options.processes) as pool:
        return list(pool.map(one, range(options.datasets)))


def _series(data, settings, cache, seed):
    file = cache and cache / f"{digest(data, settings)}-{seed}.pickle"
    if file and file.exists():
        return pickle.loads(file.read_bytes())
    results = coldray.evaluate(*coldray.synthetic(**data, seed=seed), **settings, serial=True, quiet=True)
    overall, manifest = results._reduction.overall, results._reduction.manifest
    found = manifest, {m: [overall.series(entry, m) for entry in range(len(manifest.entries))] for m in METRICS}
    if file:
        cache.mkdir(parents=True, exist_ok=True)
        file.write_bytes(pickle.dumps(found))
    return found


def studies(series, design, seeds):
    """The series, cut into as many studies of so many seeds as it holds."""
    size = seeds * design.folds
    starts = range(0, len(series.values) - size + 1, size)
    return [Series(series.values[start : start + size], series.shifts[start : start + size]) for start in starts]


def released_estimate(series, design):
    """Release 0.1.0 added the Monte Carlo term even with one seed."""
    now = estimate(series, design)
    return replace(now, over_seeds=now.monte_carlo)
