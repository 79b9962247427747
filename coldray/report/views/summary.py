"""The report's first screen: the answer in plain words, for a reader who decides and knows no metric."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import pandas as pd

from coldray.analysis.verdict import ONLY_A_REPLAY, what_is_lacking
from coldray.plugins.entries import NO_DONOR
from coldray.report.views import plain_words
from coldray.report.views.formats import shorten
from coldray.report.views.invitations import invitations, overrides_for
from coldray.report.views.standings import Standings
from coldray.utils.phrases import listed, per_cent, plural

NAME_COLUMNS = 60
_FAULT_COLUMNS, _MOST_FAULTS, _MOST_TIED = 260, 2, 3


@dataclass(frozen=True)
class Point:
    """One answer: a `lead` that can be read alone, and the rest. `command` would answer what the study could not."""

    lead: str
    rest: str = ""
    command: str = ""


class Illustration(NamedTuple):
    """A figure's name, and the words around it."""

    figure: str
    title: str
    caption: str


class Summary:
    """The first screen of a study that ranks new items. A scenario overrides the public members that differ for it."""

    def __init__(self, standings: Standings) -> None:
        self.standings, self._reduction, self._manifest = standings, standings.reduction, standings.manifest
        self._verdict, self._best = self._reduction.verdict, standings.best

    @property
    def is_go(self) -> bool:
        """Whether the answer is to ship something new."""
        return self._verdict.best != self._verdict.baseline

    @property
    def shipped(self) -> int:
        """The entry whose costs are given."""
        return self.standings.best

    @property
    def illustration(self) -> Illustration:
        caption = "A longer bar is better: users find the new items that they want nearer the top."
        return Illustration("lead", "The leading methods", caption)

    @property
    def headline(self) -> str:
        best = self.named(self.standings.best)
        if self._reduction.overall.decision.leader is None:
            return "There is not enough data to say what to ship."
        if not self.is_go:
            return f"Keep the baseline, {best}."
        return f"On hidden items, choose {best}." if self._manifest.needs_replay else f"Ship {best}."

    @property
    def introduction(self) -> str:
        """What the names in the headline stand for."""
        baseline = self.standings.baseline
        of_baseline = f"The baseline, {self.named(baseline)}, is the method to beat."
        if self._best == baseline:
            return of_baseline
        doing = "scores a new item for each user from its content"
        if (donor := self._manifest.entries[self._best].donor) != NO_DONOR:
            doing += f", and draws on {shorten(donor, NAME_COLUMNS)}, a recommender of existing items"
        alike = "" if self._verdict.personal else " Here it gives all users the same items."
        replay = f" {ONLY_A_REPLAY}" if self._manifest.needs_replay else ""
        return f"{self.named(self._best)} {doing}.{alike} {of_baseline}{replay}"

    @property
    def points(self) -> dict[str, Point]:
        """The answers by their question, the most decisive first."""
        unmeasured = {
            invitation.heading: Point("Not measured.", invitation.missing, self._command(name))
            for name, invitation in invitations(self._manifest).items()
        }
        return {
            "How much better": self._gain(),
            "How sure": self.sureness(),
            "What could make this wrong": self.risk,
            **unmeasured,
            "Cost to serve": self._cost(),
        }

    def sureness(self) -> Point:
        """How sure the verdict is."""
        outcome, tried = self._verdict.outcome, plural(len(self._reduction.cells.measured) - 1, "method")
        if outcome == "not_enough_data":
            lack = what_is_lacking(self._reduction.cells)
            return Point("Not sure at all.", lack[0].upper() + lack[1:])
        if outcome == "worse":
            return Point("Sure.", "Every other method is worse than the baseline, with 95% confidence.")
        if outcome == "inconclusive":
            rest = f"With {tried} tried, the differences could be luck."
            if more := self._verdict.more_seeds:
                rest += f" About {plural(more, 'more seed')} may settle it."
            if self._verdict.chance is None:
                return Point("Not sure, but no method was above the baseline.", rest)
            odds = f"The chance that it beats the baseline is {per_cent(self._verdict.chance)}."
            return Point("The best bet, but not proven.", f"{odds} {rest}")
        rest = f"That is with 95% confidence, allowing for the {tried} tried."
        if not (tied := [shorten(name, NAME_COLUMNS) for name in self.standings.tied]):
            return Point("Sure that it beats the baseline, and the best of those tried.", rest)
        others = listed(tied, "or") if len(tied) <= _MOST_TIED else f"Any of {len(tied)} others"
        return Point("Sure that it beats the baseline, not that it is the best.", f"{rest} {others} may be as good.")

    def faults(self) -> Iterator[str]:
        """What could make this very study wrong, the gravest first."""
        manifest, reduction = self._manifest, self._reduction
        yield from self.standings.disclaimers
        if lost := reduction.status[["failed", "missing"]].to_numpy().sum():
            yield f"{lost:,} of {plural(reduction.cells.ok.size, 'test run')} failed or did not run, and are left out."
        yield from reduction.warnings
        if manifest.is_flattered_by_variants:
            yield (
                f"{manifest.near_duplicates:.0%} of the tested items nearly duplicate an existing one, as another size "
                "or colour does. New items without such a twin will do worse."
            )

    @property
    def blind_spot(self) -> str:
        """What no study of this design can see."""
        if self._manifest.design.at_random:
            return (
                "Existing items, hidden at random, stood in for new ones. Items that really are new often gain much "
                "less, and the likely range does not allow for that."
            )
        if self._manifest.design.one_test_set:
            return "One fixed set of items was tested. Other new items may behave otherwise."
        return (
            "This replays a past log, which cannot show what users would have done with items that they never saw. "
            "Confirm it with a live test."
        )

    @cached_property
    def risk(self) -> Point:
        faults = [shorten(fault, _FAULT_COLUMNS) for fault in self.faults()]
        first, *rest = *faults[:_MOST_FAULTS], self.blind_spot
        lead, stop, more = first.partition(". ")
        return Point(lead + stop.strip(), " ".join([more, *rest]).strip())

    def named(self, entry: int) -> str:
        return shorten(self.standings.names[entry], NAME_COLUMNS)

    def _gain(self) -> Point:
        """Of the best bet or, where that is the baseline, of the entry that comes closest to it."""
        standings = self.standings
        gains = standings.summary()["gain"].drop(standings.baseline, errors="ignore").dropna()
        if gains.empty:
            return Point("Not known.", "It takes results of the baseline and of another method.")
        entry = self._best if self._best in gains.index else int(gains.idxmax())
        who = "It" if entry == self._best and self.is_go else self.named(entry)
        way = "better" if gains[entry] >= 0 else "worse"
        lead = f"{who} ranks new items {way} than the baseline, in this test."
        if relative := standings.relative(entry):
            gain, span = relative.worded("−")
            lead = f"{who} ranks new items {gain[1:]} {way} than the baseline (likely {span})."
        return Point(lead, f"{self._recall(entry)}{self._over_simple()} This is no forecast of clicks or sales.")

    def _over_simple(self) -> str:
        verdict, overall = self._verdict, self._reduction.overall
        if not self.is_go or not verdict.simple or verdict.simple in (verdict.best, verdict.baseline):
            return ""
        simple = overall.cells.find(verdict.simple)
        if not (relative := overall.relative_gain(self._best, simple, verdict.metric)):
            return ""
        return " Over the best simple method, {}, it gains {} (likely {}).".format(
            self.named(simple), *relative.worded("−")
        )

    def _recall(self, entry: int) -> str:
        """An entry's recall in words, since that can be pictured."""
        k, candidates = self.standings.k, self._reduction.cells.candidates.mean()
        recalls = self.standings.summary(f"recall@{k}")["mean"][[entry, self.standings.baseline]]
        own, base = map(plain_words.share, recalls)
        return (
            f"Picking {k} of {candidates:,.0f} new items for a user, it finds {own} of those that the user went on to "
            f"take. The baseline finds {base}."
        )

    def _cost(self) -> Point:
        shipped, costs = self.shipped, self.standings.rows(self._reduction.costs)
        if shipped not in costs.index or pd.isna((own := costs.loc[shipped])["item_seconds"]):
            return Point("Not measured.", "No stored result has its costs. Scores that come from files have none.")
        scoring, training = map(plain_words.duration, own[["item_seconds", "fit_seconds"]])
        size = "" if pd.isna(own["size_bytes"]) else f", and the model takes {plain_words.size(own['size_bytes'])}"
        index = "It can" if own["vector_width"] else "It cannot"
        rest = f"Training takes {training}{size}. {index} be served from a vector index."
        if self._verdict.cheapest and (cheapest := self._reduction.cells.find(self._verdict.cheapest)) != shipped:
            rest += f" {self.named(cheapest)} is cheaper."
        return Point(f"{scoring} to score a new item for all users.", rest)

    def _command(self, scenario: str) -> str:
        """What runs this study in another scenario. A study of DataFrames has no file, so it gets a call."""
        if self._manifest.from_frames:
            return f"coldray.evaluate(..., scenario={scenario!r})"
        options = overrides_for(scenario, self._manifest) | {"out": scenario}
        return " ".join(["coldray", scenario, "study.yaml", *(f"--{key} {value}" for key, value in options.items())])
