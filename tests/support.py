"""Shortcuts that several tests share."""

from click.testing import CliRunner

import coldray
from coldray.cli import main
from coldray.study.file import build_study
from coldray.study.plan import make_plan

SMALL_ALS = {"name": "als", "params": {"factors": 8, "iterations": 4}}


def quick(tables, **settings):
    """A small study, run in this process."""
    defaults = {"seeds": 1, "donors": [SMALL_ALS], "methods": ["linmap"], "tune": False, "serial": True, "quiet": True}
    return coldray.evaluate(*tables, **{**defaults, **settings})


def cli(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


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
