"""Ordinary files that could be misread. Each gives the right result, or a message whose advice does."""

import datetime
import json
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from coldray.errors import InputError
from coldray.ingest.io.reader import read_table
from coldray.ingest.new_items import read_new_items
from coldray.ingest.table_sources import TableFile
from coldray.trials.timeline import find_cutoff
from tests.ingest.pasting import SHAPES, assert_same, events, feature, followed, load, offered, told

RATINGS = pd.read_csv(SHAPES / "clean" / "ratings.csv")
ITEMS = pd.read_csv(SHAPES / "clean" / "items.csv")
GENRES = ITEMS[["item_id", "genres"]]
CLEAN = {"interactions": RATINGS, "items": GENRES}
DATES = pd.date_range("2023-01-01", periods=60).strftime("%Y-%m-%d")
RNG = np.random.default_rng(0)


@pytest.fixture
def save(tmp_path):
    def save(content, name="table.csv", **options):
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False, **options)
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return str(tmp_path / name)

    return save


def given(data, table, **keys):
    """The data with these keys beside a table's path."""
    return data | {table: {"path": data[table], **keys}}


def with_items(**columns):
    return CLEAN | {"items": GENRES.assign(**columns)}


@pytest.mark.parametrize("separator", [",", "\t", " "])
@pytest.mark.parametrize("prefix", ["", "id-"])
def test_a_headerless_file_is_shown_and_read_once_it_has_columns(save, separator, prefix):
    ratings = prefix + RATINGS[["user_id", "item_id"]].astype(str)
    clean = {"interactions": ratings, "items": GENRES.assign(item_id=prefix + GENRES["item_id"].astype(str))}
    data = clean | {"interactions": save(ratings, header=False, sep=separator)}
    assert f"| {ratings.iloc[1, 0]}" in told(data) and "`columns`" in told(data)
    assert_same(load(given(data, "interactions", columns=["user", "item"])), load(clean))


@pytest.mark.parametrize(
    ("user", "item"),
    [
        ("readerKey", "DocumentID"),
        ("id_member", "fk_product"),
        ("hashed_shopper_uuid", "parent_sku_code"),
        ("personid", "ref"),
    ],
)
def test_ids_are_found_by_the_words_of_their_names_or_by_their_values(user, item):
    ratings = RATINGS.rename(columns={"user_id": user, "item_id": item}).assign(user_agent="x", num_items=3)
    assert_same(load({"interactions": ratings, "items": GENRES.rename(columns={"item_id": "nummer"})}), load(CLEAN))


def test_a_user_column_under_an_unknown_name_is_asked_for():
    data = CLEAN | {"interactions": RATINGS.rename(columns={"user_id": "kunde"})}
    assert "no user column among 'kunde'" in told(data) and "`user`" in told(data)
    assert_same(load(data | {"user": "kunde"}), load(CLEAN))


@pytest.mark.parametrize("spelling", ["{}", "{} kg", "{}kg", "${}", "{} €", "USD {}"])
def test_a_few_unreadable_prices_count_as_empty_and_are_shown(spelling):
    prices = RNG.integers(100, 9999, 5_000) / 100
    cells = ["call us", *map(spelling.format, prices[1:])]
    items = pd.DataFrame({"item_id": [f"{n:04}" for n in range(5_000)], "price": cells})
    dataset = load({"interactions": items[["item_id"]].assign(user=1), "items": items})
    np.testing.assert_array_equal(feature(dataset, "price").values, [np.nan, *prices[1:]])
    assert "1 unreadable cell(s) count as empty: 'call us'" in dataset.reading.warnings[0]


@pytest.mark.parametrize(("cells", "odd"), [(ITEMS["price"].astype(str) + " kg", "500 g"), (DATES, "0000-00-00")])
def test_at_most_one_cell_in_twenty_may_be_unreadable(cells, odd):
    assert np.isnan(feature(load(with_items(x=[odd] * 3 + list(cells[3:]))), "x").values).sum() == 3
    assert "4 of 60 cells are unreadable" in told(with_items(x=[odd] * 4 + list(cells[4:])))


def test_new_items_in_another_unit_are_refused():
    dataset = load(with_items(mass=ITEMS["price"].astype(str) + " kg"))
    with pytest.raises(InputError, match="'500 g' is not a number"):
        read_new_items(dataset, pd.DataFrame({"item_id": [1], "genres": "toys", "mass": "500 g"}))


@pytest.mark.parametrize(("name", "row"), [("a.csv", "1,{}"), ("a.dat", "1::{}"), ("a.jsonl", '{{"item":"{}"}}')])
def test_a_byte_that_is_not_utf8_is_found_by_its_line(save, name, row):
    lines = [row.format("item").replace("1", "user")] + [row.format("plain")] * 150_000 + [row.format("Café")]
    with pytest.raises(InputError, match=r"line 150002 has the byte 0xe9.*`encoding`") as refused:
        read_table(TableFile(path=save("\n".join(lines).encode("latin-1"), name)), "interactions")
    assert not offered(str(refused.value))


def test_points_in_a_file_with_semicolons_are_ambiguous_until_decimal_settles_them(save):
    data = CLEAN | {"items": save(GENRES.assign(price=["950", "1.200", "12.500"] * 20), sep=";")}
    assert "'1.200' may have a decimal point or a thousands point" in told(data)
    assert feature(load(given(data, "items", decimal=",")), "price").values[:3].tolist() == [950, 1200, 12500]
    points = load(data | {"items": {"path": data["items"], "decimal": "."}})
    assert feature(points, "price").values[:3].tolist() == [950, 1.2, 12.5]


@pytest.mark.parametrize("unrated", [0, -1])
def test_dropped_ratings_that_may_mean_seen_can_be_kept(unrated):
    data = CLEAN | {"interactions": RATINGS.assign(rating=RATINGS["rating"].where(RATINGS.index % 3 > 0, unrated))}
    assert "107 rows (33%) are dropped, because their 'rating' is empty, zero or less" in told(data)
    assert len(events(followed(data))) == len(RATINGS)


@pytest.mark.parametrize("cutoff", [0.2, "2024-02-01", "1995-01-20"])
def test_items_released_years_before_the_log_are_new_at_no_cutoff(cutoff):
    data = with_items(release_date=DATES.str.replace("2023", "1995"))
    assert "not new at any cutoff" in told(data, need_time=True)
    with pytest.raises(InputError, match="not new at any cutoff") as refused:
        find_cutoff(load(data, need_time=True), cutoff)
    assert find_cutoff(load(data | offered(str(refused.value)), need_time=True), 0.2) > RATINGS["timestamp"].min() * 1e6


@pytest.mark.parametrize(
    "name",
    [
        "created_at",
        "createdAt",
        "creation_date",
        "date_added",
        "listed_on",
        "published",
        "created_at_ts",
        "first_seen",
        "upload_time",
    ],
)
@pytest.mark.parametrize("cells", [DATES, 1_672_531_200_000 + 86_400_000 * np.arange(60)])
def test_a_catalogues_creation_time_is_its_release(name, cells):
    dataset = load(with_items(**{name: cells}, updated_at=DATES, created_by="ann"), need_time=True)
    assert dataset.reading.guessed["released"] == name and dataset.appeared[1] == 1_672_617_600 * 10**6


@pytest.mark.parametrize("name", ["overall", "review_rating", "RatingGivenByUser", "stars", "my_score"])
def test_ratings_under_a_longer_name_are_guessed(name):
    ratings = RATINGS.rename(columns={"rating": name, "timestamp": "reviewed_at"}).assign(rating_count=7)
    assert_same(load(CLEAN | {"interactions": ratings}, need_time=True), load(CLEAN, need_time=True))


@pytest.mark.parametrize("name", ["hours_played", "playCount", "watch_time", "listen_seconds"])
def test_another_amount_is_pointed_out_with_the_key_that_uses_it(name):
    data = CLEAN | {"interactions": RATINGS.rename(columns={"rating": name})}
    assert load(data).settings.weight is None
    assert_same(followed(data), load(CLEAN))


@pytest.mark.parametrize(
    ("name", "kinds"), [("typ", ["buy", "pv"]), ("eventType", ["ORDER", "cart"]), ("clicked", [True, False])]
)
def test_other_events_in_the_log_can_be_left_out(name, kinds):
    log = pd.concat([RATINGS.assign(**{name: kinds[0]}), RATINGS.assign(**{name: kinds[1]}, user_id=99)])
    assert_same(followed(CLEAN | {"interactions": log}), load(CLEAN))


def test_where_compares_values_and_evaluates_nothing():
    log = RATINGS.assign(shop=["007", "7", "rating > 0", None] * 80)
    for wanted, first in (("007", 0), (7, 1), ("rating > 0", 2), (None, 3)):
        chosen = load(CLEAN | {"interactions": log, "where": {"shop": wanted}})
        assert_same(chosen, load(CLEAN | {"interactions": RATINGS[first::4]}))
    assert "no row has 'buy' in 'shop'" in told(CLEAN | {"interactions": log, "where": {"shop": ["buy"]}})


def test_tables_in_the_wrong_order_are_told_so():
    assert "wrong order" in told({"interactions": ITEMS, "items": RATINGS})


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.parquet", "a.jsonl", "a.zip"])
def test_a_saved_web_page_is_told_so(save, name):
    page = save('\n<!-- saved -->\n<!DOCTYPE html>\n<html lang="en"><head>a,b</head>', name)
    assert told(CLEAN | {"items": page}).startswith(f"{page} is a saved web page, not a table.")


def test_more_genres_for_popular_films_are_no_leak_but_counts_mean_ratings_and_users_tags_are():
    popularity = np.ceil(RNG.lognormal(1.5, 1.2, 400)).astype(int)
    ids = [f"{at:03}" for at in range(400)]
    log = pd.DataFrame({"item": np.repeat(ids, popularity)}).assign(
        user=lambda t: t.index, rating=lambda t: 1 + t.index % 7
    )
    items = pd.DataFrame(
        {
            "item": ids,
            "genres": [
                "|".join(RNG.choice(list("abcdefghijkl"), n, False)) for n in 1 + np.digitize(popularity, [3, 6, 20])
            ],
            "count": popularity,
            "mean": log.groupby("item")["rating"].mean().round(1).to_numpy(),
            "theirs": ["|".join(map(str, RNG.integers(900, size=n))) for n in RNG.poisson(popularity / 3)],
        }
    )
    kinds = {"genres": "tags", "count": "number", "mean": "number", "theirs": "tags"}
    suspects = load({"interactions": log, "items": items, "features": kinds}).reading.suspects
    assert [suspect.split("'")[1] for suspect in suspects] == ["count", "mean", "theirs"]


def test_a_parquet_folder_gives_the_values_as_written(tmp_path):
    def spark(kind, size, indices, numbers):
        return {"type": kind, "size": size, "indices": indices, "values": numbers}

    old, far = datetime.datetime(1500, 1, 1), datetime.datetime(2999, 1, 1)
    parts = {
        "shop=007": {
            "id": pa.array([Decimal("17.000")]),
            "code": [5],
            "at": [old],
            "v": [spark(1, None, None, [1.0, 2.0])],
        },
        "shop=7": {"id": [18], "code": ["05"], "at": [far], "v": [spark(0, 2, [1], [3.0])], "late": [2.5]},
    }
    for name, columns in parts.items():
        (tmp_path / name).mkdir()
        file = tmp_path / name / "part-0.parquet.gzip"
        parquet.write_table(pa.table(columns), file, compression="gzip", use_deprecated_int96_timestamps=True)
    table = read_table(TableFile(path=str(tmp_path)), "items")
    assert [table.text(name).tolist() for name in ("code", "shop", "late")] == [["5", "05"], ["007", "7"], ["", "2.5"]]
    assert table.ids("id").distinct.tolist() == ["17", "18"] and table.vectors("v").tolist() == [[1, 2], [0, 3]]
    assert table.times("at").astype("datetime64[us]").tolist() == [old, far]
    assert "only some parts have late" in table.notes[0]


def test_a_folder_of_different_tables_is_no_table(save, tmp_path):
    save(RATINGS, "ratings.csv"), save(ITEMS, "items.csv")
    assert "files with different columns" in told(CLEAN | {"interactions": str(tmp_path)})


@pytest.mark.parametrize("title", ['a "b", c', '5" disk', '"q" and "r"'])
def test_quotes_escaped_by_a_backslash_are_offered_escape(save, title):
    titles = [title, *ITEMS["description"][1:]]
    data = CLEAN | {"items": save(GENRES.assign(title=titles), quoting=1, doublequote=False, escapechar="\\")}
    assert "`escape: '\\'`" in told(data)
    assert feature(load(given(data, "items", escape="\\")), "title").values.tolist() == titles


def test_stray_quotes_in_a_csv_file_are_offered_no_quote(save):
    data = CLEAN | {"items": save((SHAPES / "stray-quotes" / "items.tsv").read_text().replace("\t", ","))}
    assert "`quote: null`" in told(data) and len(load(given(data, "items", quote=None)).item_ids) == 60


def test_real_quotes_in_a_tab_separated_file_still_quote(save):
    titles = ['a "b"\nc', "d\te", *ITEMS["description"][2:]]
    dataset = load(CLEAN | {"items": save(GENRES.assign(title=titles), sep="\t")})
    assert feature(dataset, "title").values.tolist() == titles and not dataset.reading.warnings


@pytest.mark.parametrize("line", ['{"user_id": 1, "item_id', "null", "[1]", "export resumed"])
def test_a_stray_json_line_is_shown_and_can_be_skipped(save, line):
    data = CLEAN | {"interactions": save(RATINGS.to_json(orient="records", lines=True) + f"\n{line}\n", "a.jsonl")}
    assert f"line 322 is not a JSON object: {line!r}" in told(data) and "`bad_rows: skip`" in told(data)
    dataset = load(given(data, "interactions", bad_rows="skip"))
    assert_same(dataset, load(CLEAN))
    assert dataset.reading.dropped == {"malformed rows": 1} and dataset.reading.counts["interaction rows"] == 321


@pytest.mark.parametrize("line", ["{user} {spaced}", "u{user}\t{commas}", '{user},"[{commas}]"', "{count} {spaced}"])
def test_lists_of_any_length_are_refused_until_their_format_is_named(save, line):
    ratings = RATINGS[RATINGS.index % 8 <= RATINGS["user_id"] % 8]
    lists = ratings.groupby("user_id")["item_id"].agg(lambda items: list(map(str, items)))
    lines = [
        line.format(user=user, spaced=" ".join(ids), commas=",".join(ids), count=len(ids))
        for user, ids in lists.items()
    ]
    data = CLEAN | {"interactions": save("\n".join(lines), "train.txt")}
    with pytest.raises(InputError):
        load(data)
    found = load(given(data, "interactions", format="lists", starts_with="count" if "count" in line else None)).events
    assert sorted(np.bincount(found.user)) == sorted(map(len, lists)) and len(found.item) == len(ratings)


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("dept", [3, 12, 40], "category"),
        ("brandNo", [3, 12, 40], "category"),
        ("x", ["007", "012", "140"], "category"),
        ("x", [1143, 1294, 2207], "category"),
        ("x", [1995, 2001, 2017], "number"),
        ("number_of_pages", [1143, 1294, 2207], "number"),
        ("num_pages", [3, 12, 40], "number"),
        ("price", [1143, 1294, 2207], "number"),
        ("x", [["It is made by hand, with care."], ["Wash it cold.", "Do not iron it at all."]], "text"),
        ("x", ["['It is made by hand, with care.']", "['Wash it cold.', 'Do not iron it at all.']"], "text"),
        ("x", [["Clothing, Shoes & Jewelry", "Men"], ["Home & Kitchen"]], "tags"),
        ("x", [[3], [4, 9], [1, 2, 3]], "tags"),
    ],
)
def test_codes_are_not_quantities_and_sentences_are_not_tags(name, cells, kind):
    assert feature(load(with_items(**{name: cells * (60 // len(cells))})), name).kind == kind


@pytest.mark.parametrize("spell", [json.dumps, repr])
def test_objects_that_a_csv_file_spells_are_fields_too(save, spell):
    cells = [spell([{"name": name} for name in genres.split("|")]) for genres in ITEMS["genres"]]
    dataset = load(CLEAN | {"items": save(GENRES.assign(genres=cells))})
    assert_same(dataset, load(CLEAN))
    assert dataset.categories.tolist() == load(CLEAN).categories.tolist()


def test_a_column_that_holds_fields_can_still_be_named_whole():
    data = with_items(details=[{"a": "red"}] * 60) | {"features": {"details": "text"}}
    assert load(data).features[0].values[0] == "{'a': 'red'}"
    recbole = {
        key: str(SHAPES / "recbole" / name) for key, name in (("interactions", "shop.inter"), ("items", "shop.item"))
    }
    named = {"user": "user_id:token", "item": "item_id:token", "features": {"class:token_seq": "category"}}
    assert load(recbole | named).features[0].values[0] == ("lighting toys",)


@pytest.mark.parametrize("header", ['"item_id:token"\t"class:token_seq"', "Shop\n\nITEM_ID:TOKEN\tCLASS:TOKEN_SEQ"])
def test_a_recbole_header_counts_however_it_was_saved(save, header):
    rows = (SHAPES / "recbole" / "shop.item").read_text().partition("\n")[2]
    assert_same(load(CLEAN | {"items": save(f"{header}\n{rows}")}), load(CLEAN))


def test_a_property_spelled_in_another_case_is_the_same_property():
    rows = GENRES.rename(columns={"genres": "value"}).assign(key=["Genres"] + ["genres"] * 59)
    dataset = load(CLEAN | {"items": rows, "long": {"key": "key", "value": "value"}})
    assert_same(dataset, load(CLEAN))
    assert list(dataset.settings.features) == ["genres"]


def test_new_vectors_come_from_a_column_or_the_file_beside_and_never_by_the_old_order(save, tmp_path):
    vectors = {"v": {"kind": "vector", "path": str(SHAPES / "npy-vectors" / "vectors.npy")}}
    dataset, new = load(CLEAN | {"features": vectors}), save(GENRES.assign(item_id=GENRES["item_id"] + 100), "new.csv")
    with pytest.raises(InputError, match=r"no vectors for feature 'v'.*new\.v\.npy"):
        read_new_items(dataset, new)
    np.save(tmp_path / "new.v.npy", own := RNG.normal(size=(60, 12)).astype(np.float32))
    for source in (new, pd.read_csv(new).assign(v=list(own))):
        np.testing.assert_array_equal(read_new_items(dataset, source).features[0].values, own)
