"""A launch's numbers against plain loops over the raw tables."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from tests.scenarios.launch import loops
from tests.scenarios.launch.support import (
    TableDonor,
    TableMethod,
    awkward_log,
    dates,
    day,
    minute_log,
    named,
    run,
    table,
)

HALF_LIFE = 3.0
TRENDING = {"name": "trending", "params": {"half_life": HALF_LIFE}}
TABLE_DONORS, TABLE_METHODS = {"tied": (0, 3)}, {"coarse": (2, 4), "fine": (3, 1000)}
RULES = {"newest": loops.newest, "trending": loops.trending(HALF_LIFE)}
DONORS = {"tied": loops.from_table(table(0, 3), fitted_only=True), "trending": RULES["trending"]}
METHODS = {label: loops.from_table(table(*own)) for label, own in TABLE_METHODS.items()} | RULES
KEYS = ["donor", "method", "policy", "scope", "metric"]
CUTOFFS = (30, 41, 55, 57, 70, 104)
CASES = {
    "retired items": {"cutoffs": dates(*CUTOFFS), "slots": [1, 3, 10], "retired": "retired"},
    "a delay": {"cutoffs": dates(*CUTOFFS), "delay": "2 days", "gap": "10 minutes"},
    "days only": {"windows": 3},
    "no release dates": {"windows": 2, "slots": [2, 4], "metric": "recall@4", "duplicates": "last", "delay": "1 day"},
}


@pytest.fixture(scope="module", params=CASES)
def case(request):
    """The results, the windows by plain loops, the policies and k."""
    settings = CASES[request.param]
    events, items = awkward_log() if request.param == "days only" else minute_log()
    unused = ["released"] * (request.param == "no release dates") + ["retired"] * ("retired" not in settings)
    items = items.drop(columns=unused, errors="ignore")
    with pytest.MonkeyPatch.context() as patch:
        # Most windows then have several shards.
        patch.setattr("coldray.scenarios.launch.trials.VISITS_PER_SHARD", 25 if "cutoffs" in settings else 5_000)
        # The loops know no blend, and learning it takes most of the time.
        patch.setattr("coldray.methods.live.Blend.learnt_on", lambda blend, validation: blend)
        results = run(
            (events, items),
            donors=[named("tied", TableDonor(0, 3)), TRENDING],
            methods=[*(named(label, TableMethod(*own)) for label, own in TABLE_METHODS.items()), TRENDING],
            baseline="rules",
            visits="all",
            **settings,
        )
    cutoffs = day(CUTOFFS) if "cutoffs" in settings else loops.default_cutoffs(events, settings["windows"])
    pauses = {key: settings[key] for key in ("gap", "delay") if key in settings}
    windows = [loops.window(events, items, *span, **pauses) for span in pairwise(cutoffs[1:])]
    policies = ["none", "raw", *(f"slots={places}" for places in settings.get("slots", (1, 2)))]
    return results, windows, policies, int(settings.get("metric", "@10").partition("@")[2])


@pytest.fixture(scope="module")
def expected(case):
    _, windows, policies, k = case
    lists = {(donor, method): (DONORS[donor], METHODS[method], policies) for donor in DONORS for method in METHODS}
    lists |= {("none", name): (rule, rule, ["raw"]) for name, rule in RULES.items()}
    return loops.with_gains(
        row | {"donor": donor, "method": method, "window": number}
        for number, one in enumerate(windows)
        for (donor, method), how in lists.items()
        for row in loops.whole_list(one, *how, k)
    )


def assert_same(found, expected):
    found = found.query("method != 'random' and policy != 'blend'").set_index(expected.index.names)
    found = found[expected.columns].dropna(subset=expected.columns[0]).sort_index()
    pd.testing.assert_frame_equal(found, expected.sort_index(), rtol=0, atol=1e-6, check_dtype=False)


def test_the_log_has_the_awkward_cases_that_it_is_made_for():
    events, items = minute_log()
    windows = [loops.window(events, items, *span, delay="2 days") for span in pairwise(day(CUTOFFS[1:]))]
    visits = [(one, visit) for one in windows for visit in one.visits]
    assert min(len(visit.candidates) for _, visit in visits) < 10 < max(len(one.new) for one in windows)
    assert any(
        visit.user not in one.users and not any(who == visit.user for who, _ in visit.seen) for one, visit in visits
    )
    assert any(visit.labels - visit.born.keys() for _, visit in visits) and any(
        one.warm - one.fitted for one in windows
    )
    spanning = [visit for visit in windows[2].visits if visit.user == 4 and visit.time > day(69.9)]
    assert len(spanning) == 1 and len(spanning[0].labels) > 1 and sum(one.unscored for one in windows) > 20
    assert any(len(visit.labels) > 1 for _, visit in visits) and 11 not in windows[-1].visits[0].candidates


def test_every_row_of_the_launch_table_equals_plain_loops(case, expected):
    means = expected.groupby(KEYS)[["value", "gain"]].mean().rename(columns={"value": "mean"})
    shares = expected.query("scope == 'all'").groupby(KEYS[:3])["new_share"].mean()
    simple = means.query("donor == 'none' or policy == 'none'").groupby(KEYS[3:])["mean"].max()
    assert_same(
        case[0].launch(), means.join(shares).assign(lead=means["mean"] - means.join(simple.rename("best"))["best"])
    )


def test_every_window_and_its_reach_equal_plain_loops(case, expected):
    assert_same(case[0].windows(), expected.set_index([*KEYS, "window"])[["value", "gain", "new_share", "reach"]])


def test_new_items_among_themselves_equal_plain_loops_and_the_better_rule_is_the_baseline(case):
    results, windows, _, k = case
    found = results.per_split().set_index(["method", "fold", "metric"])["value"]
    for method, score in METHODS.items():
        for fold, one in enumerate(windows):
            for metric, value in loops.among_themselves(one, score, k).items():
                assert found[method, fold, metric] == pytest.approx(value, abs=1e-6), (method, fold, metric)
    means = found.loc[list(RULES), :, results.verdict.metric].groupby("method").mean()
    assert results.verdict.baseline == f"none/{means.idxmax()}"


def test_the_breakdowns_equal_plain_loops(case):
    results, windows, _, k = case
    parts = {
        ("age", "1 to 7 days"): None,
        ("events", "1 to 2"): lambda visit, item: 1 <= sum(own == item for _, own in visit.seen) <= 2,
        ("history", "0"): lambda visit, item: not any(who == visit.user for who, _ in visit.seen),
        ("history", "5 or more"): lambda visit, item: sum(who == visit.user for who, _ in visit.seen) >= 5,
    }
    if not results._study.section.delay.startswith("0"):
        del parts["age", "1 to 7 days"]
    found = (
        results.breakdown(f"ndcg@{k}")
        .query("method == 'trending' and donor == 'none'")
        .set_index(["list", "by", "part"])
    )
    for part, is_in in parts.items():
        is_in = is_in or (lambda visit, item: loops.DAY <= visit.time - visit.born[item] < 7 * loops.DAY)
        for name in ("new items", "whole list"):
            by_window = []
            for one in windows:
                among = one.new if name == "new items" else one.new | one.warm
                values = [
                    loops.metrics(loops.best(loops.scored(one, visit, RULES["trending"], among), k), own, k)[
                        f"ndcg@{k}"
                    ]
                    for visit in one.visits
                    if (own := {item for item in visit.labels & among if is_in(visit, item)})
                ]
                by_window += [np.mean(values)] if values else []
            expected = np.mean(by_window) if by_window else None
            assert found["mean"].get((name, *part)) == pytest.approx(expected, abs=1e-5), (name, part)


def test_the_table_has_the_columns_and_rows_of_the_protocol(case):
    results, windows, policies, _ = case
    found, numbers = results.launch(), ["mean", "ci_low", "ci_high", "gain", "gain_low", "gain_high", "new_share"]
    assert list(found) == [*KEYS, *numbers, "lead", "lead_low", "lead_high"]
    assert set(found["policy"]) == {*policies, "blend"} and set(found["method"]) == {*METHODS, "random"}
    assert found.eval("ci_low <= mean <= ci_high and lead_low <= lead <= lead_high").all()
    assert not found.query("policy == 'none'")[numbers[3:]].any(axis=None)
    blends = results.windows().query("policy == 'blend'").groupby(["donor", "window"])["method"].agg(set)
    assert all(own - TABLE_METHODS.keys() == {"random"} for own in blends)
    assert {len(own) for own in blends} - {1} == {2}
    counts = results._reduction.manifest.counts
    assert counts["of them with no label, which are not scored"] == sum(one.unscored for one in windows)
