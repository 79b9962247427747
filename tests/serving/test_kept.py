"""Models that an earlier version saved still load, and give the scores that they gave."""

import inspect
import json

import numpy as np
import pandas as pd
import pytest

import coldray
from coldray.packing.tags import TAGS
from tests.serving.record import KEPT, fields

pytestmark = pytest.mark.parametrize("folder", sorted(KEPT.iterdir()), ids=lambda folder: folder.name)


def test_kept_models_give_the_scores_and_the_lists_that_they_gave(folder):
    ids = {"user_id": str, "item_id": str}
    for name, then in pd.read_csv(folder / "scores.csv", dtype=ids).groupby("model"):
        now = coldray.load_model(folder / name).scores(folder / "new.csv")
        np.testing.assert_allclose(now.loc[then["user_id"]], then[now.columns], rtol=1e-4, atol=1e-5, err_msg=name)
    now = coldray.load_model(folder / "launch").lists(folder / "new.csv")
    pd.testing.assert_frame_equal(now, pd.read_csv(folder / "lists.csv", dtype=ids), check_dtype=False, atol=1e-5)


def test_every_tag_still_takes_the_fields_that_it_was_saved_with_and_needs_no_other(folder):
    for tag, then in json.loads((folder / "fields.json").read_text()).items():
        assert set(then) <= set(fields()[tag]), tag
        if isinstance(TAGS[tag], type):
            inspect.signature(TAGS[tag]).bind(**dict.fromkeys(then))
