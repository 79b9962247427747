"""A warm-up in the terminal and in the report."""

from coldray.analysis.cells import mean_of_known
from coldray.report.scenario_report import ScenarioReport, Section, TitledTable
from coldray.report.views.formats import number, shorten
from coldray.report.views.standings import Standings
from coldray.report.views.summary import NAME_COLUMNS, Illustration, Summary
from coldray.report.views.text_tables import TextTable
from coldray.scenarios.warmup.findings import WarmupFindings
from coldray.scenarios.warmup.reveal_task import RANKERS
from coldray.utils.phrases import plural
from coldray.utils.registry import Registry


class WarmupReport(ScenarioReport):
    """The curves of the verdict's entry. Where they have no result, the verdict has no donor, and nothing is added."""

    figures = Registry(__package__, {name: f"figures:{name}" for name in ("warmup", "handover")})

    def __init__(self, standings: Standings) -> None:
        super().__init__(standings)
        findings = standings.reduction.findings
        assert isinstance(findings, WarmupFindings)
        self.curves, self.verdict, self.design = findings.curves, findings.verdict, standings.manifest.design
        self.donor = shorten(self.verdict.donor, NAME_COLUMNS)
        # The step from which the donor is ahead, or else the last.
        self.step = plural(self.verdict.takeover or self.curves.steps[-1], "interaction")

    def summary(self) -> Summary:
        return WarmupSummary(self) if self.donor else super().summary()

    def sections(self) -> list[Section]:
        return [Section("warm-up", "Warm-up", "section.html")] if self.donor else []

    def terminal_tables(self) -> list[TitledTable]:
        title = f"As interactions arrive: {self.standings.names[self.standings.best]}"
        key = (
            f"{self.curves.metric} of content alone, of the donor refitted with so many interactions, and of their mix."
        )
        return [TitledTable(title, self.step_table(), key)] if self.donor else []

    def step_table(self) -> TextTable:
        """The entry, its refitted donor and their mix at each step."""
        pair = self.standings.best, self.verdict.donor
        means = [mean_of_known(self.curves.curve(*pair, ranker).values) for ranker in RANKERS]
        by_step = zip(self.curves.steps, *means, self.curves.weights(*pair), strict=True)
        rows = [[str(step), *map(number, values), number(weight, ".0%")] for step, *values, weight in by_step]
        return TextTable.of_texts(["interactions", *RANKERS, "donor's share"], rows)


class WarmupSummary(Summary):
    """A first screen that leads with the hand-over."""

    blind_spot = "Only items that went on to be fairly popular were tested. Rarer or later ones may gain less."
    illustration = Illustration(
        "warmup",
        "How well a new item is recommended, as people use it",
        "Higher is better. The donor is the recommender of existing items, trained again on what is known by then. "
        "Bands are likely ranges.",
    )

    def __init__(self, report: WarmupReport) -> None:
        super().__init__(report.standings)
        self._report = report

    @property
    def headline(self) -> str:
        report, start = self._report, f"Start new items on {self.named(self.standings.best)}"
        if report.verdict.takeover:
            return f"{start}, and hand them to {report.donor} from {report.step} on."
        return f"{start}, and stay with it for at least {report.step}."
