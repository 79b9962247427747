"""The cells that are still to run, as a tree of calls of the work functions, each with its needs."""

import pickle
from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache

from coldray.components.component import Component
from coldray.components.entries import short_name
from coldray.core.needs import Needs
from coldray.errors import InputError
from coldray.study.cell import CellKey
from coldray.study.demands import cell_needs, donor_needs, trial_needs
from coldray.study.plan import Plan
from coldray.study.work import Shipment


@dataclass(frozen=True, eq=False)
class CellCall:
    key: CellKey
    method: Shipment
    calibration: tuple[str, ...]
    needs: Needs

    @property
    def name(self) -> str:
        key = self.key
        return f"{short_name(f'{key.donor}/{key.method}')} (seed {key.seed}, fold {key.fold})"


@dataclass(frozen=True, eq=False)
class DonorCall:
    """One fit of a donor, or of none, and the cells that draw on it."""

    repeat: int
    donor: Shipment | None
    needs: Needs
    cells: list[CellCall]

    @property
    def name(self) -> str:
        key = self.cells[0].key
        return f"the donor {key.donor} (seed {key.seed}, fold {key.fold})"


@dataclass(frozen=True, eq=False)
class TrialCall:
    seed: int
    fold: int
    needs: Needs
    donors: list[DonorCall]


def trial_calls(plan: Plan, done: Container[CellKey]) -> Iterator[TrialCall]:
    """One call per split that has a cell missing. Outside files are read as their split comes up."""
    shipped, view = cache(Component.shipped), lru_cache(1)(plan.view)
    of_cell = {entry: cell_needs(plan, entry) for entry in plan.entries}
    of_donor = {entry.donor: donor_needs(plan, entry.donor) if entry.donor else Needs() for entry in plan.entries}
    of_trial = trial_needs(plan)

    def shipment(component: Component, needs: Needs, seed: int, fold: int) -> Shipment:
        if not component.outside:
            return Shipment(shipped(component), needs.cpus)
        given, holds = component.instance.load(view(seed, fold))
        if holds != plan.files[component, seed, fold]:
            raise InputError(f"The files of {component.label} changed while the study ran. Run it again.")
        return Shipment(pickle.dumps(given))

    for seed, fold in plan.splits:
        donors: dict[tuple[Component | None, int], DonorCall] = {}
        for repeat in range(plan.study.repeats):
            for entry, key in plan.keys(seed, fold, repeat):
                if key in done:
                    continue
                if (entry.donor, repeat) not in donors:
                    needs = of_donor[entry.donor]
                    donor = shipment(entry.donor, needs, seed, fold) if entry.donor else None
                    donors[entry.donor, repeat] = DonorCall(repeat, donor, needs, [])
                # Outside scores cover no validation item, so there is nothing to calibrate them on.
                calibration = () if entry.method.outside else tuple(plan.study.calibration)
                method = shipment(entry.method, of_cell[entry], seed, fold)
                donors[entry.donor, repeat].cells.append(CellCall(key, method, calibration, of_cell[entry]))
        if donors:
            yield TrialCall(seed, fold, of_trial, list(donors.values()))
