"""Both lists of a launch by an item's age, events and popularity, and by the length of the user's history."""

from functools import cached_property

import numpy as np
import pandas as pd

from coldray.analysis.cells import mean_of_known
from coldray.analysis.stats.intervals import Estimate, estimate
from coldray.ranking.lists import RAW
from coldray.scenarios.launch.list_results import ListResult, ListRow, read_lists
from coldray.scenarios.launch.list_sums import NEW_LIST, parts_of
from coldray.scenarios.launch.tables import WholeList, flattened, joined

BREAKDOWN = [
    *("list", "donor", "method", "policy", "by", "part", "metric", "visits"),
    *("mean", "ci_low", "ci_high", "lead", "lead_low", "lead_high", "new_items_shown"),
]
NEW, WHOLE = "new items", "whole list"


class Breakdown:
    """A lead is over the baseline among new items, and over the best simple list in the whole list."""

    def __init__(self, whole: WholeList) -> None:
        self._whole, self._cells, self.parts = whole, whole.cells, parts_of(whole.cells.spec)
        self.has_ages = bool(whole.design.moments)

    @cached_property
    def of_new_items(self) -> dict[int, ListResult]:
        """Each entry's list of new items among themselves."""
        return {row.entry: own for row, own in read_lists(self._cells, NEW_LIST, self._whole.k, [RAW]).items()}

    def leads(self, row: ListRow) -> dict[tuple[str, str], tuple[float, Estimate]]:
        """A whole list's visits and its lead on the list's metric, in each part that has a result."""
        own, simple = self._whole.results[row], self._whole.results[self._whole.simple[0]]
        leads, visits = estimate(own.parts - simple.parts, self._whole.design), np.nansum(own.part_visits, axis=0)
        return {part: (visits[at], leads.at(at, self._whole.at[1])) for at, part in enumerate(self.parts) if visits[at]}

    @cached_property
    def table(self) -> pd.DataFrame:
        whole, among = self._whole, self.of_new_items
        tables = [
            self._columns(NEW, *self._cells.entries[entry], "", own, among.get(self._cells.manifest.baseline))
            for entry, own in among.items()
        ]
        for row, own in whole.results.items():
            names = row.donor, self._cells.entries[row.entry][1], row.policy
            tables.append(self._columns(WHOLE, *names, own, whole.results[whole.simple[0]]))
        table = joined(tables, BREAKDOWN)
        has_meaning = (table["by"] != "age") | self.has_ages
        return table[table["mean"].notna() & has_meaning].reset_index(drop=True)

    def _columns(
        self, which: str, donor: str, method: str, policy: str, own: ListResult, base: ListResult | None
    ) -> dict[str, np.ndarray]:
        level = estimate(own.parts, self._whole.design)
        lead = estimate(own.parts - base.parts if base else own.parts.times(np.nan), self._whole.design)
        by, part = np.array(self.parts).T[..., None]
        visits = np.nansum(own.part_visits, axis=0)[:, None]
        numbers = level.mean, *level.interval(0, 1), lead.mean, *lead.interval(-1, 1), mean_of_known(own.shown)
        return flattened(BREAKDOWN, [which, donor, method, policy, by, part, self._whole.metrics, visits, *numbers])
