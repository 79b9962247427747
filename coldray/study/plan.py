"""The plan of a study: its data read and checked, and its cells listed, before any work starts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from coldray.core.seeding import digest
from coldray.core.training import Size
from coldray.data.dataset import Dataset
from coldray.data.load import load_dataset
from coldray.data.suspects import leak_suspects
from coldray.errors import InputError
from coldray.limits import check_limit
from coldray.splitting.audit import arrays_of, check_independence
from coldray.splitting.partition import Axes
from coldray.splitting.population import Population, popularity, populate
from coldray.study.cell import CellKey
from coldray.study.components import Component, Entry, list_entries
from coldray.study.measuring import Layout
from coldray.study.outside import SplitView, warm_fingerprint
from coldray.study.settings import Study
from coldray.study.splitter import Splitter

FEW_USERS = 50


@dataclass(frozen=True, eq=False)
class Plan:
    """`study` has every guess filled in. `files` is a hash of each outside file's numbers, by split."""

    study: Study
    dataset: Dataset
    splitter: Splitter
    layout: Layout
    entries: list[Entry]
    baseline: Entry
    first: Axes
    suspects: list[str]
    warnings: list[str]
    files: dict[tuple[Component, int, int], str] = field(default_factory=dict)
    kept_files: dict[Any, Any] = field(default_factory=dict)

    @property
    def population(self) -> Population:
        return self.splitter.population

    @property
    def cells(self) -> int:
        return len(self.study.splits) * self.study.repeats * len(self.entries)

    @property
    def checks(self) -> list[str]:
        """The leakage checks that making this plan has passed."""
        future = ", and every event from the cutoff on" if self.population.cutoff is not None else ""
        checks = [
            f"On seed {self.study.seeds[0]}, fold 0, the test items' interactions and content{future} were "
            "rewritten. All that donors and methods learn from stayed the same, bit for bit."
        ]
        donors = {entry.donor for entry in self.entries if entry.donor and entry.donor.outside}
        return checks + [
            f"Every file of the donor {label} carries its split's fingerprint and holds no cold item."
            for label in sorted(donor.label for donor in donors if not donor.contaminated)
        ]

    @cached_property
    def size(self) -> Size:
        """What memory is estimated from."""
        cold = max(len(self.first.test), len(self.first.validation))
        history = self.population.interactions.history
        return Size(history.shape[0], len(self.first.warm), cold, history.nnz, self.population.content.wide)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the data as the study sees it, whatever its files' format and order of rows."""
        population, strata = self.population, self.population.strata
        labels = [m for m in vars(population.interactions).values() if m is not population.interactions.history]
        columns = population.content.columns
        parts = [*labels, *(column.values for column in columns), population.content.categories]
        return digest(
            self._warm_fingerprint(population.eligible),
            [(column.name, column.kind, column.normalize) for column in columns],
            *(array for matrix in parts for array in arrays_of(matrix)),
            population.roles,
            strata.of_item,
            strata.category_names,
            None if population.appeared is None else population.appeared[population.old],
        )

    @cached_property
    def _warm_fingerprint(self) -> Callable[[np.ndarray], str]:
        return warm_fingerprint(self.dataset, self.population.interactions.history)

    def view(self, seed: int, fold: int) -> SplitView:
        """One split, with the fingerprint of its warm data."""
        axes = self.splitter.axes(seed, fold)
        return SplitView(self.dataset, axes, seed, fold, self._warm_fingerprint(axes.warm), self.kept_files)

    def cell_fingerprint(self, entry: Entry, seed: int, fold: int) -> str:
        files = (self.files.get((component, seed, fold)) for component in entry.components)
        return "".join([entry.fingerprint, *filter(None, files)])

    def keys(self, seed: int, fold: int, repeat: int) -> Iterator[tuple[Entry, CellKey]]:
        """The cells of one fit of one split."""
        for entry in self.entries:
            yield entry, CellKey(seed, fold, repeat, *entry.key, self.cell_fingerprint(entry, seed, fold))


def make_plan(study: Study) -> Plan:
    """Read the data, and refuse whatever can be known to be wrong before any cell runs."""
    entries, baseline = list_entries(study)
    folds = study.split.folds_per_seed
    check_limit("cells in a study", len(study.seeds) * folds * study.repeats * len(entries), "study")
    dataset = load_dataset(study.data, need_time=study.split.kind == "temporal")
    population = populate(dataset, study.split)
    weights = population.strata.weights(study.target)
    splitter = Splitter(population, weights, study.max_users, _pilot(study, baseline))
    first = splitter.axes(study.seeds[0], 0)
    check_independence(dataset, population, first, study.max_users)

    strata = population.strata
    layout = Layout(
        ks=study.cutoffs,
        bucket=strata.bucket,
        category=strata.category,
        sizes=strata.sizes,
        weights=weights,
        has_categories=bool(strata.category_names),
        weigh_rivals=study.split.allocation != "proportional",
        auc_pooled=study.auc_pooled or study.metric == "auc_pooled",
        calibration=tuple(study.calibration),
    )
    users = popularity(population.interactions.history)
    if population.cutoff is not None:
        users = users + popularity(population.interactions.test)
    doubts = [*_check_users(population, first, study), *_without_effect(first, study)]
    return Plan(
        study=study.model_copy(update={"data": dataset.settings}),
        dataset=dataset,
        splitter=splitter,
        layout=layout,
        entries=entries,
        baseline=baseline,
        first=first,
        suspects=leak_suspects(dataset, users),
        warnings=[*dataset.reading.warnings, *population.warnings, *doubts],
    )


def read_outside_files(plan: Plan) -> Plan:
    """Check every outside file against its split, and note what it holds."""
    outside = dict.fromkeys(c for entry in plan.entries for c in entry.components if c.outside)
    files: dict[tuple[Component, int, int], str] = {}
    warnings: dict[str, str] = {}
    for seed, fold in plan.study.splits if outside else ():
        view = plan.view(seed, fold)
        for component in outside:
            files[component, seed, fold] = component.instance.load(view)[1]
        warnings = view.warnings | warnings
    return replace(plan, files=files, warnings=[*plan.warnings, *warnings.values()])


def _pilot(study: Study, baseline: Entry) -> tuple[bytes, bytes | None] | None:
    if study.split.allocation != "neyman" or study.split.spreads is not None:
        return None
    if any(component.outside for component in baseline.components):
        raise InputError("split.spreads is required: a baseline that comes from files cannot run the pilot.")
    return baseline.method.shipped(tuned=False), baseline.donor.shipped() if baseline.donor else None


def _without_effect(first: Axes, study: Study) -> Iterator[str]:
    name, _, k = study.metric.partition("@")
    if name in ("precision", "recall", "item_recall") and int(k) >= len(first.test):
        yield f"With {len(first.test):,} candidates in a split, every method gets the same {study.metric}. Lower k."
    if study.calibration and not len(first.validation):
        yield "Calibration is fitted on validation items, and the splits have none, so it is left out."


def _check_users(population: Population, first: Axes, study: Study) -> list[str]:
    def tested_users(items: np.ndarray) -> int:
        tested = np.zeros(len(population.roles), np.float32)
        tested[items] = 1
        return int(np.count_nonzero((population.interactions.test @ tested)[first.users]))

    if study.split.kind in ("temporal", "file"):
        possible = tested_users(population.eligible) > 0
    else:
        history = population.interactions.history
        possible = bool((history @ (population.strata.of_item >= 0))[np.diff(history.indptr) > 1].any())
    if not possible:
        raise InputError(
            "No user has both warm history and an interaction with a test item, so nobody can be evaluated. "
            "Check that the user column holds users, not orders or sessions, and any cutoff."
        )
    if (users := tested_users(first.test)) < FEW_USERS:
        return [f"Only {users} users can be evaluated in the first split, so intervals will be wide."]
    return []
