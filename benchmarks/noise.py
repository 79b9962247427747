"""What two features of pure noise cost: a category of 12 values, and a vector of 16.

COLDRAY_DATA=... python benchmarks/noise.py [DATASET ...]

Each runs on one holdout, or with `:folds` after its name on five folds.
"""

import sys

import numpy as np
from harness import DATASETS, real_frames

import coldray

STUDY = {
    "methods": ["kernel_ridge", "ensemble"],
    "seeds": 1,
    "tune_donors": False,
    "max_users": 3_000,
    "serial": True,
    "quiet": True,
}


def ndcg(results):
    return results.summary("ndcg@10").set_index("method")["mean"][STUDY["methods"]]


def main():
    for dataset in sys.argv[1:] or DATASETS:
        name, _, folds = dataset.partition(":")
        study = STUDY | {"split": {"kind": "kfold" if folds else "holdout", "min_interactions": 5}}
        (events, items), rng = real_frames(name), np.random.default_rng(1)
        clean = coldray.evaluate(events, items, **study)
        labels = [f"c{one}" for one in rng.integers(12, size=len(items))]
        noisy = items.assign(label=labels, noise=list(rng.normal(size=(len(items), 16))))
        data = clean._study.data
        features = {**data.features, "label": "category", "noise": "vector"}
        change = ndcg(coldray.evaluate(events, noisy, **study, features=features, category=data.category)) / ndcg(clean)
        print(dataset, ", ".join(f"{method} {share - 1:+.1%}" for method, share in change.items()), flush=True)


if __name__ == "__main__":
    main()
