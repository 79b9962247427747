"""An ablation as the terminal and the report tell it."""

from functools import cached_property
from typing import Self

import pandas as pd

from coldray.analysis.tables.ablation import Ablation
from coldray.report.views.standings import Standings, with_sides
from coldray.report.views.text_tables import ByEntry, TextTable, entry_table, estimate

NOT_ABLATED = (
    "This study left no feature out. That takes `ablate: true` or --ablate, two features or more, and a method that "
    "is no file of scores."
)
_MOST_LINES, _ROUNDING = 10, 1e-12
_MEANINGS = {-1: "so it helps", 0: "no clear effect", 1: "so it hurts"}


class AblationView:
    """`rows` are of the standings' metric, by entry. `side` is -1 where a feature clearly helps, and 1 if it hurts."""

    def __init__(self, standings: Standings, ablation: Ablation) -> None:
        self.standings, self.ablation = standings, ablation
        self.rows = with_sides(standings.rows(ablation.table, standings.metric))

    @classmethod
    def of(cls, standings: Standings) -> Self | None:
        return cls(standings, ablation) if (ablation := standings.reduction.ablation) else None

    @cached_property
    def moved(self) -> list[int]:
        """The entries to which some feature makes a difference: the verdict's first, and the baseline last."""
        standings, moved = self.standings, set(self.rows.index[self.rows["gain"].abs() > _ROUNDING])
        order = sorted(standings.ranked, key=lambda entry: (entry == standings.baseline, entry != standings.chosen))
        return [entry for entry in order if entry in moved]

    def of_entry(self, entry: int) -> pd.DataFrame:
        """Its rows, from the feature that it needs most."""
        return self.rows.loc[[entry]].sort_values("gain", kind="stable")

    def fact(self) -> str:
        """For the terminal: the leading entry, with a line for each feature."""
        if not self.moved:
            return f"No feature was seen to make a difference to the {self.standings.metric} of these methods."
        entry = self.moved[0]
        lines = [f"The change in {self.standings.metric} of {self.standings.names[entry]}, with its 95% interval:"]
        rows = self.of_entry(entry).dropna(subset="gain")
        for row in rows.head(_MOST_LINES).itertuples():
            span = "" if pd.isna(row.gain_low) else f" ({row.gain_low:+z.4f} to {row.gain_high:+z.4f})"
            category = ", the category too" if row.feature in self.ablation.categories else ""
            lines.append(f"without {row.feature}{category}: {row.gain:+z.4f}{span}, {_MEANINGS[row.side]}")
        if len(rows) > _MOST_LINES:
            lines.append(f"and {len(rows) - _MOST_LINES:,} more features, in ablation.csv")
        return "\n".join(lines)

    def sheet(self) -> TextTable:
        """A row for each entry, and a column for each feature."""
        by_feature = self.rows.groupby("feature", sort=False)
        return entry_table(self.standings, [(f"without {name}", _changes(rows)) for name, rows in by_feature])


def _changes(rows: pd.DataFrame) -> ByEntry:
    return {row.Index: estimate(row.gain, row.gain_low, row.gain_high, "+.4f", row.side) for row in rows.itertuples()}
