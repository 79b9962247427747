"""`kernel_ridge` and `ensemble` in the form of a large catalogue, over their exact form: NDCG@10, untuned, on 5 folds.

COLDRAY_DATA=... python benchmarks/landmarks.py [DATASET ...]
"""

import sys

from harness import real_tables

import coldray
from coldray.methods.kernel import features

NAMES = ("kernel_ridge", "ensemble")
# The exact form takes up to twice as many warm items.
ENOUGH = 4_000

features.MOST_BYTES = 0
methods = [*NAMES, *({"name": name, "label": f"exact_{name}", "params": {"landmarks": ENOUGH}} for name in NAMES)]
for dataset in sys.argv[1:] or ("online-retail", "ifdb", "ml-latest-small"):
    results = coldray.evaluate(*real_tables(dataset), methods=methods, seeds=1, tune=False, serial=True, quiet=True)
    ndcg = results.summary("ndcg@10").set_index("method")["mean"]
    print(dataset, *(f"{name} {ndcg[name] / ndcg[f'exact_{name}']:.3f}" for name in NAMES), flush=True)
