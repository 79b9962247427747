"""Several studies on one metric: ranks and wins across them, and gains between those that are paired."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from coldray.analysis.overall import gain_interval
from coldray.analysis.pairing import Pair
from coldray.analysis.reduction import Reduction
from coldray.analysis.stats.intervals import estimate_level
from coldray.analysis.stats.significance import holm, tied_with
from coldray.errors import InputError, suggest
from coldray.metrics.names import find_objective
from coldray.plugins.entries import find_entry

ENTRY = ["donor", "method"]
LEVELS = ["study", *ENTRY, "metric", "splits", "mean", "ci_low", "ci_high", "rank", "win", "tied"]
RANKS = [*ENTRY, "mean_rank", "wins", "ties"]
GAINS = [
    *("study", *ENTRY, "metric", "against_study", "against_donor", "against_method", "paired_splits"),
    *("gain", "gain_low", "gain_high", "p_adjusted"),
]
TABLE = [*LEVELS, *RANKS[2:], *GAINS[4:]]


class CrossStudy:
    """`studies` are by name. An entry is matched by its donor's and its method's labels.

    `against` names the entry of each reference that all gains are over.
    """

    def __init__(self, studies: Mapping[str, Reduction], metric: str | None, against: str | None) -> None:
        self.studies, self.against = dict(studies), against
        self.first = next(iter(studies))
        self.metric = find_objective(metric or studies[self.first].manifest.metric).name
        for name, study in studies.items():
            if self.metric not in study.overall.metrics:
                raise InputError(f"{name} did not measure {self.metric}. {suggest(self.metric, study.overall.metrics)}")
        self._means = {name: self._means_of(name) for name in studies}

    def _means_of(self, name: str) -> pd.DataFrame:
        """By donor and method. An entry is `whole` if it has every split that any has."""
        study, rows, known = self.studies[name], [], []
        for place in study.cells.measured:
            series = study.overall.series(place, self.metric)
            if (level := estimate_level(series, study.overall.design)).splits:
                numbers = map(float, (level.mean, *level.interval(*study.overall.bounds(self.metric))))
                rows.append((*study.cells.entries[place], self.metric, int(level.splits), *numbers, place))
                known.append(~np.isnan(series.values))
        if not rows:
            raise InputError(f"{name} has no value of {self.metric} in any split. Run it, or name another metric.")
        table = pd.DataFrame(rows, columns=[*LEVELS[1:8], "place"]).set_index(ENTRY)
        # Rounding makes entries that are equal in theory tie.
        return table.assign(rounded=table["mean"].round(7), whole=np.equal(known, np.any(known, axis=0)).all(axis=1))

    @cached_property
    def ranked(self) -> list[tuple[str, str]]:
        """The entries that are whole in every study, if they are several: only their ranks mean the same in each."""
        whole = [list(rows.index[rows["whole"]]) for rows in self._means.values()]
        shared = [key for key in whole[0] if all(key in others for others in whole)]
        return shared if len(shared) > 1 else []

    @cached_property
    def levels(self) -> pd.DataFrame:
        """A row for each study and entry, with whether it is `whole`."""
        tables = [self._ranked(name).reset_index().assign(study=name) for name in self.studies]
        return pd.concat(tables, ignore_index=True)[[*LEVELS, "whole"]]

    def _ranked(self, name: str) -> pd.DataFrame:
        rows, overall = self._means[name], self.studies[name].overall
        if not self.ranked:
            return rows.assign(rank=np.nan, win=False, tied=False)
        rivals = rows.loc[self.ranked]
        means, best = rivals["rounded"], rivals.at[rivals["rounded"].idxmax(), "place"]
        series = {place: overall.series(place, self.metric) for place in rivals["place"]}
        # One test set says nothing of other items, so it can tell no two entries apart, and marks none.
        tied = [] if overall.design.one_test_set else tied_with(best, series, overall.design)
        win = rows.index.isin(means.index[means == means.max()])
        return rows.assign(rank=means.rank(ascending=False), win=win, tied=rows["place"].isin(tied) & ~win)

    @cached_property
    def ranks(self) -> pd.DataFrame:
        """The ranked entries, from the best mean rank down."""
        by_entry = self.levels.dropna(subset="rank").groupby(ENTRY, sort=False)
        table = by_entry.agg(mean_rank=("rank", "mean"), wins=("win", "sum"), ties=("tied", "sum")).reset_index()
        return table.sort_values(["mean_rank", "wins"], ascending=[True, False], ignore_index=True)[RANKS]

    def pair(self, name: str, reference: str) -> Pair:
        return Pair(self.studies[name].overall, self.studies[reference].overall, self.metric)

    @cached_property
    def references(self) -> dict[str, str]:
        """For each study that has one, the first before it on the same splits."""
        names, found = list(self.studies), {}
        for place, name in enumerate(names):
            if fitting := [other for other in names[:place] if not self.pair(name, other).obstacle]:
                found[name] = fitting[0]
        return found

    @property
    def unpaired(self) -> dict[str, str]:
        """For each study that cannot be paired with the first, the reason."""
        others = (name for name in self.studies if self.first not in (name, self.references.get(name)))
        return {name: self.pair(name, self.first).obstacle for name in others}

    def refuse_unpaired(self) -> None:
        for name, reason in self.unpaired.items():
            raise InputError(
                f"{self.first} and {name} are not on the same splits, so they have no paired gains: {reason}. "
                "Run both on the same data, split and seeds, or compare them by their ranks alone."
            )

    @cached_property
    def gains(self) -> pd.DataFrame:
        """Each entry of each study that has a reference, from the highest mean down."""
        rows = []
        for name, reference in self.references.items():
            pair, own = self.pair(name, reference), self._means[name]
            for key, place in own.sort_values("rounded", ascending=False, kind="stable")["place"].items():
                rival = self._rival(key, reference)
                gain = pair.gain(place, self._means[reference].at[rival, "place"])
                span = gain_interval(gain, pair.study.bounds(self.metric))
                numbers = map(float, (gain.mean, *span, np.nan if pair.study.design.one_test_set else gain.p))
                rows.append((name, *key, self.metric, reference, *rival, int(gain.splits), *numbers))
        table = pd.DataFrame(rows, columns=GAINS)
        return table.assign(p_adjusted=holm(table["p_adjusted"].to_numpy(float)))

    def _rival(self, key: tuple[str, str], reference: str) -> tuple[str, str]:
        """The entry that was asked for, else the same one, else the reference's highest."""
        rows = self._means[reference]
        if self.against is not None:
            return rows.index[find_entry(self.against, list(rows.index), f"against, in {reference}")]
        return key if key in rows.index else rows.sort_values(["whole", "rounded"], ascending=False).index[0]

    @cached_property
    def table(self) -> pd.DataFrame:
        """All of it, with a row for each study and entry."""
        table = self.levels.merge(self.ranks, "left", ENTRY).merge(self.gains, "left", GAINS[:4])
        return table[TABLE].astype(dict.fromkeys(("wins", "ties", "paired_splits"), "Int64"))
