"""How long a study will take and how much memory, before it runs."""

import math
from dataclasses import dataclass, replace

from coldray.plugins.entries import Entry
from coldray.study import timings
from coldray.study.demands import all_needs, data_memory, trial_bytes
from coldray.study.plan import Plan

# Starting Ray and its workers, and writing the report, on the reference machine.
_AROUND = 25.0
_DRIVER, _RAY, _WORKER = (mib * 2**20 for mib in (350, 350, 250))


@dataclass(frozen=True)
class RunEstimate:
    """`unknown` names the donors and methods whose own time is left out, since it cannot be told."""

    seconds: float
    memory: float
    unknown: list[str]


def cell_costs(plan: Plan) -> dict[tuple[str, str], float]:
    """The reference seconds of one cell of each entry, with its share of the donors and of what methods share."""
    size, entries = (
        replace(plan.size, users=min(plan.size.users, plan.study.max_users or plan.size.users)),
        plan.entries,
    )
    fits = len(plan.snapshots) / len(plan.splits)
    searchers = [entry for entry in entries if entry.method.searches(size)]
    search = timings.searching(size, approximate=size.warm > plan.study.exact_search_up_to)
    is_weighed = len(plan.scenario.content.blocks) > 1 and any(entry.method.weighed for entry in entries)
    of_donor = {
        donor: fits * (timings.fitting(donor, plan.size) or 0) / sum(donor in entry.donors for entry in entries)
        for donor in plan.donors
    }

    def cost(entry: Entry) -> float:
        own_size = replace(size, factors=entry.has_factors)
        own = (timings.fitting(entry.method, own_size) or 0) + timings.measuring(size) * (1 + len(entry.partners))
        own += search / len(searchers) if entry in searchers else 0
        shared = sum(of_donor[donor] for donor in entry.donors) + is_weighed * timings.FEATURE_WEIGHTS / len(entries)
        return own * (1 + size.refitted) + shared

    return {entry.key: cost(entry) for entry in entries}


def own_seconds(plan: Plan) -> dict[tuple[str, str], float]:
    """What each entry's method takes by itself. One whose time cannot be told counts as the longest."""
    found = {entry.key: timings.fitting(entry.method, plan.size) for entry in plan.entries}
    return {key: math.inf if seconds is None else seconds for key, seconds in found.items()}


def estimate(plan: Plan, cpus: int) -> RunEstimate:
    """For an embedded Ray with so many of this machine's cores."""
    work = sum(cell_costs(plan).values()) * len(plan.splits) * plan.study.repeats
    workers = min(cpus, plan.cells)
    # A need is a bound, and the largest seldom run at once.
    needs = sorted((needs.memory for _, needs in all_needs(plan)), reverse=True)
    at_work = needs[0] + (workers - 1) * sum(needs) / len(needs)
    stored = min(len(plan.splits), workers + 1) * trial_bytes(plan) / 4
    components = dict.fromkeys(one for entry in plan.entries for one in entry.components)
    return RunEstimate(
        seconds=timings.slowness() * (_AROUND + work / workers),
        memory=_DRIVER + _RAY + data_memory(plan) + stored + workers * _WORKER + at_work / 2,
        unknown=[one.label for one in components if timings.fitting(one, plan.size) is None],
    )
