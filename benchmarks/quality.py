"""NDCG@10 of every method on the public datasets and a sparse shop log: on random items, and on later ones.

    COLDRAY_DATA=... python benchmarks/quality.py [--methods A,B] [--out DIR] [SETTING ...]

A setting is a dataset's name, with `:later` for one launch window, of the last 15% of the events, or with `:launch` for
a launch's usual six. Random items are one holdout of a fifth, five folds with `:folds`, or Heater's split of
citeulike-a. The donor is ALS, and all is tuned as by default. With `--out`, cells are kept and reused.
"""

import argparse
import os
from pathlib import Path

import numpy as np
import pandas as pd
from harness import DATASETS, TIMED, real_frames
from shop import sparse_shop

import coldray
from coldray.core.traits import Traits
from coldray.methods import METHODS

BY_CONTENT = [name for name, method in METHODS.items() if not Traits.of(method).needs_visits]
SETTINGS = [*DATASETS, "sparse-shop", *(f"{name}:later" for name in TIMED)]
COMMON = {"donors": ["als"], "seeds": 1, "ks": [10, 20], "max_users": 6_000, "serial": True, "quiet": True}


def last_window(events):
    """The cutoffs of that window, and of the one before."""
    times = events[events.columns[events.columns.str.contains("time|date", case=False)][0]]
    times = pd.to_datetime(times, unit="s") if pd.api.types.is_numeric_dtype(times) else pd.to_datetime(times)
    return [str(one) for one in (*times.quantile([0.7, 0.85]).dt.floor("s"), times.max() + pd.Timedelta("1s"))]


def study(setting):
    """Its tables and settings."""
    name, _, later = setting.partition(":")
    if name == "sparse-shop":
        return sparse_shop(seed=2), {"split": {"kind": "holdout"}}
    tables = real_frames(name)
    if later == "folds":
        return tables, {"split": {"min_interactions": 5}}
    if later:
        return tables, {"scenario": "launch", **({"cutoffs": last_window(tables[0])} if later == "later" else {})}
    if name != "citeulike-a":
        return tables, {"split": {"kind": "holdout", "min_interactions": 5}}
    roles = str(Path(os.environ["COLDRAY_DATA"]).resolve() / name / "heater_roles.csv")
    features = {"title": "text", "meaning": {"kind": "embedding", "column": "title"}}
    return tables, {"split": {"kind": "file", "path": roles}, "features": features}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("settings", nargs="*", default=SETTINGS)
    parser.add_argument("--methods", type=lambda text: text.split(","), default=BY_CONTENT)
    parser.add_argument("--out", type=Path)
    options = parser.parse_args()
    columns = {}
    for setting in options.settings:
        tables, settings = study(setting)
        out = options.out and options.out / setting.replace(":", "-")
        results = coldray.evaluate(*tables, **COMMON, **settings, methods=options.methods, out=out)
        table = results.summary().pivot(index="method", columns="metric", values="mean")[["ndcg@10", "ndcg@20", "auc"]]
        cells = results.cells().set_index("method")
        table["seconds"] = (cells["fit_seconds"] + cells["score_seconds"]).groupby("method").mean()
        print(f"\n{setting}", table.round(4).to_string(), cells.query("status != 'ok'")["reason"].to_dict(), sep="\n")
        print(results.feature_weights().round(2).iloc[:, :2].to_numpy().tolist(), flush=True)
        columns[setting] = table["ndcg@10"]
    ndcg = pd.DataFrame(columns)
    if "ensemble" in ndcg.index:
        single = ndcg.drop(["ensemble", "stacking", "stacking_plus", "logreg_calib"], errors="ignore")
        ndcg.loc["ensemble / best single"] = ndcg.loc["ensemble"] / single.max()
        ndcg.loc["ensemble / linmap"] = ndcg.loc["ensemble"] / ndcg.reindex(["linmap"]).to_numpy(np.float64)[0]
    print(ndcg.round(3).to_string())


if __name__ == "__main__":
    main()
