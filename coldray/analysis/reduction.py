"""Every table of a study, each reduced from the cells once, when first asked for."""

from functools import cached_property

import numpy as np
import pandas as pd

from coldray.analysis.cells import Cells, mean_of_known
from coldray.analysis.overall import Overall
from coldray.analysis.tables import breakdown, runs, variance
from coldray.analysis.tables.ablation import Ablation
from coldray.analysis.tables.costs import cost_table
from coldray.analysis.tables.donors import donors_table, weak_donor_warnings
from coldray.analysis.tables.examples import Names, read_names
from coldray.analysis.tables.searches import approximate_warnings
from coldray.analysis.verdict import Verdict, decide
from coldray.errors import InputError, suggest
from coldray.metrics.names import find_objective, names_of
from coldray.results.cell_store import read_cells
from coldray.results.resume import STUDY, read_manifest
from coldray.scenarios.launch.findings import decide_launch
from coldray.scenarios.launch.tables import WholeList
from coldray.scenarios.launch.whole_list import WHOLE_LIST
from coldray.scenarios.warmup.findings import WarmupCurves, decide_warmup
from coldray.scenarios.warmup.reveal_task import WARMING
from coldray.storage.folder import Folder
from coldray.utils.phrases import plural

_KEYS = ["donor", "method", "metric"]
_QUANTILES = {"min": 0, "q05": 0.05, "q25": 0.25, "median": 0.5, "q75": 0.75, "q95": 0.95, "max": 1}

_SEEDS_TO_JUDGE = 10


class Reduction:
    """A results folder's cells, and the tables of its first task. `study` is the text of its study file.

    `names` are those of its examples, which only a run can look up in the data.
    """

    def __init__(self, folder: Folder) -> None:
        manifest = read_manifest(folder)
        study = folder.read(STUDY).decode(errors="replace") if folder.has(STUDY) else ""
        self._hold(Cells(manifest, read_cells(folder, manifest), manifest.tasks[0]), study, read_names(folder))

    def _hold(self, cells: Cells, study: str, names: Names) -> None:
        self.manifest, self.cells, self.overall, self.study = cells.manifest, cells, Overall(cells), study
        self.names = names

    def of_task(self, task: str) -> "Reduction":
        """The same for another of the manifest's tasks."""
        if task not in self.manifest.tasks:
            raise InputError(f"This study has no task {task!r}. {suggest(task, self.manifest.tasks)}")
        other = object.__new__(Reduction)
        other._hold(Cells(self.manifest, self.cells.stored, task), self.study, Names())
        return other

    @cached_property
    def verdict(self) -> Verdict:
        if self.whole_list:
            return decide_launch(self.overall, self.whole_list)
        return decide_warmup(self.overall, self.warming) if self.warming else decide(self.overall)

    @cached_property
    def whole_list(self) -> WholeList | None:
        return WholeList(self.cells) if WHOLE_LIST in self.manifest.comparisons else None

    @cached_property
    def warming(self) -> WarmupCurves | None:
        return WarmupCurves(self.cells) if WARMING in self.manifest.comparisons else None

    @cached_property
    def ablation(self) -> Ablation | None:
        return Ablation(self.cells) if self.manifest.ablations else None

    @cached_property
    def summary(self) -> pd.DataFrame:
        return self.overall.summary()

    @cached_property
    def per_split(self) -> pd.DataFrame:
        return self.overall.per_split()

    @cached_property
    def per_seed(self) -> pd.DataFrame:
        return self.per_split.groupby(["seed", *_KEYS], sort=False)["value"].mean().reset_index()

    @cached_property
    def spread(self) -> pd.DataFrame:
        """Mean, SD and quantiles over splits."""
        by_split = self.per_split.groupby([*_KEYS, "seed", "fold"], sort=False)["value"].mean()
        values = by_split.groupby(_KEYS, sort=False)
        quantiles = {name: values.quantile(q) for name, q in _QUANTILES.items()}
        return pd.DataFrame(
            {"splits": values.count(), "mean": values.mean(), "sd": values.std(), **quantiles}
        ).reset_index()

    @cached_property
    def parts(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Buckets, and categories."""
        return breakdown.by_part(self.cells)

    @cached_property
    def strata(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Each stratum, and the stratified estimates."""
        return breakdown.by_stratum(self.cells)

    @cached_property
    def calibration(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Losses, and reliability curves."""
        return runs.calibration_tables(self.cells)

    @cached_property
    def status(self) -> pd.DataFrame:
        return runs.status_table(self.cells)

    @cached_property
    def costs(self) -> pd.DataFrame:
        return cost_table(self.cells, self.summary)

    @cached_property
    def tuning(self) -> pd.DataFrame:
        return runs.tuning_table(self.cells)

    @cached_property
    def feature_weights(self) -> pd.DataFrame:
        return runs.feature_table(self.cells)

    @cached_property
    def donors(self) -> pd.DataFrame:
        return donors_table(self.cells)

    def variance(self, metric: str | None = None) -> pd.DataFrame:
        return variance.variance_table(self.overall, self.overall.metric(metric))

    def seeds(self, metric: str | None = None, precision: float | None = None) -> pd.DataFrame:
        return variance.seeds_table(self.overall, self.overall.metric(metric), precision)

    @cached_property
    def random(self) -> dict[str, float]:
        """What a random order earns, for each user and item metric."""
        names = names_of(self.cells.spec.of_unit("user", "item"))
        if not self.cells.measured:
            return dict.fromkeys(names, np.nan)
        fullest = int(self.cells.ok.sum(axis=(1, 2)).argmax())
        return dict(zip(names, mean_of_known(self.cells.array("random_value", fullest)).tolist(), strict=True))

    @cached_property
    def scope(self) -> str:
        """A sentence on what was ranked, and for whom."""
        manifest, frame = self.manifest, self.cells.frame
        ok = frame[frame["status"] == "ok"].drop_duplicates(["seed", "fold"])
        within_seed = [
            (manifest.design.folds, "window" if manifest.design.moments else "fold"),
            (manifest.repeats, "repeat"),
        ]
        design = " × ".join(
            [plural(len(manifest.seeds), "seed"), *(plural(n, word) for n, word in within_seed if n > 1)]
        )
        kind = ", ".join(filter(None, [manifest.design.kind, manifest.design.detail]))
        if ok.empty:
            return f"{design} ({kind})."
        candidates, users, no_positive, no_history = (
            round(ok[name].mean())
            for name in ("candidates", "users", "users_without_positive", "users_without_history")
        )
        reasons = ((no_positive, "without a test interaction"), (no_history, "without warm history"))
        left_out = " and ".join(f"{count:,} {reason}" for count, reason in reasons if count)
        evaluated = f"{design} ({kind}). On average a split has {candidates:,} candidates and {users:,} users evaluated"
        return evaluated + (f", leaving out {left_out}." if left_out else ".")

    @property
    def too_few(self) -> str | None:
        """A warning if some split has too few candidates for the study's metric. It needs a result."""
        return find_objective(self.manifest.metric).too_few(int(self.cells.candidates.min()))

    @cached_property
    def warnings(self) -> list[str]:
        """What the cells show that makes a figure mean less than it seems to."""
        if not self.cells.measured:
            return []
        constant = [runs.constant_warning(self.cells, entry) for entry in self.cells.measured]
        partial = self.cells.frame.query("status == 'ok' and reason != ''")["reason"].value_counts()
        lost = [f"{plural(count, 'cell')} were {reason}." for reason, count in partial.items()]
        others = *weak_donor_warnings(self.donors), *approximate_warnings(self.cells)
        return [warning for warning in (self.too_few, *constant, *lost, *others) if warning]

    @cached_property
    def notes(self) -> list[str]:
        """What a reader must know about these results, beyond the warnings about the data."""
        notes = [
            f"cells/{name} is damaged or from another study, and is left out. Run the study again to replace it."
            for name in self.cells.stored.damaged
        ]
        if self.cells.spec.weigh_rivals:
            notes.append(
                "The allocation is not proportional, so per-user and top-k metrics describe this pool of "
                "candidates, not the catalogue. The weighted item_auc is corrected for it."
            )
        if (missing := self.summary["missing_weight"].max()) >= 0.01:
            notes.append(
                f"Item metrics leave out {missing:.0%} of the target's weight, whose strata were not observed."
            )
        more = self.seeds()["more_seeds"].max()
        if self.verdict.outcome == "not_enough_data" or pd.isna(more):
            return notes
        # A few seeds give only a rough idea of how seeds differ.
        few = len(self.manifest.seeds) < _SEEDS_TO_JUDGE
        if more:
            guess = f"{'At a rough guess,' if few else 'About'} {plural(more, 'more seed')}"
            notes.append(f"{guess} would make the noise from splitting negligible.")
        elif not few:
            notes.append("More seeds would narrow no interval by over 5%: that takes more items or users.")
        return notes
