"""Bundles: whole trials as one call. Each call costs the driver milliseconds, and a large cluster would wait."""

import pickle
from dataclasses import replace
from itertools import chain
from typing import Any

from coldray.core.needs import Needs
from coldray.execution.ray.cluster import node_name
from coldray.execution.serial import run_serially
from coldray.study.calls import SCENARIO, Call, Output
from coldray.study.plan import Plan
from coldray.study.running_calls import RunningCalls
from coldray.utils.measures import ArrayKey


def has_independent_trials(plan: Plan) -> bool:
    """Whether no two trials share a donor's fit."""
    return len(plan.snapshots) == sum(len(plan.scenario.snapshots(fold)) for _, fold in plan.splits)


def bundle(calls: list[Call], artifact_bytes: int) -> Call | None:
    """One call that makes these in turn, and gives their cells. It is None if any could use more than one CPU."""
    if any(call.needs.cpus > 1 or call.needs.gpus or call.needs.optional_gpus for call in calls):
        return None
    needs = Needs(memory=max(call.needs.memory for call in calls) + artifact_bytes)
    key = next(call.key for call in calls if call.key)
    # In one argument, so that the calls still refer to this very SCENARIO when they arrive.
    return Call(run_bundle, (Output(SCENARIO), (SCENARIO, calls)), needs, f"seed {key.seed}, fold {key.fold}")


def run_bundle(scenario: Any, graph: tuple[Call, list[Call]]) -> bytes:
    """The cells of a trial's calls, as one pickle with one copy of each array's key, which the driver loads fast."""
    (source, calls), cells = graph, []
    keys: dict[ArrayKey, ArrayKey] = {}
    for cell in chain.from_iterable(run_serially({source: scenario}, [calls], RunningCalls())):
        measures = {keys.setdefault(key, key): values for key, values in cell.measures.items()}
        cells.append(replace(cell, measures=measures, node=node_name()))
    return pickle.dumps(cells, protocol=5)
