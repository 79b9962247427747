"""An ablation as the terminal and the report tell it."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, Self

import pandas as pd

from coldray.analysis.stats.significance import ALPHA
from coldray.analysis.tables.ablation import Ablation
from coldray.report.views.formats import UNKNOWN, interval, number
from coldray.report.views.standings import Standings
from coldray.report.views.text_tables import TextTable, Value
from coldray.utils.phrases import listed, plural

NOT_ABLATED = (
    "This study left no feature out. That takes `ablate: true` or --ablate, two features or more, and a method that "
    "is no file of scores."
)
_MOST_LINES, _MOST_GAPS, _ROUNDING = 10, 5, 1e-12


class AblationView:
    """`rows` are of the standings' metric, by entry. `side` is -1 where a feature clearly helps, and 1 if it hurts."""

    def __init__(self, standings: Standings, ablation: Ablation) -> None:
        self.standings, self.ablation = standings, ablation
        rows = standings.rows(ablation.table, standings.metric)
        self.rows = rows.assign(side=(rows["p_adjusted"] < ALPHA) * (2 * (rows["gain"] > 0) - 1))

    @classmethod
    def of(cls, standings: Standings) -> Self | None:
        return cls(standings, ablation) if (ablation := standings.reduction.ablation) else None

    @cached_property
    def moved(self) -> list[int]:
        """The entries to which some feature makes a difference: the verdict's first, and the baseline last."""
        standings, moved = self.standings, set(self.rows.index[self.rows["gain"].abs() > _ROUNDING])
        order = sorted(standings.ranked, key=lambda entry: (entry == standings.baseline, entry != standings.subject))
        return [entry for entry in order if entry in moved]

    def of_entry(self, entry: int) -> pd.DataFrame:
        """Its rows, from the feature that it needs most."""
        return self.rows.loc[[entry]].sort_values("gain", kind="stable")

    @property
    def category_note(self) -> str:
        if not (names := self.ablation.categories):
            return ""
        return (
            f"Without {listed(names, 'or')} the methods lose the category too, and the grouped baselines sum over the "
            "other features. The splits stay the same."
        )

    @property
    def gaps(self) -> list[tuple[str, str]]:
        """The ranked entries' ablated cells that have no result, each line after a word for the margin."""
        status, found = self.ablation.status, []
        for row in status[status["of"].isin(self.standings.ranked)].itertuples():
            if count := row.failed or row.skipped:
                name = f"{self.standings.names[row.of]} without {row.feature}"
                cells = row.ok + row.skipped + row.failed + row.missing
                found.append(("Failed" if row.failed else "Skipped", f"{name}, {count} of {cells} cells: {row.reason}"))
        if len(found) > _MOST_GAPS:
            found[_MOST_GAPS:] = [("Note", f"{len(found) - _MOST_GAPS:,} more ablated entries lack cells.")]
        if missing := status["missing"].sum():
            found.append(("Warning", f"{plural(missing, 'ablated cell')} did not run. Run the study again."))
        return found

    def facts(self) -> list[tuple[str, str]]:
        """For the terminal: the leading entry, with a line for each feature."""
        lines = list(self._lines(self.moved[0])) if self.moved else []
        if not self.moved and self.rows["gain"].notna().any():
            lines = [f"No feature makes any difference to the {self.standings.metric} of these methods."]
        return [("Ablation", "\n".join(lines))] * bool(lines) + self.gaps

    def _lines(self, entry: int) -> Iterator[str]:
        yield f"The change in {self.standings.metric} of {self.standings.names[entry]}, with its 95% interval:"
        rows = self.of_entry(entry).dropna(subset="gain")
        for row in rows.head(_MOST_LINES).itertuples():
            span = "" if pd.isna(row.gain_low) else f" ({row.gain_low:+z.4f} to {row.gain_high:+z.4f})"
            category = ", the category too" * (row.feature in self.ablation.categories)
            yield f"without {row.feature}{category}: {row.gain:+z.4f}{span}, {_meaning(row)}"
        if len(rows) > _MOST_LINES:
            yield f"and {len(rows) - _MOST_LINES:,} more features, in ablation.csv"

    def sheet(self) -> TextTable:
        """A row for each entry, and a column for each feature."""
        features = list(self.of_entry(self.moved[0])["feature"]) if self.moved else self.ablation.features
        rows = []
        for entry, own in self.rows.groupby(level=0, sort=False):
            values = {row.feature: _value(row) for row in own.itertuples()}
            rows.append([Value(self.standings.names[entry]), *(values[feature] for feature in features)])
        return TextTable(["entry", *(f"without {feature}" for feature in features)], rows)


def _meaning(row: Any) -> str:
    if abs(row.gain) <= _ROUNDING:
        return "no effect"
    if pd.isna(row.p_adjusted):
        return "untested"
    if not row.side and row.gain_low * row.gain_high > 0:
        return "unclear, allowing for the number of features tried"
    return {-1: "so it helps", 0: "no clear effect", 1: "so it hurts"}[row.side]


def _value(row: Any) -> Value:
    if pd.isna(row.gain):
        return Value(UNKNOWN)
    if abs(row.gain) <= _ROUNDING:
        return Value("no effect")
    span = "" if pd.isna(row.gain_low) else interval(row.gain_low, row.gain_high, "+.4f")
    return Value(number(row.gain, "+.4f"), side=row.side, detail=span)
