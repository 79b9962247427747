"""What both forms of `launch` share: a trial from two periods, of which the earlier is to learn on."""

from abc import abstractmethod
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from coldray.core.training import Known, Validation
from coldray.data.encoders import encode
from coldray.errors import Unsupported
from coldray.ingest.loaded_dataset import LoadedDataset
from coldray.metrics.spec import USER_GROUPS
from coldray.ranking.replay import Visits
from coldray.scenarios.launch.list_sums import WHOLE_LIST, VisitSample
from coldray.scenarios.launch.periods import OpenPeriod, Period, sample
from coldray.scenarios.launch.settings import LaunchSettings, slots_of
from coldray.scenarios.launch.whole_list import WholeListTask
from coldray.trials.audit import check_partition
from coldray.trials.partition import (
    MOST_VALIDATION_USERS,
    Axes,
    Snapshot,
    SnapshotKey,
    labels_of,
    validation_of,
    warm_of,
)
from coldray.trials.scenario import Scenario, ScenarioConfig
from coldray.trials.trial import Query, Task, Trial
from coldray.utils.seeds import stream

RULES = ("newest", "trending")
# Content alone trails the rules on every log that was tried, so only the quick methods run by default.
_BY_CONTENT = ("random", "grouped_most_popular_pers", "knn_score_avg", "linmap", "kernel_ridge")
# Rankers learn, and methods are tuned, on at most so many visits of the period before.
EARLIER_VISITS = 1_500


class Staged(NamedTuple):
    """What is `known` at the start of the period `now`, which follows the `earlier` one."""

    known: Known
    earlier: OpenPeriod
    now: OpenPeriod


class LaunchBase(Scenario):
    """A subclass gives the `period` of each snapshot. A fold's own is tested, and the one `before` it validates."""

    Section = LaunchSettings
    version = 3
    bytes_per_pair = 70
    partnered = wants_time = replays_visits = holds_contest = True
    baseline_sets = {"rules": RULES}
    other_measures = ("launch.slots", "launch.length of the list")

    @classmethod
    def defaults(cls, *, timed: bool) -> dict[str, Any]:
        if not timed:
            return {"seeds": 1}
        return {"seeds": 1, "methods": [*RULES, *_BY_CONTENT, "live"], "baseline": "rules"}

    @classmethod
    def required_methods(cls, *, timed: bool) -> tuple[str, ...]:
        return ("random", *RULES) if timed else ("random",)

    def __init__(self, dataset: LoadedDataset, config: ScenarioConfig) -> None:
        self.slots, self.duplicates = slots_of(config), dataset.duplicates
        self.keys = pd.util.hash_array(dataset.user_ids), pd.util.hash_array(dataset.item_ids)
        super().__init__(dataset, config)

    @abstractmethod
    def period(self, seed: int, snapshot: SnapshotKey, *, validating: bool = False) -> Period:
        """A snapshot's period. One that is `validating` holds only what the next period's fit has seen."""

    @abstractmethod
    def before(self, fold: int) -> SnapshotKey: ...

    @abstractmethod
    def tested(self, period: Period, seed: int, fold: int, first_label: int = 0) -> np.ndarray:
        """The visits that are scored, of those with a label from an item of the inventory on."""

    @abstractmethod
    def new_items_task(self, staged: Staged, whole: VisitSample, seed: int, fold: int) -> Task: ...

    def in_ceiling(self, period: Period, seed: int, fold: int) -> np.ndarray | None:
        """See `WholeListTask`."""
        return None

    def blind_snapshots(self, fold: int) -> list[SnapshotKey]:
        return [SnapshotKey(fold), *([] if fold and self.design.moments else [self.before(fold)])]

    def snapshot(self, seed: int, snapshot: SnapshotKey) -> Snapshot:
        period = self.period(seed, snapshot)
        return Snapshot(period.interactions, period.axes)

    def known(self, axes: Axes, seed: int, fold: int) -> tuple[Known, Query]:
        staged = self._staged_fold(seed, fold, prepared=False)
        new = staged.now.content.take(slice(staged.now.period.first_new, None))
        return staged.known, Query(new, np.arange(len(staged.known.users)))

    def staged(self, earlier: Period, now: Period, seed: int, fold: int, *, prepared: bool = True) -> Staged:
        """A method that learns on the earlier period goes on to today's items, so one set of encoders serves both."""
        users = now.axes.users
        final_content, *inventories = encode(self.content, now.axes.warm, earlier.items, now.items)
        before, opened = (
            OpenPeriod(period, content, users, self.keys, self.duplicates, prepared)
            for period, content in zip((earlier, now), inventories, strict=True)
        )
        warm = warm_of(
            earlier.interactions, users, earlier.axes.warm, before.content.take(slice(len(earlier.axes.warm)))
        )
        final = warm_of(now.interactions, users, now.axes.warm, final_content)

        new_content = before.content.take(slice(earlier.first_new, None))
        labels = labels_of(earlier.interactions.validation, earlier.axes.test)[users]
        shuffled = np.searchsorted(users, stream("users", seed, fold).permutation(earlier.axes.users))
        labelled = shuffled[np.diff(labels.indptr)[shuffled] > 0][: self.config.max_users]
        validation = validation_of(new_content, labels, labelled)
        if earlier.times:
            visits = self._earlier_visits(before, earlier.first_new, seed, fold)
            validation = None
            if visits:
                pair_users = np.sort(labelled[:MOST_VALIDATION_USERS])
                validation = Validation(new_content, labels, pair_users, visits.facing(earlier.first_new))
        whole = None
        if visits := self._earlier_visits(before, 0, seed, fold):
            no_pairs = sparse.csr_array((len(users), len(earlier.items)), dtype=np.float32)
            whole = Validation(before.content, no_pairs, np.empty(0, np.int64), visits.facing())
        return Staged(Known(users, warm, validation, final, whole=whole), before, opened)

    def trial(self, seed: int, fold: int) -> Trial:
        known, before, opened = staged = self._staged_fold(seed, fold)
        earlier, now = before.period, opened.period
        if lack := lacking(now):
            raise Unsupported(f"this window has {lack}")
        assert known.final
        check_partition(now.interactions.history, now.axes, Known(known.users, known.final))
        check_partition(earlier.interactions.history, earlier.axes, known)
        visits = self.visit_sample(opened, seed, fold)
        among = self.new_items_task(staged, visits, seed, fold)
        in_ceiling = self.in_ceiling(now, seed, fold)
        whole_list = WholeListTask(WHOLE_LIST, among.query, self.slots, visits, in_ceiling)
        return Trial(known, (among, whole_list))

    def visit_sample(self, opened: OpenPeriod, seed: int, fold: int, first_label: int = 0) -> VisitSample:
        """The tested visits of a list, in groups by their user and their block of time."""
        period = opened.period
        visits = opened.visits(self.tested(period, seed, fold, first_label), first_label, whole=self.shards(fold) == 1)
        blocks = np.arange(len(visits)) * self.design.blocks // max(len(visits), 1)
        groups = blocks * USER_GROUPS + self.user_groups[visits.users]
        buckets = self.strata.bucket[self.strata.of_item[self.units(period.axes.test, fold)]]
        return VisitSample(visits, groups, period.first_new, buckets, self.spec, self.config.k)

    def _staged_fold(self, seed: int, fold: int, *, prepared: bool = True) -> Staged:
        earlier = self.period(seed, self.before(fold), validating=True)
        return self.staged(earlier, self.period(seed, SnapshotKey(fold)), seed, fold, prepared=prepared)

    def _earlier_visits(self, before: OpenPeriod, first_label: int, seed: int, fold: int) -> Visits | None:
        rng = stream("earlier visits", seed, fold, bool(first_label))
        if not len(chosen := sample(before.period.labelled(first_label), EARLIER_VISITS, rng)):
            return None
        return before.visits(chosen, first_label)


def lacking(period: Period) -> str:
    """Why a period cannot be tested, if it cannot."""
    if not len(period.axes.test):
        return "no new item"
    return "" if period.labels.nnz else "no visit that took one of its candidates"
