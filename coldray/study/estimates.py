"""Estimates of how long a study will take and how much memory, before it runs.

A built-in's time is judged by the memory that it declares, since it works through about as much as it holds. Times are
seconds of one core of a reference machine. `benchmarks/default_run.py` holds the constants against real runs.
"""

import math
from dataclasses import dataclass, replace
from time import process_time

import numpy as np

from coldray.core.training import Size
from coldray.plugins.component import Component
from coldray.plugins.entries import WINNER
from coldray.study.demands import all_needs, data_memory, trial_bytes
from coldray.study.plan import Plan
from coldray.utils.arguments import arguments
from coldray.utils.threads import one_thread

# Operations per second in large matrix products and factorisations, and the seconds that `slowness` probes for.
_FLOPS, _PROBE = 35e9, 0.0153
_START_AND_REPORT, _FEATURE_WEIGHTS = 18.0, 0.6
_PER_CELL, _PER_SCORE, _PER_SEARCHED_PAIR, _PER_BYTE, _PER_UPDATE = 0.05, 13e-9, 15e-9, 2.5e-9, 3e-9
# One visit of a whole list. Learning the live ranker and replaying a window with it cost as much as so many replays.
_PER_VISIT, _PER_CANDIDATE, _LIVE_RANKER = 100e-6, 14e-9, 3
# Tuning costs as much as so many fits of a donor, or so many rankings by a method.
_TUNING = 3
# An approximate search compares an item with about so many others.
_APPROXIMATE_PAIRS = 30_000
_DRIVER, _RAY, _WORKER = (mib * 2**20 for mib in (350, 350, 250))


@dataclass(frozen=True)
class RunEstimate:
    """A run's time and peak memory. `unknown` names the donors and methods whose own time cannot be told."""

    seconds: float
    memory: float
    unknown: list[str]


def estimate(plan: Plan, cpus: int) -> RunEstimate:
    """The estimate for an embedded Ray with so many of this machine's cores."""
    work = sum(cell_costs(plan).values()) * len(plan.splits) * plan.study.repeats
    workers = min(cpus, plan.cells)
    # A need is a bound, and the largest seldom run at once.
    needs = [needs.memory for _, needs in all_needs(plan)]
    at_work = max(needs) + (workers - 1) * sum(needs) / len(needs)
    stored = min(len(plan.splits), workers + 1) * trial_bytes(plan) / 4
    components = dict.fromkeys(one for entry in plan.entries for one in entry.components)
    return RunEstimate(
        seconds=slowness() * (_START_AND_REPORT + work / workers),
        memory=_DRIVER + _RAY + data_memory(plan) + stored + workers * _WORKER + at_work / 2,
        unknown=[one.label for one in components if not is_predictable(one)],
    )


def cell_costs(plan: Plan) -> dict[tuple[str, str], float]:
    """The reference seconds of one cell of each entry, with an equal share of the work that a split's cells share."""
    size = replace(plan.size, users=min(plan.size.users, plan.study.max_users or plan.size.users))
    shared = sum(_donor_seconds(donor, plan.size) for donor in plan.donors) * len(plan.snapshots) / len(plan.splits)
    if len(plan.scenario.content.blocks) > 1 and any(entry.method.weighed for entry in plan.entries):
        shared += _FEATURE_WEIGHTS
    if any(entry.method.cache_requests for entry in plan.entries):
        compared = size.warm if size.warm <= plan.study.exact_search_up_to else min(size.warm, _APPROXIMATE_PAIRS)
        shared += size.cold * compared * (_PER_SEARCHED_PAIR + 2 * size.dense / _FLOPS)
    size = replace(size, users=plan.scenario.rankings(size.users))
    ranking, fits = _PER_CELL + _PER_SCORE * size.users * size.cold, 2 if size.refitted else 1
    replay = size.users * (_PER_VISIT + _PER_CANDIDATE * size.warm) if plan.scenario.replays_visits else 0
    shared += replay * sum(1 + _TUNING * donor.judged for donor in plan.donors)
    costs = {}
    for entry in plan.entries:
        rankings = 1 + len(entry.partners) + (_TUNING if entry.method.grid else 0)
        own_size = replace(plan.size, factors=entry.has_factors)
        fitting = _PER_BYTE * entry.method.needs(own_size).memory if is_predictable(entry.method) else 0
        costs[entry.key] = fits * (fitting + rankings * ranking) + shared / len(plan.entries)
        if entry.method.traits.is_rule:
            costs[entry.key] += replay * (1 + _TUNING * bool(entry.method.grid))
        elif entry.method.written["name"] in ("live", "random"):
            costs[entry.key] += replay * _LIVE_RANKER * len(entry.donors)
    for donor, entries in plan.contests:
        costs[donor.label, WINNER] = max(costs[entry.key] for entry in entries) + replay * _LIVE_RANKER
    return costs


def is_predictable(component: Component) -> bool:
    """Whether the time of a donor's or method's own code can be told, as that of a plug-in or a network cannot."""
    return component.built_in and not component.traits.extra


def slowness() -> float:
    """How many times as long this machine takes as the reference machine, for a product and a sort."""
    matrix, found = np.random.default_rng(0).random((600, 600), np.float32), []
    with one_thread():
        for _ in range(8):
            start = process_time()
            np.argsort((matrix @ matrix)[:100], kind="stable")
            found.append(process_time() - start)
    return max(float(np.median(found)), 1e-3) / _PROBE


def _donor_seconds(donor: Component, size: Size) -> float:
    """The time of a donor's passes over the interactions, and of inverting a square matrix as large as its memory."""
    if not is_predictable(donor):
        return 0
    params = arguments(donor.instance)
    updates = params.get("iterations", 0) * params.get("factors", 0) * size.interactions
    side = math.sqrt(donor.needs(size).memory / 8)
    return float(_PER_UPDATE * updates + 2 * side**3 / _FLOPS) * (1 + _TUNING if donor.judged else 1)
