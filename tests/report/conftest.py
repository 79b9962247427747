import shutil
from functools import cache
from unittest.mock import patch

import pytest
from playwright.sync_api import sync_playwright

from coldray.report.figures.catalogue import FIGURES
from tests.report import outcomes
from tests.report.hostile import CATEGORIES, LABELS, Broken, Tainted
from tests.support import SMALL_ALS, planted_genres, quick

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]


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
def studies(tmp_path_factory):
    """Gives the results and the folder of a scenario under an outcome. One of each scenario draws every figure."""

    @cache
    def study(scenario, case):
        out = tmp_path_factory.mktemp(scenario)
        drawn = FIGURES if case == "proven" else {name: FIGURES[name] for name in ("lead", "gains")}
        with patch("coldray.report.figures.catalogue.FIGURES", drawn):
            return outcomes.study(scenario, case, out), out

    return study


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)
