"""The table of both kinds of user, in the terminal and on the page."""

from coldray.report.figures.bars import draw_bars
from coldray.report.figures.chart import Frame
from coldray.report.scenario_report import ScenarioReport, Section, TitledTable
from coldray.report.views.text_tables import TextTable


def bars(report):
    frame = Frame(report.standings, list(report.rows["method"]))
    draw_bars(frame, report.rows["mean"])
    return frame.finish(report.standings.metric, [])


class ToyReport(ScenarioReport):
    figures = {"by_users": bars}

    def __init__(self, standings):
        super().__init__(standings)
        self.rows = standings.rows(standings.reduction.table("by_users"), standings.metric)
        texts = [[row.method, row.users, f"{row.mean:.4f}"] for row in self.rows.itertuples()]
        self.table = TextTable.of_texts(["method", "users", "mean"], texts)

    def sections(self):
        return [Section("users", "Users", "section.html")]

    def terminal_tables(self):
        return [TitledTable("By kind of user", self.table, "Light users have ten items or fewer.")]
