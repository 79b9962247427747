"""How often the verdict is `better` when content, shuffled across items, tells nothing.

python benchmarks/shuffled.py [--datasets 200] [--processes 2]
"""

import argparse
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

import coldray

STUDY = {
    "donors": [{"name": "als", "params": {"factors": 8, "iterations": 4}}],
    "methods": ["random", "grouped_most_popular", "knn_score_avg", "linmap", "content_knn"],
    "features": {"genres": "tags", "price": "number"},
    "seeds": 3,
}


def outcome(seed):
    interactions, items = coldray.synthetic(300, 300, 5_000, seed=seed, world=seed, tail=1 + seed % 2 / 2)
    shuffled = items.sample(frac=1, random_state=seed).assign(item_id=items["item_id"].to_numpy())
    return coldray.evaluate(interactions, shuffled, **STUDY, serial=True, quiet=True).verdict.outcome


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--datasets", type=int, default=200)
    parser.add_argument("--processes", type=int, default=2)
    options = parser.parse_args()
    with ProcessPoolExecutor(options.processes) as pool:
        outcomes = Counter(pool.map(outcome, range(options.datasets)))
    print(dict(outcomes), f"better in {outcomes['better'] / options.datasets:.1%}")


if __name__ == "__main__":
    main()
