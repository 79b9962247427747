import numpy as np
import pandas as pd
import pytest

from coldray.ingest.data_settings import DataSettings
from coldray.ingest.load import load_dataset

RNG = np.random.default_rng(0)
POPULARITY = np.ceil(RNG.lognormal(1.5, 1.3, 500)).astype(int)


def suspects(cells, kind, popularity=POPULARITY):
    items = pd.DataFrame({"item": [f"{at:03}" for at in range(len(cells))], "x": cells})
    log = pd.DataFrame(
        {"item": items["item"].repeat(popularity), "user": np.concatenate(list(map(np.arange, popularity)))}
    )
    settings = DataSettings(interactions=log, items=items, features={"x": kind})
    return load_dataset(settings, need_time=False).reading.suspects


@pytest.mark.parametrize(
    ("cells", "kind", "what"),
    [
        (POPULARITY, "number", "value"),
        (-POPULARITY + RNG.normal(0, 5, 500), "number", "value"),
        (["|".join(map(str, range(count))) for count in RNG.poisson(POPULARITY / 20)], "tags", "length"),
        (["good " * count for count in 1 + RNG.poisson(POPULARITY)], "text", "length"),
        (np.where(POPULARITY > 8, "yes", ""), "category", "presence"),
        (np.array(list("cadb"))[np.digitize(POPULARITY, [3, 6, 12])], "category", "value"),
        (pd.to_datetime(POPULARITY, unit="D"), "date", "value"),
        (list(RNG.normal(size=(500, 8)) * np.log1p(POPULARITY)[:, None]), "vector", "norm"),
    ],
)
def test_a_feature_that_tracks_popularity_is_flagged(cells, kind, what):
    (warning,) = suspects(cells, kind)
    assert "'x'" in warning and f"its {what}" in warning


def test_an_unrelated_feature_is_not_flagged():
    assert suspects(np.random.default_rng(1).permutation(POPULARITY), "number") == []
    assert suspects([f"brand {at % 200}" for at in range(500)], "category") == []


def test_a_few_items_or_equal_popularity_prove_nothing():
    assert suspects([1, 2, 3, 4], "number", np.array([1, 2, 3, 4])) == []
    assert suspects(POPULARITY, "number", np.full(500, 6)) == []
