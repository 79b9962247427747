"""The null test: genres are shuffled across items, so that no method can truly beat a random order.

    COLDRAY_DATA=... python benchmarks/shuffled.py [--shuffles 100] [--processes 2] [--joint]

Every shuffle is studied with genres as the category and without one. `--joint` adds the joint draw.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
from harness import real_frames

import coldray

STUDY = {
    "donors": [{"name": "als", "params": {"factors": 16, "iterations": 5}}],
    "methods": ["random", "linmap"],
    "baseline": "random",
    "features": {"genres": "tags"},
    "min_interactions": 5,
    "max_users": 2_000,
    "ks": [10],
    "seeds": 1,
    "tune": False,
}
DRAWS = {
    "no category": {"category": None},
    "category": {"category": "genres"},
    "category, joint": {"category": "genres", "stratify": "joint"},
}


def one_shuffle(dataset, draws, seed):
    interactions, items = real_frames(dataset)
    shuffled = items.assign(genres=np.random.default_rng(seed).permutation(items["genres"].to_numpy()))
    rows = []
    for draw in draws:
        results = coldray.evaluate(interactions, shuffled, **STUDY, **DRAWS[draw], serial=True, quiet=True)
        better = results.verdict.outcome == "better"
        rows.append((dataset, draw, results.compare("linmap", "random").gain, better))
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--shuffles", type=int, default=100)
    parser.add_argument("--processes", type=int, default=2)
    parser.add_argument("--joint", action="store_true")
    options = parser.parse_args()
    draws = list(DRAWS)[: 3 if options.joint else 2]
    for dataset in ("ml-latest-small", "movietweetings-100k"):
        with ProcessPoolExecutor(options.processes) as pool:
            rows = [
                row for rows in pool.map(partial(one_shuffle, dataset, draws), range(options.shuffles)) for row in rows
            ]
        table = pd.DataFrame(rows, columns=["dataset", "draw", "gain", "better"])
        gains = {draw: own["gain"].to_numpy() for draw, own in table.groupby("draw")}
        summary = table.groupby(["dataset", "draw"], sort=False).agg(
            gain=("gain", "mean"), se=("gain", "sem"), better=("better", "sum")
        )
        excess = [pd.Series(gains[draw] - gains["no category"]) for draw in draws]
        summary["above no category, in SE"] = [one.mean() / (one.sem() or np.nan) for one in excess]
        print(summary.round(4).to_string(), flush=True)


if __name__ == "__main__":
    main()
