"""Whether two studies tested the same users on the same items, so that their results can be paired by split."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

from coldray.analysis.cells import Cells
from coldray.analysis.overall import Overall
from coldray.analysis.stats.intervals import Estimate, estimate
from coldray.results.changes import flat_settings
from coldray.results.manifest import Manifest
from coldray.trials.discovery import SCENARIOS

# These say what else is measured of a trial. Any other setting, also one of a later version, must be equal.
_FREE = ("ks", "target", "calibration", "auc_pooled")


@dataclass(frozen=True, eq=False)
class Pair:
    """A study, and the `reference` that its gains are over, on one metric."""

    study: Overall
    reference: Overall
    metric: str

    @property
    def seeds(self) -> list[int]:
        """Those that both ran."""
        return sorted(set(self.study.cells.manifest.seeds) & set(self.reference.cells.manifest.seeds))

    @property
    def obstacle(self) -> str:
        """Why they cannot be paired, or nothing. It gives two reasons, since a setting can change a fingerprint."""
        return ", and ".join(islice(self._obstacles(self.reference.cells.manifest, self.study.cells.manifest), 2))

    def _obstacles(self, first: Manifest, second: Manifest) -> Iterator[str]:
        if first.scenario != second.scenario:
            yield f"their scenarios are {first.scenario} and {second.scenario}"
        if self.reference.cells.task != self.study.cells.task:
            yield f"their tasks are {self.reference.cells.task!r} and {self.study.cells.task!r}"
        # The features may differ, where both folders have a fingerprint without them.
        if first.data_fingerprint != second.data_fingerprint:
            if not (first.tested_fingerprint and second.tested_fingerprint):
                yield "their data or features differ (an older folder tells which once its study is run again)"
            elif first.tested_fingerprint != second.tested_fingerprint:
                yield "their interactions, weights, categories or testable items differ"
        old, new = _deciding(first), _deciding(second)
        for key in (key for key in old | new if old.get(key) != new.get(key)):
            yield f"their settings differ in {key} ({old.get(key)} and {new.get(key)})"
        if old == new and (first.split_fingerprint, first.design) != (second.split_fingerprint, second.design):
            yield "the same seed gives them other splits"
        if first.design.seeds_draw and not self.seeds:
            yield "they have no seed in common"
        if not first.design.seeds_draw and first.fixed["max_users"] and set(first.seeds) != set(second.seeds):
            yield "their seeds differ, and with max_users each seed samples other users"
        if self.study.unit(self.metric) == "item" and first.strata != second.strata:
            yield f"they weight the items of {self.metric} otherwise, by their target or category"

    def gain(self, entry: int, against: int) -> Estimate:
        """An entry of the study less one of the reference, on the splits that both have."""
        study, reference = self._on_shared_seeds
        return estimate(study.series(entry, self.metric) - reference.series(against, self.metric), study.design)

    @cached_property
    def _on_shared_seeds(self) -> list[Overall]:
        """Reduced afresh, since a split's weighted item metrics depend on the other splits of its study."""
        both = [self.study, self.reference]
        if not self.study.design.seeds_draw:
            return both
        return [one if one.cells.manifest.seeds == self.seeds else _of_seeds(one.cells, self.seeds) for one in both]


def _of_seeds(cells: Cells, seeds: list[int]) -> Overall:
    return Overall(Cells(cells.manifest.model_copy(update={"seeds": seeds}), cells.stored, cells.task))


def _deciding(manifest: Manifest) -> dict[str, Any]:
    """The settings that decide what is tested."""
    flat, free = flat_settings(manifest.fixed), (*_FREE, *SCENARIOS[manifest.scenario].other_measures)
    return {name: value for name, value in flat.items() if name not in free and name.partition(".")[0] not in free}
