"""What the terminal, the page and the figures show of a launch: the verdict's entry, beside random picks."""

from dataclasses import dataclass
from typing import Self

from coldray.analysis.launch_verdict import LaunchVerdict, random_entry
from coldray.analysis.reduction import Reduction
from coldray.analysis.whole_list import Served, WholeList


@dataclass(frozen=True, eq=False)
class Launching:
    """`served` and `rival` are by policy. `rival` is empty where the entry is `random` itself."""

    whole: WholeList
    entry: int
    donor: str
    served: dict[str, Served]
    rival: dict[str, Served]

    @classmethod
    def of(cls, reduction: Reduction) -> Self | None:
        whole, verdict = reduction.whole_list, reduction.verdict
        if whole is None or not isinstance(verdict, LaunchVerdict) or not verdict.donor:
            return None
        entry, random = reduction.cells.find(verdict.entry), random_entry(whole)
        rival = {} if entry == random else whole.served(random, verdict.donor)
        return cls(whole, entry, verdict.donor, whole.served(entry, verdict.donor), rival)
