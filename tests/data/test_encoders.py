import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

import coldray
from coldray.data.dataset import Catalogue, Feature
from coldray.data.encoders import Encoders, encode, raw_content
from tests.support import plan_of


def encoded(kind, values, warm, normalize=True):
    if kind in ("text", "tags"):
        values = pd.Series(list(values), dtype=object).to_numpy()
    raw = raw_content([Feature("f", kind, normalize, np.asarray(values))], None)
    return [content.features.toarray() for content in encode(raw, np.arange(warm), np.arange(warm, len(values)))]


def test_text_equals_scikit_learns_tf_idf_fitted_on_warm_items(tables):
    titles = tables[1]["title"].tolist()
    model = TfidfVectorizer(sublinear_tf=True).fit(titles[:200])
    warm, cold = encoded("text", titles, 200)
    np.testing.assert_allclose(np.vstack([warm, cold]), model.transform(titles).toarray())


def test_text_without_spaces_is_split_into_characters():
    warm, cold = encoded("text", ["紅茶", "珈琲", "緑茶"], 2)
    assert (warm @ cold[0] > 0).tolist() == [True, False]


def test_tags_that_no_warm_item_has_are_unknown():
    warm, cold = encoded("tags", [("a", "b"), ("b",), ("a", "new")], 2, normalize=False)
    assert (warm.tolist(), cold.tolist()) == ([[1, 1], [0, 1]], [[1, 0]])


def test_a_label_typed_in_another_case_or_width_is_the_same_label(tables):
    genres = tables[1]["genres"].copy()
    for row, typed in zip(genres.index[genres == "drama"], ("DRAMA", "drama.", "ｄｒａｍａ"), strict=False):
        genres[row] = typed
    assert plan_of((tables[0], tables[1].assign(genres=genres))).fingerprint == plan_of(tables).fingerprint


def test_splines_let_a_linear_model_fit_a_curve_and_stay_flat_beyond_the_warm_range():
    x = np.random.default_rng(0).lognormal(size=500)
    warm, cold = encoded("number", np.r_[x, x.max(), 1e9, np.nan], 500, normalize=False)
    curve = np.sin(2 * np.log(x))
    assert np.std(warm @ np.linalg.lstsq(warm, curve)[0] - curve) < 0.3 * curve.std()
    np.testing.assert_array_equal(cold[0], cold[1])
    assert cold[2].tolist() == [0] * (cold.shape[1] - 1) + [1]


@pytest.mark.parametrize(("most_doubles", "dtype"), [(10**6, np.float64), (10, np.float32)])
def test_new_items_get_the_bits_and_the_precision_that_a_split_gives(tables, monkeypatch, most_doubles, dtype):
    monkeypatch.setattr("coldray.data.encoders._MOST_DOUBLES", most_doubles)
    vectors = np.random.default_rng(0).normal(size=(len(tables[1]), 5))
    dataset = plan_of((tables[0], tables[1].assign(v=list(vectors)))).dataset
    warm, cold = np.arange(40, len(vectors)), np.arange(40)
    measured = encode(raw_content(dataset.features, dataset.categories), warm, cold)[1]
    served = Encoders.of(dataset, warm)(Catalogue(dataset.item_ids, dataset.features, dataset.categories), cold)
    assert served.narrow.dtype == measured.narrow.dtype == dtype
    np.testing.assert_array_equal(served.features.toarray(), measured.features.toarray())


@pytest.mark.parametrize(("rule", "weight"), [("max", 5), ("sum", 9), ("last", 3)])
def test_repeated_events_merge_by_the_rule(tables, rule, weight):
    again = pd.DataFrame({"user_id": 999, "item_id": 1, "rating": [3, 5, 1], "timestamp": 1_700_000_000 - np.arange(3)})
    plan = plan_of((pd.concat([tables[0], again]), tables[1]), duplicates=rule)
    row = plan.scenario.interactions(0).history[[list(plan.dataset.user_ids).index("999")]]
    assert row.data.tolist() == [weight]


def test_synthetic_data_is_seeded_distinct_and_long_tailed():
    interactions, items = coldray.synthetic(2_000, 1_000, 40_000)
    assert interactions.equals(coldray.synthetic(2_000, 1_000, 40_000)[0])
    assert not interactions.equals(coldray.synthetic(2_000, 1_000, 40_000, seed=1)[0])
    assert len(interactions.drop_duplicates(["user_id", "item_id"])) == 40_000
    for column in ("user_id", "item_id"):
        counts = interactions[column].value_counts()
        assert counts.head(len(counts) // 5).sum() > 0.4 * 40_000
    assert items["genres"].str.split("|").explode().value_counts().min() < 30
    assert (
        pd.to_datetime(interactions["timestamp"], unit="s").to_numpy()
        >= items["released"].to_numpy()[interactions["item_id"]]
    ).all()
