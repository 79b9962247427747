"""Small logs, and plug-ins whose scores are known.

A plug-in is given no ids. So a row's weight is its user's number plus one, and an item's content is its own number.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

import coldray

USERS, ITEMS, DAYS = 40, 48, 100
START = pd.Timestamp("2024-01-01")
NUMBERED = {"features": {"code": {"kind": "vector", "normalize": False}}, "weight": "rating", "category": None}
SERIAL = {"serial": True, "quiet": True}


def day(number):
    return START + pd.to_timedelta(number, unit="D")


def dates(*numbers):
    return [str(day(number).date()) for number in numbers]


def numbered_items(count):
    return pd.DataFrame({"item_id": range(count), "code": [[float(item), 1.0] for item in range(count)]})


def events_of(user, item, days):
    return pd.DataFrame({"user_id": user, "item_id": item, "rating": np.asarray(user) + 1.0, "timestamp": day(days)})


def awkward_log(seed=0):
    """Times are whole days, so many events lie on a cutoff. Rows with a rating of 0 are to be dropped.

    Users 0 and 1 take nearly all there is, and the last five come late. Items 44 and 45 wait a month for their first
    event, and nobody takes 46 or 47. Item 43 has events before its release, and every seventh item has no date.
    """
    rng = np.random.default_rng(seed)
    released = np.r_[np.zeros(8), np.linspace(5, 95, ITEMS - 13).round(), 90, 42, 43, 30, 62].astype(int)
    first = released + 30 * np.isin(np.arange(ITEMS), (44, 45)) - 25 * (np.arange(ITEMS) == 43)
    item, user = rng.integers(46, size=900), rng.integers(USERS, size=900)
    days = first[item] + (rng.random(900) ** 2 * (DAYS - first[item])).astype(int)
    events = events_of(user, item, days)[(user < USERS - 5) | (days >= 55)]
    eager = [events_of([who] * 43, range(43), first[:43] + 3 * who) for who in (0, 1)]
    dropped = events_of(rng.integers(USERS, size=4), [21, 28, 35, 10], first[[21, 28, 35, 10]] - 14).assign(rating=0.0)
    dropped = dropped[dropped["timestamp"] >= START]
    items = numbered_items(ITEMS).assign(released=pd.Series(day(released)).mask(np.arange(ITEMS) % 7 == 0))
    return pd.concat([events, *eager, dropped], ignore_index=True), items


def minute_log():
    """The same with times of day, in steps of 20 minutes, and with retired items. One visit spans day 70's start."""
    (events, items), rng = awkward_log(), np.random.default_rng(1)
    events["timestamp"] += pd.to_timedelta(20 * rng.integers(4, size=len(events)), unit="min")
    spanning = events_of([4] * 3, [46, 20, 21], [70] * 3)
    spanning["timestamp"] += pd.to_timedelta([-10, 10, 30], unit="min")
    retired = pd.Series(day(np.arange(ITEMS) + 50)).where(np.arange(ITEMS) % 5 == 1)
    return pd.concat([events, spanning], ignore_index=True), items.assign(retired=retired.mask(items["item_id"] == 46))


def user_numbers(warm):
    """-1 for a row without history."""
    return warm.weights.max(axis=1).toarray().ravel().astype(int) - 1


def item_numbers(content):
    return content.narrow[:, 0].astype(int)


def table(seed, levels):
    """A score for each user and item. Few levels make many ties."""
    return np.random.default_rng(seed).integers(levels, size=(USERS, ITEMS)).astype(np.float32)


@dataclass(frozen=True)
class TableDonor:
    seed: int
    levels: int

    def fit(self, warm, rng):
        return table(self.seed, self.levels)[np.ix_(user_numbers(warm), item_numbers(warm.content))]


@dataclass(frozen=True)
class TableMethod:
    seed: int
    levels: int
    needs_donor = False

    def fit(self, train, rng):
        return lambda cold: table(self.seed, self.levels)[np.ix_(user_numbers(train.warm), item_numbers(cold))]


def named(label, plugin):
    return {"label": label, "name": plugin}


def run(tables, scenario="launch", **settings):
    """A study of numbered items, in this process."""
    usual = {"donors": [named("old", TableDonor(0, 4))], "methods": [named("new", TableMethod(1, 4))]}
    usual |= {"baseline": "random", "scenario": scenario, "min_weight": 0.5}
    return coldray.evaluate(*tables, **{**NUMBERED, **SERIAL, **usual, **settings})
