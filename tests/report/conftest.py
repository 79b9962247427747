import pytest

from tests.report.hostile import CATEGORIES, LABELS, Broken, Tainted
from tests.support import SMALL_ALS, planted_genres, quick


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
