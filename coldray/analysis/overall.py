"""Each entry's metrics over all test items: by split, summarised, and compared."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from coldray.analysis.cells import Cells, mean_of_known, over_repeats, variance_of_known
from coldray.analysis.stats.decision import Decision, against_baseline
from coldray.analysis.stats.intervals import Estimate, Series, estimate, estimate_level, over_users
from coldray.analysis.stats.relative import Relative, relative_gain
from coldray.analysis.stats.significance import max_t
from coldray.analysis.stats.stratified import weighted_values
from coldray.errors import InputError, suggest
from coldray.metrics.metric import Metric, Unit
from coldray.metrics.names import names_of
from coldray.metrics.sums import ratio
from coldray.utils.phrases import plural

PER_SPLIT = ["seed", "fold", "repeat", "donor", "method", "metric", "value"]
SUMMARY = [
    *("donor", "method", "metric", "target", "splits", "mean", "sd", "ci_low", "ci_high"),
    *("gain", "gain_low", "gain_high", "p_adjusted", "missing_weight"),
]


@dataclass(frozen=True)
class Comparison:
    """Two entries compared on the same splits and users.

    - `gain`: the `metric` of `first` less that of `second`. Its 95% interval is from `gain_low` to `gain_high`.
    - `p`: two-sided, and not adjusted for other comparisons.
    - `wins`, `ties` and `losses`: how `first` fared on each of the `splits`.
    - `candidates`: the number of items that a split ranks, on average.
    """

    first: str
    second: str
    metric: str
    splits: int
    gain: float
    gain_low: float
    gain_high: float
    p: float
    wins: int
    ties: int
    losses: int
    candidates: int = 0

    def __str__(self) -> str:
        return (
            f"{self.first} less {self.second}, on {self.metric}: {self.gain:+.4f} (95% interval {self.gain_low:+.4f} "
            f"to {self.gain_high:+.4f}, p = {self.p:.2g}); {self.wins} wins, {self.ties} ties and {self.losses} "
            f"losses in {self.splits} splits, among {plural(self.candidates, 'candidate')} on average."
        )


class Overall:
    """Series of every metric of every entry. Item metrics are weighted to the study's target."""

    def __init__(self, cells: Cells) -> None:
        self.cells, self.design, spec = cells, cells.manifest.design, cells.spec
        self.metrics = names_of(spec.metrics)
        self._by_user, self._by_item = spec.of_unit("user"), spec.of_unit("item")
        self._item_columns = [self.metrics.index(metric.name) for metric in self._by_item]
        self._latest: dict[int, tuple[Series, Series]] = {}
        self._series: dict[tuple[int, str], Series] = {}

    def metric(self, name: str | None) -> str:
        """A metric of this study as it is spelled here: by default, the one that it is judged by."""
        spelled = (name or self.cells.manifest.metric).lower().replace(" ", "")
        if spelled not in self.metrics:
            raise InputError(f"This study has no metric {name!r}. {suggest(spelled, self.metrics)}")
        return spelled

    def unit(self, metric: str) -> Unit:
        return self.cells.spec.metrics[self.metrics.index(metric)].unit

    def bounds(self, metric: str) -> tuple[float, float]:
        return self.cells.spec.metrics[self.metrics.index(metric)].bounds

    def _read_values(self, entry: int) -> tuple[np.ndarray, np.ndarray]:
        """(splits, repeats, metrics), and the weight that each item metric misses."""
        values = self.cells.repeats("value", entry)
        missing = []
        for metrics in self.cells.blocks(self._by_item, "stratum_total"):
            by_cell = self.cells.sums("stratum", entry, metrics).apply(lambda one: one.reshape(-1, *one.shape[2:]))
            weighted, unseen = weighted_values(by_cell, self.cells.spec.weights[None])
            values[..., [self.metrics.index(one.name) for one in metrics]] = weighted.reshape(*values.shape[:2], -1)
            missing.append(unseen[0])
        return values, np.concatenate(missing)

    @cached_property
    def _values(self) -> list[tuple[np.ndarray, np.ndarray]]:
        return [self._read_values(entry) for entry in range(len(self.cells.entries))]

    def repeats(self, entry: int, metric: str) -> np.ndarray:
        """One metric, (splits, repeats)."""
        return self._values[entry][0][..., self.metrics.index(metric)]

    def both(self, entry: int) -> tuple[Series, Series]:
        """The metrics that are means over users, and the others. Those of the last two entries are kept."""
        if (found := self._latest.pop(entry, None)) is None:
            values = mean_of_known(self._values[entry][0], axis=1)
            of_users, others = np.hsplit(values, [len(self._by_user)])
            sums = self.cells.sums("group", entry, self._by_user).apply(over_repeats)
            found = over_users(of_users, sums), Series(others)
        self._latest = dict(list(self._latest.items())[-1:]) | {entry: found}
        return found

    def series(self, entry: int, metric: str) -> Series:
        if (entry, metric) not in self._series:
            index, (users, others) = self.metrics.index(metric), self.both(entry)
            column = users.at(index) if index < len(self._by_user) else others.at(index - len(self._by_user))
            # A view would keep every other metric too.
            self._series[entry, metric] = deepcopy(column)
        return self._series[entry, metric]

    def gain(self, first: int, second: int, metric: str) -> Estimate:
        return estimate(self.series(first, metric) - self.series(second, metric), self.design)

    @cached_property
    def decision(self) -> Decision[int]:
        """Every entry that has a result against the baseline, on the study's metric."""
        manifest = self.cells.manifest
        others = (entry for entry in self.cells.measured if entry != manifest.baseline)
        gains = {entry: self.gain(entry, manifest.baseline, manifest.metric) for entry in others}
        return against_baseline(gains, self.design)

    def relative_gain(self, first: int, second: int, metric: str) -> Relative | None:
        return relative_gain(self.series(first, metric), self.series(second, metric), self.design)

    def compare(self, first: int, second: int, metric: str) -> Comparison:
        gain = self.gain(first, second, metric)
        by_split = (self.series(first, metric) - self.series(second, metric)).values
        wins, losses = int((by_split > 1e-12).sum()), int((by_split < -1e-12).sum())
        low, high = gain_interval(gain, self.bounds(metric))
        return Comparison(
            first=self.cells.name(first),
            second=self.cells.name(second),
            metric=metric,
            splits=int(gain.splits),
            gain=float(gain.mean),
            gain_low=float(low),
            gain_high=float(high),
            p=np.nan if self.design.one_test_set else float(gain.p),
            wins=wins,
            ties=int(gain.splits) - wins - losses,
            losses=losses,
            candidates=round(self.cells.candidates.mean()) if self.cells.measured else 0,
        )

    def per_split_by_entry(self) -> Iterator[pd.DataFrame]:
        cells, auc, names = self.cells, self.metrics.index("auc"), [*self.metrics, "rela_impr"]
        base = self._values[cells.manifest.baseline][0][..., auc]
        for entry in cells.measured or [0]:
            own, ok = self._values[entry][0], cells.ok[entry].ravel()
            values = np.concatenate([own, _rela_impr(own[..., auc], base)[..., None]], axis=-1)
            rows = (entry * ok.size + np.flatnonzero(ok)).repeat(len(names))
            keys = cells.frame[PER_SPLIT[:5]].iloc[rows].reset_index(drop=True)
            metric = np.tile(np.array(names, object), ok.sum())
            yield keys.assign(metric=metric, value=values.reshape(ok.size, -1)[ok].ravel())

    def summary(self) -> pd.DataFrame:
        tables = [self._summarise(entry) for entry in self.cells.measured]
        if not tables:
            return pd.DataFrame(columns=SUMMARY)
        table = pd.concat(tables, ignore_index=True)
        return with_adjusted_p(table, ["metric"])[SUMMARY]

    def paired(self, entry: int, against: int) -> pd.DataFrame:
        """A row for each metric: an entry's level, and its gain over another on their `paired_splits`.

        The column `tested` has that gain as an `Estimate`, where it can be tested.
        """
        tested = entry != against and not self.design.one_test_set
        kinds, tables = (self._by_user, self.cells.spec.of_unit("item", "split")), []
        for own, other, metrics in zip(self.both(entry), self.both(against), kinds, strict=True):
            level, gain = estimate_level(own, self.design), estimate(own - other, self.design)
            columns = interval_columns(level, gain, bounds_of(metrics))
            gains = [gain.at(place) if tested else None for place in range(len(metrics))]
            tables.append(pd.DataFrame(columns).assign(tested=gains, paired_splits=gain.splits))
        return pd.concat(tables, ignore_index=True).assign(metric=self.metrics)

    def _summarise(self, entry: int) -> pd.DataFrame:
        manifest = self.cells.manifest
        table = self.paired(entry, manifest.baseline).assign(target="users")
        table.loc[self._item_columns, "target"] = manifest.target
        table.loc[self._item_columns, "missing_weight"] = self._values[entry][1]

        auc, base = (self.series(one, "auc").values for one in (entry, manifest.baseline))
        both = ~np.isnan(auc - base)
        table.loc[len(table), ["metric", "target", "splits", "mean", "sd"]] = [
            *("rela_impr", "users", both.sum()),
            float(_rela_impr(mean_of_known(auc[both]), mean_of_known(base[both]))),
            float(np.sqrt(variance_of_known(_rela_impr(auc, base)))),
        ]
        return table.assign(**self.cells.labels(entry)).astype({"splits": int})


def with_adjusted_p(table: pd.DataFrame, family: list[str]) -> pd.DataFrame:
    """Rows of `Overall.paired` with `p_adjusted`, among those that agree in the columns of a `family`."""
    by_family = table.dropna(subset="tested").groupby(family)["tested"]
    return table.assign(p_adjusted=by_family.transform(lambda gains: max_t(list(gains))).astype(float))


def bounds_of(metrics: Sequence[Metric]) -> np.ndarray:
    """The lowest and the highest value that each metric can have, (2, metrics)."""
    return np.array([metric.bounds for metric in metrics]).T


def gain_interval(gain: Estimate, bounds: Any) -> tuple[Any, Any]:
    """The interval of a difference of two values that each lie within `bounds`."""
    lowest, highest = bounds
    return gain.interval(lowest - highest, highest - lowest)


def interval_columns(level: Estimate, gain: Estimate, bounds: np.ndarray) -> dict[str, np.ndarray]:
    """Metrics' levels, and their gains over the baseline, flattened, as the columns of a table."""
    (low, high), (gain_low, gain_high) = level.interval(*bounds), gain_interval(gain, bounds)
    columns = {
        "splits": level.splits,
        "mean": level.mean,
        "sd": level.sd,
        "ci_low": low,
        "ci_high": high,
        "gain": gain.mean,
        "gain_low": gain_low,
        "gain_high": gain_high,
    }
    return {name: np.ravel(values) for name, values in columns.items()}


def _rela_impr(auc: np.ndarray, baseline: np.ndarray) -> np.ndarray:
    # Rounding must not lift a constant score's AUC above one half.
    return ratio(auc - 0.5, np.where(baseline > 0.5 + 1e-12, baseline - 0.5, 0)) - 1
