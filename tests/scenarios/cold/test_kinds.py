import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import coldray
from coldray.metrics.spec import SIZES
from coldray.trials.roles import Role
from coldray.trials.strata import miss_chance, popularity_buckets
from tests.support import plan_of, quick, split_of


def catalogue(seed, items):
    """Long-tailed popularity, a rare category, items with two categories, and one without interactions."""
    rng = np.random.default_rng(seed)
    popularity = np.minimum(rng.zipf(1.6, items), 40)
    pairs = [(user, item) for item, n in enumerate(popularity) for user in rng.choice(40, n, replace=False)]
    genres = rng.choice(["a", "b", "a|b", "c", "rare|a"], items + 1, p=[0.4, 0.3, 0.15, 0.12, 0.03])
    table = pd.DataFrame({"item": range(items + 1), "genres": genres, "price": rng.random(items + 1)})
    return pd.DataFrame(pairs, columns=["user", "item"]), table


def bucket_counts(plan, items):
    strata = plan.scenario.strata
    return np.bincount(strata.bucket, strata.count(items))


CASES = given(st.integers(0, 10**6), st.integers(60, 200), st.integers(2, 7), st.sampled_from([0.1, 0.25]))


@CASES
def test_kfold_tests_each_eligible_item_once_and_balances_every_role(seed, items, folds, validation):
    plan = plan_of(
        catalogue(seed, items),
        stratify="joint" if seed % 3 else None,
        folds=folds,
        validation=validation,
        min_interactions=1 + seed % 2 * (items > 99),
    )
    eligible, strata = plan.scenario.eligible, plan.scenario.strata
    roles = np.array([plan.scenario.roles(seed, fold) for fold in range(folds)])
    np.testing.assert_array_equal((roles == Role.TEST).sum(axis=0), strata.of_item >= 0)
    assert (roles[:, strata.of_item < 0] <= Role.WARM).all()
    assert (roles[:, list(plan.dataset.item_ids).index(str(items))] == Role.EXCLUDED).all()
    shares = {Role.TEST: 1 / folds, Role.VALIDATION: validation, Role.WARM: 1 - 1 / folds - validation}
    for row in roles:
        for role, share in shares.items():
            found = bucket_counts(plan, eligible[row[eligible] == role])
            assert np.abs(found - share * bucket_counts(plan, eligible)).max() <= 1
    if seed % 3:
        assert np.ptp([strata.count(np.flatnonzero(row == Role.TEST)) for row in roles], axis=0).max() <= 1


@CASES
def test_a_proportional_holdout_gives_every_role_its_share_of_each_bucket(seed, items, tenths, validation):
    plan = plan_of(catalogue(seed, items), split={"kind": "holdout", "test": tenths / 10, "validation": validation})
    eligible, roles = plan.scenario.eligible, plan.scenario.roles(seed, 0)
    shares = {Role.TEST: tenths / 10, Role.VALIDATION: validation, Role.WARM: 1 - tenths / 10 - validation}
    for role, share in shares.items():
        found = bucket_counts(plan, eligible[roles[eligible] == role])
        assert np.abs(found - share * bucket_counts(plan, eligible)).max() <= 1


@given(st.integers(0, 10**6), st.sampled_from(["kfold", "holdout"]))
def test_each_interaction_is_only_in_the_set_of_its_item(seed, kind):
    interactions, items = catalogue(seed, 80)
    plan = plan_of((interactions, items), split={"kind": kind})
    axes, (known, task) = plan.scenario.axes(seed, 0), split_of(plan, seed)
    assume(known.validation)
    assert (
        len({*axes.warm, *axes.validation, *axes.test}) == 80 == len(axes.warm) + len(axes.validation) + len(axes.test)
    )
    users, ids = plan.dataset.user_ids[axes.users], plan.dataset.item_ids
    pairs = {(str(user), str(item)) for user, item in interactions.to_numpy()}
    assert set(users) == {user for user, item in pairs if item in ids[axes.warm]}
    sets = ((known.warm.weights, axes.warm), (known.validation.labels, axes.validation), (task.truth.labels, axes.test))
    for matrix, own in sets:
        found = {(users[row], ids[own][column]) for row, column in zip(*matrix.nonzero(), strict=True)}
        assert found == {(user, item) for user, item in pairs if item in ids[own] and user in users}
    assert task.common["size"][SIZES.index("users_without_history")] == len(
        {user for user, item in pairs if item in ids[axes.test]} - set(users)
    )


@settings(max_examples=15)
@given(st.integers(0, 10**6))
def test_a_split_depends_on_its_seed_and_not_on_the_order_of_rows(seed):
    tables = catalogue(seed, 80)
    plan, shuffled = plan_of(tables), plan_of([table.sample(frac=1, random_state=seed) for table in tables])
    assert plan.fingerprint == shuffled.fingerprint
    np.testing.assert_array_equal(plan.scenario.axes(seed, 1).test, shuffled.scenario.axes(seed, 1).test)
    assert set(plan.scenario.axes(seed, 1).test) != set(plan.scenario.axes(seed + 1, 1).test)


@given(st.lists(st.integers(1, 30), min_size=1, max_size=200), st.integers(1, 8))
def test_buckets_never_part_equal_popularities(popularity, most):
    popularity = np.array(popularity)
    bucket, names = popularity_buckets(popularity, most)
    assert set(bucket) == set(range(len(names))) and len(names) <= most
    for b, name in enumerate(names):
        low, high = int(name.split()[0]), int(name.split()[-1])
        np.testing.assert_array_equal(bucket == b, (low <= popularity) & (popularity <= high))


def test_popularity_one_can_stand_alone():
    assert popularity_buckets(np.array([1] * 6 + [2, 3, 9, 50]), 5)[1] == ("1", "2 to 3", "9 to 50")


def test_an_item_counts_under_its_rarest_category():
    interactions, items = catalogue(1, 200)
    plan = plan_of((interactions, items))
    strata, rare = plan.scenario.strata, items.loc[items["genres"] == "rare|a", "item"].astype(str)
    chosen = strata.category[strata.of_item[np.isin(plan.dataset.item_ids, rare) & (strata.of_item >= 0)]]
    assert {strata.category_names[c] for c in chosen} == {"rare"}


def test_cold_items_come_in_no_order_of_ids(tables):
    test = plan_of(tables).first.test
    assert abs(np.corrcoef(test, np.arange(len(test)))[0, 1]) < 0.4


def test_equally_popular_items_make_one_bucket_and_full_folds():
    interactions = pd.DataFrame(
        [((item + 3 * n) % 20, item) for item in range(50) for n in range(6)], columns=["user", "item"]
    )
    results = quick((interactions, pd.DataFrame({"item": range(50), "genres": list("ab") * 25})))
    assert set(results.buckets()["bucket"]) == {"6"}
    assert set(results.cells()["candidates"]) == {10}


def test_a_file_split_is_as_the_file_says(tables, tmp_path):
    roles = np.array(["Warm", "train", "warm", "val-cold", "TEST", "excluded"])[np.arange(240) % 6]
    pd.DataFrame({"item_id": range(240), "role": roles}).to_csv(tmp_path / "roles.csv", index=False)
    plan = plan_of(tables, split={"kind": "file", "path": tmp_path / "roles.csv"})
    used = set(tables[0]["item_id"])
    for items, remainders in ((plan.first.warm, (0, 1, 2)), (plan.first.validation, (3,)), (plan.first.test, (4,))):
        assert set(plan.dataset.item_ids[items].astype(int)) == {i for i in used if i % 6 in remainders}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1,test\n2,tset", "'tset' is no role"),
        ("1,test\n1,warm", "two roles"),
        ("i1,test\ni2,test", "not in the items table"),
    ],
)
def test_a_bad_roles_file_is_refused(tables, tmp_path, rows, message):
    (tmp_path / "roles.csv").write_text(f"item_id,role\n{rows}\n")
    with pytest.raises(coldray.InputError, match=message):
        plan_of(tables, split={"kind": "file", "path": tmp_path / "roles.csv"})


def test_too_few_eligible_items_are_refused(tables):
    with pytest.raises(coldray.InputError, match="5 folds need at least 10"):
        plan_of(tables, min_interactions=150)


def test_users_with_one_item_each_are_refused(tables):
    interactions = tables[0].assign(user_id=range(len(tables[0])))
    with pytest.raises(coldray.InputError, match="No user has both warm history"):
        plan_of((interactions, tables[1]))


def test_an_unstratified_draw_misses_a_rare_class_as_often_as_stated():
    missed = (np.random.default_rng(0).binomial(100, 0.01, 100_000) == 0).mean()
    assert miss_chance(0.01, 100) == pytest.approx(missed, abs=0.005)
