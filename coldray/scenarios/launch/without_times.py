"""`launch` for data without times: folds of items stand in for the windows."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from coldray.core.training import Size
from coldray.data.dataset import Dataset
from coldray.data.pairs import popularity
from coldray.errors import InputError
from coldray.ingest.loaded_dataset import LoadedDataset
from coldray.ranking.judgments import Judgments
from coldray.ranking.lists import CEILING
from coldray.ranking.state import Feed
from coldray.scenarios.cold.trials import Cold
from coldray.scenarios.launch.base import LaunchBase, Staged
from coldray.scenarios.launch.list_sums import WHOLE_LIST, VisitSample
from coldray.scenarios.launch.periods import Period, sample
from coldray.scenarios.launch.whole_list import list_labels
from coldray.trials.pair_order import kept, places_in_items
from coldray.trials.partition import MOST_VALIDATION_USERS, Axes, SnapshotKey, find_axes, labels_of
from coldray.trials.roles import Role
from coldray.trials.scenario import ScenarioConfig
from coldray.trials.timeline import Interactions
from coldray.trials.trial import FINAL, NEW_ITEMS, WARM, Query, Task
from coldray.trials.visit_log import VisitLog
from coldray.utils.seeds import digest, stream

_PARTS, _LABELS, _VALIDATED = 5, 0, 1
_BEFORE = "before"
# What a saved model is fitted on.
ALL_ITEMS = SnapshotKey(0, "all")
FLATTERS = (
    "The data has no times, so folds of random items stand in for a launch. That flatters: such items are more like "
    "the warm ones than later items are, and they get as many labels as old ones do."
)


class LaunchByFolds(LaunchBase, Cold):
    """Every item's interactions are dealt into five parts. One is the labels, and the rest of a test item's is masked.

    The period before is the same one step back: the validation items are new, and a second part is the labels.
    All that is known happened at time 0, and each user who has a history makes one visit at time 1.
    """

    def __init__(self, dataset: LoadedDataset, config: ScenarioConfig) -> None:
        if Cold.needs_time(config):
            raise InputError("split: a launch without times draws folds of items. Remove `kind: temporal`.")
        super().__init__(dataset, config)
        self.design = replace(self.design, kind=f"{self.design.kind} launch", detail="without times")
        self.comparisons = {WHOLE_LIST: list_labels(config.k, self.slots, ceiling=True)}

    def hold(self, dataset: Dataset) -> None:
        super().hold(dataset)
        pairs, passed = self.interactions(0).history, dataset.passed.take(dataset.passed.user < len(dataset.user_ids))
        rows = sparse.csr_array((np.ones(len(passed.user), np.float32), (passed.user, passed.item)), pairs.shape)
        # The pairs that a user has had, and that are no interactions.
        self._passed = sparse.csr_array(rows - rows.multiply(pairs > 0))
        self._passed.eliminate_zeros()

    def fingerprint(self, dataset: Dataset) -> str:
        return digest(super().fingerprint(dataset), self._passed.indptr, self._passed.indices)

    def before(self, fold: int) -> SnapshotKey:
        return SnapshotKey(fold, _BEFORE)

    def snapshots(self, fold: int) -> dict[str, SnapshotKey]:
        return {WARM: self.before(fold), FINAL: SnapshotKey(fold), CEILING: SnapshotKey(fold, CEILING)}

    def period(self, seed: int, snapshot: SnapshotKey, *, validating: bool = False) -> Period:
        if snapshot == ALL_ITEMS:
            return self._of_all_items(seed)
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
        is_candidate = (roles != Role.EXCLUDED)[pairs.indices]
        had = kept(pairs, known & is_candidate) + kept(self._passed, (roles != Role.EXCLUDED)[self._passed.indices])
        return self._period(Interactions(history, tuned_on, labels), axes, had)

    def _of_all_items(self, seed: int) -> Period:
        pairs = self.interactions(0).history
        axes = find_axes(pairs, np.where(popularity(pairs) > 0, Role.WARM, Role.EXCLUDED), seed, 0)
        nothing = sparse.csr_array(pairs.shape, dtype=np.float32)
        return self._period(Interactions(pairs, nothing, nothing), axes, pairs)

    def _period(self, interactions: Interactions, axes: Axes, had: sparse.csr_array) -> Period:
        pairs, users = interactions.history.tocoo(), axes.users
        columns = pairs.row.astype(np.int32), pairs.col.astype(np.int32), np.zeros(pairs.nnz, np.int64), pairs.data
        visits = users, np.ones(len(users), np.int64), np.diff(had.indptr)[users]
        log = VisitLog(Feed(*columns).in_order(*self.keys), *visits, had, interactions.test[users])
        return Period(interactions, axes, np.empty(0, np.int64), log, None, fitted_until=1)

    def tested(self, period: Period, seed: int, fold: int, first_label: int = 0) -> np.ndarray:
        return sample(period.labelled(), self.config.max_users, stream("tested", seed, fold))

    def new_items_task(self, staged: Staged, whole: VisitSample, seed: int, fold: int) -> Task:
        now, earlier = staged.now.period, staged.earlier.period
        tested = _judgments(now, whole.visits.users, now.axes.users)
        query = Query(staged.now.content.take(slice(now.first_new, None)), tested.users, tested.masked)
        labels = labels_of(now.interactions.test, now.axes.test)
        task = self.ranking_task(NEW_ITEMS, query, labels, now.axes, stream(seed, fold), fold)
        validated = earlier.log.users[
            sample(earlier.labelled(), MOST_VALIDATION_USERS, stream("rehearsed", seed, fold))
        ]
        if not (len(validated) and len(earlier.axes.test)):
            return task
        return replace(task, validation=_judgments(earlier, validated, now.axes.users))

    def in_ceiling(self, period: Period, seed: int, fold: int) -> np.ndarray:
        items = self.period(seed, SnapshotKey(fold, CEILING)).axes.warm
        return np.where(np.isin(period.items, items), np.searchsorted(items, period.items), -1)

    def size(self, first: Axes) -> Size:
        return replace(super().size(first), warm=int(np.count_nonzero(self.popularity)), refitted=True)

    def review(self, first: Axes) -> list[str]:
        return [FLATTERS, *super().review(first)]

    @property
    def fixed(self) -> dict[str, Any]:
        return super().fixed | {"launch": {"slots": list(self.slots), "length of the list": self.config.k}}


def _judgments(period: Period, users: np.ndarray, fitted_users: np.ndarray) -> Judgments:
    """What some users did with a period's new items, as rows of `fitted_users`."""
    labels, masked = (labels_of(own[users], period.axes.test) for own in (period.interactions.test, period.log.had))
    return Judgments(np.searchsorted(fitted_users, users), labels, masked)
