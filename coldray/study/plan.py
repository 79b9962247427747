"""The plan of a study: its data read and checked, and its cells listed, before any work starts."""

import copy
import math
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from scipy import sparse

from coldray.core.training import Size
from coldray.data.duplicates import near_duplicate_share
from coldray.data.encoders import RawContent
from coldray.errors import InputError
from coldray.ingest.embedding.texts import Tell, silent
from coldray.ingest.load import load_dataset
from coldray.ingest.loaded_dataset import LoadedDataset
from coldray.limits import check_limit
from coldray.metrics.names import find_objective
from coldray.plugins.component import Component
from coldray.plugins.entries import WINNER, Contest, Entry, contests_among
from coldray.plugins.external.models import SplitView
from coldray.study.ablated_cells import ablated_entries, not_ablated
from coldray.study.cell import CellKey
from coldray.study.config.model import Study, validate_study
from coldray.study.entry_list import list_entries, needing_time
from coldray.study.work import BaselinePilot
from coldray.trials.audit import warm_fingerprint
from coldray.trials.discovery import SCENARIOS
from coldray.trials.partition import Axes, SnapshotKey
from coldray.trials.scenario import Scenario, ScenarioConfig
from coldray.utils.extras import require_extra
from coldray.utils.seeds import arrays_of, digest, version_marks

MANY_DUPLICATES = 0.15


@dataclass(frozen=True, eq=False)
class Plan:
    """`study` has every guess filled in, and `first` is its first split. `audit` tells of the check that it passed.

    `near_duplicates` is the share of that split's test items that have one among the warm items, if it can be told.
    `files` is a hash of each outside file's numbers, by seed and snapshot. `entries` ends with the ablated ones.
    The best of `baselines` is the baseline.
    """

    study: Study
    dataset: LoadedDataset
    scenario: Scenario
    entries: list[Entry]
    baselines: list[Entry]
    first: Axes
    audit: str
    near_duplicates: float | None
    warnings: list[str]
    contests: list[Contest]
    files: dict[tuple[Component, int, SnapshotKey], str] = field(default_factory=dict)
    kept_files: dict[Any, Any] = field(default_factory=dict)
    _hashed: dict[int, tuple[sparse.csr_array, Callable[[np.ndarray], str]]] = field(default_factory=dict)

    @property
    def baseline(self) -> Entry:
        """The baseline, or the entry that stands for it until there are results."""
        return self.baselines[0]

    @property
    def splits(self) -> list[tuple[int, int]]:
        """Every (seed, fold)."""
        return [(seed, fold) for seed in self.study.seeds for fold in range(self.scenario.design.folds)]

    @property
    def snapshots(self) -> list[tuple[int, SnapshotKey]]:
        """Every (seed, snapshot) that a donor is trained for. The splits are among them."""
        keys = ((seed, key) for seed, fold in self.splits for key in self.scenario.snapshots(fold).values())
        return list(dict.fromkeys(keys))

    @property
    def donors(self) -> list[Component]:
        return list(dict.fromkeys(donor for entry in self.entries for donor in entry.donors))

    def with_cells_left(self, done: Container[CellKey]) -> "Plan":
        """The same, with only the entries that have a cell to run, or are in a contest that has."""
        repeats = range(self.study.repeats)
        cells = (cell for seed, fold in self.splits for repeat in repeats for cell in self.keys(seed, fold, repeat))
        left = {entry for entry, key in cells if key not in done} if done else self.entries
        fits = list(product(self.splits, repeats))
        contests = [one for one in self.contests if any(self.contest_key(one, *s, r) not in done for s, r in fits)]
        left = {*left, *(entry for contest in contests for entry in contest.entries)}
        return replace(self, entries=[entry for entry in self.entries if entry in left], contests=contests)

    @property
    def cells(self) -> int:
        return len(self.splits) * self.study.repeats * (len(self.entries) + len(self.contests))

    @property
    def checks(self) -> list[str]:
        """The leakage checks that making this plan has passed."""
        return [self.audit] + [
            f"Every file of the donor {label} carries its split's fingerprint and holds no cold item."
            for label in sorted(donor.label for donor in self.donors if donor.external and not donor.contaminated)
        ]

    @cached_property
    def size(self) -> Size:
        """What needs are estimated from."""
        blocks = self.scenario.content.blocks
        dense = sum(block.values.shape[1] for block in blocks if block.kind == "vector")
        words = sum(block.values.shape[1] for block in blocks if sparse.issparse(block.values))
        return replace(self.scenario.size(self.first), dense=dense, words=words)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the data as the study sees it."""
        return self.scenario.fingerprint(self.dataset)

    @cached_property
    def tested_fingerprint(self) -> str:
        """The same without the features, unless a pilot lets those choose the test items."""
        if self.scenario.runs_pilot:
            return self.fingerprint
        blind = copy.copy(self.scenario)
        blind.content = RawContent((), None)
        return blind.fingerprint(self.dataset)

    def view(self, seed: int, snapshot: SnapshotKey) -> SplitView:
        """One split or other snapshot, with the fingerprint of its warm data."""
        interactions, axes = self.scenario.snapshot(seed, snapshot)
        if id(history := interactions.history) not in self._hashed:
            # Most splits share one history, and hashing it is slow.
            self._hashed.clear()
            self._hashed[id(history)] = history, warm_fingerprint(self.dataset, history)
        fingerprint = self._hashed[id(history)][1](axes.warm)
        view = SplitView(self.dataset, history, axes, seed, snapshot.name, fingerprint, self.kept_files)
        return replace(view, latest=interactions.latest, same_scale=self.scenario.partnered)

    def fingerprint_of(self, entry: Entry) -> str:
        """A hash of an entry's code and settings, of the times if it reads them, and of the scenario's version."""
        timed = any(one.traits.needs_time or (one.shown and one.grid) for one in entry.components)
        searched = digest(self.study.exact_search_up_to) if entry in self.approximate else ""
        return "".join(
            [entry.fingerprint, self._times if timed else "", searched, *version_marks(self.scenario.version)]
        )

    @cached_property
    def approximate(self) -> list[Entry]:
        """The entries whose search for neighbours may be approximate."""
        if len(self.dataset.item_ids) <= self.study.exact_search_up_to:
            return []
        return [entry for entry in self.entries if entry.method.cache_requests]

    @cached_property
    def _times(self) -> str:
        return digest(*arrays_of(self.scenario.interactions(0).latest))

    def cell_fingerprint(self, entry: Entry, seed: int, fold: int) -> str:
        snapshots = self.scenario.snapshots(fold).values() if self.files else ()
        files = [self.files.get((donor, seed, snapshot)) for donor in entry.donors for snapshot in snapshots]
        files.append(self.files.get((entry.method, seed, SnapshotKey(fold))))
        return "".join([self.fingerprint_of(entry), *filter(None, files)])

    def contest_key(self, contest: Contest, seed: int, fold: int, repeat: int) -> CellKey:
        """The key of a contest's cell, which runs again when any of its entries changes."""
        fingerprints = sorted(self.cell_fingerprint(entry, seed, fold) for entry in contest.entries)
        return CellKey(seed, fold, repeat, contest.donor.label, WINNER, digest(fingerprints, self.study.objective))

    def keys(self, seed: int, fold: int, repeat: int) -> Iterator[tuple[Entry, CellKey]]:
        """The cells of one fit of one split."""
        for entry in self.entries:
            yield entry, CellKey(seed, fold, repeat, *entry.key, self.cell_fingerprint(entry, seed, fold))


def make_plan(study: Study, tell: Tell = silent, *, audited: bool = True) -> Plan:
    """Read the data, and refuse whatever can be known to be wrong before any cell runs.

    A plan that is not to run need not be `audited` for leaks.
    """
    scenario, asked = SCENARIOS[study.scenario], study
    study = _with_defaults(asked, timed=False)
    entries, baselines = list_entries(study)
    check_limit("cells in a study", len(study.seeds) * study.repeats * len(entries), "study")
    need_time = scenario.needs_time(_scenario_config(study, entries, baselines)) or needing_time(entries)
    dataset = load_dataset(
        study.data, need_time=need_time, want_time=scenario.wants_time, group=study.split.group, tell=tell
    )
    if dataset.events.time is not None and scenario.defaults(timed=True) != scenario.defaults(timed=False):
        entries, baselines = list_entries(study := _with_defaults(asked, timed=True), timed=True)
    ablated = ablated_entries(entries, dataset) if study.ablate else []
    plan = _plan_on(dataset, study, entries + ablated, baselines, audited=audited)
    if plan.approximate and plan.size.warm > study.exact_search_up_to:
        require_extra("index", f"Searching {plan.size.warm:,} warm items, which is above `exact_search_up_to`,")
    return plan


def _with_defaults(study: Study, *, timed: bool) -> Study:
    """With its scenario's defaults for the keys that it leaves out."""
    defaults = SCENARIOS[study.scenario].defaults(timed=timed)
    left_open = {key: value for key, value in defaults.items() if key not in study.model_fields_set}
    return validate_study({**dict(study), **left_open}) if left_open else study


def _scenario_config(study: Study, entries: list[Entry], baselines: list[Entry]) -> ScenarioConfig:
    pilot = BaselinePilot.of(replace(baselines[0], partners=()))
    return scenario_config(study, pilot, ages=bool(needing_time(entries)))


def scenario_config(study: Study, pilot: BaselinePilot | None, *, ages: bool) -> ScenarioConfig:
    return ScenarioConfig(
        name=study.scenario,
        split=study.split,
        section=study.section,
        metrics=study.metrics,
        metric=find_objective(study.metric),
        objective=find_objective(study.objective),
        target=study.target,
        max_users=study.max_users,
        pilot=pilot,
        ages=ages,
    )


def _plan_on(
    dataset: LoadedDataset, study: Study, entries: list[Entry], baselines: list[Entry], *, audited: bool = True
) -> Plan:
    scenario = SCENARIOS[study.scenario].create(dataset, _scenario_config(study, entries, baselines))
    check_limit("cells in a study", len(study.seeds) * study.repeats * len(entries) * scenario.design.folds, "study")
    first = scenario.axes(study.seeds[0], scenario.first_fold)
    near_duplicates = near_duplicate_share(scenario.content, first.warm, first.test)
    doubts = [*scenario.review(first), *_without_effect(first, study), *_flattered(near_duplicates, scenario, study)]
    doubts += not_ablated(entries, dataset) if study.ablate else []
    return Plan(
        study=study.model_copy(update={"data": dataset.settings, "split": scenario.split}),
        dataset=dataset,
        scenario=scenario,
        entries=entries,
        baselines=baselines,
        contests=contests_among(entries) if scenario.holds_contest else [],
        first=first,
        audit=scenario.audit(dataset, study.seeds[0]) if audited else "",
        near_duplicates=near_duplicates,
        warnings=[*dataset.reading.warnings, *doubts],
    )


def drawn_to_fit(plan: Plan, misfit: Callable[[SplitView], float]) -> Plan:
    """The plan with a joint draw, if the study left that open and some files fit it better than the usual one.

    Release 0.1.0 exported joint splits. `misfit` says how far the files are from a first split.
    """
    seed, open_choice = plan.study.seeds[0], plan.scenario.config.split.stratify is None
    if (
        not open_choice
        or plan.study.split.stratify != "separate"
        or not (usual := misfit(plan.view(seed, SnapshotKey(0))))
    ):
        return plan
    study = plan.study.model_copy(update={"split": plan.study.split.model_copy(update={"stratify": "joint"})})
    joint = _plan_on(plan.dataset, study, plan.entries, plan.baselines)
    return joint if misfit(joint.view(seed, SnapshotKey(0))) < usual else plan


def read_external_files(plan: Plan) -> Plan:
    """Check every outside file against its split, and note what it holds."""
    external = dict.fromkeys(part for entry in plan.entries for part in entry.components if part.external)

    def misfit(view: SplitView) -> float:
        try:
            for component in external:
                component.instance.load(view)
        except InputError:
            return math.inf
        return sum(view.unscored)

    plan = drawn_to_fit(plan, misfit) if external else plan
    files: dict[tuple[Component, int, SnapshotKey], str] = {}
    warnings: dict[str, str] = {}
    splits, donors = set(plan.splits), plan.donors
    for seed, snapshot in plan.snapshots if external else ():
        view = plan.view(seed, snapshot)
        for component in external:
            if component in donors or (seed, snapshot.name) in splits:
                files[component, seed, snapshot] = component.instance.load(view)[1]
        warnings = view.warnings | warnings
    return replace(plan, files=files, warnings=[*plan.warnings, *warnings.values()])


def _without_effect(first: Axes, study: Study) -> Iterator[str]:
    if warning := find_objective(study.metric).too_few(len(first.test)):
        yield warning
    for name in sorted(set(study.model_extra or {}) - {study.scenario}):
        yield f"The study's `{name}` section has no effect, since its scenario is {study.scenario}."
    if study.calibration and not len(first.validation):
        yield "Calibration is fitted on validation items, and the splits have none, so it is left out."


def _flattered(near_duplicates: float | None, scenario: Scenario, study: Study) -> Iterator[str]:
    """Later items are as like the older ones as they will be at a launch, so only other splits can flatter."""
    if near_duplicates and near_duplicates >= MANY_DUPLICATES and scenario.cutoff(0) is None:
        advice = "Name the column that they share as `split.group`, to keep them on one side."
        yield (
            f"{near_duplicates:.0%} of the test items have a near duplicate among the warm ones, such as another size "
            "or colour. That flatters every content method, unless your new items will have such too. "
            + ("`split.group` does not join them." if study.split.group else advice)
        )
