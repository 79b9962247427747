"""The work functions. They are pure, and catch their own errors, so that one failure stops nothing else."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from time import perf_counter
from typing import Any, Self, TypeVar

import numpy as np
from numpy.random import Generator

from coldray.core.fitting import describe, fit_donor, fit_method
from coldray.core.scores import Scores, reindex_users
from coldray.core.training import Known, Warm
from coldray.errors import Unsupported
from coldray.linalg.neighbour_search import RECALL, least_recall
from coldray.plugins.entries import Entry
from coldray.plugins.loader import unship
from coldray.study.cell import Cell, CellKey, Status
from coldray.study.example_task import examples_task
from coldray.study.serving_costs import TimedTransfer
from coldray.trials.partition import SnapshotKey
from coldray.trials.scenario import Scenario
from coldray.trials.trial import FINAL, WARM, Prediction, Task, Trial
from coldray.tuning.donor_search import DonorChoice, TunedDonor
from coldray.tuning.feature_weights import Weighed, shares_heading, with_feature_weights
from coldray.tuning.shared_work import CacheRequest, precompute
from coldray.utils.immutable import frozen
from coldray.utils.measures import Measures
from coldray.utils.phrases import visible
from coldray.utils.seeds import stream
from coldray.utils.threads import one_thread, threads

# A plug-in that calls sys.exit has failed like any other.
_FAULTS = (Exception, SystemExit)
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


@dataclass(frozen=True, eq=False)
class CellJob:
    """What a cell is to do. `donors` are the labels of those that it is given: its own, or its partners."""

    key: CellKey
    method: Payload
    donors: tuple[str, ...]
    calibration: tuple[str, ...]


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
    except _FAULTS as error:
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
    if failure := _first_failure(known, like):
        return failure
    assert isinstance(known, Known) and not isinstance(like, Failure)
    try:
        start, instance = perf_counter(), unship(donor.pickled)
        rng, choice = stream("donor", seed, fold, repeat), like.choice if like else None
        with threads(donor.cpus):
            if isinstance(instance, TunedDonor):
                choice = choice or instance.choose(known.warm, rng)
                instance = instance.at(choice)
            scores = fit_donor(instance, known.warm, rng)
        return Trained(scores, known.users, perf_counter() - start, choice=choice)
    except _FAULTS as error:
        return Failure(f"the donor failed: {describe(error)}")


def join_donor(
    known: Known | Failure, tasks: tuple[Task, ...] | Failure, stages: tuple[str, ...], *fits: Trained | Failure
) -> Trained | Failure:
    """A donor's fit for each of a trial's `stages`, brought to the trial's users, with what its tasks make of them."""
    if failure := _first_failure(known, *fits):
        return failure
    assert isinstance(known, Known) and isinstance(tasks, tuple)
    trained = {stage: fit for stage, fit in zip(stages, fits, strict=True) if isinstance(fit, Trained)}
    try:
        with one_thread():
            scores = {stage: reindex_users(fit.warm, _rows(known.users, fit.users)) for stage, fit in trained.items()}
            prepared = {task.name: task.prepare(scores) for task in tasks if task.has_labels}
    except _FAULTS as error:
        return Failure(f"the donor failed: {describe(error)}")
    last = trained.get(FINAL, trained[WARM])
    return Trained(scores[WARM], known.users, last.seconds, scores.get(FINAL), prepared, last.choice)


def _rows(wanted: np.ndarray, present: np.ndarray) -> np.ndarray:
    return np.where(np.isin(wanted, present), np.searchsorted(present, wanted), -1)


def _first_failure(*artifacts: Any) -> Failure | None:
    return next((artifact for artifact in artifacts if isinstance(artifact, Failure)), None)


def evaluate_cell(
    known: Known | Failure, tasks: tuple[Task, ...] | Failure, order: CellJob, *donors: Trained | Failure
) -> Cell:
    """Fit a method, and measure its scores on each task. A partner that failed costs it only what needs that one."""
    by_label = dict(zip(order.donors, donors, strict=True))
    if failure := _first_failure(known, by_label.get(order.key.donor)):
        return Cell(order.key, failure.status, failure.reason)
    assert isinstance(known, Known) and isinstance(tasks, tuple)
    trained = {label: donor for label, donor in by_label.items() if isinstance(donor, Trained)}
    lost = [f"not set beside {label}: {one.reason}" for label, one in by_label.items() if isinstance(one, Failure)]
    try:
        instance = unship(order.method.pickled)
        with threads(order.method.cpus):
            return replace(_evaluate(known, tasks, order, instance, trained), reason="; ".join(lost))
    except Unsupported as reason:
        return Cell(order.key, "skipped", visible(str(reason)))
    except _FAULTS as error:
        return Cell(order.key, "failed", describe(error))


def _evaluate(known: Known, tasks: tuple[Task, ...], order: CellJob, method: Any, donors: dict[str, Trained]) -> Cell:
    key, own = order.key, donors.get(order.key.donor)
    if not (measurable := [task for task in tasks if task.has_labels]):
        raise Unsupported("no user of this split has both warm history and a test interaction")
    start, rng = perf_counter(), stream("method", key.seed, key.fold, key.repeat)
    fitted = fit_method(method, known, partial(own.scores, known) if own else None, rng)
    fitted_at = perf_counter()
    # A method is charged for the shared work that it uses, as it would have to do that alone.
    learnt_from = {part.content.cache for part in (known.warm, known.validation, known.final) if part}
    start -= sum(cache.borrowed_seconds for cache in learnt_from)

    # Tasks that share their candidates share one transfer. Scores from a file cover no validation item.
    transfer, score_validation = TimedTransfer(fitted), None
    if not order.method.external:
        score_validation = cache(lambda: fitted.rehearse(known.validation.content) if known.validation else None)

    def prediction(task: Task) -> Prediction:
        prepared = {label: donor.prepared.get(task.name) for label, donor in donors.items()}
        return Prediction(transfer(task.query.content), score_validation, prepared)

    measures: Measures = {}
    for task in measurable:
        measures |= task.measure(prediction(task))
    for label, donor in donors.items():
        measures |= donor.choice.measures(label) if donor.choice else {}
    scored_at = perf_counter() + tasks[0].query.content.cache.borrowed_seconds
    if (recall := least_recall(tasks[0].query.content)) is not None:
        measures[RECALL] = np.array([recall])
    costs: dict[str, Any] = {} if order.method.external else transfer.costs()
    if isinstance(method, Weighed) and known.feature_weights:
        measures[shares_heading([block.name for block in known.warm.content.blocks])] = known.feature_weights.shares

    calibrated, first = {}, tasks[0]
    if order.calibration and first.has_labels:
        calibrated = first.calibrate(prediction(first), order.calibration, stream("calibration", key.seed, key.fold))
    return Cell(
        key,
        "ok",
        params=fitted.params,
        calibration=calibrated,
        measures=measures,
        donor_seconds=own.seconds if own else 0.0,
        fit_seconds=fitted_at - start,
        score_seconds=scored_at - fitted_at,
        **costs,
    )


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
