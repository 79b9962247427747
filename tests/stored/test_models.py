"""The models that a release saved load, and give the scores and lists that they gave."""

import re

import numpy as np
import pandas as pd
import pytest

import coldray
from coldray.packing.tags import TAGS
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
        now = model.lists(folder / "new.csv", policy=policy).reset_index(drop=True)
        pd.testing.assert_frame_equal(now, then[now.columns].reset_index(drop=True), check_dtype=False, atol=1e-5)


def test_every_tag_is_in_a_stored_model():
    stored = set()
    for file in STORED.glob("*/models/*/*.npz"):
        with np.load(file) as arrays:
            stored.update(re.findall(r'"(?:class|function)": "([^"]+)"', arrays["tree"].tobytes().decode()))
    assert set(TAGS) <= stored
