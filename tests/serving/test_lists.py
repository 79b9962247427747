import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import coldray
from coldray.core.scores import Listed
from coldray.linalg.top_k import top_items
from coldray.ranking import blend, lists
from coldray.ranking.blend import ChanceModel
from coldray.ranking.lister import Blend, Lister
from coldray.ranking.top_places import Judgments, top_places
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


@pytest.mark.parametrize("policy", ["none", "slots=2", "raw", "blend"])
def test_a_served_list_earns_what_the_study_counts_for_its_policy(policy):
    rng, k, users = np.random.default_rng(0), 5, np.arange(400)
    values = rng.random((400, 12), np.float32), rng.random((400, 4), np.float32)
    seen = rng.random((400, 12)) < 0.5
    labels = (rng.random((400, 12)) < 0.4 * values[0] ** 2) & ~seen, rng.random((400, 4)) < 0.5 * values[1] ** 2
    masks = seen, np.zeros((400, 4), bool)
    sides = [
        Judgments(users, sparse.csr_array(a * 1.0), sparse.csr_array(b * 1.0))
        for a, b in zip(labels, masks, strict=True)
    ]
    old, new = (top_places(Listed(own), side, k) for own, side in zip(values, sides, strict=True))
    learnt = Blend(ChanceModel.learn(old, np.ones(400)), ChanceModel.learn(new, np.ones(400)), 0.001, users)
    priorities = blend.priorities(learnt.old.chances(old, old), learnt.new.chances(new, new), learnt.of_items)
    counted = {
        "none": lists.with_slots(old, new, 0),
        "slots=2": lists.with_slots(old, new, 2),
        "raw": lists.by_score(old, new),
        "blend": lists.by_priority(old, new, *priorities),
    }[policy]

    lister = Lister(Listed(values[0]), sides[0].masked, k, learnt)
    items, scores = lister(
        users, lambda some: top_items([(np.arange(4), Listed(values[1][some]))], (400, 4), k), policy
    )
    filled = np.isfinite(scores)
    hits = np.take_along_axis(np.hstack(labels), items, 1) & filled
    np.testing.assert_allclose(hits @ (1 / np.log2(np.arange(2, 2 + k))), counted.gains.sum(axis=1))
    np.testing.assert_array_equal(((items >= 12) & filled).sum(axis=1), counted.new_places)
    assert counted.new_places.any() == (policy != "none")
