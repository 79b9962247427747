import numpy as np
import pandas as pd
import pytest

import coldray
from coldray.trials.audit import known_digest
from tests.support import plan_of, quick, split_of

T = 1_700_000_000


def events():
    """Old items 0 to 9, item 10 first seen at T, and items 11 to 16 first seen at T + 1 or T + 2."""
    rows = [(user, item, 1, T - 1_000 + 10 * item + user) for item in range(10) for user in range(6)]
    rows += [(0, 10, 1, T), (1, 10, 1, T + 1), (0, 0, 5, T + 2)]
    rows += [(item % 6, item, 1, T + 1 + item % 2) for item in range(11, 17)]
    return pd.DataFrame(rows, columns=["user", "item", "rating", "timestamp"])


ITEMS = pd.DataFrame({"item": range(17), "genres": ["a", "b"] * 8 + ["a"]})


def temporal(interactions, cutoff=T + 1, items=ITEMS, data=None, **split):
    return plan_of(
        (interactions, items), split={"kind": "temporal", "cutoff": cutoff, "folds": 2, **split}, **data or {}
    )


def ids(plan, items):
    return set(plan.dataset.item_ids[items].astype(int))


def iso(seconds):
    return pd.to_datetime(seconds, unit="s", utc=True).dt.tz_convert("Asia/Kolkata").map(pd.Timestamp.isoformat)


def test_each_event_is_on_one_side_of_the_cutoff_however_time_is_written():
    table = events()
    plans = [
        temporal(table),
        temporal(table.assign(timestamp=table["timestamp"] * 1_000), cutoff=(T + 1) * 1_000),
        temporal(table.assign(timestamp=iso(table["timestamp"])), cutoff="2023-11-14T23:13:21+01:00"),
    ]
    assert len({plan.fingerprint for plan in plans}) == 1
    interactions = plans[0].scenario.interactions(0)
    assert (interactions.history.nnz, interactions.test.nnz) == (61, 8)
    assert ids(plans[0], plans[0].scenario.eligible) == set(range(11, 17))


def test_a_late_event_never_adds_to_an_early_pair():
    assert temporal(events(), data={"duplicates": "sum"}).scenario.interactions(0).history.max() == 1


def test_the_newest_old_items_validate_with_labels_from_before_the_cutoff():
    plan = temporal(events(), validation=0.15)
    assert ids(plan, plan.first.validation) == {9, 10}
    assert split_of(plan)[0].validation.labels.nnz == 7


def test_new_items_outside_the_fold_are_excluded():
    plan = temporal(events())
    assert len(plan.first.test) == 3
    assert ids(plan, np.r_[plan.first.warm, plan.first.validation]) == set(range(11))


def test_an_item_appears_at_its_first_row_even_if_that_is_dropped():
    table = pd.concat([events(), pd.DataFrame([(None, 11, 1, T - 5)], columns=events().columns)])
    plan = temporal(table)
    assert ids(plan, plan.scenario.eligible) == set(range(12, 17))


def test_a_release_date_decides_before_the_first_row():
    released = ITEMS.assign(released=["2020-01-01"] * 10 + ["2024-01-01"] * 6 + ["2020-01-01"])
    plan = temporal(events(), items=released, data={"features": {"genres": "category"}})
    assert ids(plan, plan.scenario.eligible) == set(range(10, 16))
    assert 10 not in ids(plan, plan.first.warm)


def test_a_horizon_keeps_only_early_labels():
    table = pd.concat([events(), pd.DataFrame([(3, 11, 1, T + 3 * 86_400)], columns=events().columns)])
    labels = [temporal(table, horizon=horizon).scenario for horizon in (None, 5, "2 days", "2d", "1 hour")]
    assert [p.interactions(0).test[:, p.eligible].nnz for p in labels] == [7, 7, 6, 6, 6]


def test_a_share_as_the_cutoff_makes_that_share_of_the_items_new(tables):
    plan = plan_of(tables, split={"kind": "temporal", "cutoff": 0.25})
    assert len(plan.scenario.eligible) == pytest.approx(60, abs=1)


def test_few_users_are_warned_of_and_a_cutoff_outside_the_data_is_refused():
    assert any("users can be evaluated" in warning for warning in temporal(events()).warnings)
    with pytest.raises(coldray.InputError, match="2030-01-01 leaves no new item"):
        temporal(events(), cutoff="2030-01-01")


def test_rewriting_the_future_changes_nothing_that_is_learnt_from(tables):
    interactions, cutoff = tables[0].copy(), pd.Timestamp("2023-03-01").timestamp()
    late = interactions["timestamp"] >= cutoff
    interactions.loc[late, "user_id"] = np.random.default_rng(0).integers(400, size=late.sum(), dtype=np.int32)
    interactions.loc[late, "rating"] = 9
    split = {"kind": "temporal", "cutoff": "2023-03-01"}
    before, after = (split_of(plan_of((table, tables[1]), split=split))[0] for table in (tables[0], interactions))
    assert known_digest(before) == known_digest(after)


def test_online_retail_has_451_new_products_from_june(real_data):
    folder = real_data / "online-retail"
    split = {"kind": "temporal", "cutoff": "2011-06-01"}
    results = quick((folder / "sales.csv.gz", folder / "products.csv"), split=split, methods=["content_knn"])
    assert results.cells().query("method == 'content_knn'")["candidates"].sum() == 451
