"""Several studies as tables of text, with the words that every format puts around them."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from coldray.analysis.cross_study import CrossStudy
from coldray.plugins.entries import short_name
from coldray.report.views.formats import UNKNOWN, interval, number, p_value
from coldray.report.views.standings import Standings, with_sides
from coldray.report.views.text_tables import TextTable, Value
from coldray.utils.phrases import listed, plural

TIED = "†"


class ComparisonView:
    """What every format says of a `CrossStudy`."""

    def __init__(self, across: CrossStudy) -> None:
        self.across, self.metric, self.names = across, across.metric, list(across.studies)
        self.standings = {name: Standings(study, across.metric) for name, study in across.studies.items()}
        self.entry_names = [name for standings in self.standings.values() for name in standings.names]
        self.gains = dict(iter(with_sides(across.gains).groupby("study", sort=False)))

    @property
    def headline(self) -> str:
        ranks = self.across.ranks
        if ranks.empty:
            return "No two entries have all the splits of every study, so none is ranked."
        leaders = ranks[ranks["mean_rank"] == ranks["mean_rank"].min()]
        names = listed([entry_name(row) for row in leaders.itertuples()])
        among = f"Of the {len(ranks)} entries that every study has in full"
        return f"{among}, the best mean rank by {self.metric} is that of {names}: {leaders['mean_rank'].min():.2f}."

    def sheet(self, detail: str = "rank", headings: Mapping[str, str] | None = None) -> TextTable:
        """A row for each entry and a column for each study, or for those that `headings` are given for.

        A value's `detail` is its rank, or its interval.
        """
        headings = headings or {name: name for name in self.names}
        ranks = {entry_name(row): (f"{row.mean_rank:.2f}", str(row.wins)) for row in self.across.ranks.itertuples()}
        values: dict[str, dict[str, Value]] = {entry: {} for entry in ranks}
        for row in self.across.levels.sort_values("mean", ascending=False, kind="stable").itertuples():
            small = interval(row.ci_low, row.ci_high, ".3f") if detail == "interval" else number(row.rank, "g")
            mean = TIED + number(row.mean) if row.tied else number(row.mean)
            value = Value(mean, bold=row.win, detail="" if small == UNKNOWN else small)
            values.setdefault(entry_name(row), {})[row.study] = value
        rows = []
        for entry, own in values.items():
            means = [own.get(name, Value(UNKNOWN)) for name in headings]
            rows.append([Value(entry), *means, *map(Value, ranks.get(entry, (UNKNOWN, UNKNOWN)))])
        return TextTable(["entry", *headings.values(), "mean rank", "wins"], rows)

    def key(self, winner: str) -> str:
        """How to read the sheet, in a format that shows a `winner` so."""
        return (
            f"Values are means of {self.metric} over each study's splits, of new items among themselves. Only entries "
            f"that have all the splits of every study are ranked. {winner} the winner among those, and {TIED} one that "
            "the study cannot tell from it. Ranks and wins are no test, and count each study, even two of one dataset."
        )

    def scope(self, name: str) -> str:
        study = self.across.studies[name]
        return f"{study.layout}, {study.cells.among}"

    def gains_title(self, name: str) -> str:
        return f"Paired gains in {self.metric}: {name} minus {self.across.references[name]}"

    def gains_sheet(self, name: str) -> TextTable:
        rows = [
            [
                Value(entry_name(row), detail=over(row)),
                Value(number(row.gain, "+.4f"), side=row.side),
                Value(interval(row.gain_low, row.gain_high, "+.4f")),
                Value(p_value(row.p_adjusted)),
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
            for caveat in dict.fromkeys([*standings.caveats, *self._gaps(name)]):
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
        yield from study.manifest.warnings
        if study.manifest.design.one_test_set:
            yield f"One fixed test set says nothing of other items, so no {TIED} is given."

    @property
    def unpaired(self) -> list[str]:
        """Why a study has no gains over the first. A paper's caption has no need of it."""
        return [f"Not paired with {self.across.first}: {name}, as {why}." for name, why in self.across.unpaired.items()]

    def captioned_tables(self) -> Iterator[tuple[TextTable, str]]:
        """Each with a caption that lets it stand alone."""
        scopes = "; ".join(f"{name}: {self.scope(name)}" for name in self.names)
        sentences = [
            *self.caveats,
            f"Item cold-start results. {scopes}.",
            self.key("Bold is"),
            "Ranks are in brackets.",
        ]
        yield self.sheet(), " ".join(sentences)
        for name in self.gains:
            yield self.gains_sheet(name), " ".join([*self.caveats, f"{self.gains_title(name)}.", self.gains_key(name)])


def entry_name(row: Any) -> str:
    return short_name(f"{row.donor}/{row.method}")


def over(row: Any) -> str:
    """What a gain is over, where that is another entry."""
    rival = short_name(f"{row.against_donor}/{row.against_method}")
    return "" if rival == entry_name(row) else f"minus {rival}"
