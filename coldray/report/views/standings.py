"""A study's entries as every figure and table presents them: named, ranked, and with their caveats."""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np
import pandas as pd

from coldray.analysis.reduction import Reduction
from coldray.analysis.stats.significance import ALPHA
from coldray.report.views.answer import Answer
from coldray.report.views.formats import shorten
from coldray.utils.phrases import plural

_FEATURED_RIVALS = 2
_SYNTHETIC = "Synthetic data: these numbers say nothing about a real catalogue."


class Standings:
    """An entry is its place in the manifest. `metric` is the study's own unless another is given.

    `chosen` is the entry that `fit` saves. It is the `best` on new items, unless the scenario decides by more.
    `cheapest` holds the verdict's, if it has one.
    """

    def __init__(self, reduction: Reduction, metric: str | None = None, entries: Sequence[str] | None = None) -> None:
        self.reduction, self.manifest, cells = reduction, reduction.manifest, reduction.cells
        self.metric = reduction.overall.metric(metric)
        self.names = [cells.short_name(entry) for entry in range(len(cells.entries))]
        self.baseline, self.best = self.manifest.baseline, cells.find(reduction.verdict.best)
        self.chosen, verdict = reduction.findings.shipment().entry, reduction.verdict
        self.tied = [cells.find(name) for name in verdict.tied]
        self.cheapest = [cells.find(verdict.cheapest)] if verdict.cheapest else []
        self._asked = None if entries is None else list(dict.fromkeys(map(cells.find, entries)))

    def named(self, entry: int) -> str:
        """An entry's name, at a length that suits a sentence."""
        return shorten(self.names[entry])

    @cached_property
    def answer(self) -> Answer[int]:
        """The verdict on new items among themselves."""
        overall = self.reduction.overall
        series = partial(overall.series, metric=self.metric)
        return Answer(overall.decision, self.best, self.baseline, "method", self.named, series, overall.design)

    @property
    def k(self) -> int:
        """The metric's cutoff, or the study's largest where it has none."""
        return int(self.metric.partition("@")[2] or self.reduction.cells.spec.ks[-1])

    @cached_property
    def ranked(self) -> list[int]:
        """The entries that have a result, or those of them that were asked for, from the highest mean down."""
        order = self._means.sort_values(ascending=False, kind="stable").index
        return [entry for entry in order if self._asked is None or entry in self._asked]

    @cached_property
    def featured(self) -> list[int]:
        """The few entries that one pair of axes can compare: those asked for, else the leaders and the baseline."""
        if self._asked is not None:
            return self.ranked
        leaders = dict.fromkeys([self.chosen, self.best, *self.ranked])
        rivals = [entry for entry in leaders if entry != self.baseline and entry in self.ranked]
        # An entry that is another under a second name would add nothing.
        distinct = self._means[rivals].drop_duplicates().index.tolist()
        return distinct[:_FEATURED_RIVALS] + [entry for entry in self.ranked if entry == self.baseline]

    def rows(self, table: pd.DataFrame, metric: str | None = None) -> pd.DataFrame:
        """A table's rows of the ranked entries, in their order and indexed by them: of one metric, or all."""
        indexed = self._by_entry(table, metric)
        return indexed.loc[[entry for entry in self.ranked if entry in indexed.index]]

    def summary(self, metric: str | None = None) -> pd.DataFrame:
        """One metric's summary, `with_sides`."""
        return self._summary[self._summary["metric"] == (metric or self.metric)]

    @cached_property
    def _summary(self) -> pd.DataFrame:
        return with_sides(self.rows(self.reduction.summary))

    @property
    def cost(self) -> dict[str, float]:
        """The known costs of the chosen entry. It is empty unless its scoring was timed."""
        costs = self.rows(self.reduction.costs).dropna(subset="item_seconds")
        return costs.loc[self.chosen].dropna().to_dict() if self.chosen in costs.index else {}

    def partial(self, splits: int) -> str:
        """Words for an entry's number of splits, unless it has them all."""
        every = self.reduction.cells.splits
        return f"{splits:,} of {plural(every, 'split')}" if splits < every else ""

    @property
    def disclaimers(self) -> list[str]:
        """What makes the numbers unfit to decide by."""
        return [_SYNTHETIC, *self.manifest.leaks] if self.manifest.synthetic else self.manifest.leaks

    @property
    def caveats(self) -> list[str]:
        """What must travel with any table that is taken from this study."""
        return self.disclaimers + self.reduction.warnings

    @property
    def covered(self) -> str:
        """What the metric's intervals allow for."""
        by_user = self.reduction.overall.unit(self.metric) == "user"
        if self.manifest.design.one_test_set:
            return f"{'new users but not new items' if by_user else 'nothing'}, since the test set is fixed"
        if self.manifest.design.moments:
            return f"other windows like these{' and new users' if by_user else ''}"
        return f"new items{', new users' if by_user else ''} and the noise of splitting"

    @cached_property
    def _means(self) -> pd.Series:
        """Rounded, so that entries which are equal in theory tie."""
        return self._by_entry(self.reduction.summary, self.metric)["mean"].astype(float).round(7)

    def _by_entry(self, table: pd.DataFrame, metric: str | None) -> pd.DataFrame:
        rows = table if metric is None else table[table["metric"] == metric]
        places = {key: entry for entry, key in enumerate(self.reduction.cells.entries)}
        return rows.set_axis([places[key] for key in zip(rows["donor"], rows["method"], strict=True)])


def with_sides(gains: pd.DataFrame) -> pd.DataFrame:
    """A table of gains with the column `side`: 1 or -1 where one is significantly above or below zero, and else 0."""
    return gains.assign(side=np.where(gains["p_adjusted"] < ALPHA, np.where(gains["gain"] > 0, 1, -1), 0))
