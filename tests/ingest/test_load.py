import numpy as np
import pandas as pd
import pytest
import yaml

from coldray.data.dataset import NO_TIME
from coldray.errors import InputError
from coldray.ingest.data_settings import DataSettings
from coldray.ingest.load import load_dataset
from coldray.ingest.new_items import read_new_items
from coldray.ingest.table.times import parse_moment
from coldray.limits import LIMITS

START = 1_700_000_000
RATINGS = pd.DataFrame(
    {
        "userId": [2, 1, 1, 10],
        "movieId": [30, 10, 20, 10],
        "rating": [4.5, 3, 5, 1],
        "timestamp": START + np.arange(4),
    }
)
MOVIES = pd.DataFrame(
    {
        "id": [20, 10, 30, 40],
        "title": ["Blue Road (2001)", "<script>x</script> (1995)", "Red Door (1987)", "Unseen (2020)"],
        "genres": ["Drama;Crime", "Comedy", None, "Drama"],
        "price": [2.5, None, 7, 1],
    }
)


def load(interactions=RATINGS, items=MOVIES, need_time=True, **settings):
    return load_dataset(DataSettings(interactions=interactions, items=items, **settings), need_time=need_time)


def events(dataset):
    found = dataset.events
    return sorted(zip(dataset.user_ids[found.user], dataset.item_ids[found.item], found.weight, strict=True))


def assert_same(one, other):
    assert events(one) == events(other)
    for name in ("user_ids", "item_ids", "categories", "appeared"):
        np.testing.assert_array_equal(getattr(one, name), getattr(other, name))
    assert one.settings.features == other.settings.features
    for this, that in zip(one.features, other.features, strict=True):
        np.testing.assert_array_equal(this.values, that.values)


def with_rows(frame, *rows):
    return pd.concat([frame.astype(object), pd.DataFrame(rows, columns=frame.columns, dtype=object)])


def test_two_tables_need_no_settings():
    dataset = load()
    assert events(dataset) == [("1", "10", 3), ("1", "20", 5), ("10", "10", 1), ("2", "30", 4.5)]
    assert dataset.item_ids.tolist() == ["10", "20", "30", "40"]
    assert dataset.categories.tolist() == [("Comedy",), ("Crime", "Drama"), (), ("Drama",)]
    assert dataset.reading.guessed == {
        "user": "userId",
        "item": "movieId",
        "items_id": "id",
        "weight": "rating",
        "time": "timestamp",
        "category": "genres",
        "features": "genres (tags), price (number), title (text), year (number)",
    }
    found = dataset.events
    assert [array.dtype for array in (found.user, found.item, found.weight, found.time)] == [
        np.int32,
        np.int32,
        np.float32,
        np.int64,
    ]


def test_markup_and_empty_cells_stay_as_they_are():
    _, price, title, _ = load().features
    assert np.isnan(price.values[0])
    assert title.values[0] == "<script>x</script> (1995)"


def test_csv_parquet_and_frames_give_one_dataset(tmp_path):
    for name, frame in (("ratings", RATINGS), ("movies", MOVIES)):
        frame.to_csv(tmp_path / f"{name}.csv")
        frame.to_parquet(tmp_path / f"{name}.parquet")
    for suffix in ("csv", "parquet"):
        assert_same(load(tmp_path / f"ratings.{suffix}", tmp_path / f"movies.{suffix}"), load())


def test_the_filled_in_settings_give_the_same_dataset_without_a_guess(tmp_path):
    RATINGS.to_csv(tmp_path / "ratings.csv")
    MOVIES.to_csv(tmp_path / "movies.csv")
    first = load(tmp_path / "ratings.csv", tmp_path / "movies.csv")
    settings = DataSettings(**yaml.safe_load(yaml.safe_dump(first.settings.model_dump())))
    again = load_dataset(settings, need_time=True)
    assert_same(first, again)
    assert again.reading.guessed == {}
    assert again.settings == first.settings


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_rows_changes_nothing(seed):
    assert_same(load(RATINGS.sample(frac=1, random_state=seed), MOVIES.sample(frac=1, random_state=seed)), load())


def test_a_table_large_enough_for_threads_is_read_whole(tmp_path):
    RATINGS.iloc[np.tile(range(len(RATINGS)), 120_000)].to_csv(tmp_path / "ratings.csv", index=False)
    found, once = load(tmp_path / "ratings.csv").events, load().events
    for name in ("user", "item", "weight", "time"):
        np.testing.assert_array_equal(getattr(found, name), np.tile(getattr(once, name), 120_000))


def test_null_means_no_column():
    dataset = load(weight=None, category=None)
    assert dataset.events.weight.tolist() == [1] * 4
    assert dataset.categories is None


def test_the_one_column_that_both_tables_have_is_the_item():
    dataset = load(RATINGS.rename(columns={"movieId": "Ref"}), MOVIES.rename(columns={"id": "ref"}))
    assert events(dataset) == events(load())


def test_a_quantity_drops_returns_and_is_never_a_weight():
    dataset = load(RATINGS.drop(columns="rating").assign(Qty=[6, -1, 0, None]))
    assert events(dataset) == [("10", "10", 1), ("2", "30", 1)]
    assert dataset.user_ids.tolist() == ["10", "2"]
    assert dataset.reading.dropped == {"rows with a quantity of zero or less": 2}


def test_each_unusable_row_is_counted_once():
    rows = [(None, 99, 0, START), (3, "", 4, START), (3, 99, 4, START)]
    rows += [(3, 10, weight, START) for weight in (None, 0, -1)]
    dataset = load(with_rows(RATINGS, *rows), min_weight=3)
    assert events(dataset) == [("1", "10", 3), ("1", "20", 5), ("2", "30", 4.5)]
    assert dataset.user_ids.tolist() == ["1", "2"]
    assert dataset.reading.dropped == {
        "rows with no user": 1,
        "rows with no item": 1,
        "rows whose item is not in the items table": 1,
        "rows with an empty weight": 1,
        "rows with a weight of zero or less": 2,
        "rows with a weight below min_weight": 1,
    }


def test_repeated_events_stay_apart():
    assert events(load(with_rows(RATINGS, (1, 10, 2, START))))[:2] == [("1", "10", 2), ("1", "10", 3)]


def test_identical_item_rows_merge_whatever_their_row_numbers():
    dataset = load(items=pd.concat([MOVIES, MOVIES[:2]], ignore_index=True).reset_index())
    assert_same(dataset, load())
    assert dataset.reading.dropped == {"repeated item rows": 2}


def test_conflicting_item_rows_name_the_id():
    with pytest.raises(InputError, match="item '20' more than once, with different 'price'"):
        load(items=pd.concat([MOVIES, MOVIES[:1].assign(price=9)]))


def test_a_failed_join_shows_ids_from_both_sides():
    with pytest.raises(InputError, match=r"'10', '20'.*'m10', 'm20'"):
        load(items=MOVIES.assign(id="m" + MOVIES["id"].astype(str)))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"user": "usrId"}, "no column 'usrId', which `user` names. Did you mean 'userId'"),
        ({"user": "movieId"}, "both column 'movieId'"),
        ({"interactions": RATINGS.drop(columns="userId")}, "no user column.*`user`"),
        ({"items": MOVIES.drop(columns="id")}, "no item column.*`items_id`"),
        ({"weight": None, "min_weight": 4}, "`min_weight` needs a weight column"),
        ({"time": None}, "needs a time column"),
        ({"min_weight": 9}, "no usable row: 4 rows with a weight below min_weight"),
        ({"interactions": RATINGS.assign(rating=1e300)}, "too large"),
    ],
)
def test_settings_that_do_not_fit_the_tables_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        load(**settings)


@pytest.mark.parametrize("what", ["items", "features"])
def test_a_catalogue_past_a_limit_is_refused(monkeypatch, what):
    monkeypatch.setitem(LIMITS, what, 3)
    with pytest.raises(InputError, match=f"4 {what}, and the limit is 3"):
        load()


def test_time_is_read_only_where_it_is_needed():
    ratings = RATINGS.assign(timestamp="banana")
    dataset = load(ratings, need_time=False)
    assert dataset.events.time is None
    assert dataset.appeared is None
    for settings in ({"need_time": True}, {"need_time": False, "duplicates": "last"}):
        with pytest.raises(InputError, match=r"'banana'.*`time_format`"):
            load(ratings, **settings)


@pytest.mark.parametrize(
    "cells",
    [
        [START + second for second in range(4)],
        [1000 * (START + second) for second in range(4)],
        [f"2023-11-15T01:13:2{second}+03:00" for second in range(4)],
    ],
)
def test_a_cutoff_parts_events_alike_in_every_spelling(cells):
    time = load(RATINGS.assign(timestamp=cells)).events.time
    assert (time >= parse_moment(START + 1)).tolist() == [False, True, True, True]


def test_an_item_appears_at_its_first_row_even_if_that_is_dropped():
    appeared = load(with_rows(RATINGS, (None, 20, 0, START - 5), (1, 99, 4, START - 9))).appeared
    assert appeared.tolist() == [*((START + second) * 10**6 for second in (1, -5, 0)), NO_TIME]


def test_a_release_year_comes_before_the_first_row():
    appeared = load(items=MOVIES.assign(out=[2001, None, 1987, 2020]), released="out").appeared
    assert appeared.tolist() == [
        (START + 1) * 10**6,
        *(parse_moment(f"{y}-01-01") for y in (2001, 1987, 2020)),
    ]


def test_new_items_are_read_by_the_datasets_settings():
    frame = pd.DataFrame({"Price": [None], "genres": "Kids, Family;Noir", "title": "New (2031)", "movieId": 7})
    new = read_new_items(load(), frame)
    assert new.item_ids.tolist() == ["7"]
    assert [(one.name, one.kind) for one in new.features] == [(one.name, one.kind) for one in load().features]
    assert new.categories.tolist() == new.features[0].values.tolist() == [("Kids, Family", "Noir")]
    assert new.features[3].values.tolist() == [2031]


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (MOVIES.drop(columns="price"), "no column 'price'"),
        (MOVIES.assign(id=[1, 2, 3, None]), "empty in 1 row"),
    ],
)
def test_incomplete_new_items_are_refused(frame, message):
    with pytest.raises(InputError, match=message):
        read_new_items(load(), frame)


def test_new_vectors_must_be_as_wide_as_the_known():
    dataset = load(items=MOVIES[["id"]].assign(v=[[0.5, 1.0]] * 4))
    assert read_new_items(dataset, pd.DataFrame({"id": [1], "v": [None]})).features[0].values.tolist() == [[0, 0]]
    with pytest.raises(InputError, match="have 3 numbers"):
        read_new_items(dataset, pd.DataFrame({"id": [1], "v": [[1, 2, 3]]}))


def test_new_items_inherit_the_layout_of_a_headerless_file_with_their_suffix(tmp_path):
    (tmp_path / "old.dat").write_text("10::One\n20::Two\n30::Three\n")
    (tmp_path / "new.dat").write_bytes("50::Café\n".encode("latin-1"))
    (tmp_path / "new.csv").write_bytes("title,item\nCafé,50\n".encode())
    layout = {"separator": "::", "columns": ["item", "title"], "encoding": "latin-1"}
    dataset = load(items={"path": str(tmp_path / "old.dat"), **layout})
    for name in ("new.dat", "new.csv"):
        assert read_new_items(dataset, tmp_path / name).features[0].values.tolist() == ["Café"]
