"""The `launch` scenario: windows through time. A window's start is a refit, and its visits are replayed in turn."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from coldray.core.training import Known, Size
from coldray.data.dataset import Dataset, Events
from coldray.data.encoders import encode, raw_content
from coldray.data.log import Log
from coldray.data.pairs import popularity
from coldray.ingest.loaded_dataset import LoadedDataset
from coldray.metrics.kernel import ITEM_GROUPS
from coldray.metrics.statistics import random_order, stratified_truth
from coldray.ranking.inventory import ItemTimes
from coldray.ranking.state import Feed
from coldray.scenarios.launch import review
from coldray.scenarios.launch.base import LaunchBase, Staged, lacking
from coldray.scenarios.launch.list_sums import WHOLE_LIST, VisitSample
from coldray.scenarios.launch.new_items import NewItemsTask, VisitQuery
from coldray.scenarios.launch.periods import OpenPeriod, Period, sample
from coldray.scenarios.launch.whole_list import list_labels
from coldray.scenarios.launch.windows import bound_before, last_bounds, window_bounds
from coldray.scenarios.launch.without_times import LaunchByFolds
from coldray.trials.audit import with_secrets_rewritten
from coldray.trials.design import Design
from coldray.trials.durations import microseconds
from coldray.trials.partition import Axes, SnapshotKey, warm_of
from coldray.trials.roles import Role
from coldray.trials.scenario import Scenario, ScenarioConfig
from coldray.trials.strata import stratify
from coldray.trials.timeline import Interactions, item_times, show_moment
from coldray.trials.trial import FINAL, NEW_ITEMS, WARM, Task
from coldray.trials.visit_log import VisitLog
from coldray.utils.phrases import plural
from coldray.utils.seeds import digest, stream
from coldray.utils.time_units import DAY, NEVER

_VALIDATION_WINDOW = SnapshotKey(0, "before")
VISITS_PER_SHARD, _DONOR_VISITS = 5_000, 1_000
# The intervals part each window into at least so many blocks of time, and all of them into at least so many.
_BLOCKS_PER_WINDOW, _BLOCKS = 3, 12
# Each audit sorts the log again. Above this many events in all, only the first and last windows get one.
_MOST_AUDITED_EVENTS = 20_000_000


class Launch(LaunchBase):
    """Fold f is the window from `bounds[f + 1]` up to `bounds[f + 2]`, and fold -1 only validates.

    An item can be new in several windows, until it has an event. So the strata are over (window, item) pairs.
    """

    @classmethod
    def needs_time(cls, config: ScenarioConfig) -> str:
        if config.section.windows:
            return "`launch.windows`"
        return "`launch.cutoffs`" if config.section.cutoffs else ""

    @classmethod
    def create(cls, dataset: LoadedDataset, config: ScenarioConfig) -> Scenario:
        return (LaunchByFolds if dataset.events.time is None else cls)(dataset, config)

    def __init__(self, dataset: LoadedDataset, config: ScenarioConfig) -> None:
        assert dataset.events.time is not None
        self.gap, self.delay = microseconds(config.section.gap), microseconds(config.section.delay)
        dated = dataset.events.time[dataset.events.time > dataset.undated]
        self.bounds = window_bounds(dated, config.section, dataset.settings.time_format)
        super().__init__(dataset, config)
        review.check_delay(dated.min(), self.bounds[0], self.delay)
        self.comparisons = {WHOLE_LIST: list_labels(config.k, self.slots, ceiling=False)}
        windows, moments = len(self.bounds) - 2, tuple(map(show_moment, self.bounds[1:]))
        self.design = Design(
            *("windows", windows, 0.0, "launch", f"{moments[0][:10]} to {moments[-1][:10]}"),
            moments=moments,
            blocks=max(_BLOCKS_PER_WINDOW, math.ceil(_BLOCKS / windows)),
            caveats=tuple(review.caveats(dataset, self.popularity)),
        )

        self._windows, self._new, takers, visitors, scored = [], [], [], [], []
        for fold in range(-1, windows):
            period = self._period(fold, validating=fold < 0)
            self._windows.append(review.WindowFacts.of(fold, self.bounds[fold + 1 : fold + 3], period, lacking(period)))
            if fold >= 0:
                by_index = np.argsort(period.axes.test)
                self._new.append(period.axes.test[by_index])
                takers.append(popularity(period.labels)[period.first_new :][by_index])
                visitors.append(period.log.users[period.labelled()])
                scored.append(period.log.users[self.tested(period, 0, fold)])
        review.check_windows(self._windows, self._visits, self._times)
        everyone, some = (len(np.unique(np.concatenate(users))) for users in (visitors, scored))
        days = (min(self.bounds[-1], int(dated.max()) + 1) - self.bounds[1]) / DAY
        self.design = replace(self.design, scored_users=some, users_per_day=everyone / days)
        items = np.concatenate(self._new)
        categories = None if dataset.categories is None else dataset.categories[items]
        self.strata = stratify(np.arange(len(items)), np.concatenate(takers), categories, config.split.buckets)
        self._usable = [window.fold for window in self._windows[1:] if not window.lack]
        self.first_fold = self._usable[0]
        # A sample of users may leave fewer visits than shards.
        self._shards = [
            1 if config.max_users else math.ceil(self._scored(fold) / VISITS_PER_SHARD) for fold in range(windows)
        ]

    def hold(self, dataset: Dataset) -> None:
        """A row of unknown time may lie in any window's future, and would betray an item that is yet to appear.

        So it counts only for the items that appear before the first refit.
        """
        items, self._times = len(dataset.item_ids), item_times(dataset)
        is_old = self._times.appears < self.cutoff(-1)
        events, passed, self._undated = dataset.events, dataset.passed, dataset.undated
        assert events.time is not None
        feed = Feed(events.user, events.item, events.time, events.weight)
        feed = feed.take(is_old[feed.item] | (feed.time > dataset.undated)).in_order(*self.keys)
        passed = passed.take(is_old[passed.item] | (passed.time > dataset.undated))
        self.content = raw_content(dataset.features, dataset.categories)
        self._log = Log.of(replace(dataset, events=Events(feed.user, feed.item, feed.weight, feed.time)))
        self._first_events = np.full(items, NEVER)
        np.minimum.at(self._first_events, feed.item, feed.time)
        self._visits = VisitLog.of(feed, passed, len(dataset.user_ids), self._times, self.gap)

    def cutoff(self, fold: int) -> int:
        return self.bounds[fold + 1] - self.delay

    def interactions(self, fold: int) -> Interactions:
        return self._period(fold).interactions

    def roles(self, seed: int, fold: int) -> np.ndarray:
        axes, roles = self._period(fold).axes, np.full(len(self._first_events), Role.EXCLUDED)
        roles[axes.warm], roles[axes.test] = Role.WARM, Role.TEST
        return roles

    def period(self, seed: int, snapshot: SnapshotKey, *, validating: bool = False) -> Period:
        return self._period(-1 if snapshot == _VALIDATION_WINDOW else snapshot.fold, validating=validating)

    def _period(self, fold: int, *, validating: bool = False) -> Period:
        return self._between(self.bounds[fold + 1], self.bounds[fold + 2], validating=validating)

    def _between(self, start: int, stop: int, *, validating: bool = False) -> Period:
        fitted_until, stop = start - self.delay, stop - self.delay if validating else stop
        history, latest = self._log.before(fitted_until)
        pairs = self._log.begun(start, stop)
        # What happens from its end on is no part of it.
        times = ItemTimes(*(np.where(own < stop, own, NEVER) for own in self._times))
        is_fitted, is_warm = self._first_events < fitted_until, self._first_events < min(start, stop)
        new = np.flatnonzero(~is_warm & (times.appears < stop))
        # In the order of their keys, which says nothing of them, and which no other item changes.
        new = new[np.argsort(self.keys[1][new], kind="stable")]
        axes = Axes(np.flatnonzero(np.diff(history.indptr)), np.flatnonzero(is_fitted), np.empty(0, np.int64), new)
        log = self._visits.between(start, stop, cut=validating)
        interactions, late = (
            Interactions(history, pairs, pairs, latest, fitted_until),
            np.flatnonzero(is_warm & ~is_fitted),
        )
        return Period(interactions, axes, late, log, times, fitted_until, self.delay)

    def before(self, fold: int) -> SnapshotKey:
        return SnapshotKey(fold - 1) if fold else _VALIDATION_WINDOW

    def axes(self, seed: int, fold: int) -> Axes:
        """Its validation items are the last window's new ones, which are warm by now or still new."""
        return replace(self._period(fold).axes, validation=self._period(fold - 1, validating=True).axes.test)

    def snapshots(self, fold: int) -> dict[str, SnapshotKey]:
        return {WARM: self.before(fold), FINAL: SnapshotKey(fold)}

    def known_at(self, seed: int, snapshot: SnapshotKey, *, prepared: bool = True) -> Known:
        """A donor is tuned on the window before. The one that validates has a stretch of as many events before it."""
        known, fold = super().known_at(seed, snapshot), -1 if snapshot == _VALIDATION_WINDOW else snapshot.fold
        times = self._visits.events.time
        start = self.bounds[fold] if fold >= 0 else bound_before(times[times > self._undated], self.bounds)
        period = self._between(start, self.bounds[fold + 1], validating=True)
        users, warm = period.axes.users, period.axes.warm
        if not len(chosen := sample(period.labelled(0, len(warm)), _DONOR_VISITS, stream("donor visits", seed, fold))):
            return known
        of_warm, content = encode(self.content, warm, period.items)
        visits = OpenPeriod(period, content, users, self.keys, self.duplicates, prepared).visits(chosen)
        return replace(known, earlier=(warm_of(period.interactions, users, warm, of_warm), visits.facing(0, len(warm))))

    def tested(self, period: Period, seed: int, fold: int, first_label: int = 0) -> np.ndarray:
        visits, most = period.labelled(first_label), self.config.section.visits
        if self.config.max_users:
            users = stream("tested", seed, fold).permutation(np.unique(period.log.users[period.labelled()]))
            visits = visits[np.isin(period.log.users[visits], users[: self.config.max_users])]
        return sample(visits, None if most == "all" else most, stream("visits", seed, fold, bool(first_label)))

    def new_items_task(self, staged: Staged, whole: VisitSample, seed: int, fold: int) -> Task:
        now, facts = staged.now.period, self._windows[fold + 1]
        own = self.visit_sample(staged.now, seed, fold, now.first_new)
        replay, units = own.visits.facing(now.first_new), self.units(now.axes.test, fold)
        query = VisitQuery.of(staged.now.content.take(slice(now.first_new, None)), replay)
        item_groups = self.sampler.assign_folds(units, min(ITEM_GROUPS, len(units)), stream(seed, fold))
        stratum, common = self.strata.of_item[units], {}
        truth = stratified_truth(replay.labels, own.groups, item_groups, stratum, self.spec)
        if visits := len(own.visits):
            sizes = [len(units) - replay.masked.nnz / visits, visits, facts.visits - facts.with_new_label, 0]
            common = {"size": np.round(sizes)} | random_order(truth, stratum, self.spec, replay.masked)
        return NewItemsTask(NEW_ITEMS, query, truth, stratum, self.spec, common, sample=own)

    def shards(self, fold: int) -> int:
        return max(self._shards[fold], 1)

    def rankings(self, users: int) -> int:
        return max(map(self._scored, self._usable))

    def _scored(self, fold: int) -> int:
        labelled, most = self._windows[fold + 1].with_label, self.config.section.visits
        return int(labelled if most == "all" else min(labelled, most))

    def units(self, items: np.ndarray, fold: int) -> np.ndarray:
        return sum(map(len, self._new[:fold])) + np.searchsorted(self._new[fold], items)

    def audit(self, dataset: Dataset, seed: int) -> str:
        folds = self._usable
        if len(folds) * len(dataset.events.user) > _MOST_AUDITED_EVENTS:
            folds = sorted({folds[0], folds[-1]})
        for fold in folds:
            axes, cutoff = self._period(fold).axes, self.cutoff(fold)
            unseen = replace(axes, test=axes.test[self._times.appears[axes.test] >= cutoff])
            self.check_blind(with_secrets_rewritten(dataset, unseen, cutoff), axes, seed, fold)
        return (
            f"For {plural(len(folds), 'window')}, every event that its fit has not seen and the content of the items "
            "that appear in it were rewritten. All that donors and methods learn from stayed the same, bit for bit."
        )

    def size(self, first: Axes) -> Size:
        history = self.interactions(self.design.folds - 1).history
        cold = max(len(first.validation), *map(len, self._new))
        warm = np.count_nonzero(popularity(history))
        return Size(history.shape[0], int(warm), cold, history.nnz, self.content.wide, refitted=True)

    def review(self, first: Axes) -> list[str]:
        return [
            *review.warnings(self._windows, self._visits.times[self._visits.times > self._undated], self.config.split),
            *self.design.caveats,
        ]

    @property
    def popularity(self) -> np.ndarray:
        return np.bincount(self._log.item, minlength=self._log.shape[1])

    def counts(self, dataset: Dataset) -> dict[str, int]:
        tested = self._windows[1:]
        return {
            "pairs": len(self._log.item),
            "new items in the tested windows": len(np.unique(np.hstack(self._new))),
            "visits in the tested windows": sum(window.visits for window in tested),
            "of them with no label, which are not scored": sum(window.visits - window.with_label for window in tested),
        }

    def fingerprint(self, dataset: Dataset) -> str:
        passed = np.unique(np.stack([dataset.passed.user, dataset.passed.item, dataset.passed.time]), axis=1)
        return digest(super().fingerprint(dataset), *self._times, passed)

    @property
    def fixed(self) -> dict[str, Any]:
        launch = {
            "windows": self.design.folds,
            "cutoffs": [str(np.datetime64(moment, "us")) for moment in self.bounds],
            "slots": list(self.slots),
            "length of the list": self.config.k,
            "gap": f"{self.gap / 1e6:.15g} seconds",
            "delay": f"{self.delay / 1e6:.15g} seconds",
            "visits": self.config.section.visits,
        }
        return {"split": {"buckets": self.config.split.buckets}, "launch": launch}


class LastWindow(Launch):
    """The window that a saved model serves, which is the `fold` that starts at `until`, or just after the log.

    Where that is one of the study's `bounds`, the windows before it are the study's. Otherwise they are the log's last
    two stretches with the usual share of its events.
    """

    def __init__(self, dataset: LoadedDataset, config: ScenarioConfig, bounds: list[int], until: int | None) -> None:
        assert dataset.events.time is not None
        self.gap, self.delay = microseconds(config.section.gap), microseconds(config.section.delay)
        times = np.sort(dataset.events.time[dataset.events.time > dataset.undated])
        self.until = int(times[-1]) + 1 if until is None else until
        is_bound = self.until in bounds[1:]
        earlier = bounds[: bounds.index(self.until)] if is_bound else last_bounds(times, len(bounds) - 2)
        review.check_delay(times[0], earlier[0], self.delay)
        # All of a log that has ended is seen.
        self.bounds = [*earlier, self.until + (self.delay if until is None else 0), NEVER]
        self.fold = len(self.bounds) - 3
        LaunchBase.__init__(self, dataset, config)
