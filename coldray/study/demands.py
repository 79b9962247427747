"""The needs of a study's work, and whether a machine can meet them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from coldray.core.needs import Needs
from coldray.plugins.component import Component
from coldray.plugins.entries import Entry
from coldray.study.plan import Plan
from coldray.utils.phrases import listed

_ANY_CALL = 100 * 2**20
_PER_PARTED_PAIR = 64


@dataclass(frozen=True)
class Capacity:
    """The most that one machine can give to one call."""

    cpus: float
    gpus: float
    memory: float

    def meets(self, needs: Needs) -> bool:
        return needs.cpus <= self.cpus and needs.gpus <= self.gpus and needs.memory <= self.memory


def trial_needs(plan: Plan) -> Needs:
    """The needs of preparing a trial. A pilot adds what the baseline needs, but for its threads."""
    pilot = [one.needs(plan.size) for one in plan.baseline.components] if plan.scenario.runs_pilot else [Needs()]
    return Needs(gpus=max(one.gpus for one in pilot), memory=data_memory(plan) + sum(one.memory for one in pilot))


def data_memory(plan: Plan) -> int:
    """The bytes that a trial's arrays take, with the copies that making or using them needs."""
    blocks = [block.values for block in plan.scenario.content.blocks]
    content = sum(one.nbytes if isinstance(one, np.ndarray) else 8 * one.size for one in blocks)
    return _ANY_CALL + (3 if plan.size.refitted else 1) * (
        plan.scenario.bytes_per_pair * plan.size.interactions + 3 * content
    )


def donor_needs(plan: Plan, donor: Component) -> Needs:
    held_out = _PER_PARTED_PAIR * plan.size.interactions if donor.judged else 0
    return donor.needs(plan.size).with_more_memory(_ANY_CALL + held_out)


def join_needs(plan: Plan, donor: Component) -> Needs:
    return Needs(memory=data_memory(plan) + donor.needs(plan.size).memory)


def cell_needs(plan: Plan, entry: Entry) -> Needs:
    size = replace(plan.size, factors=entry.has_factors)
    return entry.method.needs(size).with_more_memory(data_memory(plan) + 1_000 * (size.users + size.warm))


def trial_bytes(plan: Plan) -> int:
    """The bytes that one trial keeps in the object store: about half of the memory that making its artifacts takes."""
    donors = sum(_ANY_CALL + donor.needs(plan.size).memory for donor in plan.donors)
    return (data_memory(plan) + len(plan.scenario.snapshots(0)) * donors) // 2


def all_needs(plan: Plan) -> list[tuple[str, Needs]]:
    """Each method and donor, in words, with its needs, from the most memory down."""
    found = [(f"The method {entry.method.label}", cell_needs(plan, entry)) for entry in plan.entries]
    found += [(f"The donor {donor.label}", donor_needs(plan, donor)) for donor in plan.donors]
    return sorted(found, key=lambda pair: -pair[1].memory)


def unmet_need(plan: Plan, machines: Sequence[Capacity], where: str) -> str | None:
    """A message about work that fits none of these machines, which `where` names."""
    for whose, needs in all_needs(plan):
        if not any(machine.meets(needs) for machine in machines):
            largest_first = sorted(machines, key=lambda machine: -machine.memory)
            offered = " or ".join(list(dict.fromkeys(map(_in_words, largest_first)))[:3])
            return f"{whose} needs {_in_words(needs)}, and {where} gives it {offered}. Leave it out, or give it more."
    return None


def _in_words(amounts: Needs | Capacity) -> str:
    named = {"CPU(s)": amounts.cpus, "GPU(s)": amounts.gpus, "GiB": amounts.memory / 2**30}
    return listed([f"{round(amount, 2):,g} {unit}" for unit, amount in named.items() if 0 < amount < math.inf])
