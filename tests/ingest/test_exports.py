"""Each folder of `exports` has made-up tables in the shape of a real export, and in `clean` what they mean."""

import gzip
import json
import warnings
import zlib
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import feather, orc, parquet

import coldray
from coldray.errors import InputError
from tests.ingest.pasting import assert_same, each_offered, events, feature, followed, load, offered, told
from tests.support import cli

EXPORTS = Path(__file__).with_name("exports")
QUICK = {"methods": ["content_knn", "linmap"], "seeds": 1, "folds": 2, "tune": False, "serial": True, "quiet": True}


def tables(folder, interactions="interactions.csv", items="items.csv"):
    return {"interactions": str(EXPORTS / folder / interactions), "items": str(EXPORTS / folder / items)}


def clean(folder, items="items.csv"):
    return tables(f"{folder}/clean", items=items)


def numbers(data, **settings):
    return coldray.run({"data": data}, **QUICK | settings).per_split()["value"]


def assert_as_clean(data, expected):
    assert events(load(data, want_time=True)) == events(load(expected, want_time=True))
    pd.testing.assert_series_equal(numbers(data), numbers(expected), rtol=0, atol=1e-6)


@pytest.mark.parametrize(
    ("folder", "files", "said"),
    [
        ("anonymous-visitors", {}, "user_id, which is empty in 80% of the rows"),
        ("id-beside-sku", {}, "sku = id, which matches only 90%"),
        ("time-is-a-deadline", {}, "shipping_limit_date"),
        ("thumbs-down", {}, "is_recommended"),
        ("similar-items-leak", {}, "'similar_items' is left out, because it lists other items"),
        ("cjk-tag-marks", {}, "tags (tags)"),
        ("quoted-line-breaks", {}, "description (text)"),
        ("pandas-json", {"interactions": "interactions.json", "items": "items.json"}, "title (text)"),
        ("polars-frames", {"interactions": "interactions.parquet", "items": "items.parquet"}, "title (text)"),
    ],
)
def test_an_export_needs_no_setting_and_says_what_it_chose(folder, files, said):
    assert_as_clean(data := tables(folder, **files), clean(folder))
    reading = load(data).reading
    assert said in " ".join([*reading.guessed.values(), *reading.warnings])
    assert folder != "quoted-line-breaks" or not reading.warnings


def test_ids_are_joined_on_the_row_number_where_the_log_has_those():
    dataset = load(tables("id-beside-sku", "by_id.csv", "items_sku.csv"))
    assert dataset.settings.items_id == "id" and "sku" in dataset.reading.guessed["not item"]


def test_tags_are_parted_by_chinese_commas():
    assert_same(load(tables("cjk-tag-marks", items="items_comma.csv")), load(clean("cjk-tag-marks", "items_comma.csv")))


def test_a_list_of_similar_items_is_used_once_it_is_named():
    assert feature(load(tables("similar-items-leak") | {"features": {"similar_items": "tags"}}), "similar_items")


def test_variants_take_the_text_of_their_products_first_row():
    found, expected = load(tables("variant-rows")), load(clean("variant-rows"))
    assert found.reading.guessed["parent"] == "Handle" and events(found) == events(expected)
    assert {tuple(one.values) for one in found.features} == {tuple(one.values) for one in expected.features}


def test_variants_are_one_item_where_the_log_names_the_product():
    dataset = load(tables("variant-rows", "by_handle.csv"))
    assert len(dataset.item_ids) == 40 and all(feature(dataset, "Title").values)


def test_an_order_is_no_person_and_the_offered_join_finds_the_customer():
    message = told(data := tables("order-lines-advice"))
    assert "no person" in message and list(offered(message)) == ["join"]
    assert_as_clean(data | offered(message), clean("order-lines-advice"))


def test_short_dates_that_may_start_with_the_year_are_refused_with_each_layout():
    choices = each_offered(told(data := tables("year-first-short-dates"), need_time=True))
    read = [events(load(data | choice, need_time=True)) for choice in choices]
    assert len(read) == 2 and read[0] == events(load(clean("year-first-short-dates"), need_time=True)) != read[1]


@pytest.mark.parametrize(("name", "encoding"), [("items.csv", "cp932"), ("items_gbk.csv", "gb18030")])
def test_encodings_are_listed_and_never_guessed_and_check_shows_the_text(name, encoding):
    message = told(data := tables("encoding-advice", items=name))
    assert encoding in message and "latin" not in message.lower() and not offered(message)
    data["items"] = {"path": data["items"], "encoding": encoding}
    assert_same(dataset := load(data), load(clean("encoding-advice", name)))
    assert feature(dataset, "title").values[0] in str(coldray.check({"data": data}, methods=["random"]))


def test_lists_of_impressions_count_their_clicks():
    study = coldray.api.studies.read_study(EXPORTS / "impression-lists" / "study.yaml")
    assert_as_clean(dict(study.data.model_dump(include={"interactions", "items"})), clean("impression-lists"))
    assert "`columns`" in told(tables("impression-lists", "behaviors.tsv", "clean/items.csv"))


def test_check_names_the_tables_of_a_sqlite_file_and_its_lines_work():
    refused = cli("check", EXPORTS / "sqlite-file" / "shop.sqlite")
    assert_as_clean(offered(refused.stderr), clean("sqlite-file"))
    assert "with the tables" in told(tables("sqlite-file", "shop.sqlite", "shop.sqlite"))


@pytest.mark.parametrize("read", [pl.read_parquet, pl.scan_parquet, parquet.read_table])
def test_frames_of_other_libraries_go_wherever_a_table_does(read):
    files = tables("polars-frames", "interactions.parquet", "items.parquet")
    frames, plain = ({key: one(path) for key, path in files.items()} for one in (read, pd.read_parquet))
    assert_same(load(frames), load(plain))
    model = coldray.run({"data": frames}, **QUICK).fit("linmap")
    new = pd.DataFrame({"item_id": ["new"], "category": "toys", "title": "wood toys"})
    pd.testing.assert_frame_equal(model.predict(pl.from_pandas(new)), model.predict(new))
    history = pd.DataFrame({"item_id": plain["items"]["item_id"][:3]})
    pd.testing.assert_frame_equal(*(model.recommend(history=one) for one in (pl.from_pandas(history), history)))


def test_polars_types_are_read_as_pandas_are():
    items = pd.read_csv(clean("polars-frames")["items"]).assign(tags=lambda items: items["title"].str.split())
    typed = pl.from_pandas(items).with_columns(
        pl.col("category").cast(pl.Categorical), pl.struct("title").alias("more")
    )
    data = clean("polars-frames")
    assert_same(load(data | {"items": typed}), load(data | {"items": items.assign(more_title=items["title"])}))


@pytest.mark.parametrize("name", ["items.arrow", "items.feather", "stream", "polars"])
def test_arrows_own_files_are_read(tmp_path, name):
    table, path = parquet.read_table(EXPORTS / "polars-frames" / "items.parquet"), tmp_path / name
    if name == "stream":
        with pa.ipc.new_stream(path, table.schema) as writer:
            writer.write(table)
    elif name == "polars":
        pl.from_arrow(table).write_ipc(path)
    else:
        feather.write_feather(table, path)
    assert_same(load(clean("polars-frames") | {"items": path}), load(clean("polars-frames")))


@pytest.mark.parametrize("orient", ["columns", "index", "split", "table", "records"])
@pytest.mark.parametrize("indent", [None, 2])
def test_pandas_json_is_read_in_each_orientation(tmp_path, orient, indent):
    data = clean("pandas-json")
    for key, path in data.items():
        pd.read_csv(path).to_json(tmp_path / f"{key}.json", orient=orient, indent=indent)
    assert_same(load({key: tmp_path / f"{key}.json" for key in data}), load(data))


@pytest.mark.parametrize("name", ["items.orc", "items.npy", "items.bin", "items.avro", "items.pdf"])
def test_no_binary_file_gets_advice_on_encodings(tmp_path, name):
    table, path = parquet.read_table(EXPORTS / "polars-frames" / "items.parquet"), tmp_path / name
    starts = {
        "npy": b"\x93NUMPY",
        "bin": bytes(range(256)),
        "avro": b"Obj\x01\x04\x16avro.schema\xb2",
        "pdf": b"%PDF-1.7\n%\xe2",
    }
    orc.write_table(table, path) if name == "items.orc" else path.write_bytes(starts[name[6:]])
    assert "encoding" not in (message := told(clean("polars-frames") | {"items": path})) and name in message


@pytest.mark.parametrize(
    ("kind", "mark"),
    [("Hudi", ".hoodie/a.commit"), ("Delta", "_delta_log/0.json"), ("Iceberg", "metadata/v1.metadata.json")],
)
@pytest.mark.parametrize("below", ["", "data"])
def test_a_table_that_keeps_old_versions_is_refused_by_name(tmp_path, kind, mark, below):
    for name in (mark, "data/part-0.parquet"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_bytes((EXPORTS / "polars-frames" / "interactions.parquet").read_bytes())
    assert kind in told(clean("polars-frames") | {"interactions": tmp_path / below})


@pytest.mark.parametrize(("suffix", "pack"), [("", bytes), (".gz", gzip.compress), (".deflate", zlib.compress)])
@pytest.mark.parametrize("kind", ["csv", "json"])
def test_sparks_parts_without_rows_are_passed_over(tmp_path, suffix, pack, kind):
    log = pd.read_csv((data := clean("pandas-json"))["interactions"])
    write = {
        "csv": lambda rows: rows.to_csv(index=False),
        "json": lambda rows: "\n".join(map(json.dumps, rows.to_dict("records"))),
    }
    for at, text in enumerate(["", *map(write[kind], (log[:0], log[:150], log[150:]))]):
        (tmp_path / f"part-0000{at}-c000.{kind}{suffix}").write_bytes(pack(text.encode()))
        (tmp_path / f".part-0000{at}-c000.{kind}{suffix}.crc").write_bytes(b"crc\0")
    assert_same(load(data | {"interactions": tmp_path}), load(data))


def test_a_uri_may_hold_spaces_and_any_letters(tmp_path):
    (tmp_path / "new ítems.csv").write_bytes(Path((data := clean("pandas-json"))["items"]).read_bytes())
    assert_same(load(data | {"items": f"file://{tmp_path}/new ítems.csv"}), load(data))


def test_no_list_holds_what_its_user_disliked():
    folder = EXPORTS / "disliked-served-again"
    results = coldray.run(
        folder / "study.yaml", scenario="launch", windows=2, methods=["linmap"], serial=True, quiet=True
    )
    with warnings.catch_warnings(action="ignore"):
        lists = results.fit(policy="slots=2").lists(folder / "new.csv")
    assert len(lists) > 300 and lists.merge(pd.read_csv(folder / "disliked.csv")).empty


def test_a_model_keeps_the_encoding_day_order_and_decimal_mark_of_its_study(tmp_path):
    folder = EXPORTS / "predict-forgets-format"
    coldray.run(folder / "study.yaml", **QUICK).fit("linmap", out=tmp_path / "model")
    model = coldray.load_model(tmp_path / "model")
    for new in folder.glob("new*.csv"):
        pd.testing.assert_frame_equal(model.predict(new), model.predict(folder / "clean" / "new.csv"))


def test_a_feature_that_says_nothing_of_new_items_is_named():
    folder = EXPORTS / "predict-quiet-inputs"
    model = coldray.run({"data": tables(folder)}, **QUICK).fit("linmap")
    for name, silent in (("new_unknown_words.csv", 5), ("new_misspelt.jsonl", 4)):
        with pytest.warns(UserWarning, match=f"'title' says nothing of {silent} of 5"):
            model.predict(folder / name)
    with warnings.catch_warnings(action="error"):
        model.predict(folder / "new.csv")


def test_the_order_of_the_features_changes_no_number():
    features = {"title": "text", "category": "category", "price": "number"}
    data = tables("predict-quiet-inputs")
    assert numbers(data | {"features": features}).equals(numbers(data | {"features": dict(reversed(features.items()))}))


def test_a_join_that_would_multiply_rows_is_refused_and_unmatched_rows_are_counted():
    data, orders = tables("order-lines-advice"), pd.read_csv(EXPORTS / "order-lines-advice" / "orders.csv")
    with pytest.raises(InputError, match="would multiply"):
        load(data | {"join": pd.concat([orders, orders[:1].assign(customer_id="other")])})
    assert "rows have no 'order_id'" in told(data | {"join": orders[5:]})
    renamed = data | {"join": orders.rename(columns={"order_id": "ref"})}
    assert "`join_on" in told(renamed)
    assert_same(load(renamed | {"join_on": {"order_id": "ref"}}), followed(data))
