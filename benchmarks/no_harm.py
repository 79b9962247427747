"""Whether the defaults do harm: each default entry tuned over untuned, and `ensemble` over the best other method.

    COLDRAY_DATA=... python benchmarks/no_harm.py [--launch] [DATASET ...]

Each figure is a ratio of NDCG@10, over five folds of one seed. `--launch` gives the second for later items, beside the
methods whose signals the ensemble blends.
"""

import argparse

import pandas as pd
from harness import DATASETS, TIMED, real_tables

import coldray

LATER = {"scenario": "launch", "donors": ["als"], "visits": 1_000}
MEMBERS = ["kernel_ridge", "linmap", "knn_score_avg", "content_knn"]


def ndcg(dataset, **settings):
    results = coldray.evaluate(*real_tables(dataset), seeds=1, serial=True, quiet=True, **settings)
    return results.summary("ndcg@10").set_index("method")["mean"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("datasets", nargs="*")
    parser.add_argument("--launch", action="store_true")
    options = parser.parse_args()
    for dataset in options.datasets or (TIMED if options.launch else DATASETS):
        tuned = ndcg(dataset, **(LATER | {"methods": ["ensemble", *MEMBERS]} if options.launch else {}))
        table = pd.DataFrame(
            {"tuned": tuned} | ({} if options.launch else {"ratio": tuned / ndcg(dataset, tune=False)})
        )
        print(f"{dataset}: ensemble has {tuned['ensemble'] / tuned[MEMBERS].max():.2f} of its best member")
        print(table.T.round(3).to_string(), flush=True)


if __name__ == "__main__":
    main()
