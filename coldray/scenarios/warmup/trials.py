"""The `warmup` scenario: hidden items get their first interactions, a few at a time."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field, field_validator
from scipy import sparse

from coldray.core.training import Size
from coldray.data.dataset import Dataset, Events
from coldray.data.log import Log
from coldray.ingest.loaded_dataset import LoadedDataset
from coldray.limits import check_limit
from coldray.metrics.metric import Metric
from coldray.metrics.names import find_objective
from coldray.ranking.judgments import Judgments
from coldray.scenarios.cold.trials import Cold
from coldray.scenarios.warmup.reveal_task import REVEAL_TASK, RevealTask, reveal_axes, stage_of
from coldray.trials.pair_order import kept, places_in_items
from coldray.trials.partition import Axes, Snapshot, SnapshotKey, find_axes, labels_of
from coldray.trials.roles import Role
from coldray.trials.scenario import ScenarioConfig
from coldray.trials.split_settings import SplitSettings
from coldray.trials.timeline import Interactions
from coldray.trials.trial import NEW_ITEMS, WARM, Query, Task
from coldray.utils.base_settings import Settings, as_list
from coldray.utils.seeds import digest, stream

LEAST_LABELS = 5
_MOST_VALIDATION_USERS = 2_000


class WarmupSettings(Settings):
    """How many of a test item's first interactions are known at each step."""

    reveal: Annotated[list[Annotated[int, Field(ge=0, strict=True)]], BeforeValidator(as_list)] = [0, 1, 2, 5, 10, 20]
    """The number of interactions at each step."""

    @field_validator("reveal")
    @classmethod
    def _each_once(cls, given: list[int]) -> list[int]:
        check_limit("steps of a warm-up", len(given), "warmup.reveal")
        if not any(given):
            raise ValueError("give at least one number above 0, as in [0, 1, 5]")
        return sorted(set(given))


class Warmup(Cold):
    """A cold item's first max(reveal) users are its pool, and masked at every step. The others are the labels."""

    Section = WarmupSettings
    partnered = wants_time = tunes_donors_once = True
    other_measures = ("warmup.weighted for",)
    _sets_least_users = "the largest of warmup.reveal"

    @classmethod
    def defaults(cls, *, timed: bool) -> dict[str, Any]:
        return {"seeds": 1}

    def __init__(self, dataset: LoadedDataset, config: ScenarioConfig) -> None:
        self._by_time = bool(Cold.needs_time(config))
        if self._by_time:
            shared = config.split.model_dump(include=set(SplitSettings().keys) - {"kind"})
            config = replace(config, split=SplitSettings(**shared))
        self.steps, self._asked = tuple(config.section.reveal), config.split
        least = max(config.split.min_interactions, self.steps[-1] + LEAST_LABELS)
        super().__init__(dataset, replace(config, split=config.split.model_copy(update={"min_interactions": least})))
        self.design = replace(
            self.design, kind=f"{self.design.kind} warm-up", detail=f"items with {least} users or more"
        )
        self._metrics = tuple(metric for metric in config.metrics if metric.unit == "user")
        self.comparisons = {REVEAL_TASK: reveal_axes(self.steps, self._metrics)}

    def hold(self, dataset: Dataset) -> None:
        super().hold(dataset)
        self._first_times = None if dataset.events.time is None else Log.of(dataset).first_times().data

    def snapshots(self, fold: int) -> dict[str, SnapshotKey]:
        return {WARM: SnapshotKey(fold)} | {
            stage_of(step): SnapshotKey(fold, "reveal", step) for step in self.steps if step
        }

    def snapshot(self, seed: int, snapshot: SnapshotKey) -> Snapshot:
        """At a step, the validation and test items are warm too, with that many of their pools."""
        fold, step = snapshot.fold, snapshot.step
        if step is None:
            return super().snapshot(seed, snapshot)
        whole, roles = self.interactions(fold), self.roles(seed, fold)
        role = roles[whole.history.indices]
        known = (role == Role.WARM) | ((role >= Role.VALIDATION) & (self._places(seed) < step))
        history, latest = kept(whole.history, known), None if whole.latest is None else kept(whole.latest, known)
        axes = find_axes(history, np.minimum(roles, Role.WARM), seed, fold)
        return Snapshot(Interactions(history, history, history, latest), axes)

    def tasks(self, query: Query, axes: Axes, seed: int, fold: int) -> Iterator[Task]:
        pairs, pooled = self.interactions(fold).history, self._places(seed) < self.steps[-1]
        labels, pools = kept(pairs, ~pooled), kept(pairs, pooled)

        def side(items: np.ndarray, rows: np.ndarray, most: int | None = None) -> Judgments:
            """Of those of these rows that have a label."""
            own: sparse.csr_array = labels_of(labels, items)
            rows = np.sort(rows[np.diff(own.indptr)[axes.users[rows]] > 0][:most])
            return Judgments(rows, own[axes.users[rows]], labels_of(pools, items)[axes.users[rows]])

        query = replace(query, masked=labels_of(pools, axes.test)[axes.users[query.users]])
        test, shuffled = side(axes.test, query.users), stream("rehearsed", seed, fold).permutation(query.users)
        among = self.ranking_task(NEW_ITEMS, query, labels_of(labels, axes.test), axes, stream(seed, fold))
        validation = (labels_of(matrix, axes.validation)[axes.users] for matrix in (labels, pools))
        yield (
            replace(among, validation=Judgments(np.arange(len(axes.users)), *validation))
            if len(axes.validation)
            else among
        )
        refitted = np.sort(np.concatenate([axes.warm, axes.validation, axes.test]))
        yield RevealTask(
            name=REVEAL_TASK,
            query=query,
            steps=self.steps,
            metrics=self._metrics,
            objective=self._objective,
            test=test,
            groups=self.user_groups[axes.users[test.users]],
            validation=side(axes.validation, shuffled, _MOST_VALIDATION_USERS),
            test_columns=np.searchsorted(refitted, axes.test),
            validation_columns=np.searchsorted(refitted, axes.validation),
            users=len(axes.users),
        )

    def audit(self, dataset: Dataset, seed: int) -> str:
        """At each step, the donors may know that many of a test item's users, and nothing of the others."""
        told, events, pairs = super().audit(dataset, seed), dataset.events, self.interactions(0).history
        # Counting from one keeps the first place from being an empty entry.
        places = sparse.csr_array((self._places(seed) + 1, pairs.indices, pairs.indptr), pairs.shape)
        place, is_tested = places[events.user, events.item] - 1, self.roles(seed, 0)[events.item] == Role.TEST
        for step in filter(None, self.steps):
            keep = ~is_tested | (place < step)
            columns = (None if column is None else column[keep] for column in vars(events).values())
            revealed = replace(dataset, events=Events(*columns))  # type: ignore[arg-type]
            self.check_snapshot(self.holding(revealed), seed, SnapshotKey(0, "reveal", step))
        return f"{told} So did the donors' data at each step, without the interactions that it does not reveal."

    def _places(self, seed: int) -> np.ndarray:
        return places_in_items(self.interactions(0).history, stream("pool", seed), self._first_times)

    @property
    def _objective(self) -> Metric:
        """What the mix is weighted for. It has to be a mean over users."""
        return (
            self.config.objective if self.config.objective.unit == "user" else find_objective(f"ndcg@{self.config.k}")
        )

    def review(self, first: Axes) -> list[str]:
        dealt = "A warm-up deals all popular items into folds, so it makes no use of the temporal split."
        return [dealt, *super().review(first)] if self._by_time else super().review(first)

    def size(self, first: Axes) -> Size:
        return replace(super().size(first), warm=int(np.count_nonzero(self.popularity)))

    @property
    def split(self) -> SplitSettings:
        return super().split.model_copy(update={"min_interactions": self._asked.min_interactions})

    @property
    def fixed(self) -> dict[str, Any]:
        return super().fixed | {"warmup": {"reveal": list(self.steps), "weighted for": self._objective.name}}

    def fingerprint(self, dataset: Dataset) -> str:
        return digest(super().fingerprint(dataset), self._first_times)
