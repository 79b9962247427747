"""The nightly gate: saved models against each other and against the rules, on the events after their fits."""

import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from coldray.analysis.stats.ab_test import OFFLINE, AbTest, ab_test
from coldray.analysis.stats.intervals import Estimate, Series, estimate, over_users
from coldray.analysis.stats.significance import ALPHA, max_t
from coldray.errors import InputError
from coldray.metrics.spec import USER_GROUPS
from coldray.metrics.sums import Sums
from coldray.report.terminal import console
from coldray.report.terminal.replay import print_replay
from coldray.serving.arguments import count_of, moment_of
from coldray.serving.model import Model, load_model
from coldray.serving.replayed_visits import Follower, later_visits, replayed
from coldray.serving.saved_state import keys_of
from coldray.trials.design import Design
from coldray.utils.phrases import plural
from coldray.utils.threads import one_thread
from coldray.utils.time_units import DAY, iso

RULES = ("newest", "trending")
_FEWEST_VISITS, _FEWEST_USERS, _BLOCKS = 50, 20, 12
# Another seed alone moves a model by about this share, which is no reason to stop a release.
_TOLERANCE = 0.02
# The models are fixed, so their training adds no doubt.
_DESIGN = Design("fixed", 1, 0.0, "replay", blocks=_BLOCKS)


@dataclass(frozen=True, eq=False, repr=False)
class ReplayResult:
    """What `coldray.replay` returns.

    - `passed`: false if the first model is clearly worse than another, or than the best rule.
    - `table`: a row for each model and rule, with its `mean`. `gain` is the first model's less that, with its 95%
      interval and adjusted p-value. `clearly_better` marks what the first model fails against.
    - `visits`: a row for each visit that was scored, with its user, its time and each one's `metric`.
    - `ab_test`: the size of the test that would confirm the first model's gain over its best rival, if it has one.
    """

    passed: bool
    metric: str
    start: str
    table: pd.DataFrame
    visits: pd.DataFrame
    ab_test: AbTest | None

    def to_dict(self) -> dict[str, Any]:
        """All but the visits, as JSON can hold it."""
        results = self.table.astype(object).where(self.table.notna(), None).to_dict("records")
        facts = {"passed": self.passed, "metric": self.metric, "start": self.start, "visits": len(self.visits)}
        return facts | {"results": results, "ab_test": self.ab_test and asdict(self.ab_test), "sentence": self.sentence}

    @property
    def sentence(self) -> str:
        """The outcome in words."""
        first, better = self.table["name"][0], self.table.loc[self.table["clearly_better"], "name"]
        if not self.passed:
            return f"Fail: {first} is clearly worse than {', '.join(better)}. {OFFLINE}"
        return (
            f"Pass: {first} is not clearly worse than another model, or than the best rule. {self.ab_test or OFFLINE}"
        )

    @property
    def scope(self) -> str:
        """What was measured, on which visits."""
        return f"{self.metric} of the whole list, over {plural(len(self.visits), 'visit')} from {self.start[:19]} on."

    def __repr__(self) -> str:
        return console.captured(lambda out: print_replay(out, self.scope, self.table, self.sentence))


def replay(
    *models: Any, interactions: Any, items: Any = None, visits: int | Literal["all"] = 2_000, plugins: Any = ()
) -> ReplayResult:
    """Take saved models through the events after the latest of their fits, beside the rules. None is changed.

    - `models`: each a `Model` or its folder, or one list of those. The first is the one to judge.
    - `interactions`: the log, with the study's columns. Its events before that time are taken in unscored.
    - `items`: items that have come since. `visits`: the size of a seeded sample, or "all".
    - `plugins`: as in `load_model`.

    Bad input raises `InputError`, and so do too few visits to tell.
    """
    named = _named(models[0] if len(models) == 1 and isinstance(models[0], list | tuple) else models, plugins)
    followers = [Follower(model, interactions, items) for model in named.values()]
    paced = [(one, pace) for one in followers if (pace := one.recommender.rankers.pace)]
    if not paced:
        raise InputError("A replay needs a model that `coldray fit` made from a launch with times. None of these is.")
    (of_rules, pace), ends = paced[0], [max(pace.until, one.recommender.state.latest + 1) for one, pace in paced]
    start = max([*ends, *(moment_of(until, "until") for one in named.values() if (until := one._card.data.until))])
    most = None if visits == "all" else count_of(visits, "visits", _FEWEST_VISITS)
    later, everyone = later_visits(Follower(of_rules.model, interactions, items), start, pace.gap, most)
    users = np.array([visit.user for visit in later], object)
    if len(later) < _FEWEST_VISITS or len(set(users)) < _FEWEST_USERS:
        raise InputError(
            f"Too few visits to tell: {len(later):,} by {plural(len(set(users)), 'user')} took a known item from "
            f"{iso(start)[:19]} on, when the latest fit ends. It takes {_FEWEST_VISITS} by {_FEWEST_USERS}. Fit with "
            "an earlier --until, or give the items that have come since."
        )
    lists = of_rules.model._card.whole_lists
    assert lists
    with one_thread():
        values = pd.DataFrame(replayed(followers, of_rules, later, pace, lists.length), columns=[*named, *RULES])
    series = {name: _series(values[name].to_numpy(), users) for name in values}
    table = _compared(series)
    first, rival = table["name"][0], table["name"][table["mean"][1:].idxmax()]
    variance = sum(estimate(series[name], _DESIGN).users for name in (first, rival))
    users_per_day = everyone * DAY / max(later[-1].time - start, 1)
    test = ab_test(values[first].mean() - values[rival].mean(), variance, len(set(users)), users_per_day)
    by_visit = pd.DataFrame(
        {"user_id": users, "time": pd.to_datetime([one.time for one in later], unit="us", utc=True)}
    )
    passed = not table["clearly_better"].any()
    return ReplayResult(passed, f"ndcg@{lists.length}", iso(start), table, by_visit.join(values), test)


def _named(models: Any, plugins: Any) -> dict[str, Model]:
    """By its folder, or else by its place. No name is also that of a rule or of a column."""
    named: dict[str, Model] = {}
    for place, given in enumerate(models, 1):
        name = f"model {place}" if isinstance(given, Model) else os.fspath(given).partition("?")[0]
        name = f"{name} ({place})" if name in (*named, *RULES, "user_id", "time") else name
        named[name] = given if isinstance(given, Model) else load_model(given, plugins=plugins)
    return named


def _series(values: np.ndarray, users: np.ndarray) -> Series:
    """Visits in time order as one window, in groups by their user and their block of time, as in a launch."""
    groups = np.arange(len(users)) * _BLOCKS // len(users) * USER_GROUPS + (keys_of(users) % USER_GROUPS).astype(int)
    totals, counts = (np.bincount(groups, own, _BLOCKS * USER_GROUPS)[None] for own in (values, np.ones(len(values))))
    return over_users(values.mean(keepdims=True), Sums(totals, counts))


def _compared(series: Mapping[str, Series]) -> pd.DataFrame:
    """The first against each of the others. Of the rules, only the better one is tested."""
    means, (first, *others) = {name: float(own.values[0]) for name, own in series.items()}, series
    tested = [name for name in others if name != min(RULES, key=means.__getitem__)]
    gains: dict[str, Estimate] = {name: estimate(series[first] - series[name], _DESIGN) for name in others}
    beyond = [estimate(series[first] - series[name].times(1 - _TOLERANCE), _DESIGN) for name in tested]
    better = [name for name, gain, p in zip(tested, beyond, max_t(beyond), strict=True) if gain.mean < 0 and p < ALPHA]
    p = dict(zip(tested, max_t([gains[name] for name in tested]), strict=True))
    rows = [(name, means[name], gain.mean, *gain.interval(-1, 1), p.get(name, np.nan)) for name, gain in gains.items()]
    columns = ["name", "mean", "gain", "gain_low", "gain_high", "p_adjusted"]
    table = pd.DataFrame([(first, means[first], *[np.nan] * 4), *rows], columns=columns).astype(
        dict.fromkeys(columns[1:], float)
    )
    return table.assign(clearly_better=table["name"].isin(better))
