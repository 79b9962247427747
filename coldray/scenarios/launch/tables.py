"""The whole list of a launch: each entry beside each donor, under each policy, and its lead over the simple lists."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from coldray.analysis.cells import Cells, mean_of_known
from coldray.analysis.stats.intervals import Estimate, Series, estimate, estimate_level
from coldray.metrics.sums import ratio
from coldray.plugins.entries import NO_DONOR
from coldray.ranking.lists import BLEND, NONE, SCOPES, SLOTS
from coldray.scenarios.launch.list_results import ListRow, read_lists
from coldray.scenarios.launch.list_sums import WHOLE_LIST

_KEYS = ["donor", "method", "policy", "scope", "metric"]
LAUNCH = [
    *_KEYS,
    "mean",
    "ci_low",
    "ci_high",
    "gain",
    "gain_low",
    "gain_high",
    "new_share",
    "lead",
    "lead_low",
    "lead_high",
]
WINDOWS = [*_KEYS, "window", "start", "end", "value", "gain", "new_share", "reach", "lead"]


@dataclass(frozen=True, eq=False)
class Served:
    """What one policy does to a donor's list, on one metric. `floor` is what `none` earns.

    `changes` are each split's gain as a share of its own floor. `reach` is the share of the visits with a new label
    whose list holds one.
    """

    policy: str
    floor: float
    gain: Estimate
    changes: np.ndarray
    new_share: float
    reach: float

    @property
    def level(self) -> float:
        return float(self.floor + self.gain.mean)

    @property
    def change(self) -> tuple[float, float, float]:
        """The gain and its interval, as shares of the floor."""
        low, high = self.gain.interval(-self.floor, 1)
        scale = 1 / self.floor if self.floor > 0 else np.nan
        return float(self.gain.mean * scale), float(low * scale), float(high * scale)


class WholeList:
    """`metric` is the study's own if the list has it, and otherwise NDCG. `at` is its place for all labels."""

    def __init__(self, cells: Cells) -> None:
        self.cells, self.design, labels = cells, cells.manifest.design, cells.manifest.comparisons[WHOLE_LIST]
        self.policies, self.metrics = labels["policy"], labels["metric"]
        self.metric = cells.manifest.metric if cells.manifest.metric in self.metrics else self.metrics[0]
        self.k, self.at = int(self.metric.partition("@")[2]), (SCOPES.index("all"), self.metrics.index(self.metric))
        self.results = read_lists(cells, WHOLE_LIST, self.k, self.policies)

    @property
    def is_frozen(self) -> bool:
        """Whether it comes from the protocol of release 0.2.0, in which nothing moved on within a window."""
        return self.cells.manifest.numbers.get(self.cells.manifest.scenario, 1) == 1

    def series(self, row: ListRow) -> Series:
        """A list's `metric` on all labels."""
        return self.results[row].series.at(*self.at)

    def level(self, row: ListRow) -> float:
        return float(mean_of_known(self.series(row).values))

    def name(self, row: ListRow) -> str:
        """A list in a word or two."""
        method = self.cells.entries[row.entry][1]
        if row.policy == NONE:
            return f"{row.donor} alone"
        if row.donor == NO_DONOR:
            return method
        is_live = self.cells.manifest.entries[row.entry].name == "live" and row.policy == BLEND
        return f"{row.donor}/{method}" if is_live else f"{row.donor}/{method} under {row.policy}"

    @cached_property
    def simple(self) -> list[ListRow]:
        """What a team could do without a cold-start method, from the best down: each rule, and each donor alone."""
        fullest = sorted(self.results, key=lambda row: self.results[row].splits)
        alone = {row.donor: row for row in fullest if row.policy == NONE}
        rules = [row for row in self.results if row.donor == NO_DONOR]
        return sorted([*rules, *alone.values()], key=lambda row: -self.level(row))

    @property
    def donors(self) -> list[str]:
        """The donors, from that with the best list of its own down."""
        return [row.donor for row in self.simple if row.policy == NONE]

    def lead(self, row: ListRow) -> Estimate:
        """A list's difference from the best simple one."""
        return estimate(self.series(row) - self.series(self.simple[0]), self.design)

    def served(self, entry: int, donor: str) -> dict[str, Served]:
        """By policy, for all labels and the list's `metric`. It is empty where the pair has no result."""
        found = {}
        for row in (row for row in self.results if (row.entry, row.donor) == (entry, donor)):
            own, floors = self.results[row], self.series(row._replace(policy=NONE)).values
            floors = np.where(np.isnan(own.new_share), np.nan, floors)
            changes = ratio(self._gains(row).at(*self.at).values, floors)
            floor, new_share, reach = (float(mean_of_known(one)) for one in (floors, own.new_share, own.reach))
            found[row.policy] = Served(row.policy, floor, self._mean_gain(row).at(*self.at), changes, new_share, reach)
        return found

    @cached_property
    def table(self) -> pd.DataFrame:
        tables = []
        for row, own in self.results.items():
            level, gain = estimate_level(own.series, self.design), self._mean_gain(row)
            lead = estimate(own.series - self._best_simple, self.design)
            numbers = [
                level.mean,
                *level.interval(0, 1),
                gain.mean,
                *gain.interval(-1, 1),
                mean_of_known(own.new_share),
            ]
            tables.append(self._columns(row, LAUNCH[5:], [*numbers, lead.mean, *lead.interval(-1, 1)]))
        return joined(tables, LAUNCH)

    @cached_property
    def by_window(self) -> pd.DataFrame:
        tables, moments = [], self.design.moments or [""] * (self.cells.splits + 1)
        for row, own in self.results.items():
            leads = own.series - self._best_simple
            columns = own.series.values, self._gains(row).values, own.new_share, own.reach, leads.values
            for split in np.flatnonzero(~np.isnan(own.new_share)).tolist():
                numbers = [split, moments[split], moments[split + 1], *(column[split] for column in columns)]
                tables.append(self._columns(row, WINDOWS[5:], numbers))
        return joined(tables, WINDOWS)

    @cached_property
    def _best_simple(self) -> Series:
        """In each scope and on each metric, the series of the simple list that is best there."""
        series = [self.results[row].series for row in self.simple]
        best = np.nan_to_num([mean_of_known(one.values) for one in series], nan=-1).argmax(axis=0)
        values, shifts = np.array([one.values for one in series]), np.array([one.shifts for one in series])
        return Series(np.choose(best, values), np.choose(best, shifts))

    def _gains(self, row: ListRow) -> Series:
        """The difference from the donor's own list. A rule over all candidates has none."""
        series = self.results[row].series
        return (
            series.times(np.nan) if row.donor == NO_DONOR else series - self.results[row._replace(policy=NONE)].series
        )

    def _mean_gain(self, row: ListRow) -> Estimate:
        """The `blend` of release 0.2.0 often left every list alone, and windows that all agree would claim certainty.

        Another window may yet set it off, with Laplace's chance of 1 / (windows + 2). It may then take every place,
        each to the effect that one of the most slots has where those gain. Its variance is at least what that gives,
        in so far as it has taken fewer places than they do.
        """
        found = estimate(self._gains(row), self.design)
        if not (self.is_frozen and row.policy == BLEND):
            return found
        most = row._replace(policy=[NONE, *(policy for policy in self.policies if policy.startswith(SLOTS))][-1])
        of_slots, shares = self._gains(most).values, self.results[most].new_share
        windows = np.maximum(np.count_nonzero(~np.isnan(of_slots), axis=0), 1)
        effects = np.maximum(np.abs(of_slots), ratio(of_slots, shares[:, None, None]))
        idle = mean_of_known(np.maximum(1 - ratio(self.results[row].new_share, shares), 0))
        least = np.nan_to_num(idle * mean_of_known(effects**2)) / (windows * (windows + 2))
        return replace(found, over_items=found.over_items + np.maximum(least - found.variance, 0))

    def _columns(self, row: ListRow, names: list[str], numbers: list) -> dict[str, np.ndarray]:
        """A list's rows of a table, one for each scope and metric."""
        keys = row.donor, self.cells.entries[row.entry][1], row.policy, np.array(SCOPES)[:, None], self.metrics
        return flattened([*_KEYS, *names], [*keys, *numbers])


def flattened(names: list[str], values: list) -> dict[str, np.ndarray]:
    """Columns from values that broadcast against each other."""
    return dict(zip(names, map(np.ravel, np.broadcast_arrays(*values)), strict=True))


def joined(tables: list[dict[str, np.ndarray]], columns: list[str]) -> pd.DataFrame:
    if not tables:
        return pd.DataFrame(columns=columns)
    return pd.DataFrame({name: np.concatenate([table[name] for table in tables]) for name in columns})
