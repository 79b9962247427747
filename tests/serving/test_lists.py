import numpy as np
import pandas as pd
import pytest

import coldray
from tests.support import SMALL_ALS, cli, flat, quick


class Popular:
    def fit(self, warm, rng):
        return coldray.Scores.product(np.ones((warm.users, 1)), warm.popularity[None])


@pytest.fixture(scope="module")
def launch(shop):
    settings = {"scenario": "launch", "windows": 2, "released": None}
    return quick(shop[:2], methods=["linmap", "content_knn"], donors=[SMALL_ALS, Popular()], **settings)


def test_a_whole_list_has_the_donors_best_unseen_items_and_then_the_slots(launch, shop, tmp_path):
    model = launch.fit("Popular/linmap", policy="slots=2", out=tmp_path / "model")
    shop[2].to_csv(tmp_path / "new.csv", index=False)
    command = ["predict", tmp_path / "model", tmp_path / "new.csv", "--whole-list", "--out", tmp_path / "lists.parquet"]
    assert cli(*command).exit_code == 0
    served, popularity = pd.read_parquet(tmp_path / "lists.parquet"), shop[0]["item_id"].value_counts()
    assert served.query("new")["item_id"].tolist() == model.predict(shop[2], by="user", top=2)["item_id"].tolist()
    for user, own in served.groupby("user_id"):
        unseen = popularity.drop(shop[0].query("user_id == @user_id", local_dict={"user_id": int(user)})["item_id"])
        assert own["new"].tolist() == [False] * 8 + [True] * 2 and own["rank"].tolist() == list(range(1, 11))
        assert unseen[own["item_id"][:8]].tolist() == unseen[:8].tolist()
    assert "Drop --top" in flat(cli(*command, "--top", 3).output)
    for policy, cause in (("slots=11", "up to slots=10"), ("blend", "--policy blend")):
        with pytest.raises(coldray.InputError, match=cause):
            model.lists(shop[2], policy=policy)


def test_a_model_has_the_donor_and_the_policy_of_the_verdict(launch, shop):
    verdict = launch.verdict
    model = launch.fit(verdict.entry)
    assert model.card["whole_lists"] == {"donor": verdict.donor, "policy": verdict.policy, "length": 10}
    with pytest.warns(UserWarning, match="The donor ranks them"):
        served = model.lists(
            pd.concat([shop[2].head(1), shop[1][shop[1]["item_id"].isin(shop[0]["item_id"])]]), policy="slots=3"
        )
    assert not served.duplicated(["user_id", "item_id"]).any() and set(served.query("new")["item_id"]) == {"000"}
    assert set(served.groupby("user_id").size()) == {10}


def test_a_blend_is_learnt_and_saved_and_no_list_depends_on_who_else_is_asked_for(launch, shop, tmp_path):
    expected = launch.fit("content_knn", policy="blend", out=tmp_path).lists(shop[2]).query("user_id == '5'")
    found = coldray.load_model(tmp_path).lists(shop[2], users=[5])
    pd.testing.assert_frame_equal(found, expected.reset_index(drop=True))
