"""A launch in the terminal and in the report."""

import textwrap

import numpy as np

from coldray.analysis.cells import mean_of_known
from coldray.plugins.entries import NO_DONOR
from coldray.ranking.lists import BLEND, CEILING, NONE
from coldray.report.scenario_report import ScenarioReport, Section, TitledTable
from coldray.report.views.formats import interval, number
from coldray.report.views.standings import Standings
from coldray.report.views.text_tables import TextTable, Value, estimate
from coldray.scenarios.launch.findings import LaunchFindings
from coldray.scenarios.launch.tables import Served
from coldray.scenarios.launch.verdict import FROZEN
from coldray.scenarios.launch.view import LaunchView
from coldray.utils.registry import Registry

_FIGURES = "lists", "age", "windows", "list_windows", "policies", "trade"
_HEADING_COLUMNS = 17
_PARTS = {"age": "age {}", "events": "{} events", "history": "history of {}", "bucket": "bucket {}"}


class LaunchReport(ScenarioReport):
    """The whole list. Where that has no result, there is no `view`, and nothing is added."""

    figures = Registry(__package__, {one: f"figures:{one}" for one in _FIGURES})

    def __init__(self, standings: Standings) -> None:
        super().__init__(standings)
        findings = standings.reduction.findings
        assert isinstance(findings, LaunchFindings)
        self.view = LaunchView(findings, findings.race) if findings.race else None
        if view := self.view:
            # The verdict has two outcomes, of which the terminal's sentences tell.
            self.answer, self.summary, self.outcome = view.answer, "launch/summary.html", ""
            self.ranks_at_visits |= view.winner.policy == BLEND and view.whole.design.by_visit

    def faults(self) -> list[str]:
        is_frozen = self.view and self.view.whole.is_frozen and self.view.whole.design.moments
        return [FROZEN, *super().faults()] if is_frozen else super().faults()

    def sections(self) -> list[Section]:
        return [Section("whole-list", "The whole list", "section.html")] if self.view else []

    def terminal_tables(self) -> list[TitledTable]:
        if not (view := self.view):
            return []
        key = (
            f"Warm and new items in one list of {view.whole.k}. The lead is over {view.whole.name(view.simple)}, the "
            "best list without a cold-start method. new: the places that new items take. shown: the new items that "
            "any list holds."
        )
        tables = [TitledTable("The whole list", self.list_table(view), key)]
        both = f"{view.whole.metric} of the whole list."
        if self.standings.manifest.design.moments:
            tables.append(TitledTable("By window", self.window_table(view), both))
        if (parts := self.part_table(view, ("age", "history"))).rows:
            tables.append(TitledTable("Who gains", parts, f"{both} Each row counts only its own labels."))
        return tables

    def list_table(self, view: LaunchView) -> TextTable:
        """The leading lists and the simple ones."""
        whole, rows = view.whole, []
        for row in view.shown:
            own, lead = whole.results[row], whole.lead(row)
            gain = [number(lead.mean, "+.4f"), interval(*lead.interval(-1, 1), "+.3f")]
            shares = [number(float(mean_of_known(share)), ".0%") for share in (own.new_share, own.shown)]
            rows.append(
                [whole.name(row), number(whole.level(row)), *(["", ""] if row == view.simple else gain), *shares]
            )
        return TextTable.of_texts(["list", whole.metric, "lead", "95% interval", "new", "shown"], rows)

    def part_table(self, view: LaunchView, breakdowns: tuple[str, ...] = tuple(_PARTS)) -> TextTable:
        """The rival's lead over the best simple list, in each part of some breakdowns."""
        breakdown, whole, rows = view.findings.breakdown, view.whole, []
        leads = breakdown.leads(view.rival) if view.rival in whole.results else {}
        for (by, part), (visits, lead) in leads.items():
            if by in breakdowns and (by != "age" or breakdown.has_ages):
                at = breakdown.parts.index((by, part)), whole.at[1]
                levels = (mean_of_known(whole.results[row].parts.at(*at).values) for row in (view.rival, view.simple))
                texts = _PARTS[by].format(part), f"{visits:,.0f}", *(number(float(one)) for one in levels)
                rows.append([*map(Value, texts), estimate(lead.mean, *lead.interval(-1, 1), "+.4f")])
        return TextTable(["labels", "visits", *_headings(view), "lead"], rows)

    def policy_table(self, view: LaunchView) -> TextTable:
        """What each policy does with the rival's entry, and with random picks."""
        rows = []
        for policy, served in view.served.items():
            change, low, high = served.change
            effect = ["", ""] if policy == NONE else [number(change, "+.1%"), interval(low, high, "+.1%")]
            random = None if policy in (NONE, CEILING) else view.of_random.get(policy)
            shares = [number(served.new_share, ".1%"), number(served.reach, ".1%")]
            of_random = number(random.change[0], "+.1%") if random else ""
            rows.append([policy, number(served.level), *effect, *shares, of_random])
        return TextTable.of_texts(["policy", view.whole.metric, "change", "interval", "new", "reach", "random"], rows)

    def window_table(self, view: LaunchView) -> TextTable:
        """Each window in time order: the rival and the best simple list."""
        starts, both = self.standings.manifest.design.moments[:-1], (view.rival, view.simple)
        own, simple = (view.whole.series(row if row in view.whole.results else view.simple).values for row in both)
        by_day = len({start[:10] for start in starts}) == len(starts)
        rows = [
            [start[:10] if by_day else start[:16], number(one), number(other), number(one - other, "+.4f")]
            for start, one, other in zip(starts, own, simple, strict=True)
        ]
        return TextTable.of_texts(["window from", *_headings(view), "lead"], rows)

    def pairing_table(self, view: LaunchView) -> TextTable:
        """The change in a donor's list, for every entry beside every donor."""
        whole, rows = view.whole, []
        for entry, donor in dict.fromkeys(row[:2] for row in whole.results if row.donor != NO_DONOR):
            served, name = whole.served(entry, donor), f"{donor}/{whole.cells.entries[entry][1]}"
            changes = [_change(served.get(policy)) for policy in whole.policies if policy != NONE]
            rows.append([Value(name), Value(number(served[NONE].floor)), *changes])
        return TextTable(["donor/method", *whole.policies], sorted(rows, key=lambda row: row[0].text))


def _headings(view: LaunchView) -> list[str]:
    """The rival and the best simple list, folded to fit over a column of numbers."""
    return [textwrap.fill(view.whole.name(row), _HEADING_COLUMNS) for row in (view.rival, view.simple)]


def _change(served: Served | None) -> Value:
    change, low, high = served.change if served else (np.nan,) * 3
    return Value(number(change, "+.1%"), detail="" if np.isnan(low) else interval(low, high, "+.1%"))
