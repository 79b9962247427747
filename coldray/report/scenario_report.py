"""What a scenario adds to the terminal's output and to the report."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple

from coldray.report.views.standings import Standings
from coldray.report.views.summary import Summary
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
    """

    figures: ClassVar[Mapping[str, Callable[[Any], Any]]] = {}

    def __init__(self, standings: Standings) -> None:
        self.standings = standings

    @property
    def outcome(self) -> str:
        """The word with which the terminal opens the verdict, if one sums it up."""
        return self.standings.reduction.verdict.outcome

    def summary(self) -> Summary:
        """The page's first screen."""
        return Summary(self.standings)

    def sections(self) -> list[Section]:
        """The sections that follow the leaderboard."""
        return []

    def terminal_tables(self) -> list[TitledTable]:
        """The tables that follow the leaderboard."""
        return []


def scenario_report(standings: Standings) -> ScenarioReport:
    """An object of the class that the study's scenario declares."""
    return REPORTS.get(standings.manifest.scenario, ScenarioReport)(standings)
