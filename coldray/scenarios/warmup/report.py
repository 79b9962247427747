"""A warm-up in the terminal and in the report."""

from coldray.analysis.cells import mean_of_known
from coldray.report.scenario_report import ScenarioReport, Section, TitledTable
from coldray.report.views.formats import number
from coldray.report.views.standings import Standings
from coldray.report.views.text_tables import TextTable
from coldray.scenarios.warmup.findings import WarmupFindings
from coldray.scenarios.warmup.reveal_task import RANKERS
from coldray.utils.registry import Registry


class WarmupReport(ScenarioReport):
    """The curves of the verdict's entry. Where they have no result, the verdict has no donor, and nothing is added."""

    figures = Registry(__package__, {name: f"figures:{name}" for name in ("warmup", "handover")})

    def __init__(self, standings: Standings) -> None:
        super().__init__(standings)
        findings = standings.reduction.findings
        assert isinstance(findings, WarmupFindings)
        self.curves, self.verdict, self.design = findings.curves, findings.verdict, standings.manifest.design
        if self.verdict.donor:
            self.summary = "warmup/summary.html"

    def sections(self) -> list[Section]:
        return [Section("warm-up", "Warm-up", "section.html")] if self.verdict.donor else []

    def terminal_tables(self) -> list[TitledTable]:
        title = f"As interactions arrive: {self.standings.names[self.standings.best]}"
        key = (
            f"{self.curves.metric} of content alone, of the donor refitted with so many interactions, and of their mix."
        )
        return [TitledTable(title, self.step_table(), key)] if self.verdict.donor else []

    def step_table(self) -> TextTable:
        """The entry, its refitted donor and their mix at each step."""
        pair = self.standings.best, self.verdict.donor
        means = [mean_of_known(self.curves.curve(*pair, ranker).values) for ranker in RANKERS]
        by_step = zip(self.curves.steps, *means, self.curves.weights(*pair), strict=True)
        rows = [[str(step), *map(number, values), number(weight, ".0%")] for step, *values, weight in by_step]
        return TextTable.of_texts(["interactions", *RANKERS, "donor's share"], rows)
