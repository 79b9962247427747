"""The report's first screen: the answer in plain words, for a reader who decides and knows no metric."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from coldray.analysis.overall import gain_interval
from coldray.analysis.stats.significance import seeds_to_settle
from coldray.analysis.verdict import what_is_lacking
from coldray.plugins.entries import NO_DONOR
from coldray.report import plain_words
from coldray.report.formats import interval, launch_flags, shorten
from coldray.report.html import risks
from coldray.report.standings import Standings
from coldray.scenarios.launch.report import Launching
from coldray.scenarios.warmup.findings import WarmupVerdict
from coldray.utils.phrases import listed, plural

_NAME_COLUMNS, _MOST_FAULTS, _MOST_TIED = 60, 2, 3


@dataclass(frozen=True)
class Point:
    """One answer: a `lead` that can be read alone, and the rest. `command` would answer what the study could not."""

    lead: str
    rest: str = ""
    command: str = ""


class Summary:
    """It tells of the standings' `subject`. Commands are for the results folder."""

    def __init__(self, standings: Standings) -> None:
        self._standings, self._reduction, self._manifest = standings, standings.reduction, standings.manifest
        self._verdict, self._launching = self._reduction.verdict, Launching.of(self._reduction)
        self._subject, self._name = standings.subject, self._named(standings.subject)

    @property
    def is_go(self) -> bool:
        """Whether the answer is to ship something new."""
        return self._launching.pays if self._launching else self._verdict.outcome == "better"

    @property
    def figure(self) -> str:
        return "policies" if self._launching else "warmup" if self._reduction.warming else "lead"

    @property
    def headline(self) -> str:
        verdict, launching, best = self._verdict, self._launching, self._named(self._standings.best)
        if launching and launching.pays:
            return f"Ship {self._name}, with new items {launching.in_words}."
        if verdict.outcome == "not_enough_data":
            return "There is not enough data to say what to ship."
        if launching:
            use = f"If you show them anyway, {'rank them with' if verdict.outcome == 'better' else 'keep'} {best}."
            return f"Showing new items does not {'clearly ' * launching.is_hopeful}pay for itself. {use}"
        if isinstance(verdict, WarmupVerdict) and verdict.donor:
            donor = shorten(verdict.donor, _NAME_COLUMNS)
            then = f"hand them to {donor} from {plural(verdict.takeover or 0, 'interaction')} on"
            last = plural(self._reduction.warming.steps[-1] if self._reduction.warming else 0, "interaction")
            return (
                f"Start new items on {best}, and {then if verdict.takeover else f'stay with it for at least {last}'}."
            )
        if verdict.outcome == "better":
            return f"Ship {best}."
        return f"Keep the baseline, {best}{', for now' * (verdict.outcome == 'inconclusive')}."

    @property
    def introduction(self) -> str:
        """What the names in the headline stand for."""
        sentences = []
        if self._subject != self._standings.baseline:
            record = self._manifest.entries[self._subject]
            donor = f", and draws on {shorten(record.donor, _NAME_COLUMNS)}, a recommender of existing items"
            sentences.append(f"{self._name} {plain_words.doing(record.name)}{donor * (record.donor != NO_DONOR)}.")
        baseline = self._manifest.entries[self._standings.baseline]
        return " ".join([*sentences, f"The baseline, which is the method to beat, {plain_words.doing(baseline.name)}."])

    @property
    def points(self) -> dict[str, Point]:
        """By their question, the most decisive first."""
        gain, whole_list = {"How much better": self._gain()}, {"The whole list": self._whole_list()}
        doubts = {"How sure": self._sureness(), "What could make this wrong": self.risk}
        ordered = whole_list | gain | doubts if self._launching else gain | doubts | whole_list
        return ordered | {"Cost to serve": self._cost()}

    @property
    def more_faults(self) -> int:
        """Those that only the audit has room for."""
        return max(len(risks.faults(self._standings)) - _MOST_FAULTS, 0)

    def _gain(self) -> Point:
        standings, overall = self._standings, self._reduction.overall
        if (rival := self._rival) is None:
            return Point("Not known.", "It takes results of the baseline and of another method.", self._more())
        who = f"{self._named(rival)} ranks" if rival != self._subject or not self.is_go else "It ranks"
        if relative := standings.relative(rival):
            gain, span = relative.worded("−")
            way = "better" if relative.gain >= 0 else "worse"
            lead = f"{who} new items {gain[1:]} {way} than the baseline (likely {span})."
            return Point(lead, f"{self._felt(rival)} This is no forecast of clicks or sales.")
        found = overall.gain(rival, standings.baseline, standings.metric)
        low, high = gain_interval(found, overall.bounds(standings.metric))
        span = "" if pd.isna(low) else f" (likely {interval(low, high, '+.3f')})"
        way = f"{abs(found.mean):.3f} {'better' if found.mean >= 0 else 'worse'}"
        lead = f"{who} new items {way} than the baseline, on a scale of 0 to 1{span}."
        why = "" if pd.isna(low) else " The baseline is too near 0 for a per cent to mean anything."
        return Point(lead, self._felt(rival) + why)

    def _felt(self, rival: int) -> str:
        """Recall, which can be pictured."""
        standings = self._standings
        own, base = standings.summary(f"recall@{standings.k}")["mean"][[rival, standings.baseline]]
        return (
            f"Picking {standings.k} of {self._reduction.cells.candidates.mean():,.0f} new items for a user, it finds "
            f"{plain_words.share(own)} of those that the user went on to take. "
            f"The baseline finds {plain_words.share(base)}."
        )

    def _sureness(self) -> Point:
        """In a launch the whole list decides, and the method comes second."""
        of_method, launching = self._sureness_of_method(), self._launching
        if not launching or self._verdict.outcome == "not_enough_data":
            return of_method
        if launching.pays:
            lead = "Sure that the lists get better, with 95% confidence."
        elif launching.told.change[2] < 0:
            lead = "Sure that those places cost the lists something, with 95% confidence."
        else:
            lead = "Not sure whether the lists get better or worse."
        return Point(lead, f"Of the method: {of_method.lead[0].lower()}{of_method.lead[1:]} {of_method.rest}")

    def _sureness_of_method(self) -> Point:
        verdict, standings = self._verdict, self._standings
        tried = plural(len(self._reduction.cells.measured) - 1, "method")
        if verdict.outcome == "not_enough_data":
            lack = what_is_lacking(self._reduction.cells)
            return Point("Not sure at all.", lack[0].upper() + lack[1:], self._more())
        if verdict.outcome == "worse":
            return Point("Sure.", "Every other method is worse than the baseline, with 95% confidence.")
        if verdict.outcome == "inconclusive":
            rest = f"With {tried} tried, the differences could be luck. That is no proof that there is no gain."
            return Point("Not sure that any method beats the baseline.", rest, self._settling())
        rest = f"That is with 95% confidence, allowing for the {tried} tried."
        if tied := [shorten(name, _NAME_COLUMNS) for name in standings.tied]:
            others = listed(tied, "or") if len(tied) <= _MOST_TIED else f"Any of {len(tied)} others"
            return Point(
                "Sure that it beats the baseline, not that it is the best.", f"{rest} {others} may be as good."
            )
        return Point("Sure that it beats the baseline, and the best of those tried.", rest)

    @cached_property
    def risk(self) -> Point:
        first, *rest = *risks.faults(self._standings)[:_MOST_FAULTS], risks.blind_spot(self._standings)
        lead, stop, more = first.partition(". ")
        return Point(lead + stop.strip(), " ".join([more, *rest]).strip())

    def _whole_list(self) -> Point:
        if not (launching := self._launching):
            rest = "Users see new and existing items in one list, but here new items met only each other."
            return Point("Not measured.", rest, self._command("launch", scenario="launch"))
        told, donor = launching.told, shorten(launching.donor, _NAME_COLUMNS)
        change, low, high = told.change
        if pd.isna(change):
            return Point(f"Without new items, the list of {donor} earns nothing to compare with.")
        span = "" if pd.isna(low) else f" (likely {interval(low, high, '+.1%')})"
        effect = f"{abs(change):.1%} {'better' if change >= 0 else 'worse'}{span}"
        rest = f"That is against the list that {donor} makes of existing items alone."
        if not pd.isna(told.reach):
            rest += f" Of the users who took a new item, {plain_words.share(told.reach)} are shown one that they took."
        return Point(f"With new items {launching.in_words}, users' lists get {effect}.", rest)

    def _cost(self) -> Point:
        standings, launching = self._standings, self._launching
        shipped = self._subject if launching and launching.pays else standings.best
        costs = standings.rows(self._reduction.costs)
        if shipped not in costs.index or pd.isna((own := costs.loc[shipped])["item_seconds"]):
            if shipped in costs.index and self._manifest.entries[shipped].by_split:
                return Point("Not measured.", "Its scores come from files, so only you can time it.")
            return Point("Not measured.", "No stored result has its costs.", self._command("run", out="again"))
        lead = f"{plain_words.duration(own['item_seconds'])} to score a new item for all users."
        size = "" if pd.isna(own["size_bytes"]) else f", and the model takes {plain_words.size(own['size_bytes'])}"
        index = "It can" if own["vector_width"] else "It cannot"
        rest = (
            f"Training takes {plain_words.duration(own['fit_seconds'])}{size}. {index} be served from a vector index."
        )
        if self._verdict.cheapest and (cheapest := self._reduction.cells.find(self._verdict.cheapest)) != shipped:
            rest += f" {self._named(cheapest)} is cheaper."
        return Point(lead, rest)

    @cached_property
    def _rival(self) -> int | None:
        """The subject or, where that is the baseline, the entry that comes closest to it."""
        gains = self._standings.summary()["gain"].drop(self._standings.baseline, errors="ignore").dropna()
        return self._subject if self._subject in gains.index else None if gains.empty else int(gains.idxmax())

    def _more(self) -> str:
        """The command that would give a study without a verdict what it lacks."""
        cells, design = self._reduction.cells, self._manifest.design
        if len(cells.entries) == 1:
            return self._command("run", add_methods="kernel_ridge")
        if self._rival is None:
            return self._command("run", out=".")
        if design.seeds_draw:
            return self._command("run", out=".", seeds=max(self._manifest.seeds) + 5)
        return "" if self._launching else self._command("launch", scenario="launch")

    def _settling(self) -> str:
        standings, seeds = self._standings, self._manifest.seeds
        rivals = [entry for entry in self._reduction.cells.measured if entry != standings.baseline]
        gains = {entry: self._reduction.overall.gain(entry, standings.baseline, standings.metric) for entry in rivals}
        more = seeds_to_settle(gains, len(seeds)) if self._manifest.design.seeds_draw else None
        return self._command("run", out=".", seeds=max(seeds) + 1 + more) if more else ""

    def _command(self, command: str, **settings: str | int) -> str:
        """A study of DataFrames has no file to run, so it gets the keywords of its call."""
        if self._manifest.from_frames:
            words = ", ".join(f"{key}={value!r}" for key, value in settings.items() if key != "out")
            return f"coldray.evaluate({', '.join(filter(None, ['...', words]))})"
        flags = self._of_launch() if settings.pop("scenario", None) else {"out": "."} | settings
        return f"coldray {command} study.yaml " + " ".join(f"--{k.replace('_', '-')} {v}" for k, v in flags.items())

    def _of_launch(self) -> dict[str, str | int]:
        """The study's file pins its seeds and donors, so a launch's own defaults are spelled out."""
        manifest = self._manifest
        is_usual = manifest.donors == ["als"] and manifest.entries[manifest.baseline].donor == NO_DONOR
        return launch_flags(seeds=len(manifest.seeds), with_donors=is_usual and manifest.has_times) | {"out": "launch"}

    def _named(self, entry: int) -> str:
        return shorten(self._standings.names[entry], _NAME_COLUMNS)
