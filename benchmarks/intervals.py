"""How often the 95% intervals hold the truth, over regenerated datasets.

    python benchmarks/intervals.py [--datasets 300] [--world 0] [--kind kfold] [--processes 2]

Every dataset draws new users and items from one synthetic world. The truth is the mean of the estimates over
all datasets, and the ideal interval is 1.96 of their standard deviations to each side.
"""

import argparse
import itertools
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

import coldray
from coldray.analysis.intervals import Series, estimate

REGIMES = {
    "few users": {"users": 50, "items": 300, "interactions": 2_000},
    "few items": {"users": 500, "items": 80, "interactions": 4_000},
    "long tail": {"users": 300, "items": 400, "interactions": 3_000, "tail": 1.7},
}
STUDY = {
    "features": {"genres": "tags", "price": "number"},
    "donors": [{"name": "als", "params": {"factors": 8, "iterations": 4}}],
    "methods": ["linmap", "content_knn"],
    "ks": [10],
    "seeds": 10,
    "tune": False,
}


def trial(regime, world, kind, seed):
    """The design, and each metric's series for each of the three entries."""
    tables = coldray.synthetic(**REGIMES[regime], seed=seed, world=world)
    results = coldray.evaluate(*tables, **STUDY, split={"kind": kind}, serial=True, quiet=True)
    overall = results._reduction.overall
    return overall.design, {m: [overall.series(entry, m) for entry in range(3)] for m in ("auc", "ndcg@10")}


def naive_margin(values):
    return stats.t.ppf(0.975, len(values) - 1) * stats.sem(values, nan_policy="omit")


def assess(design, all_series, seeds):
    """Coverage and width of one quantity's intervals, from its series in every dataset."""
    splits = seeds * design.folds
    cut = [Series(series.values[:splits], series.shifts[:splits]) for series in all_series]
    estimates = [estimate(series, design) for series in cut]
    means, margins = np.array([(one.mean, one.margin) for one in estimates]).T
    error = np.abs(means - means.mean())
    by_seed = [naive_margin(np.nanmean(series.values.reshape(seeds, -1), axis=1)) for series in cut]
    return {
        "coverage": np.mean(error <= margins),
        "width / ideal": margins.mean() / (1.96 * means.std(ddof=1)),
        "t over seeds": np.mean(error <= by_seed),
        "t over splits": np.mean(error <= [naive_margin(series.values) for series in cut]),
    }


def rows_of(regime, trials):
    design = trials[0][0]
    for metric, seeds in itertools.product(trials[0][1], (3, 10)):
        by_entry = list(zip(*(series[metric] for _, series in trials), strict=True))
        differences = [list(map(Series.__sub__, *pair)) for pair in itertools.combinations(by_entry, 2)]
        for what, quantities in (("paired difference", differences), ("single method", by_entry)):
            for all_series in quantities:
                yield {"what": what, "regime": regime, "seeds": seeds, **assess(design, all_series, seeds)}


def show(rows):
    """The lowest and highest over both metrics and the three pairs or methods."""
    table = pd.DataFrame(rows).groupby(["what", "regime", "seeds"]).agg(["min", "mean", "max"])
    print(table.round(3).to_string())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--datasets", type=int, default=300)
    parser.add_argument("--world", type=int, default=0)
    parser.add_argument("--kind", choices=["kfold", "holdout"], default="kfold")
    parser.add_argument("--processes", type=int, default=2)
    options = parser.parse_args()
    rows = []
    with ProcessPoolExecutor(options.processes) as pool:
        for regime in REGIMES:
            trials = pool.map(partial(trial, regime, options.world, options.kind), range(options.datasets))
            rows += rows_of(regime, list(trials))
    show(rows)


if __name__ == "__main__":
    main()
