"""manifest.json: all that is needed, beside the cells, to reduce a study and say how it was run."""

import platform
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np
from pydantic import BaseModel

from coldray.core.arguments import plain
from coldray.core.seeding import digest
from coldray.splitting.timeline import show_moment
from coldray.study.cell import CellKey
from coldray.study.measuring import Layout
from coldray.study.plan import Plan

FORMAT_VERSION = 1
_PACKAGES = ("coldray", "ray", "implicit", "numpy", "scipy", "scikit-learn", "numba", "pandas", "pyarrow")


class EntryRecord(BaseModel):
    """`by_split` holds the fingerprint of each "seed/fold" where it differs by split, as outside files do."""

    donor: str
    method: str
    name: str
    fingerprint: str
    by_split: dict[str, str]
    grid: dict[str, list[Any]]


class StrataRecord(BaseModel):
    """The buckets' and categories' names, then one value per stratum."""

    bucket_names: list[str]
    category_names: list[str]
    bucket: list[int]
    category: list[int]
    sizes: list[int]
    weights: list[float]


class Manifest(BaseModel):
    """`fixed` holds what every cell of a folder has in common, so that no other data or settings mix in.

    `split_fingerprint` is a hash of seed 0's first split, which shows whether an upgrade deals the items otherwise.
    """

    format_version: int
    versions: dict[str, str]
    data_fingerprint: str
    split_fingerprint: str
    fixed: dict[str, Any]
    title: str
    synthetic: bool
    seeds: list[int]
    folds: int
    repeats: int
    test_share: float
    cutoff: str | None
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

    @property
    def kind(self) -> str:
        return self.fixed["split"]["kind"]

    @property
    def target(self) -> str:
        """The name of the stratum weighting."""
        return self.fixed["target"] if isinstance(self.fixed["target"], str) else "weights"

    @property
    def layout(self) -> Layout:
        strata = self.strata
        return Layout(
            ks=tuple(self.fixed["ks"]),
            bucket=np.array(strata.bucket),
            category=np.array(strata.category),
            sizes=np.array(strata.sizes),
            weights=np.array(strata.weights),
            has_categories=bool(strata.category_names),
            weigh_rivals=self.fixed["split"].get("allocation", "proportional") != "proportional",
            auc_pooled=self.fixed["auc_pooled"],
            calibration=tuple(self.fixed["calibration"]),
        )

    def keys(self) -> list[CellKey]:
        """Every cell of the study: by entry, seed, fold and repeat."""
        return [
            CellKey(seed, fold, repeat, e.donor, e.method, e.by_split.get(f"{seed}/{fold}", e.fingerprint))
            for e in self.entries
            for seed in self.seeds
            for fold in range(self.folds)
            for repeat in range(self.repeats)
        ]


def describe_plan(plan: Plan) -> Manifest:
    """The manifest of a study that is about to run."""
    study, population, reading = plan.study, plan.population, plan.dataset.reading
    strata, interactions = population.strata, population.interactions
    split = {key: value for key, value in study.split.written().items() if key != "path"}
    fixed = {
        "split": split | ({"cutoff": population.cutoff} if "cutoff" in split else {}),
        "ks": list(study.cutoffs),
        "target": study.target,
        "max_users": study.max_users,
        "calibration": study.calibration,
        "auc_pooled": plan.layout.auc_pooled,
        "pilot baseline": [c.fingerprint for c in plan.baseline.components] if plan.splitter.pilot else None,
    }
    entries = [
        EntryRecord(
            donor=entry.key[0],
            method=entry.key[1],
            name=entry.method.written["name"],
            fingerprint=entry.fingerprint,
            by_split={
                f"{seed}/{fold}": plan.cell_fingerprint(entry, seed, fold)
                for seed, fold in (study.splits if any(c.outside for c in entry.components) else ())
            },
            grid={key: [plain(value) for value in values] for key, values in entry.method.grid.items()},
        )
        for entry in plan.entries
    ]
    used = np.bincount(plan.dataset.events.item, minlength=len(plan.dataset.item_ids)) > 0
    temporal = population.cutoff is not None
    pairs = {"pairs before the cutoff" if temporal else "pairs": interactions.history.nnz}
    counts = {
        "items with interactions": int(used.sum()),
        **pairs,
        "items that can be tested": len(population.eligible),
    }
    merged = {} if temporal else {"repeated events merged": reading.counts["events"] - interactions.history.nnz}
    source = getattr(study.data.interactions, "path", "DataFrames")
    synthetic = getattr(study.data.interactions, "attrs", {}).get("synthetic", False)
    return Manifest(
        format_version=FORMAT_VERSION,
        versions={"python": platform.python_version(), **_versions()},
        data_fingerprint=plan.fingerprint,
        split_fingerprint=digest(*vars(plan.splitter.axes(0, 0)).values()),
        fixed=fixed,
        title="synthetic data" if synthetic else "/".join(source.split("/")[-2:]),
        synthetic=synthetic,
        seeds=study.seeds,
        folds=study.split.folds_per_seed,
        repeats=study.repeats,
        test_share=study.split.test_share,
        cutoff=None if population.cutoff is None else show_moment(population.cutoff),
        metric=study.metric,
        baseline=plan.entries.index(plan.baseline),
        entries=entries,
        strata=StrataRecord(
            bucket_names=list(strata.bucket_names),
            category_names=list(strata.category_names),
            bucket=strata.bucket.tolist(),
            category=strata.category.tolist(),
            sizes=strata.sizes.tolist(),
            weights=plan.layout.weights.tolist(),
        ),
        counts=reading.counts | counts | {key: count for key, count in merged.items() if count},
        dropped=reading.dropped,
        guessed=reading.guessed,
        warnings=plan.warnings,
        suspects=plan.suspects,
        checks=plan.checks,
    )


@cache
def _versions() -> dict[str, str]:
    return {name: version(name) for name in _PACKAGES}
