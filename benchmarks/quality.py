"""How well `ensemble` ranks beside the other methods, on three real datasets with equal content and splits.

COLDRAY_DATA=folder python benchmarks/quality.py [--seeds 3] [dataset ...]
"""

import argparse
import os
from pathlib import Path

import coldray

METHODS = ["linmap", "knn_score_avg", "stacking_plus", "content_knn", "ease_prior", "kernel_ridge", "ensemble"]


def datasets(folder):
    """The `data` section of each study."""
    movies, shop, tweets = folder / "ml-latest-small", folder / "online-retail", folder / "movietweetings-100k"

    def headless(name, *columns):
        return {"path": str(tweets / name), "separator": "::", "columns": list(columns)}

    return {
        movies.name: {"interactions": str(movies / "ratings.csv"), "items": str(movies / "movies.csv")},
        shop.name: {
            "interactions": str(shop / "sales.csv.gz"),
            "items": str(shop / "products.csv"),
            "features": {"Description": "text"},
        },
        tweets.name: {
            "interactions": headless("ratings.dat", "user", "item", "rating", "time"),
            "items": headless("movies.dat", "item", "title", "genres"),
        },
    }


def report(name, results):
    table = results.summary().query("target == 'users'").pivot(index="method", columns="metric", values="mean")
    table = table.loc[METHODS, ["ndcg@10", "auc"]]
    cells = results.cells()
    table["seconds"] = (cells["fit_seconds"] + cells["score_seconds"]).groupby(cells["method"]).mean()
    ndcg, auc = table["ndcg@10"], table["auc"]
    best = ndcg.drop("ensemble").idxmax()
    print(f"\n{name}: {(cells['status'] == 'ok').sum()} of {len(cells)} cells ran\n{table.round(4).to_string()}")
    print(f"NDCG@10 of ensemble / linmap: {ndcg['ensemble'] / ndcg['linmap']:.3f}")
    print(f"NDCG@10 of ensemble / the best other, {best}: {ndcg['ensemble'] / ndcg[best]:.3f}")
    print(f"AUC of ensemble - linmap: {auc['ensemble'] - auc['linmap']:+.4f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="*", help="by default, all three")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    if not (folder := os.environ.get("COLDRAY_DATA")):
        parser.error("set COLDRAY_DATA to a folder with ml-latest-small, online-retail and movietweetings-100k")
    known = datasets(Path(folder))
    if unknown := set(options.datasets) - set(known):
        parser.error(f"no dataset {unknown.pop()}. Choose among {', '.join(known)}")
    for name in options.datasets or known:
        study = {"data": known[name], "split": {"min_interactions": 5}, "methods": METHODS, "seeds": options.seeds}
        report(name, coldray.run(study, quiet=True))


if __name__ == "__main__":
    main()
