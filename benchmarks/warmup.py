"""Whether `hybrid` keeps up with the better of content and the refitted donor, at every step of a warm-up.

COLDRAY_DATA=... python benchmarks/warmup.py [DATASET ...]
"""

import sys

from harness import TIMED, real_frames

import coldray

METHODS = ["grouped_most_popular_pers", "linmap", "content_knn", "kernel_ridge", "ensemble"]


def main():
    for dataset in sys.argv[1:] or TIMED:
        results = coldray.evaluate(*real_frames(dataset), scenario="warmup", methods=METHODS, serial=True, quiet=True)
        means = results.warmup("ndcg@10").pivot(index=["method", "reveal"], columns="ranker", values="mean")
        shares = (means["hybrid"] / means[["method", "donor"]].max(axis=1)).unstack()
        print(f"{dataset}: hybrid over the better of the other two", shares.round(3).to_string(), sep="\n")
        print(results.verdict, flush=True)


if __name__ == "__main__":
    main()
