"""The findings of a launch."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from coldray.analysis.cells import mean_of_known
from coldray.analysis.findings import Findings, Shipment
from coldray.analysis.tables.runs import is_personal
from coldray.errors import InputError
from coldray.ingest.loaded_dataset import LoadedDataset
from coldray.ranking.lists import BLEND, NONE, RAW, checked_policy
from coldray.scenarios.launch.breakdown import Breakdown
from coldray.scenarios.launch.final_fit import FinalFit
from coldray.scenarios.launch.list_results import ListRow
from coldray.scenarios.launch.tables import WholeList
from coldray.scenarios.launch.verdict import LaunchVerdict, Race, decide_launch
from coldray.serving.card import WholeLists
from coldray.study.config.model import Study
from coldray.study.refit import Refit, TunedEntry


class LaunchFindings(Findings):
    """Both lists with their breakdowns, and what to ship for each."""

    tables = {
        "launch": lambda self: self.whole.table,
        "windows": lambda self: self.whole.by_window,
        "breakdown": lambda self: self.breakdown.table,
    }

    @cached_property
    def whole(self) -> WholeList:
        return WholeList(self.cells)

    @cached_property
    def breakdown(self) -> Breakdown:
        return Breakdown(self.whole)

    @cached_property
    def _decided(self) -> tuple[LaunchVerdict, Race | None]:
        return decide_launch(self.overall, self.whole, self.breakdown)

    @cached_property
    def verdict(self) -> LaunchVerdict:
        return self._decided[0]

    @property
    def race(self) -> Race | None:
        return self._decided[1]

    @cached_property
    def best_by_content(self) -> int:
        """The best of the entries that score new items by their content alone, and for each user if any does.

        Without one, `live` does, by its map.
        """

        def merit(entry: int) -> tuple[bool, bool, bool, float]:
            traits, name = self.cells.traits(entry), self.cells.manifest.entries[entry].name
            mean = mean_of_known(self.overall.series(entry, self.verdict.metric).values)
            has_content = not traits.is_rule and name not in ("random", "scores_file") and not np.isnan(mean)
            is_plain = not traits.needs_visits and name != "scores_file"
            return has_content, is_plain, is_personal(self.cells, entry), np.nan_to_num(mean, nan=-np.inf)

        return max(range(len(self.cells.entries)), key=merit)

    def entry_to_predict(self, entry: int | None = None) -> int:
        if entry is not None and self.cells.traits(entry).is_rule:
            raise InputError(
                f"{self.cells.short_name(entry)} ranks visits, and `predict` scores items by their content alone. Name "
                f"a method such as {self.cells.short_name(self.best_by_content)}, or fit it and ask for whole lists."
            )
        return self.best_by_content if entry is None else entry

    def shipment(self, entry: int | None = None, policy: str | None = None) -> Shipment:
        if entry is None:
            new, content = self.cells.find(self.verdict.best), self.best_by_content
            row = self.race.told if self.race else self._row_of(new)
            # A donor alone shows no new item, so the model is named for what ranks those.
            entry = new if row.policy == NONE and row.donor in self.cells.donors_of(new) else row.entry
        else:
            new, row = entry, self._row_of(entry)
            content = self.best_by_content if self.cells.traits(entry).needs_visits else entry
        policy = checked_policy(policy or row.policy, self.whole.k)
        return Shipment(entry, new, content, WholeLists(donor=row.donor, policy=policy, length=self.whole.k))

    def _row_of(self, entry: int) -> ListRow:
        """The donor and the policy that suit an entry: the one that lifts its donor's list most, or else `none`."""
        own = self.cells.donors_of(entry)
        alone = ListRow(entry, next((donor for donor in self.whole.donors if donor in own), own[0]), NONE)
        if (traits := self.cells.traits(entry)).needs_visits:
            return alone._replace(policy=RAW if traits.is_rule else BLEND)
        if not self.race or alone not in self.whole.results:
            return alone
        decision = self.race.against(alone, [row for row in self.race.able if row[:2] == alone[:2]])
        return decision.leader if decision.leader and decision.wins else alone

    def refit(
        self,
        study: Study,
        dataset: LoadedDataset,
        shipment: Shipment,
        tuned: Mapping[int, TunedEntry],
        until: int | None,
    ) -> Refit:
        if self.whole.is_frozen and not shipment.lists:
            return super().refit(study, dataset, shipment, tuned, until)
        cutoffs = self.cells.manifest.fixed["launch"].get("cutoffs", [])
        bounds = [int(np.datetime64(one, "us").astype(np.int64)) for one in cutoffs]
        entries = {place: one.entry for place, one in tuned.items()}
        return FinalFit(study, dataset, bounds, until).of(shipment, entries)
