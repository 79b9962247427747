"""Shortcuts that several tests share."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import coldray
from coldray.cli import main
from coldray.donors import DONORS
from coldray.methods import METHODS
from coldray.study.config.file import build_study
from coldray.study.plan import make_plan
from coldray.utils.extras import has_extra

# The methods that run in every scenario.
CONTENT_METHODS = [name for name in METHODS if name not in ("newest", "trending", "live")]
SMALL_ALS = {"name": "als", "params": {"factors": 8, "iterations": 4}}


def quick(tables, **settings):
    """A small study, run in this process."""
    defaults = {"seeds": 1, "donors": [SMALL_ALS], "methods": ["linmap"], "tune": False, "serial": True, "quiet": True}
    defaults |= {"visits": 200} if settings.get("scenario") == "launch" and "launch" not in settings else {}
    return coldray.evaluate(*tables, **{**defaults, **settings})


def planted_genres():
    """Each user takes items of one of six genres, and a few others. An item's `aisle` tells only half of that."""
    rng, users = np.random.default_rng(0), np.repeat(np.arange(180), 16)
    genres = np.where(rng.random(len(users)) < 0.9, users % 6, rng.integers(6, size=len(users)))
    events = pd.DataFrame({"user_id": users, "item_id": genres + 6 * rng.integers(25, size=len(users))})
    return events, pd.DataFrame(
        [(i, f"g{i % 6}", f"a{i % 2}") for i in range(150)], columns=["item_id", "genre", "aisle"]
    )


def cli(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def flat(printed):
    """What was printed, wherever its lines broke."""
    return " ".join(printed.split())


def plan_of(tables, **settings):
    given = {"data": {"interactions": tables[0], "items": tables[1]}, "methods": ["random"]}
    return make_plan(build_study(given, settings))


def split_of(plan, seed=0, fold=0):
    """What is known in one split, and its first task."""
    trial = plan.scenario.trial(seed, fold)
    return trial.known, trial.tasks[0]


SHARP_NEIGHBOURS = '''
from dataclasses import dataclass

from coldray import nearest


@dataclass(frozen=True)
class SharpNeighbours:
    """Donor scores of the nearest warm items, with the closest ones favoured."""

    k: int = 20
    power: float = 2.0

    def fit(self, train, rng):
        def transfer(cold):
            weights = nearest(train.warm.content, cold, self.k)
            return train.scores.mix(weights.power(self.power))

        return transfer
'''


NEEDS_A_HELPER = """
import coldray
import helper


class Mine:
    def fit(self, train, rng):
        return lambda cold: train.scores.mix(coldray.nearest(train.warm.content, cold, helper.neighbours()))
"""


def two_teams(folder):
    """Two equal plug-ins whose helper.py differs, and two without a helper that must give the same numbers."""
    methods, expected = [], []
    for team, k in (("a", 2), ("b", 50)):
        (folder / team).mkdir()
        (folder / team / "helper.py").write_text(f"def neighbours():\n    return {k}\n")
        (folder / team / "mine.py").write_text(NEEDS_A_HELPER)
        alone = NEEDS_A_HELPER.replace("import helper", "").replace("helper.neighbours()", str(k))
        (folder / team / "alone.py").write_text(alone)
        methods.append({"name": f"{folder / team}/mine.py:Mine", "label": team})
        expected.append({"name": f"{folder / team}/alone.py:Mine", "label": team})
    return methods, expected


_BRIEF = {"steps": 3, "epochs": 0, "batch": 64}
# Budgets at which a neural model takes hundredths of a second.
NEURAL = {
    **{name: _BRIEF | {"width": 16, "components": 16} for name in ("heater", "aldi", "gar")},
    **{name: _BRIEF | {"width": 32, "factors": 8} for name in ("clcrec", "semco", "two_tower")},
    "lightgcn": _BRIEF | {"factors": 8},
}


def small(name):
    """A built-in donor or method, with its defaults unless it is neural. Then the test is skipped without torch."""
    if name in NEURAL:
        pytest.importorskip("torch", reason='needs the extra neural: pip install ".[neural]"')
    return (METHODS | DONORS)[name](**NEURAL.get(name, {}))


def runnable(names):
    """Those of some built-ins that can run here, as a study lists them, the neural ones with those budgets."""
    return [
        {"name": name, "params": NEURAL.get(name, {})} for name in names if name not in NEURAL or has_extra("neural")
    ]
