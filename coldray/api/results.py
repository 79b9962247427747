"""The results of a study, as users see them."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from coldray.analysis.overall import Comparison
from coldray.analysis.reduction import Reduction
from coldray.analysis.verdict import Verdict
from coldray.api.predictions import fit, predict
from coldray.errors import InputError, suggest
from coldray.report.export import paper
from coldray.report.html import page
from coldray.report.terminal import console
from coldray.report.views.ablation import NOT_ABLATED
from coldray.report.views.standings import Standings
from coldray.serving.model import Model
from coldray.serving.output import By
from coldray.study.config.model import Study

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Results:
    """A study's verdict, tables and figures. `evaluate`, `run` and `load` return one.

    Every table is a fresh DataFrame, and docs/results.md lists their columns. A `metric` argument keeps only that
    metric's rows. Name an entry as `donor/method`, or by its method alone if only one entry has it.
    """

    def __init__(self, reduction: Reduction, study: Study | None = None) -> None:
        self._reduction, self._study = reduction, study

    @property
    def verdict(self) -> Verdict:
        """Whether any entry beats the baseline, and which to ship."""
        return self._reduction.verdict

    @property
    def tasks(self) -> list[str]:
        """The names of the scenario's ranking tasks. The tables are of the first, unless `task` picks another."""
        return list(self._reduction.manifest.tasks)

    def task(self, name: str) -> "Results":
        """The same results, with the tables, figures and verdict of one of `tasks`."""
        return Results(self._reduction.of_task(name), self._study)

    def table(self, name: str, metric: str | None = None) -> pd.DataFrame:
        """A table that only this study's scenario has, by the name of its CSV file without the suffix."""
        table = self._reduction.table(name)
        return _of_metric(table, None if table.empty else metric)

    def launch(self, metric: str | None = None) -> pd.DataFrame:
        """A launch's whole list, for each method beside each donor, under each policy."""
        return self.table("launch", metric)

    def windows(self, metric: str | None = None) -> pd.DataFrame:
        """A launch's whole list in each window, in time order, with the reach of its new items."""
        return self.table("windows", metric)

    def breakdown(self, metric: str | None = None) -> pd.DataFrame:
        """A launch's two lists by an item's age, events and popularity, and by the length of the user's history."""
        return self.table("breakdown", metric)

    def warmup(self, metric: str | None = None) -> pd.DataFrame:
        """A warm-up's curves: content, the refitted donor and their mix, at each step."""
        return self.table("warmup", metric)

    def summary(self, metric: str | None = None) -> pd.DataFrame:
        """Each entry's mean, its interval, and its gain over the baseline: for one metric, or all."""
        return self._rows(self._reduction.summary, metric)

    def per_split(self, metric: str | None = None) -> pd.DataFrame:
        """Each entry's value on each split and repeat."""
        return self._rows(self._reduction.per_split, metric)

    def per_seed(self, metric: str | None = None) -> pd.DataFrame:
        """Each seed's mean over its folds and repeats."""
        return self._rows(self._reduction.per_seed, metric)

    def spread(self, metric: str | None = None) -> pd.DataFrame:
        """The mean, SD and quantiles over splits. They describe this data only, and are not an interval."""
        return self._rows(self._reduction.spread, metric)

    def buckets(self, metric: str | None = None) -> pd.DataFrame:
        """The metrics by popularity bucket, from the least popular items to the most."""
        return self._rows(self._reduction.parts[0], metric)

    def categories(self, metric: str | None = None) -> pd.DataFrame:
        """Metrics by category."""
        return self._rows(self._reduction.parts[1], metric)

    def strata(self, metric: str | None = None) -> pd.DataFrame:
        """Each stratum's size, weight, allocation and item metrics."""
        return self._rows(self._reduction.strata[0], metric)

    def stratified(self, metric: str | None = None) -> pd.DataFrame:
        """Item metrics weighted to the study's target, beside their raw means and one split's noise."""
        return self._rows(self._reduction.strata[1], metric)

    def compare(self, first: str, second: str, metric: str | None = None) -> Comparison:
        """The paired difference of two entries, `first` minus `second`. By default it is in the study's metric."""
        cells, overall = self._reduction.cells, self._reduction.overall
        return overall.compare(cells.find(first), cells.find(second), overall.metric(metric))

    def variance(self, metric: str | None = None) -> pd.DataFrame:
        """The shares of held-out items, training set, training seed and users in one split's variance.

        By default it is of the study's metric.
        """
        return self._reduction.variance(metric)

    def seeds_needed(self, metric: str | None = None, precision: float | None = None) -> pd.DataFrame:
        """How many seeds bring each gain's Monte Carlo error within ± `precision`.

        Without `precision`, it is the number beyond which more seeds hardly narrow the interval. By default the gain
        is in the study's metric.
        """
        return self._reduction.seeds(metric, precision)

    def tuning(self) -> pd.DataFrame:
        """How often each value of each grid was chosen."""
        return self._reduction.tuning.copy()

    def feature_weights(self) -> pd.DataFrame:
        """Each feature's learnt share of the similarity of two items. It is empty where none were learnt."""
        return self._reduction.feature_weights.copy()

    def ablation(self, metric: str | None = None) -> pd.DataFrame:
        """Each entry's paired change without each feature. It is below zero where the feature helps."""
        if self._reduction.ablation is None:
            raise InputError(NOT_ABLATED)
        return self._rows(self._reduction.ablation.table, metric)

    def donors(self) -> pd.DataFrame:
        """Each donor's own quality on held-out warm interactions, beside popularity's, and its tuned parameters."""
        return self._reduction.donors.copy()

    def calibration(self) -> pd.DataFrame:
        """Log loss and Brier score of each calibrator, beside the constant base rate."""
        return self._reduction.calibration[0].copy()

    def reliability(self) -> pd.DataFrame:
        """Predicted against observed rates, by bin of predicted probability."""
        return self._reduction.calibration[1].copy()

    def serving(self) -> pd.DataFrame:
        """Each entry's quality beside its costs: seconds to fit and per new item, size, and its vectors' width."""
        return self._reduction.costs.copy()

    def cells(self) -> pd.DataFrame:
        """Each cell's status, reason, tuned parameters, counts, timings and node."""
        return self._reduction.cells.frame.drop(columns="calibration")

    def plot(
        self, figure: str = "gains", metric: str | None = None, *, entries: Sequence[str] | None = None
    ) -> "Figure":
        """One of the report's figures, by default on the study's metric.

        `figure` is lead, gains, splits, buckets, categories, exposure, variance, seeds, calibration, time, weights or
        donors. A launch also has lists, age, policies, trade, windows and list_windows. A warm-up has warmup and
        handover, and a study with `ablate` has ablation.
        `entries` chooses what it shows. Without it, figures that have room for a few show the two leaders
        and the baseline.
        """
        from coldray.report.figures.catalogue import draw

        return draw(Standings(self._reduction, metric, _listed(entries)), figure)

    def to_latex(self, metrics: Sequence[str] | None = None) -> str:
        """The leaderboard as a booktabs table, with adjusted significance marks and a caption.

        `metrics` names its columns. By default they are the study's metric, recall and AUC.
        """
        return paper.latex_table(*paper.leaderboard(Standings(self._reduction), self._columns(metrics)))

    def to_markdown(self, metrics: Sequence[str] | None = None) -> str:
        """The table of `to_latex`, in Markdown."""
        return paper.markdown_table(*paper.leaderboard(Standings(self._reduction), self._columns(metrics)))

    def predict(
        self,
        new_items: Any,
        *,
        method: str | None = None,
        top: int = 100,
        by: By = "item",
        out: str | os.PathLike[str] | None = None,
        interactions: Any = None,
        items: Any = None,
        users: Any = None,
    ) -> pd.DataFrame | None:
        """Refit an entry on all the data, and rank for a table of new items. To rank more than once, use `fit`.

        - `method`: the entry. The default is the verdict's choice.
        - `top`, `by`: give the `top` users for each new item or, with `by="user"`, the `top` new items for each user.
        - `out`: a .csv or .parquet file. The rows are written there as they are made, and nothing is returned.
        - `interactions`, `items`: tables to use in place of the study's. A loaded study of DataFrames needs them.
        - `users`: the ids of the users to score. The default is all of them.
        """
        data = _tables(interactions=interactions, items=items)
        return predict(self._reduction, self._study, new_items, method, top, by, out, data, users)

    def fit(
        self,
        method: str | None = None,
        *,
        out: str | os.PathLike[str] | None = None,
        policy: str | None = None,
        interactions: Any = None,
        items: Any = None,
        until: Any = None,
        force: bool = False,
    ) -> Model:
        """Refit an entry on all the data, as a model that no longer needs the study.

        - `method`: the entry. The default is the verdict's choice.
        - `out`: a folder to save the model in.
        - `policy`: after a launch, a policy to use in place of the one that the study found.
        - `interactions`, `items`: as in `predict`.
        - `until`: fit on the events before this time, so that `replay` can test the model on the rest.
        - `force`: fit even on data that is far less than the study's, or that seems scrambled.
        """
        data = _tables(interactions=interactions, items=items)
        return fit(self._reduction, self._study, method, policy, out, data, until, force)

    def __repr__(self) -> str:
        return console.captured(lambda out: console.print_results(out, self._reduction))

    def _repr_html_(self) -> str:
        return page.render("notebook.html", standings=Standings(self._reduction), reduction=self._reduction)

    def _columns(self, metrics: Sequence[str] | None) -> list[str] | None:
        names = _listed(metrics)
        return names and [name if name == "rela_impr" else self._reduction.overall.metric(name) for name in names]

    def _rows(self, table: pd.DataFrame, metric: str | None) -> pd.DataFrame:
        return _of_metric(table, metric, self._reduction.overall.metrics)


def _of_metric(table: pd.DataFrame, metric: str | None, others: Sequence[str] = ()) -> pd.DataFrame:
    """A copy of one metric's rows, or of all. A metric without rows is an error, unless it is one of the `others`."""
    if metric is None:
        return table.copy()
    spelled, known = metric.lower().replace(" ", ""), list(dict.fromkeys([*table["metric"].unique(), *others]))
    if spelled not in known:
        raise InputError(f"This table has no metric {metric!r}. {suggest(spelled, known)}")
    return table[table["metric"] == spelled].reset_index(drop=True)


def _listed(names: Sequence[str] | None) -> list[str] | None:
    """A single name is a list of one, not of its letters."""
    return None if names is None else [names] if isinstance(names, str) else list(names)


def _tables(**given: Any) -> dict[str, Any]:
    return {key: table for key, table in given.items() if table is not None}
