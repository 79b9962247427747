from functools import cache

import pytest

import coldray
from tests.report.hostile import CATEGORIES, LABELS, Broken, Tainted
from tests.support import SMALL_ALS, planted_genres, quick


def pytest_itemcollected(item):
    """Whichever test first asks for one of these folders makes it for all."""
    if {"ordinary", "hostile"} & set(getattr(item, "fixturenames", ())):
        item.add_marker("figures")


@pytest.fixture(scope="session")
def ordinary(tables, tmp_path_factory):
    """The results and the folder of a study that has every figure."""
    out = tmp_path_factory.mktemp("ordinary")
    methods = ["random", "linmap", "linmap_emb", {"name": "knn_score_avg", "grid": {"k": [1, 2, 30]}}]
    return quick(tables, out=out, seeds=2, methods=methods, tune=True, calibration=["platt"]), out


@pytest.fixture(scope="session")
def hostile(tables, tmp_path_factory):
    """The same of a study with markup in its names, failed and skipped cells, and a contaminated donor."""
    out, (interactions, items) = tmp_path_factory.mktemp("hostile"), tables
    items = items.assign(genres=[CATEGORIES[place % len(CATEGORIES)] for place in range(len(items))])
    methods = [*({"name": "knn_score_avg", "label": label} for label in LABELS), "linmap_emb", Broken()]
    donors = [SMALL_ALS | {"label": "_als"}, Tainted()]
    return quick((interactions, items), out=out, folds=3, methods=methods, donors=donors), out


@pytest.fixture(scope="session")
def decided():
    """Results in which one method is clearly above the baseline, and another clearly below."""
    return quick(planted_genres(), category="aisle", methods=["random", "linmap"])


@pytest.fixture(scope="session")
def pages(tables, ordinary, hostile, tmp_path_factory):
    """Gives the file of a report of each kind, which is made when it is first asked for."""
    root, few = tmp_path_factory.mktemp("pages"), {"methods": ["random", "linmap"]}
    many = [{"name": "content_knn", "label": f"neighbours_{k}", "params": {"k": k}} for k in range(1, 60)]
    studies = {
        "launch": {"scenario": "launch", "windows": 3, **few},
        "warmup": {"scenario": "warmup", "reveal": [0, 2, 5], "folds": 2, **few},
        "ablation": {"ablate": True, "folds": 2, "weigh_features": True, **few},
        "two entries": {"folds": 2},
        "sixty entries": {"folds": 2, "methods": many, "ks": [10]},
    }

    @cache
    def page(kind):
        if kind == "compare":
            page("ablation")
            coldray.compare({"usual": ordinary[1], "ablated": root / "ablation"}).save(root / "compare.html")
            return root / "compare.html"
        if kind in studies:
            quick(tables, out=root / kind, **studies[kind])
        return {"cold": ordinary[1], "hostile": hostile[1]}.get(kind, root / kind) / "report.html"

    return page
