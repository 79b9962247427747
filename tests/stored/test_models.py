"""The models that a release saved load, and give the scores and lists that they gave."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import coldray
from coldray.serving.migrations import migrated
from coldray.serving.schema import SCHEMA
from coldray.serving.serialization import saved_fields
from tests.stored.record import STORED

FOLDERS = sorted(STORED.glob("*/models"))
IDS = {"user_id": str, "item_id": str}


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.parent.name)
def test_stored_models_give_their_scores(folder):
    for name, then in pd.read_csv(folder / "scores.csv", dtype=IDS).groupby("model"):
        now = coldray.load_model(folder / name).scores(folder / "new.csv")
        np.testing.assert_allclose(now.loc[then["user_id"]], then[now.columns], rtol=1e-4, atol=1e-5, err_msg=name)


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.parent.name)
def test_a_stored_launch_model_gives_its_lists(folder):
    model = coldray.load_model(folder / "launch")
    for policy, then in pd.read_csv(folder / "lists.csv", dtype=IDS).groupby("policy"):
        # The blend of format 1 now takes its quantiles from the warm items.
        if policy == "blend" and model.card["format_version"] == 1:
            continue
        now = model.lists(folder / "new.csv", policy=policy).reset_index(drop=True)
        pd.testing.assert_frame_equal(now, then[now.columns].reset_index(drop=True), check_dtype=False, atol=1e-5)


def test_every_tag_is_in_a_stored_model():
    stored = set()
    for card in STORED.glob("*/models/*/model.json"):
        written = json.loads(card.read_text())
        with np.load(card.with_name(written["arrays"])) as arrays:
            tree = migrated(json.loads(arrays["tree"].tobytes()), written["format_version"])
        stored.update(re.findall(r'"(?:class|function)": "([^"]+)"', json.dumps(tree)))
    assert set(SCHEMA) == stored


@pytest.mark.parametrize("tag", SCHEMA)
def test_the_schema_stores_every_field_of_its_class(tag):
    home = SCHEMA[tag].resolve()
    assert sorted(SCHEMA[tag].attribute_of.values()) == sorted(saved_fields(home) if isinstance(home, type) else [])


def test_a_stored_model_that_is_saved_again_gives_the_same_scores(tmp_path):
    for name in ("cut_words", "fixed_blend"):
        (model := coldray.load_model(FOLDERS[0] / name)).save(tmp_path)
        assert coldray.load_model(tmp_path).scores(FOLDERS[0] / "new.csv").equals(model.scores(FOLDERS[0] / "new.csv"))
