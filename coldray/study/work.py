"""The work functions of trials and donors.

They are pure, and catch their own errors, so that a failure stops no other.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from time import perf_counter
from typing import Any, Self, TypeVar

import numpy as np
from numpy.random import Generator

from coldray.core.fitting import describe, fit_donor, fit_method
from coldray.core.scores import Scores, reindex_users
from coldray.core.training import Known, Warm
from coldray.errors import Unsupported
from coldray.plugins.entries import Entry
from coldray.plugins.loader import unship
from coldray.study.cell import Status
from coldray.study.example_task import examples_task
from coldray.trials.partition import SnapshotKey
from coldray.trials.scenario import Scenario
from coldray.trials.trial import FINAL, WARM, Shard, Task, Trial
from coldray.tuning.donor_search import DonorChoice, TunedDonor
from coldray.tuning.feature_weights import with_feature_weights
from coldray.tuning.shared_work import CacheRequest, precompute
from coldray.utils.immutable import frozen
from coldray.utils.seeds import stream
from coldray.utils.threads import one_thread, threads

# A plug-in that calls sys.exit has failed like any other.
FAULTS = (Exception, SystemExit)
T = TypeVar("T")


@dataclass(frozen=True)
class Failure:
    """Stands in for an artifact that could not be made. The cells that need it get its `status`."""

    reason: str
    status: Status = "failed"


@dataclass(frozen=True, eq=False)
class Trained:
    """A donor's scores of some warm items, with a row for each of the dataset's `users`.

    Joined to a trial, it also has the scores of the `final` items, and what each task has `prepared` from it.
    `choice` is what tuning found, where the donor was judged.
    """

    warm: Scores
    users: np.ndarray
    seconds: float
    final: Scores | None = None
    prepared: dict[str, Any] = field(default_factory=dict)
    choice: DonorChoice | None = None

    def scores(self, known: Known, warm: Warm) -> Scores:
        return self.final if self.final and warm is known.final else self.warm


@dataclass(frozen=True, eq=False)
class Payload:
    """A pickled donor or method, and the threads that it may use. One that is `external` holds a file's numbers."""

    pickled: bytes
    cpus: int = 1
    external: bool = False


@dataclass(frozen=True)
class TrialOptions:
    """Whether a trial learns feature weights, how it searches neighbours, the work that its methods share, and
    whether the report's examples come from it.
    """

    weigh: bool = False
    exact_up_to: int | None = None
    cache_requests: tuple[CacheRequest, ...] = ()
    examples: bool = False


def prepare_trial(
    scenario: Scenario, seed: int, fold: int, how: TrialOptions
) -> tuple[Known | Failure, tuple[Task, ...] | Failure]:
    """One trial, which all its donors and methods share. Its two sides are apart, so that donors get only one."""

    def make() -> Trial:
        trial = scenario.trial(seed, fold)
        known = replace(trial.known, exact_up_to=how.exact_up_to)
        known = with_feature_weights(known, stream("features", seed, fold)) if how.weigh else known
        tested = list(dict.fromkeys(task.query.content for task in trial.tasks))
        precompute(how.cache_requests, known, tested)
        examples = (
            examples_task(trial, scenario.snapshot(seed, SnapshotKey(fold)).axes, scenario.config.k)
            if how.examples
            else ()
        )
        return Trial(known, (*trial.tasks, *examples))

    trial = _prepared(make)
    return (trial, trial) if isinstance(trial, Failure) else (trial.known, trial.tasks)


def prepare_snapshot(scenario: Scenario, seed: int, snapshot: SnapshotKey) -> Known | Failure:
    """What the donors are trained on, where that is not a trial's own warm items."""
    return _prepared(partial(scenario.known_at, seed, snapshot))


def _prepared(make: Callable[[], T]) -> T | Failure:
    try:
        with one_thread():
            return make()
    except Unsupported as reason:
        return Failure(str(reason), "skipped")
    except FAULTS as error:
        return Failure(f"the split failed: {describe(error)}")


def train_donor(
    known: Known | Failure,
    donor: Payload,
    seed: int,
    fold: int | str,
    repeat: int,
    like: Trained | Failure | None = None,
) -> Trained | Failure:
    """Fit a donor on the warm items of a trial or a snapshot. Given a fit to be `like`, it is not tuned again."""
    if failure := first_failure(known, like):
        return failure
    assert isinstance(known, Known) and not isinstance(like, Failure)
    try:
        start, instance = perf_counter(), unship(donor.pickled)
        rng, choice = stream("donor", seed, fold, repeat), like.choice if like else None
        with threads(donor.cpus):
            if isinstance(instance, TunedDonor):
                choice = choice or instance.choose(known, rng)
                instance = instance.at(choice)
            scores = fit_donor(instance, known.warm, rng)
        return Trained(scores, known.users, perf_counter() - start, choice=choice)
    except FAULTS as error:
        return Failure(f"the donor failed: {describe(error)}")


def join_donor(
    known: Known | Failure,
    tasks: tuple[Task, ...] | Failure,
    stages: tuple[str, ...],
    shard: Shard,
    *fits: Trained | Failure,
) -> Trained | Failure:
    """A donor's fit for each of a trial's `stages`, brought to its users, with what its tasks make of one shard."""
    if failure := first_failure(known, *fits):
        return failure
    assert isinstance(known, Known) and isinstance(tasks, tuple)
    trained = {stage: fit for stage, fit in zip(stages, fits, strict=True) if isinstance(fit, Trained)}
    try:
        with one_thread():
            scores = {
                stage: reindex_users(fit.warm, rows_among(known.users, fit.users)) for stage, fit in trained.items()
            }
            prepared = {task.name: task.prepare(scores, shard) for task in tasks if task.has_labels}
    except FAULTS as error:
        return Failure(f"the donor failed: {describe(error)}")
    last = trained.get(FINAL, trained[WARM])
    return Trained(scores[WARM], known.users, last.seconds, scores.get(FINAL), prepared, last.choice)


def prepare_shard(*arguments: Any) -> dict[str, Any] | Failure:
    """As `join_donor`, for a further shard, which needs only what the tasks make of it."""
    return joined if isinstance(joined := join_donor(*arguments), Failure) else joined.prepared


def rows_among(wanted: np.ndarray, present: np.ndarray) -> np.ndarray:
    """The place of each wanted user among the ascending ones that are present, or -1."""
    return np.where(np.isin(wanted, present), np.searchsorted(present, wanted), -1)


def first_failure(*artifacts: Any) -> Failure | None:
    return next((artifact for artifact in artifacts if isinstance(artifact, Failure)), None)


@dataclass(frozen=True, eq=False)
class BaselinePilot:
    """The study's baseline, untuned and shipped with its donor, for a scenario to run before it draws."""

    method: bytes
    donor: bytes | None
    fingerprints: list[str]

    @classmethod
    def of(cls, baseline: Entry) -> Self | None:
        """None where files stand in for it, since those exist only for the splits that are yet to be drawn."""
        if any(component.external for component in baseline.components):
            return None
        donor = baseline.donor.shipped(tuned=False) if baseline.donor else None
        return cls(baseline.method.shipped(tuned=False), donor, [one.fingerprint for one in baseline.components])

    def __call__(self, known: Known, rng: Generator) -> Scores:
        known = frozen(known)()
        assert known.validation
        donor = partial(fit_donor, unship(self.donor), rng=rng) if self.donor else None
        return fit_method(unship(self.method), known, donor, rng)(known.validation.content)
