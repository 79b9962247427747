"""Several studies as tables of text, with the words that every format puts around them."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import pandas as pd

from coldray.analysis.cross_study import ENTRY, CrossStudy
from coldray.analysis.stats.significance import ALPHA
from coldray.plugins.entries import short_name
from coldray.report.views.formats import UNKNOWN, interval, number
from coldray.report.views.standings import Standings
from coldray.report.views.text_tables import TextTable, Value
from coldray.utils.phrases import listed, plural

TIED = "†"


class ComparisonView:
    def __init__(self, across: CrossStudy) -> None:
        self.across, self.metric, self.names = across, across.metric, list(across.studies)
        self.standings = {name: Standings(study, across.metric) for name, study in across.studies.items()}

    @property
    def headline(self) -> str:
        levels = self.across.levels
        winning = levels["mean"].where(levels["win"]).groupby(levels["study"]).transform("max")
        above = levels[levels["whole"] & levels["rank"].isna() & (levels["mean"].round(7) > winning.round(7))]
        highest = above.sort_values("mean", ascending=False, kind="stable").drop_duplicates("study")
        names = [f"{entry_name(row)} in {row.study}" for row in highest.itertuples()]
        return self._leaders + (f" Higher still, but not ranked: {listed(names)}." if names else "")

    @property
    def _leaders(self) -> str:
        ranks, count = self.across.ranks, len(self.names)
        if ranks.empty:
            return "No two entries have all the splits of every study, so none is ranked."
        leaders = ranks[ranks["mean_rank"] == ranks["mean_rank"].min()]
        names, top = listed([entry_name(row) for row in leaders.itertuples()]), leaders.iloc[0]
        rank = f"the best mean rank ({top.mean_rank:.2f}) of {len(ranks)} entries, by {self.metric}"
        if len(leaders) > 1:
            return f"{names} share {rank}."
        tied = f", and cannot be told from the winner of {top.ties} more" * bool(top.ties)
        return f"{names} has {rank}. It wins {top.wins} of the {count} studies{tied}."

    def sheet(self, detail: str = "rank") -> TextTable:
        """A row for each entry and a column for each study. A value's `detail` is its rank, or its interval."""
        values: dict[str, dict[str, Value]] = {entry_name(row): {} for row in self.across.ranks.itertuples()}
        for row in self.across.levels.sort_values("mean", ascending=False, kind="stable").itertuples():
            small = interval(row.ci_low, row.ci_high, ".3f") if detail == "interval" else number(row.rank, "g")
            value = Value(TIED * row.tied + number(row.mean), bold=row.win, detail=small * (small != UNKNOWN))
            values.setdefault(entry_name(row), {})[row.study] = value
        ranks = {entry_name(row): (f"{row.mean_rank:.2f}", str(row.wins)) for row in self.across.ranks.itertuples()}
        totals = ["mean rank", "wins"] if ranks else []
        rows = [
            [
                Value(entry),
                *(own.get(name, Value(UNKNOWN)) for name in self.names),
                *map(Value, ranks.get(entry, [UNKNOWN] * len(totals))),
            ]
            for entry, own in values.items()
        ]
        return TextTable(["entry", *self.names, *totals], rows)

    def key(self, winner: str) -> str:
        """How to read the sheet, in a format that shows a `winner` so."""
        if not self.across.ranked:
            return f"Values are means of {self.metric} over each study's splits."
        return (
            f"Values are means of {self.metric} over each study's splits. {winner} the winner among the ranked "
            f"entries, and {TIED} one that the study cannot tell from it. Ranks and wins are counts, and no test."
        )

    def scope(self, name: str) -> str:
        study = self.across.studies[name]
        return f"{study.layout}, {study.cells.among}"

    @cached_property
    def gains(self) -> dict[str, pd.DataFrame]:
        """By study. `side` is 1 or -1 where a gain is significant."""
        rows = self.across.gains
        rows = rows.assign(side=(rows["p_adjusted"] < ALPHA) * (2 * (rows["gain"] > 0) - 1))
        return dict(iter(rows.groupby("study", sort=False)))

    def gains_title(self, name: str) -> str:
        return f"Paired gains in {self.metric}: {name} minus {self.across.references[name]}"

    def gains_sheet(self, name: str) -> TextTable:
        rows = [
            [
                Value(entry_name(row), detail=over(row)),
                Value(number(row.gain, "+.4f"), side=row.side),
                Value(interval(row.gain_low, row.gain_high, "+.4f")),
                Value("<0.001" if row.p_adjusted < 0.001 else number(row.p_adjusted, ".3f")),
                Value(f"{row.paired_splits:,}"),
            ]
            for row in self.gains[name].itertuples()
        ]
        return TextTable(["entry", "gain", "95% interval", "adjusted p", "splits"], rows)

    def gains_key(self, name: str) -> str:
        standings = self.standings[name]
        tested = "↑ and ↓: significant (two-sided, 5%, Holm-adjusted over all the gains)."
        return (
            f"Each entry is set against the same one in {self.across.references[name]}, unless another is named, on "
            f"the splits that both have. Intervals cover {standings.covered}. "
            + ("Nothing is tested for significance." if standings.manifest.design.one_test_set else tested)
        )

    @cached_property
    def caveats(self) -> list[str]:
        """Each study's own, once for all the studies that share it."""
        having: dict[str, list[str]] = {}
        for name, standings in self.standings.items():
            for caveat in [*standings.caveats, *self._gaps(name)]:
                having.setdefault(caveat, []).append(name)
        return [f"{listed(names)}: {caveat}" for caveat, names in having.items()]

    def _gaps(self, name: str) -> Iterator[str]:
        study = self.across.studies[name]
        for status, told in (("failed", "failed"), ("missing", "did not run")):
            if count := study.status[status].sum():
                yield f"{plural(count, 'cell')} {told}."
        if study.cells.stored.damaged:
            yield "Some stored cells are damaged, and left out. Run the study again."
        levels = self.across.levels
        if partial := [entry_name(row) for row in levels[(levels["study"] == name) & ~levels["whole"]].itertuples()]:
            yield f"Some splits lack {listed(partial)}, so the means are not all of the same splits."
        if study.manifest.suspects:
            yield "The report names features that may leak."
        if warnings := study.manifest.warnings:
            more = f" Its report has {plural(len(warnings) - 1, 'more warning')}." * (len(warnings) > 1)
            yield warnings[0] + more

    @cached_property
    def notes(self) -> list[str]:
        across, notes = self.across, []
        manifests = {name: study.manifest for name, study in across.studies.items()}
        if across.ranked and len(across.levels.drop_duplicates(ENTRY)) > len(across.ranked):
            notes.append("Only the entries that have all the splits of every study are ranked.")
        if across.ranked and across.references:
            notes.append("Studies on the same splits each count in the ranks, though they are one dataset.")
        if names := [name for name, one in manifests.items() if one.comparisons]:
            notes.append(
                f"{listed(names)}: these are the new items among themselves. The rest is in the study's own report."
            )
        if names := [name for name, one in manifests.items() if one.design.one_test_set]:
            notes.append(f"{listed(names)}: one fixed test set says nothing of other items, so no {TIED} is given.")
        if names := [f"{name} by {one.metric}" for name, one in manifests.items() if one.metric != self.metric]:
            notes.append(f"Not all were judged by {self.metric}, and tuning follows that by default: {listed(names)}.")
        return notes

    @property
    def unpaired(self) -> list[str]:
        """Why a study has no gains over the first. A paper's caption has no need of it."""
        by_reason: dict[str, list[str]] = {}
        for name, reason in self.across.unpaired.items():
            by_reason.setdefault(reason, []).append(name)
        return [f"Not paired with {self.across.first}: {listed(names)}, as {why}." for why, names in by_reason.items()]

    def captioned_tables(self) -> Iterator[tuple[TextTable, str]]:
        """Each with a caption that lets it stand alone."""
        scopes = "; ".join(f"{name}: {self.scope(name)}" for name in self.names)
        ranks = ["Ranks are in brackets."] * bool(self.across.ranked)
        sentences = [*self.caveats, f"Item cold-start results. {scopes}.", self.key("Bold is"), *ranks, *self.notes]
        yield self.sheet(), " ".join(sentences)
        for name in self.gains:
            yield self.gains_sheet(name), " ".join([*self.caveats, f"{self.gains_title(name)}.", self.gains_key(name)])


def entry_name(row: Any) -> str:
    return short_name(f"{row.donor}/{row.method}")


def over(row: Any) -> str:
    """What a gain is over, where that is another entry."""
    rival = short_name(f"{row.against_donor}/{row.against_method}")
    return "" if rival == entry_name(row) else f"minus {rival}"
