"""The first screen of a launch's report, and the view of the whole list that all its output shares."""

import math
from collections.abc import Iterator

from coldray.analysis.stats.ab_test import OFFLINE
from coldray.analysis.stats.intervals import estimate
from coldray.analysis.stats.relative import relative_gain
from coldray.plugins.entries import NO_DONOR
from coldray.ranking.lists import BLEND, CEILING, NONE, RAW, SLOTS
from coldray.report.views.formats import shorten
from coldray.report.views.standings import Standings
from coldray.report.views.summary import NAME_COLUMNS, Illustration, Point, Summary
from coldray.scenarios.launch.findings import LaunchFindings
from coldray.scenarios.launch.list_results import ListRow
from coldray.scenarios.launch.verdict import FROZEN, Race, random_entry, worth_of_content
from coldray.utils.phrases import per_cent, plural

_POLICIES = {RAW: "merged by raw score", BLEND: "ranked together", CEILING: "had the donor known them"}
_RULES = {"newest": "shows the latest items first", "trending": "shows what was taken most of late"}


def policy_in_words(policy: str, k: int) -> str:
    """How a policy puts new items in a list of `k` places."""
    return _POLICIES.get(policy) or f"{policy.removeprefix(SLOTS)} of {k} places"


class LaunchView:
    """The whole list's `winner`, the best `simple` list, and the `rival` that wins or comes closest to that.

    `served` has the result of the rival's `entry` beside its `donor` under each policy, and `of_random` that of random
    picks, unless the entry is `random`.
    """

    def __init__(self, findings: LaunchFindings, race: Race) -> None:
        self.findings, self.whole, self.winner, self.simple = findings, findings.whole, race.winner, race.simple
        self.is_ahead = self.winner != self.simple
        self.rival = self.winner if self.is_ahead else race.closest or race.told
        self.entry, self.donor, _ = self.rival
        self.served, random = self.whole.served(self.entry, self.donor), random_entry(self.whole)
        self.of_random = {} if self.entry == random else self.whole.served(random, self.donor)

        blends = [row for row in race.able if row.policy == BLEND and not self.whole.is_frozen]
        slots = [row for row in race.able if row.policy.startswith(SLOTS)][:1]
        shown = dict.fromkeys([self.winner, self.rival, *blends, *slots, *self.whole.simple])
        self.shown = sorted((row for row in shown if row in self.whole.results), key=lambda row: -self.whole.level(row))

    def name(self, row: ListRow) -> str:
        return shorten(self.whole.name(row), NAME_COLUMNS)


class LaunchSummary(Summary):
    """A first screen on which the whole list decides, and new items among themselves come second."""

    def __init__(self, standings: Standings, view: LaunchView) -> None:
        super().__init__(standings)
        self._view = view

    @property
    def illustration(self) -> Illustration:
        caption = (
            "A longer bar is better: users find what they want nearer the top of a list of all items, new and old."
        )
        return Illustration("lists", "The leading lists", caption)

    @property
    def is_go(self) -> bool:
        return self._view.is_ahead

    @property
    def shipped(self) -> int:
        return self._view.winner.entry if self._view.winner.policy != NONE else super().shipped

    @property
    def headline(self) -> str:
        name = self._view.name(self._view.winner)
        return f"Ship {name}." if self._view.is_ahead else f"Ship {name}: nothing beats it here."

    @property
    def introduction(self) -> str:
        winner, *simple = map(self._described, dict.fromkeys([self._view.winner, self._view.simple]))
        alike = [] if self._view.findings.verdict.list_personal else ["It gives all users the same list."]
        return " ".join([winner, *alike, *simple])

    @property
    def points(self) -> dict[str, Point]:
        usual = super().points
        of_lists = {"How much better": self._lead(), "How sure": self.sureness(), "New items": usual["How much better"]}
        if test := self._view.findings.verdict.ab_test:
            size = f"An A/B test of about {test.users_per_arm:,} users in each arm."
            of_lists["To confirm it"] = Point(
                size, f"That is {plural(math.ceil(test.days), 'day')} of traffic. {OFFLINE}"
            )
        return of_lists | self._content() | {name: point for name, point in usual.items() if name not in of_lists}

    def sureness(self) -> Point:
        view, simple = self._view, self._view.name(self._view.simple)
        verdict = view.findings.verdict
        if verdict.list_outcome == "better":
            return Point(f"Sure that it beats {simple}.", "That is with 95% confidence, allowing for the lists tried.")
        if verdict.list_outcome == "worse":
            return Point(f"Sure that nothing tried beats {simple}.", "That is with 95% confidence.")
        if verdict.list_chance is not None:
            odds = f"The chance that it beats {simple} is {per_cent(verdict.list_chance)}."
            return Point("The best bet, but not proven.", odds)
        if view.is_ahead:
            return Point("Not sure at all.", "There is too little data to test its lead.")
        return Point(f"Not sure, but no list was above {simple}.", "That is no proof that there is no gain.")

    def faults(self) -> Iterator[str]:
        yield from super().faults()
        if self._view.whole.is_frozen and self._view.whole.design.moments:
            yield FROZEN
        yield from reversed(self._view.whole.design.caveats)

    def _described(self, row: ListRow) -> str:
        view, method = self._view, self.standings.manifest.entries[row.entry].name
        donor = f"{shorten(row.donor, NAME_COLUMNS)}, a recommender of existing items"
        if row.donor == NO_DONOR:
            return f"{view.name(row)} is a rule that {_RULES[method]}."
        if row.policy == NONE:
            return f"{view.name(row)} shows no new item, only those of {donor}."
        if row.policy == BLEND and view.whole.design.by_visit:
            content = "" if method == "random" else "its content, "
            return (
                f"{view.name(row)} learns to weigh an item's age, its first clicks, {content}and the view of {donor}."
            )
        return f"{view.name(row)} adds new items to the list of {donor}: {policy_in_words(row.policy, view.whole.k)}."

    def _lead(self) -> Point:
        view = self._view
        if view.rival not in view.whole.results or view.rival == view.simple:
            return Point("Not known.", "No other list has a result in every window.")
        who = "Its lists are" if view.is_ahead else f"The lists of {view.name(view.rival)}, which comes closest, are"
        rest = "That is the best list without a cold-start method. This is no forecast of clicks or sales."
        return Point(f"{who} {self._compared(view.rival, view.simple, f'those of {view.name(view.simple)}')}.", rest)

    def _content(self) -> dict[str, Point]:
        if self._view.rival not in self._view.whole.results or not (
            pair := worth_of_content(self._view.whole, self._view.rival)
        ):
            return {}
        compared = self._compared(*pair, "with random scores in its place")
        return {"What content adds": Point(f"With content, the lists of {self._view.name(pair[0])} are {compared}.")}

    def _compared(self, row: ListRow, other: ListRow, than: str) -> str:
        whole = self._view.whole
        way = "better" if estimate(whole.series(row) - whole.series(other), whole.design).mean >= 0 else "worse"
        if not (relative := relative_gain(whole.series(row), whole.series(other), whole.design)):
            return f"{way} than {than}"
        gain, span = relative.worded("−")
        return f"{gain[1:]} {way} than {than} (likely {span})"
