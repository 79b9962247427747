"""What every scenario is: a way to draw trials from a dataset."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Protocol, Self

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy import sparse

from coldray.core.scores import Scores
from coldray.core.training import Known, Size
from coldray.data.dataset import Dataset
from coldray.data.encoders import encode, raw_content
from coldray.data.pairs import popularity
from coldray.ingest.loaded_dataset import LoadedDataset
from coldray.metrics.kernel import ITEM_GROUPS
from coldray.metrics.metric import Metric
from coldray.metrics.spec import USER_GROUPS, MetricSpec
from coldray.metrics.statistics import random_order, stratified_truth
from coldray.ranking.judgments import Judgments
from coldray.trials.audit import Leak, check_partition, known_digest, with_secrets_rewritten
from coldray.trials.design import Design
from coldray.trials.partition import Axes, Snapshot, SnapshotKey, find_axes, known_part, labels_of, warm_of
from coldray.trials.sampler import StratifiedSampler
from coldray.trials.split_settings import SplitSettings
from coldray.trials.strata import Strata
from coldray.trials.timeline import Interactions, cut, with_times
from coldray.trials.trial import NEW_ITEMS, WARM, Query, RankingTask, Task, Trial
from coldray.utils.base_settings import Settings
from coldray.utils.measures import AxisLabels
from coldray.utils.seeds import arrays_of, digest, stream

FEW_USERS = 50


class Pilot(Protocol):
    """The study's baseline, for a scenario that plans its draws by a trial run."""

    @property
    def fingerprints(self) -> list[str]: ...

    def __call__(self, known: Known, rng: Generator) -> Scores:
        """Its scores of the validation items."""


@dataclass(frozen=True, eq=False)
class ScenarioConfig:
    """What a study tells its scenario. `section` holds the scenario's own settings, which stand under its `name`.

    Of the `metrics`, the study is judged by `metric` and tuned for `objective`. `ages` asks for `Warm.ages`.
    """

    name: str
    split: SplitSettings
    section: Any
    metrics: tuple[Metric, ...]
    metric: Metric
    objective: Metric
    target: str | Mapping[str, float]
    max_users: int | None
    pilot: Pilot | None
    ages: bool

    @property
    def k(self) -> int:
        """The cutoff of the study's metric, or else its largest."""
        return self.metric.k or max(metric.k for metric in self.metrics)


class Scenario(ABC):
    """A way to draw trials from a dataset. It travels to the workers, so it keeps arrays, and no ids.

    A subclass sets `design` and `strata`, and gives each split's `roles`. By default a trial then has one task, which
    ranks the test items among themselves. The rest is optional:

    - `Section`: the class of its own settings, which stand under its name in a study.
    - `version`: rises whenever its numbers change, so that stored cells are computed again.
    - `bytes_per_pair`: what a trial holds for each user-item pair.
    - `task_names`: its ranking tasks.
    - `comparisons`: the axes of each task that sets a method beside a donor. With any, it is `partnered`.
    - `wants_time`: it reads the times wherever there are any.
    - `tunes_donors_once`: all of a trial's snapshots take the parameters that were chosen on its own warm items.
    - `replays_visits`: with times, it can run the methods that need visits.
    - `baseline_sets`: names that `baseline` may have, each for the best of some methods.
    - `holds_contest`: each donor's best method on the validation items goes through some tasks a second time.
    - `other_measures`: the keys of `fixed` that leave its ranking tasks alone, and so do not keep two studies apart.
    """

    Section: ClassVar[type[Settings] | None] = None
    version: ClassVar[int] = 1
    bytes_per_pair: ClassVar[int] = 16
    partnered: ClassVar[bool] = False
    wants_time: ClassVar[bool] = False
    tunes_donors_once: ClassVar[bool] = False
    replays_visits: ClassVar[bool] = False
    baseline_sets: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    holds_contest: ClassVar[bool] = False
    other_measures: ClassVar[tuple[str, ...]] = ()
    task_names: tuple[str, ...] = (NEW_ITEMS,)
    comparisons: Mapping[str, AxisLabels] = {}
    design: Design
    strata: Strata
    first_fold = 0

    @classmethod
    def needs_time(cls, config: ScenarioConfig) -> str:
        """What in these settings cannot do without times, if anything."""
        return ""

    @classmethod
    def defaults(cls, *, timed: bool) -> dict[str, Any]:
        """The study's keys whose defaults differ here, for data with times or without."""
        return {}

    @classmethod
    def required_methods(cls, *, timed: bool) -> tuple[str, ...]:
        """The methods that always run."""
        return ()

    @classmethod
    def create(cls, dataset: LoadedDataset, config: ScenarioConfig) -> "Scenario":
        return cls(dataset, config)

    def __init__(self, dataset: LoadedDataset, config: ScenarioConfig) -> None:
        self.config = config
        self.user_groups = (pd.util.hash_array(dataset.user_ids) % USER_GROUPS).astype(np.int8)
        self.hold(dataset)

    def hold(self, dataset: Dataset) -> None:
        """Keep what trials are cut from. The audit calls this again, on a copy and with rewritten data."""
        self.content = raw_content(dataset.features, dataset.categories)
        merged = self.merge(dataset)
        timed = (self.config.ages or self.wants_time) and dataset.events.time is not None
        self._interactions = with_times(merged, dataset, self.cutoff(0)) if timed else merged

    def merge(self, dataset: Dataset) -> Interactions:
        return cut(dataset, self.cutoff(0))

    def interactions(self, fold: int) -> Interactions:
        """What may serve as history and as labels in a fold."""
        return self._interactions

    def cutoff(self, fold: int) -> int | None:
        """The moment from which no event is known in a fold, if there is one."""
        return None

    @abstractmethod
    def roles(self, seed: int, fold: int) -> np.ndarray:
        """Each catalogue item's role in one split."""

    def axes(self, seed: int, fold: int) -> Axes:
        return find_axes(self.interactions(fold).history, self.roles(seed, fold), seed, fold)

    def known(self, axes: Axes, seed: int, fold: int) -> tuple[Known, Query]:
        """What is learnt from in a split, and the query of its test items."""
        rng = stream("users", seed, fold)
        return known_part(self.interactions(fold), self.content, axes, rng, self.config.max_users)

    def tasks(self, query: Query, axes: Axes, seed: int, fold: int) -> Iterator[Task]:
        """One for each of `task_names`, and then of `comparisons`."""
        labels = labels_of(self.interactions(fold).test, axes.test)
        yield self.ranking_task(self.task_names[0], query, labels, axes, stream(seed, fold))

    def trial(self, seed: int, fold: int) -> Trial:
        """Raises Unsupported where a split has nothing to test."""
        axes = self.axes(seed, fold)
        known, query = self.known(axes, seed, fold)
        check_partition(self.interactions(fold).history, axes, known)
        first, *others = self.tasks(query, axes, seed, fold)
        if known.validation and isinstance(first, RankingTask) and not first.validation:
            labels = known.validation.labels
            first = replace(
                first, validation=Judgments(np.arange(known.warm.users), labels, sparse.csr_array(labels.shape))
            )
        return Trial(known, (first, *others))

    def shards(self, fold: int) -> int:
        """The number of calls over which each cell of a fold is measured."""
        return 1

    def snapshots(self, fold: int) -> dict[str, SnapshotKey]:
        """What each donor is trained on for a trial, by stage. Trials that give one key share one fit."""
        return {WARM: SnapshotKey(fold)}

    def snapshot(self, seed: int, snapshot: SnapshotKey) -> Snapshot:
        """The data that one of `snapshots` stands for."""
        return Snapshot(self.interactions(snapshot.fold), self.axes(seed, snapshot.fold))

    def known_at(self, seed: int, snapshot: SnapshotKey, *, prepared: bool = True) -> Known:
        """A snapshot, as a donor is given it. Unless it is `prepared`, no work is done ahead for the donors."""
        interactions, axes = self.snapshot(seed, snapshot)
        return Known(axes.users, warm_of(interactions, axes.users, axes.warm, encode(self.content, axes.warm)[0]))

    def ranking_task(
        self, name: str, query: Query, labels: sparse.csr_array, axes: Axes, rng: Generator, fold: int = 0
    ) -> RankingTask:
        """Ranking the test items against `labels`, which have a row for each of the dataset's users."""
        users, units = axes.users[query.users], self.units(axes.test, fold)
        stratum = self.strata.of_item[units]
        item_groups = self.sampler.assign_folds(units, min(ITEM_GROUPS, len(units)), rng)
        truth = stratified_truth(labels[users], self.user_groups[users], item_groups, stratum, self.spec)
        labelled = np.diff(labels.indptr) > 0
        evaluated, without_history = labelled[users].sum(), labelled.sum() - labelled[axes.users].sum()
        sizes = {"size": np.array([len(units), evaluated, len(users) - evaluated, without_history], np.float64)}
        common = sizes | random_order(truth, stratum, self.spec, query.masked)
        return RankingTask(name, query, truth, stratum, self.spec, common)

    def units(self, items: np.ndarray, fold: int) -> np.ndarray:
        """A fold's test items, as `strata` numbers them."""
        return items

    @cached_property
    def sampler(self) -> StratifiedSampler:
        return StratifiedSampler(self.strata, joint=self.config.split.stratify == "joint")

    @cached_property
    def spec(self) -> MetricSpec:
        strata = self.strata
        names, weights = (strata.bucket_names, strata.category_names), strata.weights(self.config.target)
        by_stratum = strata.bucket, strata.category, strata.sizes, weights
        return MetricSpec(self.config.metrics, *names, *by_stratum, blocks=self.design.blocks)

    # What follows runs on the driver, before any cell does.

    def audit(self, dataset: Dataset, seed: int) -> str:
        """Rewrite all that belongs to fold 0's test items or future: what is learnt from must not change."""
        axes = self.axes(seed, 0)
        self.check_blind(with_secrets_rewritten(dataset, axes, self.cutoff(0)), axes, seed, 0)
        future = "" if self.cutoff(0) is None else ", and every event from the cutoff on"
        return (
            f"On seed {seed}, fold 0, the test items' interactions and content{future} were "
            "rewritten. All that donors and methods learn from stayed the same, bit for bit."
        )

    def check_blind(self, rewritten: Dataset, axes: Axes, seed: int, fold: int) -> None:
        other = self.holding(rewritten)
        if known_digest(self.known(axes, seed, fold)[0]) != known_digest(other.known(axes, seed, fold)[0]):
            raise Leak("rewriting the test items changed what donors and methods are given")
        for snapshot in self.blind_snapshots(fold):
            self.check_snapshot(other, seed, snapshot)

    def blind_snapshots(self, fold: int) -> list[SnapshotKey]:
        """Those of a fold's snapshots that are made apart from its trial, and must hold nothing of its test items."""
        return []

    def check_snapshot(self, other: "Scenario", seed: int, snapshot: SnapshotKey) -> None:
        if len({known_digest(one.known_at(seed, snapshot, prepared=False)) for one in (self, other)}) > 1:
            raise Leak(f"rewriting what is hidden changed the donors' snapshot {snapshot.name}")

    def holding(self, dataset: Dataset) -> Self:
        """The same draws, on other data."""
        other = copy.copy(self)
        other.hold(dataset)
        return other

    def size(self, first: Axes) -> Size:
        """What needs are estimated from, given the first split."""
        history, cold = self.interactions(0).history, max(len(first.test), len(first.validation))
        return Size(history.shape[0], len(first.warm), cold, history.nnz, self.content.wide)

    def rankings(self, users: int) -> int:
        """About how many rankings a cell makes, where so many users are evaluated."""
        return users

    @property
    def runs_pilot(self) -> bool:
        return False

    def review(self, first: Axes) -> list[str]:
        """Warnings about the splits, of which this is the first. What cannot be evaluated at all is refused."""
        if (users := self.users_with_labels(first.test, first.users)) < FEW_USERS:
            return [f"Only {users} users can be evaluated in the first split, so intervals will be wide."]
        return []

    def users_with_labels(self, items: np.ndarray, users: np.ndarray) -> int:
        chosen = np.zeros(len(self.strata.of_item), np.float32)
        chosen[items] = 1
        return int(np.count_nonzero((self.interactions(0).test @ chosen)[users]))

    @property
    def popularity(self) -> np.ndarray:
        """Each item's users, before and after any cutoff."""
        interactions = self.interactions(0)
        later = 0 if self.cutoff(0) is None else popularity(interactions.test)
        return popularity(interactions.history) + later

    def counts(self, dataset: Dataset) -> dict[str, int]:
        """What to tell of the data, under phrases that are shown as they are."""
        pairs, timeless = self.interactions(0).history.nnz, self.cutoff(0) is None
        counts = {
            "pairs" if timeless else "pairs before the cutoff": pairs,
            "items that can be tested": int(self.strata.sizes.sum()),
        }
        merged = len(dataset.events.user) - pairs
        return counts | ({"repeated events merged": merged} if timeless and merged else {})

    @property
    def split(self) -> SplitSettings:
        """The study's `split`, with what it left open filled in."""
        return self.config.split

    @property
    def fixed(self) -> dict[str, Any]:
        """Its settings that all the cells of a results folder must share."""
        section = self.config.section
        return {"split": self.split.written()} | (
            {self.config.name: section.model_dump(mode="json")} if section else {}
        )

    def fingerprint(self, dataset: Dataset) -> str:
        """A hash of the data as the trials see it, whatever its files' format and order of rows."""
        events = [column for column in vars(dataset.events).values() if column is not None]
        order = np.lexsort(events)
        ordered = [column[order] for column in events]
        whole = (dataset.user_ids, dataset.item_ids, dataset.appeared, dataset.duplicates)
        return digest(*whole, *ordered, self.content_kinds, *self.content_arrays)

    @property
    def content_kinds(self) -> list[tuple[str, str, bool]]:
        return [(block.name, block.kind, block.normalize) for block in self.content.blocks]

    @property
    def content_arrays(self) -> list[np.ndarray]:
        hashed = (np.array(block.source) if block.source else block.values for block in self.content.blocks)
        matrices = [*hashed, self.content.categories]
        return [array for matrix in matrices for array in arrays_of(matrix)]
