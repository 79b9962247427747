import numpy as np
import pandas as pd
import pytest

from coldray.errors import InputError
from coldray.ingest.data_settings import DataSettings
from coldray.ingest.load import load_dataset

ITEMS = 12


def load(columns, **settings):
    items = pd.DataFrame({"item": range(ITEMS)} | {name: cycle(cells) for name, cells in columns.items()})
    interactions = pd.DataFrame({"user": 1, "item": range(ITEMS)})
    return load_dataset(DataSettings(interactions=interactions, items=items, **settings), need_time=False)


def cycle(cells):
    return [cells[at % len(cells)] for at in range(ITEMS)]


def numbered(pattern):
    return [pattern.format(at) for at in range(ITEMS)]


@pytest.mark.parametrize(
    ("cells", "kind", "first"),
    [
        (["b|a", "c", ""], "tags", ("a", "b")),
        (["b; a", "c; a", "b"], "tags", ("a", "b")),
        (["b, a", "c, a", "b"], "tags", ("a", "b")),
        (["Kids, Family|Drama", "Drama"], "tags", ("Drama", "Kids, Family")),
        (["['b', 'a']", "[]", "['c']"], "tags", ("a", "b")),
        (["['b' 'a']", "['c']"], "tags", ("a", "b")),
        ([["b", "a", "b"], None, ["c"]], "tags", ("a", "b")),
        (["Home, Garden", "Toys"], "category", ("Home, Garden",)),
        (["=1+1", "<script>"], "category", ("=1+1",)),
        ([True, False], "category", ("True",)),
        (pd.period_range("1970-01", periods=2, freq="M"), "date", 0),
        (numbered("Long Road {}, The"), "text", "Long Road 0, The"),
        ([2.5, None, 7], "number", 2.5),
        (["2,5", "", "7"], "number", 2.5),
        (["1970-01-03", "", "2001-01-01"], "date", 2),
        ([pd.Timestamp("1970-01-03"), pd.Timestamp("2001-01-01")], "date", 2),
        ([np.array([0.5, 1]), None], "vector", [0.5, 1]),
        (["[0.5, 1]", "[2, 3]"], "vector", [0.5, 1]),
    ],
)
def test_a_kind_is_guessed_from_the_cells(cells, kind, first):
    (feature,) = load({"x": cells}).features
    assert (feature.kind, len(feature.values)) == (kind, ITEMS)
    assert feature.values.tolist()[0] == first


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("Unnamed: 0", range(100, 200)),
        ("", range(100, 200)),
        ("position", range(1, 13)),
        ("imdbId", range(500, 900, 7)),
        ("ref", numbered("AB-{}x")),
        ("poster", numbered("https://example.org/{}")),
        ("shop", ["main"]),
        ("notes", [None]),
        ("updated_at", ["2024-01-02", "2024-03-04"]),
    ],
)
def test_row_numbers_codes_links_and_constants_are_no_features(name, cells):
    assert list(load({"colour": ["red", "blue"], name: cells}).settings.features) == ["colour"]


def test_an_id_that_items_share_is_a_category():
    assert load({"brand_id": [40, 7]}).features[0].kind == "category"


@pytest.mark.parametrize("name", ["n_ratings", "popularity", "Views", "mean_rating", "numVotes", "sales"])
def test_a_column_named_after_interactions_is_left_out_with_a_warning(name):
    columns = {"colour": ["red", "blue"], name: [5, 80, 3]}
    dataset = load(columns)
    assert list(dataset.settings.features) == ["colour"]
    assert repr(name) in dataset.reading.warnings[0]
    assert load(columns, features={name: "number"}).features[0].name == name


def test_an_age_rating_is_content():
    assert len(load({"rating": ["PG", "R"], "age_rating": [6, 18], "sales_price": [2, 5]}).features) == 3


def test_a_bad_cell_leaves_a_guessed_number_out_and_stops_a_listed_one():
    columns = {"colour": ["red", "blue"], "price": ["2", "3", "#DIV/0!"]}
    assert "'#DIV/0!' is not a number" in load(columns).reading.warnings[0]
    with pytest.raises(InputError, match="'#DIV/0!' is not a number"):
        load(columns, features={"price": "number"})


def test_titles_that_end_in_a_year_also_give_the_year():
    title, year = load({"title": ["2001 (1968)", "Heat (1995) ", "Untitled"]}).features
    assert (title.kind, year.name, year.kind) == ("text", "year", "number")
    np.testing.assert_array_equal(year.values[[0, 1, 2]], [1968, 1995, 1995])
    assert np.isnan(year.values).sum() == 4


def test_the_category_need_not_be_a_feature():
    dataset = load({"Genres": ["b|a", ""], "price": [1, 2]}, features={"price": "number"})
    assert dataset.reading.guessed["category"] == "Genres"
    assert dataset.categories[:2].tolist() == [("a", "b"), ()]


def test_the_category_may_be_an_extracted_feature():
    features = {"top": {"kind": "category", "column": "path", "extract": "^[^/]+"}}
    assert load({"path": ["a/b", "c/d"]}, features=features, category="top").categories[0] == ("a",)


def test_an_empty_column_is_not_guessed_as_the_category():
    assert load({"genre": [""], "price": [1, 2]}).categories is None


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "no usable feature.*shop.*'views'"),
        ({"features": None}, "`features` is empty"),
        ({"features": {"shop": {"kind": "number", "extract": r"\d+"}}}, "empty for every item"),
        ({"features": {"shops": "text"}}, "no column 'shops'.*Did you mean 'shop'"),
    ],
)
def test_no_usable_feature_is_an_error(settings, message):
    with pytest.raises(InputError, match=message):
        load({"shop": ["main"], "views": [3, 9]}, **settings)


@pytest.mark.parametrize("extract", ["(", "(a)(b)"])
def test_a_bad_pattern_is_refused(extract):
    with pytest.raises(ValueError, match="extract"):
        load({"x": ["a", "b"]}, features={"x": {"kind": "text", "extract": extract}})


def test_an_items_table_cut_from_a_joined_one_gives_no_feature_from_an_interaction(tables):
    joined = tables[0].merge(tables[1][["item_id", "genres"]]).assign(sales_tier=lambda t: (t["rating"] + 64).map(chr))
    joined["last_purchase_date"] = pd.to_datetime(joined["timestamp"], unit="s")
    dataset = load_dataset(DataSettings(interactions=joined, items=joined.drop_duplicates("item_id")), need_time=False)
    assert [feature.name for feature in dataset.features] == ["genres"]
    for column in ("user_id", "rating", "timestamp", "sales_tier", "last_purchase_date"):
        assert any(f"{column!r} is left out" in warning for warning in dataset.reading.warnings)


@pytest.mark.parametrize("pattern", ["0.5,-1e-2,{},0.25", "0.5 -0.01 {} 0.25", "{{0.5,-0.01,{},0.25}}"])
def test_embeddings_without_square_brackets_are_vectors(pattern):
    (feature,) = load({"emb": numbered(pattern)}).features
    assert feature.kind == "vector" and feature.values[0].tolist() == [0.5, -0.01, 0, 0.25]


def test_a_column_that_is_no_feature_is_named():
    assert load({"title": ["a b", "c d"], "url": numbered("https://x/{}")}).reading.guessed["no features"] == "url"


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        ({"is_clicked": 0}, "'is_clicked' is not read"),
        ({"timestamp": 1_000_000_000}, "over a day before their 'released'"),
        ({"timestamp": lambda table: table["timestamp"] * (table.index > 4)}, "5 rows dated far outside"),
    ],
)
def test_interactions_that_may_not_mean_what_they_say_are_warned_of(tables, change, warning):
    def warnings(interactions):
        return load_dataset(DataSettings(interactions=interactions, items=tables[1]), need_time=True).reading.warnings

    assert warnings(tables[0]) == [] and warning in " ".join(warnings(tables[0].assign(**change)))
