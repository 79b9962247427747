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
