"""Every table of a study, each reduced from the cells once, when first asked for."""

from functools import cached_property

import numpy as np
import pandas as pd

from coldray.analysis.cells import Cells, mean_of_known
from coldray.analysis.findings import Findings, findings_class
from coldray.analysis.overall import Overall
from coldray.analysis.tables import breakdown, runs, variance
from coldray.analysis.tables.ablation import Ablation
from coldray.analysis.tables.costs import cost_table
from coldray.analysis.tables.donors import donors_table, weak_donor_warnings
from coldray.analysis.tables.examples import Names, read_names
from coldray.analysis.verdict import Verdict
from coldray.errors import InputError, suggest
from coldray.metrics.names import find_objective, names_of
from coldray.results.cell_store import read_cells
from coldray.results.manifest_file import STUDY, read_manifest
from coldray.storage.folder import Folder
from coldray.trials.discovery import FINDINGS
from coldray.utils.phrases import plural

_KEYS = ["donor", "method", "metric"]
_QUANTILES = {"min": 0, "q05": 0.05, "q25": 0.25, "median": 0.5, "q75": 0.75, "q95": 0.95, "max": 1}


class Reduction:
    """A results folder's cells, and the tables of its first task. `study` is the text of its study file.

    `names` are those of its examples, which only a run can look up in the data. `manifest` is the one `as_read`, with
    the best of its baselines.
    """

    def __init__(self, folder: Folder) -> None:
        self.as_read = manifest = read_manifest(folder)
        study = folder.read(STUDY).decode(errors="replace") if folder.has(STUDY) else ""
        cells = Cells(manifest, read_cells(folder, manifest), manifest.tasks[0])
        self._hold(_with_best_baseline(cells) if manifest.baselines else cells, study, read_names(folder))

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
    def findings(self) -> Findings:
        return findings_class(self.manifest)(self.overall)

    @property
    def verdict(self) -> Verdict:
        return self.findings.verdict

    def table(self, name: str) -> pd.DataFrame:
        """One of the tables that only the study's scenario has."""
        if name in self.findings.tables:
            return self.findings.tables[name](self.findings)
        having = [scenario for scenario, findings in FINDINGS.items() if name in findings.tables]
        advice = "".join(f" Run `coldray {one}`, or set `scenario: {one}`." for one in having)
        raise InputError(f"This study's scenario is {self.manifest.scenario}, which has no table {name!r}.{advice}")

    @cached_property
    def ablation(self) -> Ablation | None:
        return Ablation(self.cells) if self.manifest.ablations else None

    @cached_property
    def summary(self) -> pd.DataFrame:
        return self.overall.summary()

    @cached_property
    def per_split(self) -> pd.DataFrame:
        return pd.concat(self.overall.per_split_by_entry(), ignore_index=True)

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

    def count(self, status: str) -> int:
        """The number of cells with this status, those that are in no leaderboard included."""
        stored, statuses = self.cells.stored, self.cells.stored.table["status"].to_pylist()
        keys = self.manifest.with_unlisted.keys()[self.cells.ok.size :]
        unlisted = [statuses[stored.rows[key]] if key in stored.rows else "missing" for key in keys]
        return int(self.status[status].sum()) + unlisted.count(status)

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

    @property
    def layout(self) -> str:
        """The study's splits in words, as in "3 seeds × 5 folds (kfold)"."""
        manifest, design = self.manifest, self.manifest.design
        within_seed = {"window" if design.moments else "fold": design.folds, "repeat": manifest.repeats}
        counts = [
            plural(len(manifest.seeds), "seed"),
            *(plural(n, word) for word, n in within_seed.items() if n > 1 or word == "window"),
        ]
        return f"{' × '.join(counts)} ({', '.join(filter(None, [design.kind, design.detail]))})"

    @cached_property
    def scope(self) -> str:
        """Sentences on what was ranked, and for whom."""
        ok = self.cells.frame.query("status == 'ok'").drop_duplicates(["seed", "fold"])
        if ok.empty:
            return f"{self.layout}."
        candidates, users, no_positive, no_history = (
            round(ok[name].mean())
            for name in ("candidates", "users", "users_without_positive", "users_without_history")
        )
        if self.manifest.design.by_visit:
            return (
                f"{self.layout}. On average {users:,} visits of a window are scored on new items, of which a visit has "
                f"{candidates:,} as candidates. {no_positive:,} more took none of those."
            )
        reasons = ((no_positive, "without a test interaction"), (no_history, "without warm history"))
        left_out = " and ".join(f"{count:,} {reason}" for count, reason in reasons if count)
        evaluated = f"{self.layout}. On average a split has {candidates:,} candidates and {users:,} users evaluated"
        return evaluated + (f", leaving out {left_out}." if left_out else ".")

    @cached_property
    def warnings(self) -> list[str]:
        """What the cells show that makes a figure mean less than it seems to."""
        if not self.cells.measured:
            return []
        constant = [runs.constant_warning(self.cells, entry) for entry in self.cells.measured]
        partial = self.cells.frame.query("status == 'ok' and reason != ''")["reason"].value_counts()
        lost = [f"{plural(count, 'cell')} were {reason}." for reason, count in partial.items()]
        too_few = find_objective(self.manifest.metric).too_few(int(self.cells.candidates.min()))
        # Visits rank the donors themselves, and for the live ranker a donor is one signal of many.
        weak = () if self.manifest.design.by_visit else weak_donor_warnings(self.donors)
        approximate = runs.approximate_warnings(self.cells)
        return list(filter(None, [too_few, *constant, *lost, *weak, *approximate]))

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
        if self.verdict.outcome != "not_enough_data" and (more := variance.more_seeds(self.overall)):
            guess = f"At a rough guess, {plural(more, 'more seed')}"
            notes.append(f"{guess} would make the noise from splitting negligible.")
        return notes


def _with_best_baseline(cells: Cells) -> Cells:
    """The same cells, with the highest of the manifest's `baselines` as the baseline. Hindsight favours it."""
    overall, manifest = Overall(cells), cells.manifest
    means = [mean_of_known(overall.series(entry, manifest.metric).values) for entry in manifest.baselines]
    best = manifest.baselines[int(np.nan_to_num(means, nan=-np.inf).argmax())]
    return Cells(manifest.model_copy(update={"baseline": best}), cells.stored, cells.task)
