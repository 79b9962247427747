"""How often the 95% intervals hold the truth, over regenerated datasets.

    python benchmarks/intervals.py [--datasets 150] [--seeds 1 2 3] [--world 0] [--kind kfold] [--cache DIR]

Every dataset draws new users and items from one synthetic world. The truth is the mean of the estimates over
all datasets, and the ideal interval is 1.96 of their standard deviations to each side.
"""

import itertools

import numpy as np
import pandas as pd
from scipy import stats
from simulation import METRICS, read_options, released_estimate, simulate, studies

from coldray.analysis.stats.intervals import Series, estimate, estimate_level

REGIMES = {
    "few users": {"users": 50, "items": 300, "interactions": 2_000},
    "few items": {"users": 500, "items": 80, "interactions": 4_000},
    "long tail": {"users": 300, "items": 400, "interactions": 3_000, "tail": 1.7},
}
STUDY = {"methods": ["linmap", "content_knn"]}


def assess(design, all_series, seeds, estimated):
    """Coverage and width of one quantity's intervals, from its series in every dataset."""
    cut = [study for series in all_series for study in studies(series, design, seeds)]
    means, margins = np.array([(one.mean, one.margin) for one in (estimated(series, design) for series in cut)]).T
    released = np.array([released_estimate(series, design).margin for series in cut])
    naive = [stats.t.ppf(0.975, len(one.values) - 1) * stats.sem(one.values, nan_policy="omit") for one in cut]
    error, ideal = np.abs(means - means.mean()), 1.96 * means.std(ddof=1)
    return {
        "coverage": np.mean(error <= margins),
        # Studies of one dataset are not independent.
        "its SE": stats.sem((error <= margins).reshape(len(all_series), -1).mean(axis=1)),
        "width / ideal": margins.mean() / ideal,
        "0.1.0 coverage": np.mean(error <= released),
        "0.1.0 width": released.mean() / ideal,
        "t over splits": np.mean(error <= naive),
    }


def rows_of(regime, datasets, all_seeds):
    design = datasets[0][0].design
    for metric, seeds in itertools.product(METRICS, all_seeds):
        by_entry = list(zip(*(series[metric] for _, series in datasets), strict=True))
        differences = [list(map(Series.__sub__, *pair)) for pair in itertools.combinations(by_entry, 2)]
        kinds = ("paired difference", differences, estimate), ("single method", by_entry, estimate_level)
        for what, quantities, estimated in kinds:
            for all_series in quantities:
                yield {"what": what, "regime": regime, "seeds": seeds, **assess(design, all_series, seeds, estimated)}


def main():
    options = read_options(__doc__.splitlines()[0], datasets=150)
    rows = [
        row for name, data in REGIMES.items() for row in rows_of(name, simulate(data, STUDY, options), options.seeds)
    ]
    # Over both metrics, and the three pairs or methods.
    table = pd.DataFrame(rows)
    print(table.groupby(["what", "regime", "seeds"]).agg(["min", "mean"]).round(3).to_string())
    print(table.groupby(["what", "seeds"]).mean(numeric_only=True).drop(columns="its SE").round(3).to_string())


if __name__ == "__main__":
    main()
