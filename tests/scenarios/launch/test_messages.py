"""What cannot be replayed gets a message that says what to change."""

import numpy as np
import pandas as pd
import pytest

import coldray
from tests.scenarios.launch import loops
from tests.scenarios.launch.support import (
    NUMBERED,
    awkward_log,
    dates,
    day,
    events_of,
    minute_log,
    numbered_items,
    run,
    table,
)
from tests.support import plan_of


def refusal(log, scenario="launch", **settings):
    with pytest.raises(coldray.InputError) as caught:
        plan_of(log, scenario=scenario, **NUMBERED, **settings)
    return str(caught.value)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"cutoffs": dates(-5, 40, 60)}, ["nothing is known before 2023-12-27", "runs from 2024-01-01", "Start later"]),
        ({"cutoffs": dates(40, 60, 120, 130)}, ["2024-04-30 is outside the log", "End sooner"]),
        ({"cutoffs": dates(40, 60, 900)}, ["2026-06-19 is outside the log"]),
        ({"cutoffs": dates(40, 80, 60)}, ["2024-03-01 follows 2024-03-21", "earliest to the latest"]),
        ({"cutoffs": dates(40, 60, 60)}, ["each once"]),
        ({"cutoffs": dates(40, 60)}, ["launch.cutoffs", "at least three"]),
        ({"cutoffs": [*dates(40, 60), "soon"]}, ["launch.cutoffs", "soon"]),
        ({"cutoffs": dates(40, 60, 80), "windows": 2}, ["windows or cutoffs, not both"]),
        ({"windows": 0}, ["launch.windows"]),
        ({"windows": 90}, ["Lower launch.windows"]),
        ({"slots": [1, 11]}, ["11 is more than the 10 places", "ndcg@11"]),
        ({"slots": [0]}, ["launch.slots"]),
        ({"gap": "soon"}, ["launch.gap", "no length of time"]),
        ({"delay": -1}, ["launch.delay", "no length of time"]),
        ({"delay": 3600}, ["launch.delay", "whose unit is days"]),
        ({"visits": 0}, ["launch.visits", "`all`"]),
        ({"retired": "gone"}, ["retired", "gone"]),
        ({"methods": ["live"], "time": None}, ["live needs a time column"]),
        ({"methods": ["newest"], "scenario": "cold"}, ["newest ranks visits", "coldray launch"]),
        ({"windows": 3, "time": None}, ["launch.windows", "time"]),
        ({"scenario": "warmup", "reveal": [0, 60]}, ["0 items", "warmup.reveal"]),
        ({"scenario": "warmup", "reveal": [0]}, ["warmup.reveal", "above 0"]),
        ({"scenario": "warmup", "reveal": [-1, 2]}, ["warmup.reveal"]),
    ],
)
def test_bad_settings_are_refused_with_advice(settings, words):
    message = refusal(awkward_log(), **settings)
    assert all(one in message for one in words), message


def warnings_of(log, **settings):
    return " ".join(plan_of(log, scenario="launch", min_weight=0.5, **NUMBERED, **settings).warnings)


def test_a_log_without_a_new_item_is_refused():
    events, items = awkward_log()
    assert "They have 0 new items" in refusal((events.query("item_id < 8"), items[:8]))
    assert "check `retired`" in refusal((events, items.assign(gone=day(-1))), retired="gone")


def test_a_log_that_limits_the_replay_runs_and_says_how():
    (events, items), fine = awkward_log(), warnings_of(minute_log())
    once = events.assign(user_id=range(len(events)))
    cut = pd.concat([events, *(events_of([0, 1], [item] * 2, [50, 60]) for item in range(48, 70))])
    cases = {
        "only to the day": (events, items),
        "very first showing": (events, items.drop(columns="released")),
        "100% of the visits are a user's first": (once, items),
        "cut to items with at least 2 users": (cut, numbered_items(70)),
    }
    assert all(words in warnings_of(log) and words not in fine for words, log in cases.items())
    results = run((once, items), methods=["live"], donors=["als"], features={"code": "vector"}, windows=2)
    assert set(results.cells()["status"]) == {"ok"}
    assert "cut to items" in run((cut, numbered_items(70)), methods=["newest"], windows=1).verdict.sentence


def test_a_window_with_few_new_items_and_visits_is_named_in_a_warning():
    one = loops.window(*awkward_log(), day(55), day(63))
    takers = sum(bool(visit.labels & one.new) for visit in one.visits)
    told = f"Window 0 (2024-02-25 to 2024-03-04) has only {len(one.new)} new items, taken in {takers} visits"
    assert (
        told in (warnings := warnings_of(awkward_log(), cutoffs=dates(30, 55, 63, 90))) and "further apart" in warnings
    )


def test_the_time_of_retirement_is_never_guessed_to_be_content():
    events, items = minute_log()
    plan = plan_of((events, items.assign(kind=["a", "b"] * 24)), scenario="launch", retired="retired")
    assert "kind" in plan.study.data.features and "retired" not in plan.study.data.features


def emptied(what, start):
    """The log, without something in the fifteen days from `start`."""
    events, items = awkward_log()
    events, items = events.query("rating > 0"), items.drop(columns="released")
    within = events["timestamp"].between(day(start), day(start + 14))
    is_new = events.groupby("item_id")["timestamp"].transform("min").between(day(start), day(start + 14))
    if what == "events":
        return events[~within], items
    if what == "new items":
        return events[~is_new], items
    is_first = events["timestamp"] == events.groupby("item_id")["timestamp"].transform("min")
    return events[~(within & is_new) | is_first], items


@pytest.mark.parametrize(("what", "start"), [("new items", 25), ("events", 40), ("takers", 55)])
def test_one_empty_window_leaves_the_others_as_they_are(what, start, capsys):
    log, starts = emptied(what, start), [40, 55, 70]
    results = run(log, cutoffs=dates(25, *starts, 85), calibration=["platt"], quiet=False)
    expected = {}
    for number, own in enumerate(starts):
        if own != start or what == "takers":
            scores = (loops.from_table(table(seed, 4)) for seed in (0, 1))
            rows = loops.whole_list(loops.window(*log, day(own), day(own + 15)), *scores, ["raw"], 10)
            expected[number] = pd.DataFrame(rows).query("scope == 'all' and metric == 'ndcg@10'")["value"].item()
    wanted = "method == 'new' and policy == 'raw' and scope == 'all'"
    assert results.windows("ndcg@10").query(wanted).set_index("window")["value"].to_dict() == pytest.approx(expected)
    row = results.launch("ndcg@10").query(wanted).iloc[0]
    assert row["ci_low"] < row["mean"] == pytest.approx(np.mean(list(expected.values())))
    assert "failed" not in set(results.cells()["status"]) and "nan" not in results.verdict.sentence
    assert f"({dates(start)[0]} to {dates(start + 15)[0]}) has no" in " ".join(capsys.readouterr().err.split())


def test_the_window_after_an_empty_one_runs_untuned_and_without_stacks():
    methods = ["knn_score_avg", "stacking_plus", "ensemble"]
    results = run(emptied("new items", 40), cutoffs=dates(25, 40, 55, 70, 85), methods=methods)
    cells = results.cells().set_index(["method", "fold"])
    assert cells.loc["knn_score_avg", "status"].tolist() == ["skipped", "ok", "ok"]
    assert [bool(params) for params in cells.loc["knn_score_avg", "params"]] == [False, False, True]
    assert cells.loc["stacking_plus", "status"].tolist() == ["skipped", "skipped", "ok"]
    assert "failed" not in set(cells["status"])


def test_a_single_window_gives_numbers_with_intervals(tmp_path):
    results = run(awkward_log(), windows=1, out=tmp_path / "out")
    found = pd.read_csv(tmp_path / "out" / "launch.csv")
    assert found["mean"].tolist() == pytest.approx(results.windows()["value"].tolist(), abs=1e-6)
    assert found.eval("ci_low <= mean <= ci_high").all()
    assert results.verdict.outcome != "not_enough_data" and "nan" not in results.verdict.sentence


def test_a_table_of_another_scenario_says_which_command_makes_it():
    with pytest.raises(coldray.InputError, match="coldray warmup"):
        run(awkward_log(), windows=1).warmup()
