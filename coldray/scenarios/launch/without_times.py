"""`launch` for data without times: folds of items stand in for the windows."""

from dataclasses import replace
from typing import Any

import numpy as np

from coldray.core.training import Size
from coldray.data.pairs import popularity
from coldray.errors import InputError
from coldray.ingest.loaded_dataset import LoadedDataset
from coldray.ranking.lists import CEILING
from coldray.scenarios.cold.trials import Cold
from coldray.scenarios.launch.replay import Period, Replay, slots_of
from coldray.scenarios.launch.whole_list import WHOLE_LIST, list_labels
from coldray.trials.pair_order import kept, places_in_items
from coldray.trials.partition import Axes, SnapshotKey, find_axes
from coldray.trials.roles import Role
from coldray.trials.scenario import ScenarioConfig
from coldray.trials.timeline import Interactions
from coldray.trials.trial import FINAL, WARM
from coldray.utils.seeds import stream

_PARTS, _LABELS, _VALIDATED = 5, 0, 1
_BEFORE = "before"
FLATTERS = (
    "The data has no times, so folds of random items stand in for a launch. That flatters: such items are more like "
    "the warm ones than later items are, and they get as many labels as old ones do."
)


class LaunchByFolds(Replay, Cold):
    """Every item's interactions are dealt into five parts. One is the labels, and the rest of a test item's is masked.

    The period before is the same one step back: the validation items are new, and a second part is the labels.
    """

    def __init__(self, dataset: LoadedDataset, config: ScenarioConfig) -> None:
        if Cold.needs_time(config):
            raise InputError("split: a launch without times draws folds of items. Remove `kind: temporal`.")
        self.slots = slots_of(config)
        super().__init__(dataset, config)
        self.design = replace(self.design, kind=f"{self.design.kind} launch", detail="without times")
        self.comparisons = {WHOLE_LIST: list_labels(config.k, self.slots, ceiling=True)}

    def before(self, fold: int) -> SnapshotKey:
        return SnapshotKey(fold, _BEFORE)

    def snapshots(self, fold: int) -> dict[str, SnapshotKey]:
        return {WARM: self.before(fold), FINAL: SnapshotKey(fold), CEILING: SnapshotKey(fold, CEILING)}

    def period(self, seed: int, snapshot: SnapshotKey) -> Period:
        fold, stage = snapshot.fold, snapshot.stage
        pairs, roles = self.interactions(0).history, self.roles(seed, fold)
        rng = stream("labels", seed)
        # An item starts at a random part, so that one with a single user is a label one time in five too.
        part = (rng.integers(_PARTS, size=len(roles))[pairs.indices] + places_in_items(pairs, rng)) % _PARTS
        if stage == _BEFORE:
            old, new, labelled, known = roles == Role.WARM, roles == Role.VALIDATION, _VALIDATED, part > _VALIDATED
        else:
            old, new, labelled, known = roles != Role.EXCLUDED, roles == Role.TEST, _LABELS, part > _LABELS
            new &= stage != CEILING
            old &= ~new
        of_new = new[pairs.indices]
        history = kept(pairs, known & old[pairs.indices])
        tuned_on, labels = kept(pairs, of_new & (part != _LABELS)), kept(pairs, part == labelled)
        roles = np.select([popularity(history) > 0, new], [Role.WARM, Role.TEST], Role.EXCLUDED)
        axes = find_axes(history, roles, seed, fold)
        return Period(Interactions(history, tuned_on, labels), axes, kept(pairs, of_new & known))

    def in_ceiling(self, seed: int, fold: int, axes: Axes) -> tuple[np.ndarray, np.ndarray]:
        items = self.period(seed, SnapshotKey(fold, CEILING)).axes.warm
        return np.searchsorted(items, axes.warm), np.where(
            np.isin(axes.test, items), np.searchsorted(items, axes.test), -1
        )

    def size(self, first: Axes) -> Size:
        return replace(super().size(first), warm=int(np.count_nonzero(self.popularity)), refitted=True)

    def review(self, first: Axes) -> list[str]:
        return [FLATTERS, *super().review(first)]

    @property
    def fixed(self) -> dict[str, Any]:
        return super().fixed | {"launch": {"slots": list(self.slots), "length of the list": self.config.k}}
