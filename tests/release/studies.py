"""The studies whose numbers are pinned. They use only what release 0.1.0 offers, since that recorded them."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import linalg

import coldray

RECORDED = Path(__file__).parents[1] / "stored" / "0.1.0"
TABLES = RECORDED / "interactions.csv", RECORDED / "items.csv"
# The release's default grids. Today only a grid that a study gives is searched whole.
GRIDS = {
    **{
        name: {"k": [5, 10, 20, 40, 80, 160]}
        for name in ("knn_score_avg", "embedding_avg", "debiased_knn", "scale_shift")
    },
    **{name: {"alpha": [0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0]} for name in ("linmap", "linmap_emb")},
    "kernel_ridge": {"power": [1, 2, 3], "alpha": [1.0, 3.0, 10.0]},
    "attention_knn": {"k": [10, 20, 40, 80, 160], "temperature": [0.05, 0.1, 0.3]},
    "attention_emb": {"k": [10, 20, 40, 80, 160], "temperature": [0.05, 0.1, 0.3]},
    "content_knn": {"k": [10, 40, 160, 640, None]},
    "dropoutnet": {"l2": [0.03, 0.3, 3.0]},
    "ease_prior": {"l2": [50.0, 500.0, 5_000.0, 50_000.0]},
    "logreg_calib": {"k": [10, 20, 40, 80]},
    "magnitude_scaling": {"alpha": [1.0, 3.0, 10.0, 30.0, 100.0], "strength": [0.25, 1.0, 4.0]},
    "stacking": {"k": [10, 20, 40, 80]},
    "stacking_plus": {"alpha": [1.0, 3.0, 10.0, 30.0, 100.0]},
}
NAMES = [
    *("random", "most_popular", "grouped_most_popular", "grouped_most_popular_pers", "knn_score_avg", "attention_knn"),
    *("debiased_knn", "scale_shift", "linmap", "linmap_emb", "embedding_avg", "attention_emb", "magnitude_scaling"),
    *("dropoutnet", "logreg_calib", "stacking", "stacking_plus", "kernel_ridge", "ease_prior", "ensemble"),
    "content_knn",
]
METHODS = [{"name": name, "grid": GRIDS[name]} if name in GRIDS else name for name in NAMES]
if coldray.__version__ != "0.1.0":
    METHODS[NAMES.index("ensemble")] = {"name": "ensemble", "params": {"blend": "fixed"}}
ALS = {"name": "als", "params": {"factors": 8, "iterations": 4}}
DONORS = [ALS, {"name": "bpr", "params": {"factors": 8, "iterations": 10}}, "ease"]
SPLITS = {
    "kfold": {"kind": "kfold", "folds": 2},
    "holdout": {"kind": "holdout"},
    "equal": {"kind": "holdout", "allocation": "equal", "buckets": 2, "test": 0.3, "min_per_stratum": 1},
    "neyman": {"kind": "holdout", "allocation": "neyman", "buckets": 2, "test": 0.3, "min_per_stratum": 1},
    "temporal": {"kind": "temporal", "cutoff": 0.3, "folds": 2, "horizon": "400 days"},
    "file": {"kind": "file", "path": str(RECORDED / "roles.csv")},
}
REDUCED = ("summary", "buckets", "categories", "strata", "stratified", "variance", "calibration")


def every_method(kind, split=None, **options):
    """Each cell's values, for every method, tuned. Every donor runs in one kind of split."""
    settings = {"split": SPLITS[kind] | (split or {}), "donors": DONORS if kind == "holdout" else [ALS], "seeds": 1}
    return coldray.evaluate(*TABLES, methods=METHODS, auc_pooled=True, quiet=True, **settings, **options)


def every_table(kind, split=None):
    """All that the reducer makes of a study with several seeds and repeats, one table below the other."""
    settings = {"methods": ["linmap"], "donors": [ALS], "seeds": 3, "repeats": 2, "ks": [10], "calibration": ["platt"]}
    results = coldray.evaluate(
        *TABLES, split=SPLITS[kind] | (split or {}), tune=False, serial=True, quiet=True, **settings
    )
    return pd.concat([getattr(results, name)().assign(table=name) for name in REDUCED], ignore_index=True)


def predictions(results):
    """Every method's two best users for each of three new items."""
    entries = results.cells().query("status == 'ok' and donor in ('als', 'none')")["method"].unique()
    tables = [results.predict(RECORDED / "new_items.csv", method=_entry(results, name), top=2) for name in entries]
    return pd.concat([table.assign(method=name) for table, name in zip(tables, entries, strict=True)])


def _entry(results, method):
    donors = set(results.cells().query("method == @method")["donor"])
    return f"{'als' if 'als' in donors else 'none'}/{method}"


def rounding():
    """A sample of this processor's and these libraries' last bits."""
    matrix = np.random.default_rng(0).normal(size=(70, 50)).astype(np.float32)
    gram = matrix.T @ matrix
    sample = [gram[0], linalg.cholesky(gram)[-2], matrix[0] @ gram, np.exp(matrix[0]), linalg.eigh(gram)[0]]
    return np.concatenate(sample).tobytes().hex()
