from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from threadpoolctl import threadpool_info, threadpool_limits

import coldray
from coldray.cli import main
from tests.support import quick


@pytest.fixture(scope="module")
def launch(tables):
    """The tables before 30 items are launched, those items, and who will like them."""
    interactions, items = (table.assign(item_id=table["item_id"].map("{:04}".format)) for table in tables)
    new = interactions["item_id"] < "0030"
    return (interactions[~new], items.iloc[30:]), items.iloc[:30], interactions[new].astype(str)


@pytest.mark.parametrize("method", ["linmap", "stacking_plus", "ensemble"])
def test_the_top_users_of_a_new_item_like_it_more_often_than_others(launch, method):
    old, new, future = launch
    top = quick(old, methods=[method], tune=True, folds=2).predict(new, method=method, top=30)
    assert list(top.columns) == ["item_id", "user_id", "rank", "score"] and len(top) == 30 * 30
    assert len(top.merge(future)) / len(top) > 1.5 * len(future) / (30 * 300)


def test_when_the_baseline_wins_it_is_what_predicts_from_all_the_data(launch):
    old, new, _ = launch
    results = quick(old, methods=["random"])
    assert results.verdict.best == "none/grouped_most_popular_pers"
    top = results.predict(new, top=3, by="user")
    genres, new_genres = (items.set_index("item_id")["genres"].str.get_dummies() for items in (old[1], new))
    history = genres.loc[old[0]["item_id"]].groupby(old[0]["user_id"].astype(str).to_numpy()).sum()
    expected = history @ new_genres.reindex(columns=genres.columns, fill_value=0).T
    assert top["score"].tolist() == [expected.loc[user, item] for user, item in top[["user_id", "item_id"]].to_numpy()]
    np.testing.assert_array_equal(top.query("rank == 1")["score"], expected.max(axis=1))


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_the_command_writes_what_python_returns_under_the_users_own_ids(launch, tmp_path, suffix):
    paths = [tmp_path / f"{name}.csv" for name in ("interactions", "items", "new")]
    for table, path in zip((*launch[0], launch[1]), paths, strict=True):
        table.to_csv(path, index=False)
    results, out = quick(paths[:2], out=tmp_path / "out", tune=True), tmp_path / f"top.{suffix}"
    arguments = ["predict", tmp_path / "out", paths[2], "--out", out, "--top", "5", "--method", "linmap"]
    assert CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False).exit_code == 0
    written = pd.read_csv(out, dtype={"item_id": str, "user_id": str}) if suffix == "csv" else pd.read_parquet(out)
    assert written["item_id"][0] == "0000"
    pd.testing.assert_frame_equal(written, results.predict(paths[2], top=5, method="linmap"), check_dtype=False)


def test_a_loaded_study_of_dataframes_asks_for_them_again(launch, tmp_path):
    old, new, _ = launch
    expected = quick(old, out=tmp_path).predict(new)
    with pytest.raises(coldray.InputError, match="ran on DataFrames"):
        coldray.load(tmp_path).predict(new)
    assert coldray.load(tmp_path).predict(new, interactions=old[0], items=old[1]).equals(expected)


def test_items_that_are_not_new_are_warned_of_and_missing_columns_refused(launch):
    results = quick(launch[0])
    with pytest.warns(UserWarning, match="have interactions already"):
        results.predict(launch[0][1].head(3))
    with pytest.raises(coldray.InputError, match="price"):
        results.predict(launch[1].drop(columns="price"))


def test_ids_that_csv_has_to_guard_are_warned_of(launch, tmp_path):
    results, new = quick(launch[0]), launch[1].head(2).assign(item_id=["=a1", "b"])
    with pytest.warns(UserWarning, match="1 ids, such as '=a1'"):
        results.predict(new, top=1, out=tmp_path / "top.csv")
    assert pd.read_csv(tmp_path / "top.csv")["item_id"].tolist() == ["'=a1", "b"]


def test_no_input_is_overwritten_and_changed_tables_are_warned_of(launch, tmp_path):
    paths = [tmp_path / f"{name}.csv" for name in ("interactions", "items", "new")]
    for table, path in zip((*launch[0], launch[1]), paths, strict=True):
        table.to_csv(path, index=False)
    results = quick(paths[:2])
    for path in paths:
        with pytest.raises(coldray.InputError, match="one of the tables that are read"):
            results.predict(paths[2], out=path)
    with pytest.warns(UserWarning, match="'price' says nothing of 30 of 30"):
        results.predict(launch[1].assign(price=np.nan))
    launch[0][0].head(3_000).to_csv(paths[0], index=False)
    with pytest.warns(UserWarning, match="now has 3,000"):
        results.predict(paths[2])


class NanOnOneItem:
    def fit(self, train, rng):
        return lambda cold: np.full((train.warm.users, len(cold)), np.nan if len(cold) == 1 else 0.0)


def test_a_method_that_fails_when_refitted_gets_one_message_and_leaves_no_file(launch, tmp_path):
    results = quick(launch[0], methods=[NanOnOneItem()])
    with pytest.raises(coldray.InputError, match=r"NanOnOneItem failed: .*NaN"):
        results.predict(launch[1].head(1), method="NanOnOneItem", out=tmp_path / "top.csv")
    assert not list(tmp_path.iterdir())


class ScoresItsThreads:
    def fit(self, train, rng):
        threads = max(pool["num_threads"] for pool in threadpool_info())
        return lambda cold: np.full((train.warm.users, len(cold)), float(threads))


def test_a_refit_runs_on_one_thread_as_the_study_did(launch):
    results = quick(launch[0], methods=[ScoresItsThreads()])
    with threadpool_limits(2):
        assert set(results.predict(launch[1], method="ScoresItsThreads")["score"]) == {1}


class NeedsTwoCpus(ScoresItsThreads):
    needs = coldray.Needs(cpus=2)


class DonorOfItsThreads:
    needs = coldray.Needs(cpus=2)

    def fit(self, warm, rng):
        return np.full(warm.weights.shape, float(max(pool["num_threads"] for pool in threadpool_info())))


def test_a_refit_gives_a_method_and_a_donor_a_thread_for_each_cpu_that_they_need(launch):
    methods = [NeedsTwoCpus(), "knn_score_avg"]
    results = quick(launch[0], methods=methods, donors=[DonorOfItsThreads()], folds=2, cpus=2)
    with threadpool_limits(1):
        for method in ("NeedsTwoCpus", "knn_score_avg"):
            np.testing.assert_allclose(results.predict(launch[1], method=method)["score"], 2, rtol=1e-5)


class CountsItsWarmItems:
    """Takes validation items where there are any, and does without them otherwise."""

    needs_donor = False

    def fit(self, train, rng):
        with suppress(coldray.Unsupported):
            assert len(train.validation.content)
        return lambda cold: np.full((train.warm.users, len(cold)), float(len(train.warm.content)))


def test_a_method_that_can_do_without_validation_items_is_refitted_on_all_the_data(launch):
    old, new, _ = launch
    top = quick(old, methods=[CountsItsWarmItems()], folds=2).predict(new, method="CountsItsWarmItems")
    assert set(top["score"]) == {old[0]["item_id"].nunique()}
