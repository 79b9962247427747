"""The whole list of a launch: each entry beside each donor, under each policy."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from coldray.analysis.cells import Cells, mean_of_known, over_repeats
from coldray.analysis.stats.intervals import Estimate, Series, estimate, estimate_level, over_users
from coldray.metrics.sums import Sums, ratio
from coldray.ranking.lists import BLEND, NONE, SCOPES, SLOTS
from coldray.scenarios.launch.whole_list import WHOLE_LIST, list_keys

_KEYS = ["donor", "method", "policy", "scope", "metric"]
LAUNCH = [*_KEYS, "mean", "ci_low", "ci_high", "gain", "gain_low", "gain_high", "new_share"]
WINDOWS = [*_KEYS, "window", "start", "end", "value", "gain", "new_share", "reach"]


@dataclass(frozen=True, eq=False)
class Pairing:
    """One entry beside one donor. `series` is (splits, policies, scopes, metrics), the others (splits, policies)."""

    series: Series
    new_share: np.ndarray
    reach: np.ndarray


@dataclass(frozen=True, eq=False)
class Served:
    """What one policy does to the whole list, on one metric. `floor` is what `none` earns.

    `changes` are each split's gain as a share of its own floor. `reach` is the share of the users with a new label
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
    """`metric` is the study's own if the list has it, and otherwise NDCG."""

    def __init__(self, cells: Cells) -> None:
        self.cells, self._labels = cells, cells.manifest.comparisons[WHOLE_LIST]
        self.policies, self.metrics = self._labels["policy"], self._labels["metric"]
        self.metric = cells.manifest.metric if cells.manifest.metric in self.metrics else self.metrics[0]
        self.k = int(self.metric.partition("@")[2])

    @cached_property
    def pairings(self) -> dict[tuple[int, str], Pairing]:
        """By entry and donor: those that have a result."""
        entries = range(len(self.cells.entries))
        found = {(entry, donor): self._read(entry, donor) for entry in entries for donor in self.cells.donors_of(entry)}
        return {key: pairing for key, pairing in found.items() if not np.isnan(pairing.new_share).all()}

    def _read(self, entry: int, donor: str) -> Pairing:
        headings = list_keys(self._labels, [donor])
        stored = {statistic: self.cells.gather(heading, entry) for statistic, heading in headings.items()}
        totals = stored["total"][:, :, 0]
        counts = np.where(np.isnan(totals), np.nan, stored["count"][:, :, :, None, :, None])
        sums = Sums(totals, counts).apply(over_repeats)
        took_new = stored["count"][..., SCOPES.index("new")].sum(axis=2)
        reach = over_repeats(ratio(stored["reached"][:, :, 0].sum(axis=2), took_new[..., None]))
        return Pairing(over_users(sums.sum(axis=1).means, sums), over_repeats(stored["new_share"][:, :, 0]), reach)

    def _gains(self, pairing: Pairing) -> Series:
        none = self.policies.index(NONE)
        return pairing.series - pairing.series.at(slice(none, none + 1))

    def _mean_gains(self, pairing: Pairing) -> Estimate:
        """`blend` often leaves every list alone, and windows that all agree would then claim certainty.

        Another window may yet set it off, with Laplace's chance of 1 / (windows + 2). It may then take every place,
        each to the effect that one of the most slots has where those gain. Its variance is at least what that gives,
        in so far as it has taken fewer places than they do.
        """
        gains = self._gains(pairing)
        found = estimate(gains, self.cells.manifest.design)
        most = max((place for place, policy in enumerate(self.policies) if policy.startswith(SLOTS)), default=0)
        windows, of_slots, shares = np.maximum(found.splits[most], 1), gains.values[:, most], pairing.new_share
        effects = np.maximum(np.abs(of_slots), ratio(of_slots, shares[:, most, None, None]))
        idle = mean_of_known(np.maximum(1 - ratio(shares, shares[:, [most]]), 0))[:, None, None]
        is_blend = np.array([policy == BLEND for policy in self.policies])[:, None, None]
        least = is_blend * np.nan_to_num(idle * mean_of_known(effects**2)) / (windows * (windows + 2))
        return replace(found, over_items=found.over_items + np.maximum(least - found.variance, 0))

    def served(self, entry: int, donor: str) -> dict[str, Served]:
        """By policy, for all labels and the list's `metric`. It is empty where the pair has no result."""
        if (pairing := self.pairings.get((entry, donor))) is None:
            return {}
        at = SCOPES.index("all"), self.metrics.index(self.metric)
        gains, floors = self._gains(pairing), pairing.series.at(self.policies.index(NONE), *at).values
        found, means = {}, self._mean_gains(pairing)
        for place, policy in enumerate(self.policies):
            own, shares = gains.at(place, *at), mean_of_known(np.stack([pairing.new_share, pairing.reach], axis=1))
            if not np.isnan(shares[0, place]):
                gain = means.at(place, *at)
                floor, changes = float(mean_of_known(floors)), ratio(own.values, floors)
                found[policy] = Served(policy, floor, gain, changes, *map(float, shares[:, place]))
        return found

    def floors(self) -> dict[str, float]:
        """What each donor's list earns by itself, from the highest down."""
        fullest = sorted(self.pairings, key=lambda key: np.isfinite(self.pairings[key].new_share).sum())
        by_donor = {donor: entry for entry, donor in fullest}
        floors = {donor: self.served(entry, donor)[NONE].floor for donor, entry in by_donor.items()}
        return dict(sorted(floors.items(), key=lambda pair: -pair[1]))

    @cached_property
    def table(self) -> pd.DataFrame:
        tables = []
        for key, pairing in self.pairings.items():
            level, gain = estimate_level(pairing.series, self.cells.manifest.design), self._mean_gains(pairing)
            numbers = [level.mean, *level.interval(0, 1), gain.mean, *gain.interval(-1, 1)]
            tables.append(self._rows(key, LAUNCH[5:], [*numbers, mean_of_known(pairing.new_share)[:, None, None]]))
        return _joined(tables, LAUNCH)

    @cached_property
    def by_window(self) -> pd.DataFrame:
        tables, moments = [], self.cells.manifest.design.moments or [""] * (self.cells.splits + 1)
        for key, pairing in self.pairings.items():
            values, gains = pairing.series.values, self._gains(pairing).values
            for split in range(self.cells.splits):
                shares = (one[split, :, None, None] for one in (pairing.new_share, pairing.reach))
                rows = self._rows(key, WINDOWS[8:], [values[split], gains[split], *shares])
                tables.append(rows.assign(window=split, start=moments[split], end=moments[split + 1]))
        return _joined(tables, WINDOWS)

    def _rows(self, key: tuple[int, str], columns: list[str], numbers: list[np.ndarray]) -> pd.DataFrame:
        index = pd.MultiIndex.from_product([self.policies, SCOPES, self.metrics], names=_KEYS[2:])
        flat = (np.broadcast_to(values, index.levshape).ravel() for values in numbers)
        table = pd.DataFrame(dict(zip(columns, flat, strict=True)), index).reset_index()
        return table.assign(donor=key[1], method=self.cells.entries[key[0]][1]).dropna(subset="new_share")


def _joined(tables: list[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    return pd.concat(tables, ignore_index=True)[columns] if tables else pd.DataFrame(columns=columns)
