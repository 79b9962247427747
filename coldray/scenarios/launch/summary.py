"""The first screen of a launch's report, and the view of the whole list that all its output shares."""

from collections.abc import Iterator

import pandas as pd

from coldray.ranking.lists import BLEND, CEILING, NONE, RAW, SLOTS
from coldray.report.views import plain_words
from coldray.report.views.formats import interval, shorten
from coldray.report.views.standings import Standings
from coldray.report.views.summary import NAME_COLUMNS, Illustration, Point, Summary
from coldray.scenarios.launch.findings import LaunchFindings
from coldray.scenarios.launch.verdict import first_tried, random_entry, seems_to_pay, stronger_donor

_POLICIES = {RAW: "merged by raw score", BLEND: "merged cautiously", CEILING: "had the donor known them"}


def policy_in_words(policy: str, k: int) -> str:
    """How a policy puts new items in a list of `k` places."""
    return _POLICIES.get(policy) or f"{policy.removeprefix(SLOTS)} of {k} places"


class LaunchView:
    """The verdict's entry beside its donor.

    `served` has its result under each policy, and `of_random` that of random picks, unless the entry is `random`.
    `told` is the result of the policy that pays, or else of the first that was tried.
    """

    def __init__(self, findings: LaunchFindings) -> None:
        self.whole, verdict = findings.whole, findings.verdict
        self.entry, self.donor, self.policy = findings.cells.find(verdict.entry), verdict.donor, verdict.policy
        self.served, random = self.whole.served(self.entry, self.donor), random_entry(self.whole)
        self.of_random = {} if self.entry == random else self.whole.served(random, self.donor)
        self.pays = self.policy != NONE
        self.told = self.served[self.policy] if self.pays else first_tried(self.served)

    @property
    def pay(self) -> str:
        """The verb for what no policy does, hedged where one seems to."""
        return "clearly pay" if seems_to_pay(self.served) else "pay"

    @property
    def in_words(self) -> str:
        """The policy that is told of, to follow "new items"."""
        words = policy_in_words(self.told.policy, self.whole.k)
        return words if self.told.policy in _POLICIES else f"in {words}"


class LaunchSummary(Summary):
    """A first screen on which the whole list decides, and the method comes second."""

    illustration = Illustration(
        "policies",
        "What new items do to users' lists",
        "Each bar is a way to put new items in the list. Right of the line the list gets better, and left of it worse.",
    )

    def __init__(self, standings: Standings, view: LaunchView) -> None:
        super().__init__(standings)
        self._view, self._outcome = view, standings.reduction.verdict.outcome

    @property
    def is_go(self) -> bool:
        return self._view.pays

    @property
    def shipped(self) -> int:
        return self._view.entry if self._view.pays else super().shipped

    @property
    def headline(self) -> str:
        if self._view.pays:
            return f"Ship {self.named(self._view.entry)}, with new items {self._view.in_words}."
        if self._outcome == "not_enough_data":
            return super().headline
        use = f"{'rank them with' if self._outcome == 'better' else 'keep'} {self.named(self.standings.best)}"
        return f"Showing new items does not {self._view.pay} for itself. If you show them anyway, {use}."

    @property
    def points(self) -> dict[str, Point]:
        return {"The whole list": self._whole_list(), **super().points}

    def sureness(self) -> Point:
        of_method = super().sureness()
        if self._outcome == "not_enough_data":
            return of_method
        if self._view.pays:
            lead = "Sure that the lists get better, with 95% confidence."
        elif self._view.told.change[2] < 0:
            lead = "Sure that those places cost the lists something, with 95% confidence."
        else:
            lead = "Not sure whether the lists get better or worse."
        return Point(lead, f"Of the method: {of_method.lead[0].lower()}{of_method.lead[1:]} {of_method.rest}")

    def faults(self) -> Iterator[str]:
        yield from super().faults()
        view = self._view
        if donor := stronger_donor(view.whole, view.entry, view.served[view.policy].level):
            yield (
                f"{donor} alone makes better lists than {view.donor} does with new items. So that is the list to "
                "beat, and the section on the whole list has the figures beside it."
            )

    def _whole_list(self) -> Point:
        told, donor = self._view.told, shorten(self._view.donor, NAME_COLUMNS)
        change, low, high = told.change
        if pd.isna(change):
            return Point(f"Without new items, the list of {donor} earns nothing to compare with.")
        span = "" if pd.isna(low) else f" (likely {interval(low, high, '+.1%')})"
        effect = f"{abs(change):.1%} {'better' if change >= 0 else 'worse'}{span}"
        rest = f"That is against the list that {donor} makes of existing items alone."
        if not pd.isna(told.reach):
            rest += f" Of the users who took a new item, {plain_words.share(told.reach)} are shown one that they took."
        return Point(f"With new items {self._view.in_words}, users' lists get {effect}.", rest)
