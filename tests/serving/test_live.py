"""A model that is kept up to date, against the launch that replayed it."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import coldray
from coldray.scenarios.launch import whole_list
from tests.stored.record import STORED
from tests.support import SMALL_ALS, quick

pytestmark = pytest.mark.filterwarnings("ignore:The feature")


def moment(seconds):
    return pd.Timestamp(seconds, unit="s")


def ids(table):
    return table["item_id"].tolist()


def state_of(model, at):
    """Some whole rankings, which any difference in the state would move."""
    tables = [model.recommend(user, top=40, at=moment(at)) for user in (None, *range(0, 300, 15))]
    return pd.concat(tables, ignore_index=True)


def assert_same(one, other):
    pd.testing.assert_frame_equal(one, other, atol=1e-4)


def test_a_saved_model_that_is_fed_a_window_gives_the_lists_that_the_launch_scored(window, fresh, monkeypatch):
    scored, top_places = [], whole_list.top_places
    monkeypatch.setattr(
        whole_list, "top_places", lambda *given: scored.append((given[0], top_places(*given))) or scored[-1][1]
    )
    quick(window.tables, **window.study | {"methods": ["live"], "tune": True, "tune_donors": True})
    replay, (old, new) = [one for one in scored if len(one[1]) == 2][-1]
    served_users = np.sort(window.tables[0].query("rating >= 2")["user_id"].unique().astype(str))[replay.visits.users]
    expected, fed = -np.sort(-np.hstack([old.scores, new.scores]), axis=1)[:, :10], 0
    assert len(expected) > 500 and (expected > -50).all()
    for row in range(0, len(expected), 5):
        seen = np.searchsorted(window.later["timestamp"], replay.visits.times[row] / 1e6)
        fresh.update(window.later[fed:seen])
        served, fed = fresh.recommend(served_users[row], at=pd.Timestamp(replay.visits.times[row], unit="us")), seen
        np.testing.assert_allclose(served["score"], expected[row], atol=2e-3)


def test_one_at_a_time_in_a_batch_twice_and_through_a_save_the_events_give_one_state(window, fresh, tmp_path):
    rows, at = window.later.head(120), window.later["timestamp"].iloc[120]
    assert fresh.update(rows) == {
        "interactions": (taken := (rows["rating"] >= 2).sum()),
        "items": 0,
        "dropped": {"rows with a weight below min_weight": 120 - taken} if taken < 120 else {},
    }
    singly = coldray.load_model(window.folder)
    assert not state_of(singly, at).equals(state_of(fresh, at))
    for place, row in enumerate(rows.sample(frac=1, random_state=0).to_dict("records")):
        singly.update([row])
        if place == 60:
            singly.save(tmp_path)
            singly = coldray.load_model(tmp_path)
    assert singly.update(pd.concat([window.tables[0].query("timestamp < @at")] * 2))["interactions"] == 0
    assert_same(state_of(singly, at), state_of(fresh, at))


def test_an_items_score_is_the_same_in_a_list_of_all_and_under_any_filter(window, fresh):
    whole = fresh.recommend(3, top=999, at=(at := moment(window.start))).set_index("item_id")["score"]
    assert len(whole) > 120 and whole.is_monotonic_decreasing
    for filters in ({}, {"only": whole.index[-5:]}, {"exclude": whole.index[:100]}):
        some = fresh.recommend(3, at=at, **filters).set_index("item_id")["score"]
        np.testing.assert_allclose(some, whole[some.index], atol=1e-4)


def test_summed_rows_count_once_however_often_they_come(tables):
    model = quick(tables, scenario="launch", windows=2, duplicates="sum").fit("linmap", policy="raw")
    before = model.recommend(3, at="2030-01-01")
    assert model.update(tables[0])["dropped"] == {"rows that it holds already": 6_000}
    assert model.recommend(3, at="2030-01-01").equals(before)


def test_an_event_may_come_before_its_item_also_across_a_save(window, fresh, tmp_path):
    item, at = window.tables[1].head(1).assign(item_id="x", released=moment(window.start)), window.start + 100
    clicks = [{"user_id": user, "item_id": "x", "rating": 5, "timestamp": window.start + 50} for user in range(1, 15)]
    fresh.update(clicks)
    assert "x" not in ids(fresh.recommend(top=999, at=moment(at)))
    fresh.save(tmp_path)
    late, early = coldray.load_model(tmp_path), coldray.load_model(window.folder)
    late.update(items=item)
    early.update(clicks, item)
    assert_same(state_of(late, at), state_of(early, at))
    assert "x" in ids(late.recommend(top=999, at=moment(at))) and "x" not in ids(
        late.recommend(1, top=999, at=moment(at))
    )


def test_a_call_is_applied_whole_or_not_at_all_and_the_future_is_dropped(window, fresh):
    before, click = state_of(fresh, window.start), {"user_id": "u", "item_id": 3, "rating": 5}
    with pytest.raises(coldray.InputError, match="'rating', data row 2"):
        fresh.update([click, click | {"rating": "five"}], window.tables[1].head(1).assign(item_id="x"))
    assert fresh.update([click | {"timestamp": "2099-01-01"}])["dropped"] == {"rows dated in the future": 1}
    assert state_of(fresh, window.start).equals(before) and "x" not in ids(fresh.recommend(top=999))
    assert fresh.update([click])["interactions"] == 1 and fresh.recommend("u").attrs["known_user"]


def test_an_item_is_available_from_the_call_is_replaced_and_is_hidden_until_its_release(window, fresh):
    item = window.tables[1].head(1).assign(item_id="x", genres="unheard of").drop(columns="released")
    fresh.update([{"user_id": 1, "item_id": "x", "rating": 5}], item)
    assert ids(fresh.recommend(where={"genres": "Unheard Of"})) == ["x"]
    fresh.update(items=item.assign(genres="other"))
    assert not ids(fresh.recommend(where={"genres": "unheard of"})) and ids(fresh.recommend(only="x")) == ["x"]
    fresh.update(items=item.assign(released="2099-01-01"))
    assert not ids(fresh.recommend(only="x")) and ids(fresh.recommend(only="x", at="2099-02-01")) == ["x"]


def test_any_user_is_served_and_a_known_users_rows_give_their_list(window, fresh):
    at, rows = moment(window.start), window.tables[0].query("user_id == 7 and timestamp < @window.start")
    known, stranger = fresh.recommend(7, at=at), fresh.recommend("who", at=at)
    assert known.attrs["known_user"] and not stranger.attrs["known_user"] and ids(known) != ids(stranger)
    assert stranger.equals(fresh.recommend(at=at)) and known.equals(fresh.recommend("7", at=at))
    for same in (fresh.recommend(history=rows, at=at), fresh.recommend(7, history=rows.to_dict("records"), at=at)):
        assert_same(same, known)
    assert not set(ids(fresh.recommend(history=ids(known)[:3], at=at))) & set(ids(known)[:3])
    assert fresh.recommend(at=at).equals(stranger)


def test_low_ratings_and_returns_mask_and_rows_that_where_leaves_out_do_not(tables):
    log = tables[0].assign(kind="buy", quantity=1)
    model = quick(
        (log, tables[1]), scenario="launch", windows=2, where={"kind": "buy"}, min_weight=2, quantity="quantity"
    ).fit()
    low, returned, viewed = ids(model.recommend("u"))[:3]
    rows = [(low, 1, 1, "buy"), (returned, 5, -1, "buy"), (viewed, 5, 1, "view")]
    model.update(pd.DataFrame(rows, columns=["item_id", "rating", "quantity", "kind"]).assign(user_id="u"))
    assert {low, returned, viewed} & set(ids(model.recommend("u", top=999))) == {viewed}


def test_filters_apply_before_the_cut_and_change_no_score(window, fresh):
    at, items = moment(window.start), window.tables[1].astype({"item_id": str}).set_index("item_id")
    whole = fresh.recommend(7, top=30, at=at).set_index("item_id")["score"]
    some = fresh.recommend(7, only=[*whole.index[20:], "unknown"], exclude=whole.index[20], at=at)
    assert ids(some) == whole.index[21:].tolist() and some["score"].tolist() == whole[21:].tolist()
    wanted = fresh.recommend(7, where={"Genres": ["action", "drama"]}, at=at)
    assert len(wanted) == 10 and items.loc[ids(wanted), "genres"].str.contains("action|drama").all()
    assert fresh.recommend(7, only=[]).empty and fresh.recommend(7, new=True)["new"].all()
    with pytest.raises(coldray.InputError, match="Did you mean 'genres'"):
        fresh.recommend(7, where={"genre": "action"})


def test_without_release_dates_one_place_goes_to_an_item_without_an_event(tables):
    results = quick(
        tables, scenario="launch", windows=2, released=None, methods=["live", "linmap"], features={"genres": "tags"}
    )
    model, new = results.fit("live"), tables[1].head(5).assign(item_id=list("abcde"))
    model.update(items=new)
    best = ids(model.recommend(7, slots=5, only=list("abcde")))[:3]
    assert set(best) <= set(model.scores(new, users=[7]).iloc[0].nlargest(5).index) and len(best) == 3
    assert [[one for one in ids(model.recommend(7, slots=slots)) if one.isalpha()] for slots in (None, 0, 3)] == [
        best[:1],
        [],
        best,
    ]
    assert len(model.recommend(7, slots=0, only=list("abcde"))) == 5


def test_where_warm_items_run_out_new_ones_fill_the_list(tables):
    model = quick(tables, scenario="launch", windows=2).fit("linmap", policy="none")
    model.update(items=tables[1].head(3).assign(item_id=list("abc")))
    assert model.recommend("u", only=[5, *"abc"])["new"].tolist() == [False, True, True, True]


def test_a_model_whose_feed_stopped_long_ago_gives_nearly_the_lists_of_its_last_day(window, fresh):
    then, now = (set(ids(fresh.recommend(7, at=at, exclude=window.unreleased))) for at in (moment(window.start), None))
    assert len(then & now) >= 7


def test_similar_goes_by_content_at_first_and_by_behaviour_as_events_arrive(window, fresh):
    items = window.tables[1]
    twin, other = items.query("item_id not in @window.unreleased").iloc[[0, -1]]["item_id"].astype(str)
    fresh.update(items=items[items["item_id"] == int(twin)].assign(item_id="x"))
    assert ids(fresh.similar("x"))[0] == twin and twin not in ids(fresh.similar("x", exclude=twin))
    fresh.update([{"user_id": f"u{user}", "item_id": item, "rating": 5} for user in range(60) for item in ("x", other)])
    assert ids(fresh.similar("x", top=2)) == [other, twin]


def test_the_parts_of_an_explanation_sum_to_the_score_and_name_the_history(window, fresh):
    at = moment(window.start)
    first = fresh.recommend(7, at=at).iloc[0]
    why = fresh.explain(7, first["item_id"], at=at)
    assert sum(why.signals.values()) == pytest.approx(first["score"], abs=1e-4) and len(why.signals) > 10
    assert why.history and set(map(int, why.history)) <= set(window.tables[0].query("user_id == 7")["item_id"])


def test_calls_are_safe_from_many_threads_during_updates(window, fresh):
    def work(row):
        fresh.update(
            [row], window.tables[1].head(1).assign(item_id=f"x{row['user_id']}") if row["rating"] == 5 else None
        )
        return len(fresh.recommend(row["user_id"]))

    rows, serial = window.later.head(80).to_dict("records"), coldray.load_model(window.folder)
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(work, rows)) == {10}
    serial.update(rows)
    only = {"only": window.tables[1]["item_id"], "at": moment(rows[-1]["timestamp"] + 1)}
    assert_same(fresh.recommend(7, **only), serial.recommend(7, **only))


def test_a_model_of_a_plain_run_ranks_what_update_gave_it_and_folds_a_stranger_in(results, shop):
    model = results.fit("linmap")
    assert model.recommend(7).empty
    model.update(items=shop[2])
    assert ids(model.recommend(7)) == ids(model.predict(shop[2], by="user", top=10, users=[7]))
    own = model.recommend(history=shop[0].query("user_id == 7"), top=20).set_index("item_id")["score"]
    assert own.corr(model.scores(shop[2], users=[7]).iloc[0]) > 0.95


@pytest.mark.parametrize("name", ["launch", "ensemble", "linmap"])
def test_a_model_of_format_1_takes_updates_and_recommends(name, tmp_path):
    model, new = coldray.load_model(STORED / "0.2.0" / "models" / name), STORED / "0.2.0" / "models" / "new.csv"
    model.update(items=new)
    best = ids(model.recommend(3, new=True))
    assert (
        best == model.scores(new, users=[3]).iloc[0].nlargest(3).index.tolist()
        and len(model.recommend("who", new=True)) == 3
    )
    model.update([{"user_id": 3, "item_id": best[0]}])
    model.save(tmp_path)
    again = coldray.load_model(tmp_path)
    assert ids(again.recommend(3, new=True)) == best[1:] and len(again.recommend(3)) == (10 if name == "launch" else 2)
    assert again.explain(3, best[1]).signals and len(again.similar(best[0], only=best)) == 2


def test_under_the_blend_of_format_1_an_items_places_do_not_depend_on_the_others_offered():
    model = coldray.load_model(STORED / "0.2.0" / "models" / "launch")
    chances = model._parts.served[0].chances
    alone, among = (chances.new.chances(np.array([scores]), chances.warm)[0][0, 0] for scores in ([0.1], [0.1, -5.0]))
    assert float(alone) == pytest.approx(float(among))


def test_a_model_that_was_fitted_without_times_takes_events_too(tables):
    model = quick(tables, scenario="launch", time=None, folds=2, donors=[SMALL_ALS]).fit("linmap", policy="blend")
    first = ids(model.recommend(7))
    model.update([{"user_id": 7, "item_id": first[0], "rating": 5}])
    assert first[0] not in (after := ids(model.recommend(7))) and len(set(first) & set(after)) > 6
