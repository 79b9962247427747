"""What a scenario concludes from a study's cells."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import pandas as pd

from coldray.analysis.overall import Overall
from coldray.analysis.verdict import Verdict, decide
from coldray.errors import InputError
from coldray.ingest.loaded_dataset import LoadedDataset
from coldray.results.manifest import Manifest
from coldray.serving.card import WholeLists
from coldray.study.config.model import Study
from coldray.study.refit import Refit, TunedEntry, refit
from coldray.trials.discovery import FINDINGS


class Shipment(NamedTuple):
    """The entries of a model. It is named for `entry`, which makes its whole `lists` if it has any.

    `new` ranks new items at a visit, and `content` scores them by their content alone.
    """

    entry: int
    new: int
    content: int
    lists: WholeLists | None = None


class Findings:
    """A study's verdict, and the tables that only its scenario has. This base class judges the first ranking task.

    `tables` gives the function that makes each table from the findings. Each becomes `NAME.csv` and
    `results.table(NAME)`.
    """

    tables: ClassVar[Mapping[str, Callable[[Any], pd.DataFrame]]] = {}

    def __init__(self, overall: Overall) -> None:
        self.overall, self.cells = overall, overall.cells

    @cached_property
    def verdict(self) -> Verdict:
        return decide(self.overall)

    def shipment(self, entry: int | None = None, policy: str | None = None) -> Shipment:
        """What `fit` saves, of an entry that is named or else of the verdict's choice."""
        if policy is not None:
            raise InputError(f"This study's scenario, {self.cells.manifest.scenario}, tests no policy.")
        entry = self.cells.find(self.verdict.best) if entry is None else entry
        return Shipment(entry, entry, entry)

    def entry_to_predict(self, entry: int | None = None) -> int:
        """The entry that `predict` refits: one that is named, or else the verdict's choice."""
        return self.cells.find(self.verdict.best) if entry is None else entry

    def refit(
        self,
        study: Study,
        dataset: LoadedDataset,
        shipment: Shipment,
        tuned: Mapping[int, TunedEntry],
        until: int | None,
    ) -> Refit:
        """Fit a shipment's entries on all of a dataset, whose events may have been cut at `until`."""
        return refit(study, dataset, tuned[shipment.content])


def findings_class(manifest: Manifest) -> type[Findings]:
    """The class that a study's scenario declares."""
    return FINDINGS.get(manifest.scenario, Findings)
