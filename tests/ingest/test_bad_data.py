"""Leaks, stray times, bots and low ratings, none of which may decide a result."""

import json

import numpy as np
import pandas as pd
import pytest

import coldray
from coldray.ingest.outliers import log_span
from coldray.utils.time_units import DAY
from tests.ingest.pasting import events, followed, load, told
from tests.support import cli, flat, plan_of, quick

YEAR_2099 = 4_070_908_800


def data(tables, **keys):
    return {"interactions": tables[0], "items": tables[1], **keys}


def means(results):
    return results.summary("ndcg@10")["mean"].tolist()


@pytest.fixture(scope="module")
def leaky(tables):
    return tables[0], tables[1].assign(zeal=tables[1]["item_id"].map(tables[0]["item_id"].value_counts()).fillna(0))


def test_a_guessed_column_that_counts_interactions_is_left_out_and_the_run_says_so(tables, leaky):
    assert means(quick(leaky)) == means(quick(tables))
    assert "'zeal' is left out as a leak" in told(data(leaky))


def test_a_leak_that_the_study_names_is_used_and_flagged_in_the_verdict_the_report_and_the_card(
    tables, leaky, tmp_path
):
    results = quick(leaky, features={"genres": "tags", "zeal": "number"}, out=tmp_path)
    [flag] = results.verdict.leaks
    assert "'zeal'" in flag and flag in results.verdict.sentence and results.fit().card["leaks"] == [flag]
    assert json.loads((tmp_path / "verdict.json").read_text())["leaks"] == [flag]
    assert "may give the answer away" in (tmp_path / "report.html").read_text().partition("</header>")[0]
    assert max(means(results)) > 1.2 * max(means(quick(tables, features={"genres": "tags"})))


@pytest.mark.parametrize(
    ("strays", "are_stray"),
    [
        ([36_500], True),
        ([1_300], True),
        ([1_010], False),
        ([-15_000] * 9_000, True),
        (np.arange(1_090, 1_120, 0.1), False),
    ],
)
def test_the_logs_body_ends_at_a_pause_that_is_long_for_the_few_times_beyond_it(strays, are_stray):
    body = np.random.default_rng(0).integers(1_000 * DAY, size=10_000)
    times = np.concatenate([body, np.multiply(strays, DAY).astype(np.int64)])
    kept = body if are_stray else times
    assert log_span(times) == (kept.min(), kept.max())


def test_a_row_of_2099_sets_no_clock_in_a_launch_or_its_model(tables):
    stray = (
        tables[0].head(1).assign(user_id=1, item_id=tables[0]["item_id"].value_counts().index[-1], timestamp=YEAR_2099)
    )
    clean, bad = (
        quick((log, tables[1]), scenario="launch", windows=2) for log in (tables[0], pd.concat([tables[0], stray]))
    )
    assert bad._reduction.manifest.design.moments == clean._reduction.manifest.design.moments
    assert any("1 row dated far outside" in one and "2099-01-01" in one for one in bad._reduction.manifest.warnings)
    one, other = (results.fit("none/trending").recommend()["item_id"].tolist() for results in (clean, bad))
    assert one == other


def test_rows_without_a_time_are_history_in_a_fit_and_it_says_so(tables, files, tmp_path):
    log = tables[0].assign(timestamp=tables[0]["timestamp"].mask(tables[0]["user_id"] == 7).astype("Int64"))
    log.to_csv(tmp_path / "log.csv", index=False)
    quick(files, scenario="launch", windows=2, out=tmp_path / "out")
    done = cli("fit", tmp_path / "out", "--interactions", tmp_path / "log.csv", "--out", tmp_path / "model")
    assert f"{(log['user_id'] == 7).sum()} rows without a time will count as history" in flat(done.output)
    model = coldray.load_model(tmp_path / "model")
    shown = model.recommend(7, top=240)
    assert shown.attrs["known_user"] and not set(shown["item_id"].astype(int)) & set(
        log.query("user_id == 7")["item_id"]
    )
    assert model.card["data"]["interactions"] == len(log)


def test_rows_without_a_time_betray_no_item_that_is_yet_to_appear(tables):
    log, items = tables
    is_late = log["item_id"].isin(items.nlargest(30, "released")["item_id"]) & (np.arange(len(log)) % 3 == 0)
    emptied, removed = log.assign(timestamp=log["timestamp"].mask(is_late)), log[~is_late]
    one, other = (quick((own, items), scenario="launch", windows=2) for own in (emptied, removed))
    assert is_late.sum() > 20 and means(one) == means(other)


@pytest.fixture(scope="module")
def with_bot(tables):
    return pd.concat([tables[0], tables[0].sample(3_000, random_state=0).assign(user_id=-1)]), tables[1]


def test_a_bot_is_set_aside_and_named_unless_the_study_keeps_it(tables, with_bot):
    warmup = {"scenario": "warmup", "reveal": [0, 1], "folds": 2}
    assert quick(with_bot, **warmup).warmup().equals(quick(tables, **warmup).warmup())
    assert "the user '-1' has 33% of the rows" in told(data(with_bot))
    assert len(followed(data(with_bot)).events.user) == 9_000


def test_a_heavy_user_counts_in_full_and_so_does_any_user_among_few(tables, with_bot):
    assert len(load(data((with_bot[0].head(6_600), tables[1]))).events.user) == 6_600
    few = with_bot[0].query("user_id < 50")
    assert len(load(data((few, tables[1]))).events.user) == len(few)


def test_null_is_no_user_unless_the_study_keeps_it(tables):
    log = pd.concat([tables[0], tables[0].head(200).assign(user_id="NULL")])
    assert events(load(data((log, tables[1])))) == events(load(data(tables)))
    assert "NULL" in load(data((log, tables[1]), keep_users="NULL")).user_ids


@pytest.mark.parametrize("launch", [{"windows": 2}, {"time": None, "folds": 2}])
def test_an_item_that_a_user_rated_low_is_in_no_list_evaluated_or_served(tables, launch):
    log, settings = tables[0], {"scenario": "launch", "min_weight": 4, **launch}
    low = log.query("rating < 4")
    plan = plan_of(tables, **settings)
    visits, period = (
        plan.scenario.trial(0, 1).tasks[1].sample.visits,
        plan.scenario.period(0, plan.snapshots[-1][1]._replace(stage="")),
    )
    rows, columns = np.nonzero(~visits.facing().is_barred(slice(None)))
    offered = pd.DataFrame(
        {"user_id": plan.dataset.user_ids[visits.users[rows]], "item_id": plan.dataset.item_ids[period.items[columns]]}
    ).astype(int)
    both = offered.assign(at=visits.times[rows] / 1e6 if "windows" in launch else np.inf).merge(low)
    assert len(offered) > 10_000 and not (both["timestamp"] < both["at"]).any()
    served = quick(tables, **settings).fit("linmap", policy="slots=2").lists()[["user_id", "item_id"]].astype(int)
    assert len(served) > 1_000 and served.merge(low).empty
