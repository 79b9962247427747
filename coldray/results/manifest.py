"""manifest.json: all that is needed, beside the cells, to reduce a study and say how it was run."""

import math
import platform
from functools import cache, cached_property
from importlib import import_module
from importlib.metadata import version
from pathlib import PurePath
from typing import Any

import numpy as np
from pydantic import BaseModel

from coldray.data.coherence import coherence
from coldray.ingest.data_settings import DataSettings
from coldray.ingest.table_sources import DatabaseTable, TableFile
from coldray.limits import check_limit
from coldray.metrics.names import known_metrics, names_of
from coldray.metrics.spec import MetricSpec
from coldray.plugins.entries import WINNER, Contest, Entry
from coldray.storage.locations import split_query
from coldray.study.cell import CellKey
from coldray.study.plan import MANY_DUPLICATES, Plan
from coldray.trials.design import Design
from coldray.trials.discovery import DEFAULT_SCENARIO
from coldray.utils.arguments import plain
from coldray.utils.seeds import digest

FORMAT_VERSION = 2
_FRAMES, SYNTHETIC = "DataFrames", "synthetic data"
_PACKAGES = ("ray", "implicit", "numpy", "scipy", "scikit-learn", "numba", "pandas", "pyarrow")


class EntryRecord(BaseModel):
    """`by_split` holds the fingerprint of each "seed/fold" where it differs by split, as outside files do.

    `contaminated` lists the labels of its donor and method that saw the test items.
    """

    donor: str
    method: str
    name: str
    fingerprint: str
    by_split: dict[str, str]
    grid: dict[str, list[Any]]
    contaminated: list[str]


class AblationRecord(EntryRecord):
    """The entry at the place `of`, without a `feature`. Where that is the `category` too, both are left out."""

    of: int
    feature: str
    category: bool


class StrataRecord(BaseModel):
    """The buckets' and categories' names, then one value per stratum."""

    bucket_names: list[str]
    category_names: list[str]
    bucket: list[int]
    category: list[int]
    sizes: list[int]
    weights: list[float]
    weigh_rivals: bool


class Manifest(BaseModel):
    """All that describes a study, beside its cells. The fields with a default are missing in earlier folders.

    - `fixed`: the settings that every cell of a folder has in common, so that no others mix in.
    - `split_fingerprint`: a hash of seed 0's first split, which shows whether an upgrade draws the items otherwise.
    - `tested_fingerprint`: that of the data without its features.
    - `tasks`: the ranking tasks. `comparisons` has the axes of those that set each method beside `donors`.
    - `donor_grids`: a grid, which may be empty, for each donor that is judged on held-out warm interactions.
    - `numbers`: the version of the numbers of the scenario, and of each built-in.
    - `baselines`: the entries of which the best is the baseline, if there are several.
    - `contests`: the cells that each take a donor's best method on the validation items through some tasks again.
    - `coherence`: how alike one user's items are by each feature, with its standard error. `fit` sets further data
      against it.
    """

    format_version: int
    versions: dict[str, str]
    data_fingerprint: str
    split_fingerprint: str
    fixed: dict[str, Any]
    title: str
    synthetic: bool
    scenario: str
    design: Design
    seeds: list[int]
    repeats: int
    tasks: list[str]
    metrics: list[str]
    metric: str
    baseline: int
    entries: list[EntryRecord]
    strata: StrataRecord
    counts: dict[str, int]
    dropped: dict[str, int]
    guessed: dict[str, str]
    warnings: list[str]
    suspects: list[str]
    checks: list[str]
    near_duplicates: float | None = None
    has_times: bool = False
    donors: list[str] = []
    weighed_features: list[str] = []
    donor_grids: dict[str, dict[str, list[Any]]] = {}
    comparisons: dict[str, dict[str, list[str]]] = {}
    tested_fingerprint: str = ""
    ablations: list[AblationRecord] = []
    numbers: dict[str, int] = {}
    baselines: list[int] = []
    contests: list[EntryRecord] = []
    coherence: dict[str, tuple[float, float]] = {}

    @property
    def origin(self) -> str:
        """A hash of the data and the fixed settings, which every shard carries."""
        return digest(self.data_fingerprint, self.split_fingerprint, self.fixed)

    @property
    def release(self) -> str:
        """The version of coldray that last ran into the folder."""
        return self.versions.get("coldray", "").split(", ")[-1]

    @property
    def contaminated(self) -> list[str]:
        """The labels of the donors and methods that saw the test items."""
        return sorted({label for entry in self.entries for label in entry.contaminated})

    @property
    def leaks(self) -> list[str]:
        """A sentence for each feature, donor and method that may give the answer away."""
        seen = "{} saw the test items in training, so gains with it are overstated."
        return [*self.suspects, *map(seen.format, self.contaminated)]

    @property
    def needs_replay(self) -> bool:
        """Whether the data has times, and the study did not go through them."""
        return self.has_times and not self.design.moments

    @property
    def from_frames(self) -> bool:
        """Whether the interactions were no file."""
        return self.synthetic or self.title == _FRAMES

    @property
    def is_flattered_by_variants(self) -> bool:
        return self.design.at_random and (self.near_duplicates or 0) >= MANY_DUPLICATES

    @property
    def target(self) -> str:
        """The name of the stratum weighting."""
        return self.fixed["target"] if isinstance(self.fixed["target"], str) else "weights"

    @property
    def with_ablations(self) -> "Manifest":
        """The same, as if the ablated entries stood after the others in the leaderboard."""
        return self.model_copy(update={"entries": [*self.entries, *self.ablations], "ablations": []})

    @property
    def with_unlisted(self) -> "Manifest":
        """The same with all the entries that are in no leaderboard."""
        return self.model_copy(update={"entries": [*self.with_ablations.entries, *self.contests], "ablations": []})

    @cached_property
    def spec(self) -> MetricSpec:
        """What was measured, of the metrics that this version knows."""
        strata = self.strata
        return MetricSpec(
            metrics=known_metrics(self.metrics),
            bucket_names=tuple(strata.bucket_names),
            category_names=tuple(strata.category_names),
            bucket=np.array(strata.bucket),
            category=np.array(strata.category),
            sizes=np.array(strata.sizes),
            weights=np.array(strata.weights),
            weigh_rivals=strata.weigh_rivals,
            blocks=self.design.blocks,
        )

    def check(self) -> None:
        """Raise a ValueError if no study could have written this."""
        counts = len(self.entries) + len(self.ablations), len(self.seeds), self.design.folds, self.repeats
        has_parts = min(counts) > 0 and self.tasks and "target" in self.fixed
        places = [self.baseline, *self.baselines, *(one.of for one in self.ablations)]
        if not has_parts or self.metric not in self.metrics or not all(0 <= at < len(self.entries) for at in places):
            raise ValueError("its parts do not agree")
        check_limit("cells in a study", math.prod(counts), "the manifest")
        # This refuses a lone surrogate, which JSON can spell and no output can hold.
        self.model_dump_json()

    def keys(self) -> list[CellKey]:
        """Every cell of the study but the ablated ones: by entry, seed, fold and repeat."""
        return [
            CellKey(seed, fold, repeat, e.donor, e.method, e.by_split.get(f"{seed}/{fold}", e.fingerprint))
            for e in self.entries
            for seed in self.seeds
            for fold in range(self.design.folds)
            for repeat in range(self.repeats)
        ]


def describe_plan(plan: Plan) -> Manifest:
    """The manifest of a study that is about to run."""
    study, scenario, dataset, spec = plan.study, plan.scenario, plan.dataset, plan.scenario.spec
    title = title_of(study.data)
    components = [component for entry in plan.entries for component in entry.components]
    is_weighed = any(entry.method.weighed for entry in plan.entries)
    used = {"items with interactions": int(dataset.used.sum())}
    return Manifest(
        format_version=FORMAT_VERSION,
        versions=installed_versions(),
        data_fingerprint=plan.fingerprint,
        split_fingerprint=digest(*vars(scenario.axes(0, 0)).values()),
        fixed=_fixed(plan),
        title=title,
        synthetic=title == SYNTHETIC,
        coherence=coherence(dataset),
        scenario=study.scenario,
        design=scenario.design,
        seeds=study.seeds,
        repeats=study.repeats,
        tasks=list(scenario.task_names),
        metrics=names_of(spec.metrics),
        metric=study.metric,
        baseline=plan.entries.index(plan.baseline),
        baselines=list(map(plan.entries.index, plan.baselines)) if len(plan.baselines) > 1 else [],
        contests=[_describe_contest(plan, contest) for contest in plan.contests],
        entries=[_describe_entry(plan, entry) for entry in plan.entries if not entry.without],
        ablations=_describe_ablations(plan),
        numbers={study.scenario: scenario.version}
        | {one.written["name"]: one.traits.version for one in components if one.built_in},
        tested_fingerprint=plan.tested_fingerprint,
        strata=StrataRecord.model_validate(spec, from_attributes=True),
        counts=dataset.reading.counts | used | scenario.counts(dataset),
        dropped=dataset.reading.dropped,
        guessed=dataset.reading.guessed,
        warnings=plan.warnings,
        suspects=dataset.reading.suspects,
        checks=plan.checks,
        near_duplicates=plan.near_duplicates,
        has_times=bool(study.data.time),
        weighed_features=[block.name for block in scenario.content.blocks] if is_weighed else [],
        donors=[donor.label for donor in plan.donors],
        donor_grids={donor.label: plain(donor.grid) for donor in plan.donors if donor.judged},
        comparisons=plain(scenario.comparisons),
    )


def title_of(data: DataSettings) -> str:
    """The log in a few words: its file and that file's folder."""
    if isinstance(data.interactions, DatabaseTable):
        return data.interactions.name
    if isinstance(data.interactions, TableFile):
        return "/".join(PurePath(split_query(data.interactions.path)[0]).as_posix().split("/")[-2:])
    return SYNTHETIC if getattr(data.interactions, "attrs", {}).get("synthetic") else _FRAMES


def _fixed(plan: Plan) -> dict[str, Any]:
    """Shards carry a hash of this, so a new key may appear only where it differs from what earlier formats meant."""
    study = plan.study
    fixed = {} if study.scenario == DEFAULT_SCENARIO else {"scenario": study.scenario}
    return fixed | {
        **plan.scenario.fixed,
        "ks": list(study.cutoffs),
        "target": study.target,
        "max_users": study.max_users,
        "calibration": study.calibration,
        "auc_pooled": "auc_pooled" in names_of(study.metrics),
    }


def _describe_entry(plan: Plan, entry: Entry) -> EntryRecord:
    from_files = any(component.external for component in entry.components)
    splits = plan.splits if from_files else []
    return EntryRecord(
        donor=entry.key[0],
        method=entry.key[1],
        name=entry.method.written["name"],
        fingerprint=plan.fingerprint_of(entry),
        by_split={f"{seed}/{fold}": plan.cell_fingerprint(entry, seed, fold) for seed, fold in splits},
        grid=plain(entry.method.grid),
        contaminated=[component.label for component in entry.components if component.contaminated],
    )


def _describe_contest(plan: Plan, contest: Contest) -> EntryRecord:
    by_split = {f"{seed}/{fold}": plan.contest_key(contest, seed, fold, 0).fingerprint for seed, fold in plan.splits}
    first = next(iter(by_split.values()))
    return EntryRecord(
        donor=contest.donor.label,
        method=WINNER,
        name=WINNER,
        fingerprint=first,
        by_split={split: own for split, own in by_split.items() if own != first},
        grid={},
        contaminated=[],
    )


def _describe_ablations(plan: Plan) -> list[AblationRecord]:
    places = {(entry.donor, entry.method): place for place, entry in enumerate(plan.entries) if not entry.without}
    return [
        AblationRecord(**dict(_describe_entry(plan, entry)), of=places[entry.donor, entry.method], **lost._asdict())
        for entry in plan.entries
        if (lost := entry.without)
    ]


@cache
def installed_versions() -> dict[str, str]:
    # An editable install's metadata, or that of source that Ray shipped, may be of another release.
    own = import_module("coldray").__version__
    return {"python": platform.python_version(), "coldray": own} | {name: version(name) for name in _PACKAGES}
