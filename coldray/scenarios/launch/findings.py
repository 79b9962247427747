"""The findings of a launch."""

from dataclasses import replace
from functools import cached_property

from coldray.analysis.findings import Findings
from coldray.ranking.lister import Lister, checked_policy
from coldray.ranking.lists import BLEND, NONE
from coldray.scenarios.launch.final_blend import learn_blend
from coldray.scenarios.launch.tables import WholeList
from coldray.scenarios.launch.verdict import LaunchVerdict, decide_launch, policy_of
from coldray.serving.card import WholeLists
from coldray.study.plan import make_plan
from coldray.study.refit import Refit


class LaunchFindings(Findings):
    """The whole list under each policy, and the policy to ship."""

    tables = {"launch": lambda self: self.whole.table, "windows": lambda self: self.whole.by_window}

    @cached_property
    def whole(self) -> WholeList:
        return WholeList(self.cells)

    @cached_property
    def verdict(self) -> LaunchVerdict:
        return decide_launch(self.overall, self.whole)

    @property
    def entry_to_fit(self) -> str:
        return self.verdict.best if self.verdict.policy == NONE else self.verdict.entry

    def whole_lists(self, entry: int, policy: str | None) -> WholeLists:
        donor, paying = policy_of(self.overall, self.whole, entry)
        return WholeLists(donor=donor, policy=checked_policy(policy or paying, self.whole.k), length=self.whole.k)

    def fit_lister(self, lists: WholeLists, fitted: Refit) -> Lister:
        blend = learn_blend(make_plan(fitted.study), fitted.tuned) if lists.policy == BLEND else None
        return replace(super().fit_lister(lists, fitted), blend=blend)
