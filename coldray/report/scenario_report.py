"""What a scenario adds to the terminal's output and to the report."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple

from coldray.report.views import audit
from coldray.report.views.answer import Answer
from coldray.report.views.standings import Standings
from coldray.report.views.text_tables import TextTable
from coldray.trials.discovery import REPORTS


class TitledTable(NamedTuple):
    """A table for the terminal, with the `key` that says how to read it."""

    title: str
    table: TextTable
    key: str


class Section(NamedTuple):
    """A section of the page: its anchor, its label in the navigation, and its template in the scenario's folder."""

    name: str
    label: str
    template: str


class ScenarioReport:
    """A scenario's own part of the output. This base class adds nothing.

    `figures` gives the function that draws each of its figures from this object. A `Registry` keeps matplotlib from
    being imported before then. Templates get this object as `scenario`.

    `answer` is the decision that the first screen tells, and `summary` that screen's template. The terminal opens the
    verdict with `outcome`. A study does not measure the cost of a choice that `ranks_at_visits`.
    """

    figures: ClassVar[Mapping[str, Callable[[Any], Any]]] = {}

    def __init__(self, standings: Standings) -> None:
        self.standings, self.summary = standings, "summary.html"
        self.answer: Answer[Any] = standings.answer
        self.outcome: str = standings.reduction.verdict.outcome
        self.ranks_at_visits = standings.reduction.cells.traits(standings.chosen).needs_visits

    def faults(self) -> list[str]:
        """What could make this very verdict wrong, the gravest first."""
        return list(audit.faults(self.standings))

    def sections(self) -> list[Section]:
        """The sections that follow the first screen."""
        return []

    def terminal_tables(self) -> list[TitledTable]:
        """The tables that follow the leaderboard."""
        return []


def scenario_report(standings: Standings) -> ScenarioReport:
    """An object of the class that the study's scenario declares."""
    return REPORTS.get(standings.manifest.scenario, ScenarioReport)(standings)
