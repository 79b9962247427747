"""Cuts through time, `Warm.ages` and `trending`, against pandas."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import coldray
from coldray.data.log import Log
from coldray.trials.partition import SnapshotKey
from tests.scenarios.launch.support import NUMBERED, awkward_log, dates, day, item_numbers, named, run, user_numbers
from tests.support import plan_of

PAIR = ["user_id", "item_id"]


def entries(matrix, dataset):
    stored = matrix.tocoo()
    pairs = zip(dataset.user_ids[stored.row].astype(int), dataset.item_ids[stored.col].astype(int), strict=True)
    return dict(zip(pairs, stored.data.tolist(), strict=True))


def microseconds(times):
    return (times - pd.Timestamp(0)) // pd.Timedelta(microseconds=1)


@pytest.mark.parametrize("duplicates", ["max", "sum", "last"])
def test_a_cut_merges_only_the_events_before_it(duplicates):
    (events, items), rng = awkward_log(), np.random.default_rng(0)
    events = events.assign(rating=rng.integers(1, 9, len(events)))
    dataset = plan_of((events, items), scenario="launch", duplicates=duplicates, **NUMBERED).dataset
    log, events = Log.of(dataset), events.assign(time=microseconds(events["timestamp"]))
    for moment in [*microseconds(day([0, 1, 40, 77, 200])), None]:
        early = events[events["time"] < (moment or np.inf)].sort_values(["time", "rating"]).groupby(PAIR)
        weights, latest = log.before(moment)
        assert entries(weights, dataset) == early["rating"].agg(duplicates).to_dict()
        assert entries(latest, dataset) == early["time"].max().to_dict()
    first, (start, stop) = events.groupby(PAIR)["time"].min(), microseconds(day([40, 55]))
    assert entries(log.first_times(), dataset) == first.to_dict()
    assert entries(log.begun(start, stop), dataset) == dict.fromkeys(first[first.between(start, stop - 1)].index, 1)


def ages_of(warm):
    stored = warm.ages.tocoo()
    pairs = zip(user_numbers(warm)[stored.row], item_numbers(warm.content)[stored.col], strict=True)
    return dict(zip(pairs, stored.data.tolist(), strict=True))


def days_before(events, moment):
    return (moment - events.query("rating > 0").groupby(PAIR)["timestamp"].max()).dt.days


def test_in_a_launch_ages_count_from_the_windows_start_to_each_pairs_latest_known_event():
    events, items = awkward_log()
    plan = plan_of((events, items), scenario="launch", cutoffs=dates(41, 55, 70), min_weight=0.5, **NUMBERED)
    known = plan.scenario.trial(0, 0).known
    for warm, start in [(known.warm, 41), (known.final, 55), (plan.scenario.known_at(0, SnapshotKey(0)).warm, 55)]:
        assert ages_of(warm) == days_before(events[events["timestamp"] < day(start)], day(start)).to_dict()


def test_among_random_items_ages_count_from_the_latest_warm_event():
    events, items = awkward_log()
    events = events[(events["timestamp"] < day(90)) | (events["item_id"] == 5)]
    plan = plan_of((events, items), donors=["trending"], methods=["linmap"], min_weight=0.5, **NUMBERED)
    latest = set()
    for fold in range(5):
        warm = plan.scenario.trial(0, fold).known.warm
        own = events[events["item_id"].isin(item_numbers(warm.content))]
        latest.add(own["timestamp"].max())
        assert ages_of(warm) == days_before(own, own["timestamp"].max()).to_dict()
    assert len(latest) > 1


@dataclass(frozen=True)
class ScoreOfTheFirstItems:
    """Gives a cold item the donor's score of the warm item with its number modulo 8."""

    def fit(self, train, rng):
        columns = {item: place for place, item in enumerate(item_numbers(train.warm.content))}
        scores = train.scores.block(np.arange(train.warm.users))
        return lambda cold: scores[:, [columns.get(item % 8, 0) for item in item_numbers(cold)]]


@pytest.mark.parametrize(("scenario", "half_life"), [("cold", 7), ("launch", 7), ("cold", None)])
def test_trending_serves_the_sum_of_halvings_over_an_items_pairs(scenario, half_life):
    events, items = awkward_log()
    donors = [{"name": "trending", "params": {"half_life": half_life}}]
    results = run((events, items), scenario, donors=donors, methods=[named("copy", ScoreOfTheFirstItems())], seeds=1)
    assert set(results.cells()["status"]) == {"ok"}
    new = pd.DataFrame({"item_id": range(80, 88), "code": [[float(item), 1.0] for item in range(80, 88)]})
    found = results.predict(new, method="copy", top=1).astype({"item_id": int}).set_index("item_id")["score"]
    ages = days_before(events, events["timestamp"].max())
    expected = (2 ** (-ages / (half_life or ages[ages > 0].quantile(0.05)))).groupby("item_id").sum()
    np.testing.assert_allclose(found.sort_index(), expected[:8], rtol=1e-5)


@pytest.mark.parametrize("scenario", ["cold", "launch", "warmup"])
def test_trending_without_times_is_refused_by_name(scenario):
    events, items = awkward_log()
    with pytest.raises(coldray.InputError, match=r"trending.*time"):
        run((events.drop(columns="timestamp"), items), scenario, donors=["trending"], methods=["linmap"])
