"""How often the 95% interval of a lead holds the truth, over simulated logs with and without drift and heavy users.

    python benchmarks/launch_intervals.py [--logs 60] [--first 100]

Every log draws new users and items from one world, and the truth is the mean estimate over all logs. With drift, tastes
count ever less, and interest fades ever faster. With heavy users, a tenth of them make over half of the visits.
"""

import argparse
from itertools import product

import numpy as np
import pandas as pd

import coldray

STUDY = {"scenario": "launch", "donors": ["trending"], "methods": ["live"], "ks": [10], "tune": False, "buckets": 1}
USERS, ITEMS, VISITS, KINDS, DAYS = 600, 500, 2_600, 6, 100
# The whole lists whose leads are checked.
LISTS = "method in ('live', 'random') and policy == 'blend'"


def simulated_log(seed, drift, heavy):
    """Each visit takes one item, by its quality, its age and the user's taste."""
    rng = np.random.default_rng(seed)
    released, kind = np.sort(rng.uniform(-20, DAYS, ITEMS)), rng.integers(KINDS, size=ITEMS)
    quality, taste = 0.7 * rng.normal(size=ITEMS), rng.integers(KINDS, size=USERS)
    fussiness, activity = rng.uniform(0, 4, USERS), np.exp((1.5 if heavy else 0.3) * rng.normal(size=USERS))
    days, user = np.sort(rng.uniform(0, DAYS, VISITS)), rng.choice(USERS, VISITS, p=activity / activity.sum())
    ages, lateness = days[:, None] - released, (days / DAYS if drift else np.full(VISITS, 0.5))[:, None]
    liking = (1.5 - lateness) * fussiness[user, None] * (taste[user, None] == kind)
    utility = quality + liking - (0.7 + lateness) * np.log1p(np.maximum(ages, 0)) + rng.gumbel(size=ages.shape)
    item, start = np.where(ages > 0, utility, -np.inf).argmax(axis=1), pd.Timestamp("2024-01-01")
    events = pd.DataFrame({"user_id": user, "item_id": item, "timestamp": start + pd.to_timedelta(days, "D")})
    dates = start + pd.to_timedelta(released, "D")
    return events, pd.DataFrame({"item_id": range(ITEMS), "kind": np.array(list("abcdef"))[kind], "released": dates})


def leads(log):
    """The lead of some whole lists, and the gain of `live` among new items."""
    results = coldray.evaluate(*log, **STUDY, features={"kind": "category"}, serial=True, quiet=True)
    whole = results.launch("ndcg@10").query(f"scope == 'all' and ({LISTS})").assign(list="whole")
    new = results.summary("ndcg@10").query("method == 'live'").assign(list="new")
    new = new.rename(columns=lambda name: name.replace("gain", "lead"))
    return pd.concat([whole, new])[["list", "method", "lead", "lead_low", "lead_high"]]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--logs", type=int, default=60)
    parser.add_argument("--first", type=int, default=100, help="the first log's seed")
    options = parser.parse_args()
    for place, (drift, heavy) in enumerate(product([False, True], repeat=2)):
        first = options.first + place * options.logs
        rows = pd.concat(leads(simulated_log(seed, drift, heavy)) for seed in range(first, first + options.logs))
        rows = rows.assign(truth=rows.groupby(["list", "method"])["lead"].transform("mean"))
        rows = rows.assign(held=rows.eval("lead_low <= truth <= lead_high"), width=rows.eval("lead_high - lead_low"))
        table = rows.groupby(["list", "method"]).agg(
            truth=("lead", "mean"), coverage=("held", "mean"), width=("width", "mean"), sd=("lead", "std")
        )
        table["width / ideal"] = table.pop("width") / (2 * 1.96 * table.pop("sd"))
        print(f"Drift: {drift}. Heavy users: {heavy}", table.round(3).to_string(), sep="\n", flush=True)


if __name__ == "__main__":
    main()
