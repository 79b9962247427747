"""A launch in the terminal and in the report."""

import numpy as np

from coldray.ranking.lists import CEILING, NONE
from coldray.report.scenario_report import ScenarioReport, Section, TitledTable
from coldray.report.views.formats import interval, number
from coldray.report.views.standings import Standings
from coldray.report.views.summary import Summary
from coldray.report.views.text_tables import TextTable, Value
from coldray.scenarios.launch.findings import LaunchFindings
from coldray.scenarios.launch.summary import LaunchSummary, LaunchView
from coldray.scenarios.launch.tables import Served
from coldray.utils.registry import Registry


class LaunchReport(ScenarioReport):
    """The whole list of the verdict's entry. Where that has no result, there is no `view`, and nothing is added."""

    figures = Registry(__package__, {one: f"figures:{one}" for one in ("windows", "list_windows", "policies", "trade")})

    def __init__(self, standings: Standings) -> None:
        super().__init__(standings)
        findings = standings.reduction.findings
        assert isinstance(findings, LaunchFindings)
        self.view = LaunchView(findings) if findings.verdict.donor else None

    def summary(self) -> Summary:
        return LaunchSummary(self.standings, self.view) if self.view else super().summary()

    def sections(self) -> list[Section]:
        return [Section("whole-list", "The whole list", "section.html")] if self.view else []

    def terminal_tables(self) -> list[TitledTable]:
        if not (view := self.view):
            return []
        floors = ", ".join(f"{donor} {floor:.4f}" for donor, floor in view.whole.floors().items())
        key = (
            "new: the share of places that new items take. reach: the users who took a new item and are shown one that "
            f"they took. random: the change with random picks. The donors alone: {floors}."
        )
        title = f"The whole list: {self.standings.names[view.entry]} beside {view.donor}"
        tables = [TitledTable(title, self.policy_table(view), key)]
        if self.standings.manifest.design.moments:
            key = f"{self.standings.metric} of new items among themselves, then each policy's change in the whole list."
            tables.append(TitledTable("By window", self.window_table(view), key))
        return tables

    def heading(self, view: LaunchView) -> str:
        if np.isnan(change := view.told.change[0]):
            return "The list without new items earns nothing to compare with"
        effect = f"it {'gains' if change >= 0 else 'loses'} {abs(change):.1%} with new items {view.in_words}"
        return effect.capitalize() if view.pays else f"No policy {view.pay}s: {effect}"

    def policy_table(self, view: LaunchView) -> TextTable:
        """What each policy does with the verdict's entry, and with random picks."""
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
        """Each window in time order: the entry and the baseline on new items, and then the whole list."""
        standings, starts = self.standings, self.standings.manifest.design.moments[:-1]
        overall = standings.reduction.overall
        among = [overall.series(entry, standings.metric).values for entry in (view.entry, standings.baseline)]
        tried = [served for policy, served in view.served.items() if policy != NONE]
        shown = tried[:1] + tried[1:][-2:]
        by_day = len({start[:10] for start in starts}) == len(starts)
        rows = [
            [start[:10] if by_day else start[:16], *(number(values[window]) for values in among)]
            + [number(served.changes[window], "+.1%") for served in shown]
            for window, start in enumerate(starts)
        ]
        return TextTable.of_texts(["window from", "method", "baseline", *(served.policy for served in shown)], rows)

    def pairing_table(self, view: LaunchView) -> TextTable:
        """The change in the whole list, for every entry beside every donor."""
        whole, rows = view.whole, []
        for entry, donor in whole.pairings:
            served, name = whole.served(entry, donor), f"{donor}/{whole.cells.entries[entry][1]}"
            changes = [_change(served.get(policy)) for policy in whole.policies if policy != NONE]
            rows.append([Value(name), Value(number(served[NONE].floor)), *changes])
        return TextTable(["donor/method", *whole.policies], sorted(rows, key=lambda row: row[0].text))


def _change(served: Served | None) -> Value:
    change, low, high = served.change if served else (np.nan,) * 3
    return Value(number(change, "+.1%"), detail="" if np.isnan(low) else interval(low, high, "+.1%"))
