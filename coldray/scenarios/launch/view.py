"""The whole list of a launch, as its tables, figures and first screen all present it."""

from functools import cached_property

from coldray.plugins.entries import NO_DONOR
from coldray.ranking.lists import BLEND, CEILING, NONE, RAW, SLOTS
from coldray.report.views import plain_words
from coldray.report.views.answer import Answer
from coldray.report.views.formats import shorten
from coldray.scenarios.launch.findings import LaunchFindings
from coldray.scenarios.launch.list_results import ListRow
from coldray.scenarios.launch.tables import Served
from coldray.scenarios.launch.verdict import Race, random_entry, worth_of_content

_POLICIES = {RAW: "merged by raw score", BLEND: "ranked together", CEILING: "had the donor known"}


def policy_in_words(policy: str, k: int) -> str:
    """How a policy puts new items in a list of `k` places."""
    return _POLICIES.get(policy) or f"{policy.removeprefix(SLOTS)} of {k} places"


class LaunchView:
    """The whole list's `winner`, the best `simple` list, and the `rival` that wins or comes closest to that.

    `entry` and `donor` are the rival's.
    """

    def __init__(self, findings: LaunchFindings, race: Race) -> None:
        self.findings, self.whole, self.winner, self.simple = findings, findings.whole, race.winner, race.simple
        self.rival = race.closest or race.told
        self.entry, self.donor, _ = self.rival
        self.answer = Answer(
            race.decision, self.winner, self.simple, "list", self.name, self.whole.series, self.whole.design
        )

        blends = [row for row in race.able if row.policy == BLEND and not self.whole.is_frozen]
        slots = [row for row in race.able if row.policy.startswith(SLOTS)][:1]
        shown = dict.fromkeys([self.winner, self.rival, *blends, *slots, *self.whole.simple])
        self.shown = sorted((row for row in shown if row in self.whole.results), key=lambda row: -self.whole.level(row))

    def name(self, row: ListRow) -> str:
        return shorten(self.whole.name(row))

    @cached_property
    def served(self) -> dict[str, Served]:
        """The result of the entry beside the donor, under each policy."""
        return self.whole.served(self.entry, self.donor)

    @cached_property
    def of_random(self) -> dict[str, Served]:
        """The same of random picks, unless those are the entry."""
        return {} if self.entry == (random := random_entry(self.whole)) else self.whole.served(random, self.donor)

    @property
    def without_content(self) -> ListRow | None:
        """The winner with random scores in its method's place, if that says what content adds."""
        pair = worth_of_content(self.whole, self.winner) if self.answer.decision.wins else None
        return pair[1] if pair else None

    def doing(self, row: ListRow) -> str:
        """What a list does, to follow its name in a sentence."""
        manifest, donor = self.whole.cells.manifest, plain_words.donor(row.donor)
        if row.donor == NO_DONOR:
            return plain_words.doing(manifest, row.entry)
        if row.policy == NONE:
            return f"shows no new item, only those of {donor}"
        if row.policy == BLEND and manifest.design.by_visit:
            content = "" if manifest.entries[row.entry].name == "random" else "its content, "
            return f"learns to weigh an item's age, its first clicks, {content}and the view of {donor}"
        return f"adds new items to the list of {donor}: {policy_in_words(row.policy, self.whole.k)}"
