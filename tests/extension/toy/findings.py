"""Each entry's mean for both kinds of user, and the kind that the verdict's entry serves better."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from coldray.analysis.cells import Cells
from coldray.analysis.findings import Findings
from coldray.analysis.overall import Overall
from coldray.analysis.verdict import Verdict, decide


@dataclass(frozen=True)
class ToyVerdict(Verdict):
    served_better: str


class ToyFindings(Findings):
    tables = {"by_users": lambda self: self.by_users}

    @cached_property
    def by_users(self):
        manifest, stored = self.cells.manifest, self.cells.stored
        summaries = [Overall(Cells(manifest, stored, task)).summary().assign(users=task) for task in manifest.tasks]
        return pd.concat(summaries, ignore_index=True)[["donor", "method", "metric", "users", "mean"]]

    @cached_property
    def verdict(self):
        first, table = decide(self.overall), self.by_users
        own = table[(table["donor"] + "/" + table["method"] == first.best) & (table["metric"] == first.metric)]
        users = own.loc[own["mean"].idxmax(), "users"]
        facts = vars(first) | {"sentence": f"{first.sentence} It serves {users} better."}
        return ToyVerdict(**facts, served_better=users)
