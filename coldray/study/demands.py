"""The needs of a study's work, and whether a machine can meet them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from coldray.components.component import Component
from coldray.components.entries import Entry
from coldray.core.needs import Needs
from coldray.study.plan import Plan

_ANY_CALL = 100 * 2**20


@dataclass(frozen=True)
class Capacity:
    """The most that one machine can give to one piece of work."""

    cpus: float
    gpus: float
    memory: float

    def meets(self, needs: Needs) -> bool:
        return needs.cpus <= self.cpus and needs.gpus <= self.gpus and needs.memory <= self.memory


def trial_needs(plan: Plan) -> Needs:
    content = sum(block.values.size for block in plan.scenario.content.blocks)
    return Needs(memory=_ANY_CALL + 16 * plan.size.interactions + 24 * content)


def donor_needs(plan: Plan, donor: Component) -> Needs:
    return donor.needs(plan.size).with_more_memory(_ANY_CALL)


def cell_needs(plan: Plan, entry: Entry) -> Needs:
    size = replace(plan.size, factors=getattr(entry.donor and entry.donor.instance, "has_factors", True))
    return entry.method.needs(size).with_more_memory(trial_needs(plan).memory + 1_000 * (size.users + size.warm))


def all_needs(plan: Plan) -> list[tuple[str, Needs]]:
    """Whose work needs what, from the most memory down."""
    donors = dict.fromkeys(entry.donor for entry in plan.entries if entry.donor)
    found = [(f"The method {entry.method.label}", cell_needs(plan, entry)) for entry in plan.entries]
    found += [(f"The donor {donor.label}", donor_needs(plan, donor)) for donor in donors]
    return sorted(found, key=lambda pair: -pair[1].memory)


def unmet_need(plan: Plan, machines: Sequence[Capacity], where: str) -> str | None:
    """A message about work that fits none of these machines, the best of which is `where`."""
    for whose, needs in all_needs(plan):
        if any(machine.meets(needs) for machine in machines):
            continue
        cpus, gpus, memory = (max(getattr(one, what) for one in machines) for what in ("cpus", "gpus", "memory"))
        if needs.gpus > gpus:
            return f"{whose} needs {needs.gpus:g} GPU(s), and {where} has {gpus:g}. Leave it out, or add a GPU."
        if needs.cpus > cpus:
            return f"{whose} needs {needs.cpus} CPUs, and {where} gives it {cpus:g}. Leave it out, or allow more CPUs."
        if needs.memory > memory:
            return (
                f"{whose} needs about {needs.memory / 2**30:,.1f} GiB for {plan.size.warm:,} warm items and "
                f"{plan.size.users:,} users, and {where} has {memory / 2**30:,.1f} GiB for tasks. "
                "Leave it out, or use a machine with more memory."
            )
        return (
            f"{whose} needs {needs.cpus} CPU(s), {needs.gpus:g} GPU(s) and about {needs.memory / 2**30:,.1f} GiB, "
            "and no one machine has all three. Leave it out, or add a machine that does."
        )
    return None
