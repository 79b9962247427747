"""What the terminal, the page and the figures show of a launch: the verdict's entry, beside random picks."""

from dataclasses import dataclass
from typing import Self

from coldray.analysis.reduction import Reduction
from coldray.ranking.lists import NONE, SLOTS
from coldray.report import plain_words
from coldray.scenarios.launch.findings import LaunchVerdict, first_tried, random_entry, seems_to_pay, stronger_donor
from coldray.scenarios.launch.tables import Served, WholeList


@dataclass(frozen=True, eq=False)
class Launching:
    """`served` and `rival` are by policy. `rival` is empty where the entry is `random` itself.

    `policy` is the verdict's, which is `none` unless one clearly pays.
    """

    whole: WholeList
    entry: int
    donor: str
    served: dict[str, Served]
    rival: dict[str, Served]
    policy: str

    @property
    def pays(self) -> bool:
        return self.policy != NONE

    @property
    def is_hopeful(self) -> bool:
        return seems_to_pay(self.served)

    @property
    def told(self) -> Served:
        """The policy that pays, or else the first that was tried."""
        return self.served[self.policy] if self.pays else first_tried(self.served)

    @property
    def stronger_donor(self) -> str:
        return stronger_donor(self.whole, self.entry, self.served[self.policy].level)

    @property
    def in_words(self) -> str:
        """That policy, to follow "new items"."""
        return "in " * self.told.policy.startswith(SLOTS) + plain_words.policy(self.told.policy, self.whole.k)

    @classmethod
    def of(cls, reduction: Reduction) -> Self | None:
        whole, verdict = reduction.whole_list, reduction.verdict
        if whole is None or not isinstance(verdict, LaunchVerdict) or not verdict.donor:
            return None
        entry, random = reduction.cells.find(verdict.entry), random_entry(whole)
        rival = {} if entry == random else whole.served(random, verdict.donor)
        return cls(whole, entry, verdict.donor, whole.served(entry, verdict.donor), rival, verdict.policy)
