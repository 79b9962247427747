"""The `launch` scenario: windows through time. What is known at a window's start ranks the items that are new in it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from coldray.core.training import Size
from coldray.data.dataset import NO_TIME, Dataset
from coldray.data.encoders import raw_content
from coldray.data.log import Log
from coldray.data.pairs import popularity
from coldray.errors import InputError
from coldray.ingest.loaded_dataset import LoadedDataset
from coldray.scenarios.launch.replay import Period, Replay, lacking, slots_of
from coldray.scenarios.launch.whole_list import WHOLE_LIST, list_labels
from coldray.scenarios.launch.windows import WIDER, window_bounds
from coldray.scenarios.launch.without_times import LaunchByFolds
from coldray.trials.audit import with_secrets_rewritten
from coldray.trials.design import Design
from coldray.trials.partition import Axes, SnapshotKey, find_axes
from coldray.trials.roles import Role
from coldray.trials.scenario import FEW_USERS, Scenario, ScenarioConfig
from coldray.trials.split_settings import SplitSettings
from coldray.trials.strata import stratify
from coldray.trials.timeline import Interactions, show_moment
from coldray.trials.trial import FINAL, WARM
from coldray.utils.phrases import listed, plural

_VALIDATION_WINDOW = SnapshotKey(0, "before")
_FEW_ITEMS, _MOST_NAMED = 10, 3
# Each audit sorts the log again. Above this many events in all, only the first and last windows get one.
_MOST_AUDITED_EVENTS = 20_000_000


class Launch(Replay):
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
        self.slots = slots_of(config)
        self.bounds = window_bounds(dataset.events.time, config.section, dataset.settings.time_format)
        super().__init__(dataset, config)
        self.comparisons = {WHOLE_LIST: list_labels(config.k, self.slots, ceiling=False)}
        windows, moments = len(self.bounds) - 2, tuple(map(show_moment, self.bounds[1:]))
        span = f"{moments[0][:10]} to {moments[-1][:10]}"
        self.design = Design("windows" if windows > 1 else "fixed", windows, 0.0, "launch", span, moments=moments)

        self._doubts: list[str] = []
        thin: dict[int, tuple[int, int]] = {}
        self._new, self._usable, takers = [], [], []
        for fold in range(-1, windows):
            period = self.period(0, SnapshotKey(fold))
            labels = period.interactions.test[period.axes.users][:, (new := np.sort(period.axes.test))]
            took = int((np.diff(labels.indptr) > 0).sum())
            self._doubts += _doubts(self._name(fold), period, took, fold < 0)
            if took and (len(new) < _FEW_ITEMS or took < FEW_USERS):
                thin[fold] = len(new), took
            if fold >= 0:
                self._new.append(new)
                takers.append(popularity(labels))
                self._usable += [] if lacking(period) else [fold]
        self._doubts += self._noisy(thin)
        items, users = np.concatenate(self._new), np.concatenate(takers)
        if not users.any():
            raise InputError(
                f"launch: from {span}, no new item was taken by a user with an earlier event, so there is nothing to "
                f"test. The windows have {plural(len(items), 'new item')}. Set launch.cutoffs to a time in which items "
                "appear, check `released` and that the user column holds users, or use `coldray run`."
            )
        categories = None if dataset.categories is None else dataset.categories[items]
        self.strata = stratify(np.arange(len(items)), users, categories, config.split.buckets)
        self.first_fold = self._usable[0]

    def hold(self, dataset: Dataset) -> None:
        assert dataset.appeared is not None
        self.content = raw_content(dataset.features, dataset.categories)
        self._log, self._appeared = Log.of(dataset), dataset.appeared

    def cutoff(self, fold: int) -> int:
        return self.bounds[fold + 1]

    def interactions(self, fold: int) -> Interactions:
        history, latest = self._log.before(self.cutoff(fold))
        labels = self._log.begun(self.cutoff(fold), self.cutoff(fold + 1))
        return Interactions(history, labels, labels, latest, self.cutoff(fold))

    def roles(self, seed: int, fold: int) -> np.ndarray:
        return self._roles(self.interactions(fold), fold)

    def _roles(self, interactions: Interactions, fold: int) -> np.ndarray:
        appears = (self._appeared != NO_TIME) & (self._appeared < self.cutoff(fold + 1))
        return np.select([popularity(interactions.history) > 0, appears], [Role.WARM, Role.TEST], Role.EXCLUDED)

    def period(self, seed: int, snapshot: SnapshotKey) -> Period:
        fold = -1 if snapshot == _VALIDATION_WINDOW else snapshot.fold
        interactions = self.interactions(fold)
        axes = find_axes(interactions.history, self._roles(interactions, fold), seed, fold)
        return Period(interactions, axes, sparse.csr_array(interactions.history.shape, dtype=np.float32))

    def before(self, fold: int) -> SnapshotKey:
        return SnapshotKey(fold - 1) if fold else _VALIDATION_WINDOW

    def axes(self, seed: int, fold: int) -> Axes:
        """Its validation items are the last window's new ones, which are warm by now or still new."""
        return replace(
            self.period(seed, SnapshotKey(fold)).axes, validation=self.period(seed, self.before(fold)).axes.test
        )

    def snapshots(self, fold: int) -> dict[str, SnapshotKey]:
        return {WARM: self.before(fold), FINAL: SnapshotKey(fold)}

    def units(self, items: np.ndarray, fold: int) -> np.ndarray:
        return sum(map(len, self._new[:fold])) + np.searchsorted(self._new[fold], items)

    def audit(self, dataset: Dataset, seed: int) -> str:
        folds = self._usable
        if len(folds) * len(dataset.events.user) > _MOST_AUDITED_EVENTS:
            folds = sorted({folds[0], folds[-1]})
        for fold in folds:
            axes, start = self.period(seed, SnapshotKey(fold)).axes, self.cutoff(fold)
            unseen = replace(axes, test=axes.test[self._appeared[axes.test] >= start])
            self.check_blind(with_secrets_rewritten(dataset, unseen, start), axes, seed, fold)
        return (
            f"For {plural(len(folds), 'window')}, every event from its start on and the content of the items that "
            "appear in it were rewritten. All that donors and methods learn from stayed the same, bit for bit."
        )

    def size(self, first: Axes) -> Size:
        history = self.interactions(self.design.folds - 1).history
        cold = max(len(first.validation), *map(len, self._new))
        warm = np.count_nonzero(popularity(history))
        return Size(history.shape[0], int(warm), cold, history.nnz, self.content.wide, refitted=True)

    def review(self, first: Axes) -> list[str]:
        usual, given = SplitSettings().model_dump(), self.config.split.model_dump()
        unused = [f"split.{key}" for key in given if key != "buckets" and given[key] != usual[key]]
        cut_by_time = "A launch cuts by time alone, and every new item is a candidate. It makes no use of"
        return self._doubts + ([f"{cut_by_time} {listed(unused, 'or')}."] if unused else [])

    @property
    def popularity(self) -> np.ndarray:
        return np.bincount(self._log.item, minlength=self._log.shape[1])

    def counts(self, dataset: Dataset) -> dict[str, int]:
        return {"pairs": len(self._log.item), "new items in the tested windows": len(np.unique(np.hstack(self._new)))}

    @property
    def fixed(self) -> dict[str, Any]:
        cutoffs = [str(np.datetime64(moment, "us")) for moment in self.bounds]
        launch = {
            "windows": self.design.folds,
            "cutoffs": cutoffs,
            "slots": list(self.slots),
            "length of the list": self.config.k,
        }
        return {"split": {"buckets": self.config.split.buckets}, "launch": launch}

    def _noisy(self, thin: dict[int, tuple[int, int]]) -> Iterator[str]:
        """`thin` has the new items, and their known takers, of the folds with few of either."""
        if len(thin) > _MOST_NAMED:
            items, takers = (f"{min(counts):,} to {max(counts):,}" for counts in zip(*thin.values(), strict=True))
            yield (
                f"Counting the one that validates, {len(thin)} of {len(self.bounds) - 1} windows have only {items} "
                f"new items, taken by {takers} known users. So their results, and tuning on them, are noisy. {WIDER}"
            )
            return
        for fold, (new, took) in thin.items():
            yield (
                f"{self._name(fold)} has only {plural(new, 'new item')}, taken by {plural(took, 'known user')}, "
                f"so {'tuning on it' if fold < 0 else 'its result'} is noisy. {WIDER}"
            )

    def _name(self, fold: int) -> str:
        name = f"Window {fold}" if fold >= 0 else "The validation window"
        return f"{name} ({show_moment(self.cutoff(fold))} to {show_moment(self.cutoff(fold + 1))})"


def _doubts(name: str, period: Period, takers: int, validates: bool) -> Iterator[str]:
    """`takers` counts the users with an earlier event who took a new item."""
    untuned = "any window that follows it directly runs untuned, without stacks or a blend"
    if (lack := lacking(period)) and not validates:
        yield f"{name} has {lack}, so it is left out, and {untuned}. {WIDER}"
    elif not takers:
        among = "" if validates else "it counts for the whole list alone, and "
        yield f"{name} has no new item that a known user took, so {among}{untuned}. {WIDER}"
