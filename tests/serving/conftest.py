from types import SimpleNamespace

import pytest

import coldray
from tests.support import quick


@pytest.fixture(scope="session")
def shop():
    """Interactions, their items, and 20 items that come later. Titles are wide content, and genres narrow."""
    interactions, items = coldray.synthetic(90, 220, 2_200, signal=0.9)
    items = items.assign(
        item_id=items["item_id"].map("{:03}".format), title=items["title"] + " n" + items.index.astype(str)
    )
    interactions = interactions.assign(item_id=interactions["item_id"].map("{:03}".format))
    return interactions[interactions["item_id"] >= "020"], items.iloc[20:], items.iloc[:20]


@pytest.fixture(scope="session")
def results(shop):
    return quick(shop[:2], methods=["random", "linmap", "linmap_emb", "kernel_ridge"], baseline="random", folds=3)


@pytest.fixture(scope="session")
def model(results):
    return results.fit("linmap")


@pytest.fixture
def saved(model, tmp_path):
    model.save(tmp_path / "model")
    return tmp_path / "model"


@pytest.fixture(scope="session")
def window(tables, tmp_path_factory):
    """A tuned launch, the `folder` of its live model as of the last window's `start`, and the `later` events."""
    log, folder = tables[0].sort_values("timestamp"), tmp_path_factory.mktemp("window") / "model"
    cutoffs = [*log["timestamp"].quantile([0.4, 0.6, 0.8]).astype(int), int(log["timestamp"].max()) + 1]
    study = {
        "scenario": "launch",
        "cutoffs": cutoffs,
        "visits": "all",
        "min_weight": 2,
        "methods": ["live"],
        "tune": True,
    }
    results, start = quick(tables, **study), cutoffs[2]
    results.fit("live", until=start, out=folder)
    unreleased = sorted(set(tables[1]["item_id"]) - set(log.query("timestamp < @start")["item_id"]))
    later = log.query("timestamp >= @start")
    return SimpleNamespace(
        tables=tables, study=study, results=results, start=start, folder=folder, later=later, unreleased=unreleased
    )


@pytest.fixture
def fresh(window):
    return coldray.load_model(window.folder)
