"""Each folder of `shapes` holds the tables of `clean` in a shape that people really have."""

import json
from contextlib import nullcontext
from functools import cache

import numpy as np
import pandas as pd
import pytest

import coldray
from coldray.api.studies import read_study
from coldray.ingest.load import load_dataset
from coldray.ingest.new_items import ItemSettings, read_new_items
from coldray.results.study_copy import study_text
from coldray.study.config.file import parse_study, read_study_file
from coldray.study.plan import make_plan
from tests.ingest.pasting import SHAPES, assert_same, load, told
from tests.support import cli

FOLDERS = sorted(folder.name for folder in SHAPES.iterdir() if folder.name != "clean")
WITH_KEYS = {
    "event-types": "where: {event: [purchase]}",
    "list-per-user": "`format: lists`",
    "long-items": "`long: true`",
    "npy-vectors": "a .npy file, under `features`",
    "property-rows": "`long: {key:",
    "ragged-row": "`bad_rows: skip`",
}


def study_of(folder, name="study.yaml"):
    return read_study_file(str(SHAPES / folder / name))


def numbers(study):
    return _numbers(json.dumps(study))


@cache
def _numbers(study):
    values = coldray.run(json.loads(study), serial=True, quiet=True).per_split()
    return values.set_index([column for column in values if column != "value"])["value"]


def assert_numbers_of_clean(study, folder):
    expected = numbers(study_of(folder, "same-as.yaml"))
    assert expected.notna().sum() > 100
    pd.testing.assert_series_equal(numbers(study), expected, rtol=0, atol=1e-6)


def test_there_are_eighteen_folders():
    assert len(FOLDERS) == 18


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_shape_gives_the_numbers_of_the_clean_tables(folder):
    assert_numbers_of_clean(study_of(folder), folder)


@pytest.mark.parametrize("folder", WITH_KEYS)
def test_without_its_key_a_shape_gets_a_message_that_names_it(folder):
    study = study_of(folder)
    tables = {key: study["data"][key] for key in ("interactions", "items")}
    bare = {key: table["path"] if isinstance(table, dict) else table for key, table in tables.items()}
    assert WITH_KEYS[folder] in told(bare)


@pytest.mark.parametrize("folder", FOLDERS)
def test_the_saved_study_and_new_items_are_read_as_the_first_time(folder):
    plan = make_plan(read_study(study_of(folder)))
    assert_same(load(parse_study(study_text(plan).encode(), "saved")["data"]), plan.dataset)
    saved = ItemSettings.model_validate(json.loads(json.dumps(ItemSettings.of(plan.dataset).model_dump(mode="json"))))
    with pytest.warns() if folder == "stray-quotes" else nullcontext():
        new = read_new_items(saved, plan.study.data.items.path)
    for one, known in zip(new.features, plan.dataset.features, strict=True):
        np.testing.assert_array_equal(one.values, known.values)


@pytest.mark.parametrize(
    ("folder", "keys"),
    [
        ("flag-columns", {}),
        ("embedding-columns", {}),
        ("codes-as-numbers", {}),
        ("other-names", {}),
        ("repeated-item", {}),
        ("nested-fields", {}),
        ("sentence-lists", {}),
        ("event-types", {}),
        ("npy-vectors", {}),
        ("long-items", {"long": True}),
        ("property-rows", {"long": {"key": "property", "value": "value"}}),
    ],
)
def test_dataframes_have_the_same_shapes(folder, keys):
    data = study_of(folder)["data"]
    path = data["items"]["path"] if keys else data["items"]
    items = (pd.read_parquet if path.endswith(".parquet") else pd.read_csv)(path)
    frames = data | {"interactions": pd.read_csv(data["interactions"]), "items": items}
    dataset = load(frames | keys)
    assert_same(dataset, load(data))
    if folder != "npy-vectors":
        for one, known in zip(read_new_items(dataset, items[::-1]).features, dataset.features, strict=True):
            np.testing.assert_array_equal(one.values, known.values)


@pytest.mark.parametrize(
    ("folder", "keys"),
    [
        ("flag-columns", {"kind": "tags", "columns": ["garden", "kitchen", "lighting", "paper", "textile", "toys"]}),
        ("embedding-columns", {"kind": "vector", "columns": "emb_*"}),
    ],
)
def test_columns_can_be_named_by_hand(folder, keys):
    data = study_of(folder)["data"]
    assert_same(load(data | {"features": {"mine": keys}}), load(study_of(folder, "same-as.yaml")["data"]))


@pytest.mark.parametrize("folder", ["npy-vectors", "embedding-columns"])
def test_vectors_stay_one_dense_float32_array(folder):
    (vectors,) = load_dataset(read_study(study_of(folder)).data, need_time=False).features
    assert (vectors.values.dtype, vectors.values.shape) == (np.float32, (60, 12))


def test_check_counts_the_rows_in_and_used_with_each_reason_between():
    printed = " ".join(cli("check", "--full", SHAPES / "event-types" / "study.yaml").output.split())
    assert "interactions read 640 rows that `where` leaves out -320 used 320 items read 60 used 60" in printed
    printed = " ".join(cli("check", "--full", SHAPES / "ragged-row" / "study.yaml").output.split())
    assert "read 321 malformed rows -1 used 320" in printed and "line 21 has 1 field(s)" in printed
