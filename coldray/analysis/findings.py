"""What a scenario concludes from a study's cells."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, ClassVar

import pandas as pd

from coldray.analysis.overall import Overall
from coldray.analysis.verdict import Verdict, decide
from coldray.errors import InputError
from coldray.ranking.lister import Lister
from coldray.results.manifest import Manifest
from coldray.serving.card import WholeLists
from coldray.study.refit import Refit
from coldray.trials.discovery import FINDINGS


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

    @property
    def entry_to_fit(self) -> str:
        """The entry that `fit` saves unless another is named."""
        return self.verdict.best

    def whole_lists(self, entry: int, policy: str | None) -> WholeLists | None:
        """How a model of this entry lists new items beside warm ones, in a scenario that tests that."""
        if policy is not None:
            raise InputError(f"This study's scenario, {self.cells.manifest.scenario}, tests no policy.")
        return None

    def fit_lister(self, lists: WholeLists, fitted: Refit) -> Lister:
        """The part of a model that makes those lists."""
        return Lister(fitted.donor(), fitted.warm.interactions, lists.length)


def findings_class(manifest: Manifest) -> type[Findings]:
    """The class that a study's scenario declares."""
    return FINDINGS.get(manifest.scenario, Findings)
