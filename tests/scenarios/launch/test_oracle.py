"""A launch's numbers against plain loops over the raw tables."""

from itertools import pairwise

import pandas as pd
import pytest

from tests.scenarios.launch import loops
from tests.scenarios.launch.support import TableDonor, TableMethod, awkward_log, dates, day, named, run, table

DONORS, METHODS = {"tied": (0, 3), "sharp": (1, 1000)}, {"coarse": (2, 4), "fine": (3, 1000), "flat": (4, 1)}
KEYS = ["donor", "method", "policy", "scope", "metric"]
CUTOFFS = (10, 14, 41, 55, 57, 70, 85, 104)
CASES = {
    "cutoffs": {"cutoffs": dates(*CUTOFFS), "slots": [1, 3, 10], "metric": "ndcg@10"},
    "default windows": {"metric": "ndcg@10"},
    "no release dates": {"windows": 3, "slots": [2, 4], "metric": "recall@4", "duplicates": "last"},
}


@pytest.fixture(scope="module", params=CASES)
def case(request):
    """The results, the windows by plain loops, the policies and k."""
    (events, items), settings = awkward_log(), CASES[request.param]
    items = items.drop(columns="released") if request.param == "no release dates" else items
    results = run(
        (events, items),
        donors=[named(label, TableDonor(*own)) for label, own in DONORS.items()],
        methods=[named(label, TableMethod(*own)) for label, own in METHODS.items()],
        **settings,
    )
    cutoffs = day(CUTOFFS) if "cutoffs" in settings else loops.default_cutoffs(events, settings.get("windows", 6))
    windows = [loops.window(events, items, *span) for span in pairwise(cutoffs[1:])]
    policies = ["none", "raw", *(f"slots={places}" for places in settings.get("slots", (1, 2)))]
    return results, windows, policies, int(settings["metric"].partition("@")[2])


@pytest.fixture(scope="module")
def expected(case):
    _, windows, policies, k = case
    return loops.with_gains(
        row | {"donor": donor, "method": method, "window": number}
        for number, one in enumerate(windows)
        for donor in DONORS
        for method in METHODS
        for row in loops.whole_list(one, table(*DONORS[donor]), table(*METHODS[method]), policies, k)
    )


def assert_same(found, expected):
    found = found.query("method != 'random' and policy != 'blend'").set_index(expected.index.names)
    found = found[expected.columns].dropna(subset=expected.columns[0]).sort_index()
    pd.testing.assert_frame_equal(found, expected.sort_index(), rtol=0, atol=1e-6, check_dtype=False)


def test_the_log_has_the_awkward_cases_that_it_is_made_for():
    events, items = awkward_log()
    windows = [loops.window(events, items, *span) for span in pairwise(day(CUTOFFS[1:]))]
    candidates = [len(one.warm | one.new) - len(one.known[user]) for one in windows for user in one.labels]
    assert min(candidates) < 10 and min(len(one.new) for one in windows) < 10 < max(len(one.new) for one in windows)
    assert 44 in windows[1].new & windows[2].new and all(46 in one.new for one in windows)
    assert 43 not in windows[3].new | windows[3].warm and 43 in windows[4].warm
    assert events.duplicated(["user_id", "item_id"]).sum() > 100 and events["timestamp"].isin(day(CUTOFFS)).sum() > 20
    undropped = events[events["rating"] > 0]
    assert any(
        one.new != loops.window(undropped, items, *span).new
        for one, span in zip(windows, pairwise(day(CUTOFFS[1:])), strict=True)
    )


def test_every_row_of_the_launch_table_equals_plain_loops(case, expected):
    means = expected.groupby(KEYS)[["value", "gain"]].mean().rename(columns={"value": "mean"})
    shares = expected.query("scope == 'all'").groupby(KEYS[:3])["new_share"].mean()
    assert_same(case[0].launch(), means.join(shares))


def test_every_window_and_its_reach_equal_plain_loops(case, expected):
    assert_same(case[0].windows(), expected.set_index([*KEYS, "window"])[["value", "gain", "new_share", "reach"]])


def test_new_items_among_themselves_equal_plain_loops(case):
    results, windows, _, k = case
    found = results.per_split().set_index(["method", "fold", "metric"])["value"]
    for method, own in METHODS.items():
        scores = table(*own)
        for fold, one in enumerate(windows):
            candidates = {user: {item: scores[user, item] for item in one.new} for user in one.labels}
            labels = {user: own & one.new for user, own in one.labels.items()}
            for metric, value in loops.among_themselves(candidates, labels, k).items():
                assert found[method, fold, metric] == pytest.approx(value, abs=1e-6), (method, fold, metric)


def test_the_table_has_the_columns_and_rows_of_the_protocol(case):
    results, _, policies, _ = case
    found = results.launch()
    assert list(found) == [*KEYS, "mean", "ci_low", "ci_high", "gain", "gain_low", "gain_high", "new_share"]
    assert set(found["policy"]) == {*policies, "blend"} and set(found["method"]) == {*METHODS, "random"}
    assert len(found) == len(DONORS) * (len(METHODS) + 1) * (len(policies) + 1) * 3 * 3
    assert found.eval("ci_low <= mean <= ci_high and gain_low <= gain <= gain_high").all()
    assert not found.query("policy == 'none'")[["gain", "gain_low", "gain_high", "new_share"]].any(axis=None)
