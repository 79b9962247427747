import numpy as np
import pandas as pd
import pytest

import coldray
from coldray.ranking.live_ranker import LiveRanker
from coldray.scenarios.launch import whole_list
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


def test_a_saved_live_ranker_gives_the_lists_that_the_next_window_of_a_launch_scores(tables, tmp_path, monkeypatch):
    (events, items), end = tables, pd.Timestamp("2023-06-01")
    events, items = events[events["timestamp"] < end.timestamp()], items[items["released"] < end]
    # One visit of each of some users, a second after the log's end, and an item that is released in between.
    last, users = events["timestamp"].max(), np.arange(20)
    fresh = items.head(1).assign(item_id=999, released=pd.Timestamp(last, unit="s"))
    items = items[items["item_id"].isin(events["item_id"])]
    later = pd.DataFrame({"user_id": users, "item_id": 999, "rating": 1, "timestamp": last + 1})
    cutoffs = ["2021-06-01", "2022-06-01", str(pd.Timestamp(last + 1, unit="s"))]
    study = {"scenario": "launch", "methods": ["live"], "gap": 0, "donors": [Popular()], "features": {"genres": "tags"}}
    # Both learn on all the visits of the window before.
    monkeypatch.setattr("coldray.scenarios.launch.base.EARLIER_VISITS", None)
    quick((events, items), cutoffs=cutoffs, **study).fit("live", out=tmp_path)
    model = coldray.load_model(tmp_path)
    assert isinstance(ranker := model._parts.lister.whole.ranker, LiveRanker) and ranker.weights
    served = model.lists(fresh, users=np.intersect1d(users, events["user_id"]))

    scored, top_places = [], whole_list.top_places
    monkeypatch.setattr(
        whole_list, "top_places", lambda *given: scored.append((given, top_places(*given))) or scored[-1][1]
    )
    quick((pd.concat([events, later]), pd.concat([items, fresh])), cutoffs=[*cutoffs[1:], "2023-07-01"], **study)
    (replay, _, _, _), (old, new) = next(one for one in reversed(scored) if len(one[1]) == 2)
    replayed = -np.sort(-np.hstack([old.scores, new.scores]), axis=1)[:, :10]
    known = replay.visits.timeline.rows[replay.visits.users]
    by_row = replayed[known >= 0][np.argsort(known[known >= 0])]
    np.testing.assert_allclose(served["score"].to_numpy().reshape(-1, 10), by_row, atol=0.02)
