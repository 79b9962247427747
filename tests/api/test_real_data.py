import json

import pytest

import coldray
from tests.support import quick


def movielens(real_data):
    return real_data / "ml-latest-small" / "ratings.csv", real_data / "ml-latest-small" / "movies.csv"


def test_auc_on_genres_is_near_what_warm_transfer_gets(real_data):
    features = {"genres": {"kind": "tags", "normalize": False}}
    results = quick(
        movielens(real_data), donors=["als"], methods=["linmap", "random"], features=features, min_interactions=5
    )
    auc = results.summary("auc").set_index("method")["mean"].to_dict()
    assert auc == pytest.approx({"grouped_most_popular_pers": 0.62, "linmap": 0.66, "random": 0.5}, abs=0.015)


def test_the_verdict_on_movielens_is_better(real_data):
    assert quick(movielens(real_data), methods=["linmap", "random"], seeds=2).verdict.outcome == "better"


def test_online_retail_runs_from_its_raw_export(real_data, tmp_path):
    quick((real_data / "online-retail" / "sales.csv.gz", real_data / "online-retail" / "products.csv"), out=tmp_path)
    counts = json.loads((tmp_path / "manifest.json").read_text())["counts"]
    assert (counts["users"], counts["items with interactions"], counts["pairs"]) == (4_335, 3_659, 266_226)


def test_a_temporal_study_runs_from_the_dat_files_of_movietweetings(real_data):
    layouts = {"ratings": ["user", "item", "rating", "timestamp"], "movies": ["item", "title", "genres"]}
    tables = [
        {"path": real_data / "movietweetings-100k" / f"{name}.dat", "separator": "::", "columns": columns}
        for name, columns in layouts.items()
    ]
    results = quick(tables, split={"kind": "temporal", "cutoff": 0.2})
    assert set(results.cells()["status"]) == {"ok"}
    assert isinstance(results.verdict, coldray.Verdict) and results.summary("auc")["mean"].max() > 0.52
