"""Shortcuts that several tests share."""

import coldray
from coldray.study.file import build_study
from coldray.study.plan import make_plan

SMALL_ALS = {"name": "als", "params": {"factors": 8, "iterations": 4}}


def quick(tables, **settings):
    """A small study, run in this process."""
    defaults = {"seeds": 1, "donors": [SMALL_ALS], "methods": ["linmap"], "tune": False, "serial": True, "quiet": True}
    return coldray.evaluate(*tables, **{**defaults, **settings})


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
