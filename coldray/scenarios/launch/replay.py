"""What both forms of `launch` share: a trial from two periods, of which the earlier is to learn on."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from datetime import date
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, field_validator, model_validator
from scipy import sparse

from coldray.core.training import Known
from coldray.data.encoders import encode
from coldray.errors import InputError, Unsupported
from coldray.limits import check_limit
from coldray.ranking.top_places import Judgments
from coldray.scenarios.launch.whole_list import REFERENCE_USERS, WHOLE_LIST, Visit, WholeListTask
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
from coldray.trials.timeline import Interactions
from coldray.trials.trial import NEW_ITEMS, Query, Trial
from coldray.utils.base_settings import Settings, as_list
from coldray.utils.seeds import stream

_USUAL_SLOTS = (1, 2)
AtLeastOne = Annotated[int, Field(ge=1, strict=True)]


class LaunchSettings(Settings):
    """How time is cut into windows, and how many places of the whole list new items are tried in."""

    windows: AtLeastOne | None = None
    """The number of tested windows. The default is 6."""
    cutoffs: Annotated[list[int | float | str], Field(min_length=3)] | None = None
    """In its place, three or more times, with a window between each two. The first window only validates."""
    slots: Annotated[list[AtLeastOne], BeforeValidator(as_list)] | None = None
    """The numbers of places in the whole list to try new items in. The default is 1 and 2."""

    @field_validator("cutoffs", mode="before")
    @classmethod
    def _as_written(cls, given: Any) -> Any:
        if given is None:
            return None
        cutoffs = [one.isoformat() if isinstance(one, date) else one for one in as_list(given)]
        if len(cutoffs) < 3:
            raise ValueError("give at least three. There is a window between each two, and the first only validates")
        return cutoffs

    @model_validator(mode="after")
    def _one_way_to_cut(self) -> Self:
        if self.windows and self.cutoffs:
            raise ValueError("give windows or cutoffs, not both")
        check_limit("windows", self.windows or len(self.cutoffs or ()) - 2, "launch")
        return self


def slots_of(config: ScenarioConfig) -> tuple[int, ...]:
    """The numbers of places to try, checked against the length of the list."""
    check_limit("places in a whole list", config.k, "metric")
    if config.section.slots is None:
        return tuple(places for places in _USUAL_SLOTS if places <= config.k)
    if (most := max(config.section.slots, default=0)) > config.k:
        raise InputError(
            f"launch.slots: {most} is more than the {config.k} places of the whole list, which is as long as the k of "
            f"the study's metric. Lower it, or set a metric such as ndcg@{most}."
        )
    return tuple(sorted(set(config.section.slots)))


@dataclass(frozen=True, eq=False)
class Period:
    """What was known at its start, and what users then took. `axes.test` are its new items.

    Lists are judged by `interactions.test`, and methods tuned on `interactions.validation`. `masked` marks the pairs
    of new items that are no candidates, (users, catalogue).
    """

    interactions: Interactions
    axes: Axes
    masked: sparse.csr_array

    def labelled_users(self) -> np.ndarray:
        """Those with a known event, and a label among the candidates."""
        is_candidate = np.zeros(self.masked.shape[1], np.float32)
        is_candidate[self.axes.warm] = is_candidate[self.axes.test] = 1
        return self.axes.users[(self.interactions.test @ is_candidate)[self.axes.users] > 0]

    def visit(self, users: np.ndarray, known_users: np.ndarray, *, blind: bool = False) -> Visit:
        """Of some of the dataset's users, as rows of `known_users`. A `blind` one shows nothing of what they took."""
        rows, nothing = np.searchsorted(known_users, users), sparse.csr_array((len(users), self.masked.shape[1]))
        labels, masked = (nothing, nothing) if blind else (self.interactions.test[users], self.masked[users])
        warm, new = self.axes.warm, self.axes.test
        return Visit(
            old=Judgments(rows, labels_of(labels, warm), labels_of(self.interactions.history[users], warm)),
            new=Judgments(rows, labels_of(labels, new), labels_of(masked, new)),
        )


class Replay(Scenario):
    """A subclass gives the `period` of each snapshot. A fold's own is tested, and the one `before` it validates."""

    Section = LaunchSettings
    partnered = wants_time = True
    required_methods = ("random",)

    other_measures = ("launch.slots", "launch.length of the list")
    slots: tuple[int, ...]

    @classmethod
    def defaults(cls, *, timed: bool) -> dict[str, Any]:
        return {"seeds": 1, "donors": ["als", "trending"] if timed else ["als"]}

    @abstractmethod
    def period(self, seed: int, snapshot: SnapshotKey) -> Period: ...

    @abstractmethod
    def before(self, fold: int) -> SnapshotKey: ...

    def in_ceiling(self, seed: int, fold: int, axes: Axes) -> tuple[np.ndarray, np.ndarray] | None:
        """See `WholeListTask`."""
        return None

    def snapshot(self, seed: int, snapshot: SnapshotKey) -> Snapshot:
        period = self.period(seed, snapshot)
        return Snapshot(period.interactions, period.axes)

    def known(self, axes: Axes, seed: int, fold: int) -> tuple[Known, Query]:
        return self._known(self.period(seed, self.before(fold)), self.period(seed, SnapshotKey(fold)), seed, fold)

    def _known(self, earlier: Period, now: Period, seed: int, fold: int) -> tuple[Known, Query]:
        """A method that learns on the earlier period goes on to today's items, so one set of encoders serves both."""
        users = now.axes.users
        sets = earlier.axes.warm, earlier.axes.test, now.axes.test
        final_content, warm_content, validation_content, new_content = encode(self.content, now.axes.warm, *sets)
        labels = labels_of(earlier.interactions.validation, earlier.axes.test)[users]
        shuffled = np.searchsorted(users, stream("users", seed, fold).permutation(earlier.axes.users))
        labelled = shuffled[np.diff(labels.indptr)[shuffled] > 0][: self.config.max_users]
        known = Known(
            users=users,
            warm=warm_of(earlier.interactions, users, earlier.axes.warm, warm_content),
            validation=validation_of(validation_content, labels, labelled),
            final=warm_of(now.interactions, users, now.axes.warm, final_content),
        )
        return known, Query(new_content, np.arange(len(users)))

    def trial(self, seed: int, fold: int) -> Trial:
        earlier, now = self.period(seed, self.before(fold)), self.period(seed, SnapshotKey(fold))
        if lack := lacking(now):
            raise Unsupported(f"this window has {lack}")
        known, query = self._known(earlier, now, seed, fold)
        assert known.final
        check_partition(now.interactions.history, now.axes, Known(known.users, known.final))
        check_partition(earlier.interactions.history, earlier.axes, known)

        def sample(users: np.ndarray, most: int | None, purpose: str) -> np.ndarray:
            return np.sort(stream(purpose, seed, fold).permutation(users)[:most])

        tested = sample(now.labelled_users(), self.config.max_users, "tested")
        visit = now.visit(tested, known.users)
        validated = sample(earlier.labelled_users(), MOST_VALIDATION_USERS, "rehearsed")
        validation = earlier.visit(validated, known.users) if len(validated) and len(earlier.axes.test) else None
        reference = now.visit(sample(validated, REFERENCE_USERS, "reference"), known.users, blind=True)

        query = Query(query.content, visit.new.users, visit.new.masked)
        labels = labels_of(now.interactions.test, now.axes.test)
        among = self.ranking_task(NEW_ITEMS, query, labels, now.axes, stream(seed, fold), fold)
        whole = WholeListTask(
            name=WHOLE_LIST,
            query=query,
            k=self.config.k,
            slots=self.slots,
            visit=visit,
            groups=self.user_groups[tested],
            validation=validation,
            reference=reference,
            in_ceiling=self.in_ceiling(seed, fold, now.axes),
        )
        return Trial(known, (replace(among, validation=validation.new if validation else None), whole))


def lacking(period: Period) -> str:
    """Why a period cannot be tested, if it cannot."""
    if not len(period.axes.test):
        return "no new item"
    return "" if len(period.labelled_users()) else "no user with both an earlier event and a label"
