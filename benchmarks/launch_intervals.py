"""How often the 95% interval of a whole-list gain holds the truth, over simulated logs with and without drift.

    python benchmarks/launch_intervals.py [--logs 100] [--windows 6] [--first 100]

Every log draws new users and items from one synthetic world. The truth is the mean estimate over all logs. With drift,
ever more of the later items have content that says nothing, and new items are taken ever more eagerly.
"""

import argparse

import numpy as np
import pandas as pd

import coldray

STUDY = {
    "scenario": "launch",
    "features": {"genres": "tags", "price": "number"},
    "category": None,
    "donors": [{"name": "als", "params": {"factors": 8, "iterations": 3}}],
    "methods": ["linmap"],
    "baseline": "random",
    "ks": [10],
    "tune": False,
}


def simulated_log(seed, drift):
    events, items = coldray.synthetic(400, 400, 8_000, seed=seed, signal=0.9)
    if not drift:
        return events, items
    rng, lateness = np.random.default_rng(seed), items["released"].rank(pct=True).to_numpy()
    blind = np.flatnonzero(rng.random(len(items)) < lateness**2)
    for column in ("genres", "price"):
        items.loc[blind, column] = rng.permutation(items.loc[blind, column].to_numpy())
    released = items["released"].to_numpy("datetime64[s]").astype(np.int64)[events["item_id"]]
    wait = (events["timestamp"] - released) * (1 - 0.7 * lateness[events["item_id"]])
    return events.assign(timestamp=released + wait.astype(np.int64)), items


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--logs", type=int, default=100)
    parser.add_argument("--windows", type=int, default=6)
    parser.add_argument("--first", type=int, default=100, help="the first log's seed")
    options = parser.parse_args()
    for drift in (False, True):
        studies = (
            coldray.evaluate(*simulated_log(seed, drift), **STUDY, windows=options.windows, serial=True, quiet=True)
            for seed in range(options.first, options.first + options.logs)
        )
        rows = pd.concat(one.launch("ndcg@10").query("scope == 'all' and policy != 'none'") for one in studies)
        rows = rows.assign(truth=rows.groupby(["method", "policy"])["gain"].transform("mean"))
        rows = rows.assign(
            held=rows.eval("gain_low <= truth <= gain_high"), margin=rows.eval("(gain_high - gain_low) / 2")
        )
        table = rows.groupby(["method", "policy"]).agg(
            truth=("gain", "mean"), coverage=("held", "mean"), margin=("margin", "mean"), sd=("gain", "std")
        )
        table["width / ideal"] = table.pop("margin") / (1.96 * table.pop("sd"))
        print("With drift" if drift else "Without drift", table.round(4).to_string(), sep="\n", flush=True)


if __name__ == "__main__":
    main()
