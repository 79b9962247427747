"""The null test: genres are shuffled across items, so that no method can truly beat a random order.

    COLDRAY_DATA=... python benchmarks/shuffled.py [--shuffles 100] [--items 800] [--joint DATASET ...]

Every shuffle is studied with genres as the category and without one. `--joint` adds the joint draw on those datasets.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial

import numpy as np
import pandas as pd
from harness import real_frames

import coldray

DATASETS = ("ml-latest-small", "movietweetings-100k")
LEAST_PER_USER, LEAST_PER_ITEM = 15, 5
STUDY = {
    "donors": [{"name": "als", "params": {"factors": 8, "iterations": 2}}],
    "methods": ["random", "linmap"],
    "baseline": "random",
    "features": {"genres": "tags"},
    "max_users": 500,
    "ks": [10],
    "tune": False,
}
DRAWS = {
    "no category": {"category": None},
    "category": {"category": "genres"},
    "category, joint": {"category": "genres", "stratify": "joint"},
}


@cache
def sampled(dataset, most_items):
    """The active users, and a random sample of the items that enough of them have, so that a study takes a second."""
    interactions, items = real_frames(dataset)
    user, item = interactions.columns[:2]
    active = interactions.loc[interactions.groupby(user)[user].transform("size") >= LEAST_PER_USER, [user, item]]
    eligible = items.loc[items[item].map(active[item].value_counts()) >= LEAST_PER_ITEM, [item, "genres"]]
    kept = eligible.sample(min(most_items, len(eligible)), random_state=0)
    return active[active[item].isin(kept[item])], kept


def one_shuffle(dataset, most_items, draws, seed):
    interactions, items = sampled(dataset, most_items)
    shuffled = items.assign(genres=np.random.default_rng(seed).permutation(items["genres"].to_numpy()))
    # Under one seed for all, every shuffle would share its folds and its random order, whose luck no SE would count.
    study, rows = STUDY | {"seeds": [seed]}, []
    for draw in draws:
        results = coldray.evaluate(interactions, shuffled, **study, **DRAWS[draw], serial=True, quiet=True)
        better = results.verdict.outcome == "better"
        rows.append((dataset, draw, results.compare("linmap", "random").gain, better))
    return rows


def summarise(rows):
    table = pd.DataFrame(rows, columns=["dataset", "draw", "gain", "better"])
    gains = {draw: own["gain"].to_numpy() for draw, own in table.groupby("draw", sort=False)}
    summary = table.groupby(["dataset", "draw"], sort=False).agg(
        gain=("gain", "mean"), se=("gain", "sem"), better=("better", "sum")
    )
    excess = [pd.Series(own - gains["no category"]) for own in gains.values()]
    summary["above no category, in SE"] = [one.mean() / (one.sem() or np.nan) for one in excess]
    return summary


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--datasets", nargs="+", choices=DATASETS, default=DATASETS)
    parser.add_argument("--shuffles", type=int, default=100)
    parser.add_argument("--items", type=int, default=800)
    parser.add_argument("--processes", type=int, default=1)
    parser.add_argument("--joint", nargs="+", choices=DATASETS, default=[], metavar="DATASET")
    options = parser.parse_args()
    with ProcessPoolExecutor(options.processes) as pool:
        for dataset in options.datasets:
            draws = list(DRAWS)[: 3 if dataset in options.joint else 2]
            shuffles = pool.map(partial(one_shuffle, dataset, options.items, draws), range(options.shuffles))
            print(summarise([row for rows in shuffles for row in rows]).round(5).to_string(), flush=True)


if __name__ == "__main__":
    main()
