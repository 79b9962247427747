"""The work functions. They are pure, and catch their own errors, so that one failure stops nothing else."""

from dataclasses import dataclass
from functools import cache, partial
from time import perf_counter
from typing import Any, Self

from numpy.random import Generator

from coldray.components.entries import Entry
from coldray.components.plugins import unship
from coldray.core.fitting import describe, fit_donor, fit_method
from coldray.core.measures import Measures
from coldray.core.scores import Scores, of_users
from coldray.core.seeding import stream
from coldray.core.sharing import frozen
from coldray.core.threads import one_thread, threads
from coldray.core.training import Known, Warm
from coldray.core.words import visible
from coldray.errors import Unsupported
from coldray.metrics.calibration import calibrate
from coldray.scenarios.scenario import Scenario
from coldray.scenarios.trial import RankingTask, Task
from coldray.study.cell import Cell, CellKey

# A plug-in that calls sys.exit has failed like any other.
_FAULTS = (Exception, SystemExit)


@dataclass(frozen=True)
class Failure:
    """Stands in for an artifact that could not be made."""

    reason: str


@dataclass(frozen=True, eq=False)
class Trained:
    """A donor's scores of a trial's warm items and, where the trial has them, of its final ones."""

    warm: Scores
    final: Scores | None
    seconds: float

    def scores(self, known: Known, warm: Warm) -> Scores:
        return self.final if self.final and warm is known.final else self.warm


@dataclass(frozen=True, eq=False)
class Shipment:
    """A pickled donor or method, and the threads that it may use."""

    pickled: bytes
    cpus: int = 1


def prepare_trial(scenario: Scenario, seed: int, fold: int) -> tuple[Known | Failure, tuple[Task, ...] | Failure]:
    """One trial, which all its donors and methods share. Its two sides are apart, so that donors get only one."""
    try:
        with one_thread():
            trial = scenario.trial(seed, fold)
            return trial.known, trial.tasks
    except _FAULTS as error:
        failure = Failure(f"the split failed: {describe(error)}")
        return failure, failure


def train_donor(known: Known | Failure, donor: Shipment, seed: int, fold: int, repeat: int) -> Trained | Failure:
    """Fit a donor on a trial's warm items."""
    if isinstance(known, Failure):
        return known

    def fit(warm: Warm) -> Scores:
        instance = unship(donor.pickled)
        with threads(donor.cpus):
            return fit_donor(instance, warm, stream("donor", seed, fold, repeat))

    try:
        start = perf_counter()
        return Trained(fit(known.warm), fit(known.final) if known.final else None, perf_counter() - start)
    except _FAULTS as error:
        return Failure(f"the donor failed: {describe(error)}")


def evaluate_cell(
    known: Known | Failure,
    tasks: tuple[Task, ...] | Failure,
    donor: Trained | Failure | None,
    key: CellKey,
    method: Shipment,
    calibration: tuple[str, ...],
) -> Cell:
    """Fit a method, and measure its scores on each task."""
    for artifact in (known, donor):
        if isinstance(artifact, Failure):
            return Cell(key, "failed", artifact.reason)
    assert isinstance(known, Known) and isinstance(tasks, tuple) and not isinstance(donor, Failure)
    try:
        instance = unship(method.pickled)
        with threads(method.cpus):
            return _evaluate(known, tasks, donor, key, instance, calibration)
    except Unsupported as reason:
        return Cell(key, "skipped", visible(str(reason)))
    except _FAULTS as error:
        return Cell(key, "failed", describe(error))


def _evaluate(
    known: Known, tasks: tuple[Task, ...], donor: Trained | None, key: CellKey, method: Any, kinds: tuple[str, ...]
) -> Cell:
    first = tasks[0]
    assert isinstance(first, RankingTask)
    if not first.truth.labels.nnz:
        raise Unsupported("no user of this split has both warm history and a test interaction")
    start = perf_counter()
    donor_scores = partial(donor.scores, known) if donor else None
    fitted = fit_method(method, known, donor_scores, stream("method", key.seed, key.fold, key.repeat))
    fitted_at = perf_counter()
    # Tasks that share their candidates share one transfer.
    transfer = cache(fitted)
    measures: Measures = {}
    for task in tasks:
        measures |= task.measure(of_users(transfer(task.query.content), task.query.users))
    scored_at = perf_counter()
    calibrated = {}
    if kinds and known.validation:
        validation = fitted(known.validation.content), known.validation.labels
        test = of_users(transfer(first.query.content), first.query.users), first.truth.labels
        calibrated = calibrate(kinds, validation, test, stream("calibration", key.seed, key.fold))
    return Cell(
        key,
        "ok",
        params=fitted.params,
        calibration=calibrated,
        measures=measures,
        donor_seconds=donor.seconds if donor else 0.0,
        fit_seconds=fitted_at - start,
        score_seconds=scored_at - fitted_at,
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
        if any(component.outside for component in baseline.components):
            return None
        donor = baseline.donor.shipped() if baseline.donor else None
        return cls(baseline.method.shipped(tuned=False), donor, [one.fingerprint for one in baseline.components])

    def __call__(self, known: Known, rng: Generator) -> Scores:
        known = frozen(known)()
        assert known.validation
        donor = partial(fit_donor, unship(self.donor), rng=rng) if self.donor else None
        return fit_method(unship(self.method), known, donor, rng)(known.validation.content)
