"""The work functions of a cell: its fit, the tally of each shard, and their sum. Each catches its own errors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from time import perf_counter
from typing import Any, NamedTuple, TypeVar

import numpy as np

from coldray.core.fitting import describe, fit_method
from coldray.core.scores import ByVisit, Scores, checked_block, of_users
from coldray.core.training import Known
from coldray.errors import Unsupported
from coldray.linalg.neighbour_search import RECALL, least_recall
from coldray.linalg.top_k import top_columns
from coldray.metrics.objective import validation_value
from coldray.plugins.loader import unship
from coldray.study.cell import OVERLAP, VALIDATION_VALUE, Cell, CellKey, winner_key
from coldray.study.serving_costs import TimedTransfer
from coldray.study.work import FAULTS, Failure, Payload, Trained, first_failure
from coldray.trials.trial import CellFit, Prediction, Shard, Task
from coldray.tuning.feature_weights import Weighed, shares_heading
from coldray.utils.default_metric import DEFAULT_CUTOFF
from coldray.utils.measures import Measures
from coldray.utils.phrases import visible
from coldray.utils.seeds import stream
from coldray.utils.threads import threads

_COMPARED_USERS = 16
T = TypeVar("T")
Tasks = tuple[Task, ...]


class Outcome(NamedTuple):
    """The `key` of a contest's cell, any `doubt` about its winner, and whether it has one."""

    key: CellKey
    doubt: str
    has_winner: bool


@dataclass(frozen=True, eq=False)
class CellJob:
    """What a cell is to do. `donors` are the labels of those that it is given: its own, or its partners.

    `name` and `is_rule` are its method's. A method in a contest is also measured on the validation items, `judged_by`
    that metric. The job of a contest's own cell has its `outcome`.
    """

    key: CellKey
    method: Payload
    donors: tuple[str, ...]
    calibration: tuple[str, ...] = ()
    name: str = ""
    is_rule: bool = False
    shards: int = 1
    judged_by: str = ""
    outcome: Outcome | None = None


@dataclass(frozen=True, eq=False)
class FittedCell:
    """A cell before its tasks are measured, with the prediction for each. `costs` gives what serving it would cost."""

    cell: Cell
    predictions: dict[str, Prediction]
    costs: Callable[[], dict[str, Any]]


class ShardTally(NamedTuple):
    """Each task's tally of one shard, and the seconds that they took."""

    by_task: dict[str, Any]
    seconds: float


def evaluate_cell(known: Known | Failure, tasks: Tasks | Failure, job: CellJob, *donors: Trained | Failure) -> Cell:
    """Fit a method, and measure its scores on each task, all in one call."""
    fitted = _guarded(job, partial(_fit, known, tasks, job, donors))
    return finish_cell(fitted, tasks, job, *(tally_shard(fitted, tasks, job, place) for place in range(job.shards)))


def fit_cell(
    known: Known | Failure, tasks: Tasks | Failure, job: CellJob, *donors: Trained | Failure
) -> FittedCell | Failure:
    """The fit of a cell whose shards are measured by other calls. It holds no more than those need."""

    def portable() -> FittedCell | Failure:
        if isinstance(fitted := _fit(known, tasks, job, donors), Failure):
            return fitted
        predictions = {name: replace(one, score_validation=None) for name, one in fitted.predictions.items()}
        return FittedCell(fitted.cell, predictions, partial(dict, fitted.costs()))

    return _guarded(job, portable)


def tally_shard(
    fitted: FittedCell | Failure, tasks: Tasks | Failure, job: CellJob, place: int, *prepared: dict[str, Any] | Failure
) -> ShardTally | Failure:
    """Measure one shard of each task. The fit has what was `prepared` from each donor only for the first."""

    def tally() -> ShardTally | Failure:
        start, shard, by_task = perf_counter(), Shard(place, job.shards), {}
        by_donor: dict[str, Any] = dict(zip(job.donors, prepared, strict=False))
        for task, prediction in _answered(fitted, tasks):
            if by_donor:
                if failure := first_failure(*map(by_donor.get, prediction.donors)):
                    return failure
                prediction = replace(prediction, donors={one: by_donor[one][task.name] for one in prediction.donors})
            by_task[task.name] = task.tally(prediction, shard)
        return ShardTally(by_task, perf_counter() - start)

    return _guarded(job, tally, fitted)


def finish_cell(fitted: FittedCell | Failure, tasks: Tasks | Failure, job: CellJob, *tallies: Any) -> Cell:
    """The cell that a fit and the tallies of its shards make."""

    def finish() -> Cell:
        assert isinstance(fitted, FittedCell)
        measures, seconds = dict(fitted.cell.measures), fitted.cell.score_seconds + sum(one.seconds for one in tallies)
        for task, prediction in _answered(fitted, tasks):
            measures |= task.combine(prediction, [one.by_task[task.name] for one in tallies])
        return replace(fitted.cell, measures=measures, score_seconds=seconds, **fitted.costs())

    cell = _guarded(job, finish, fitted, *tallies)
    if isinstance(cell, Failure):
        cell = Cell(job.key, cell.status, cell.reason)
    elif job.outcome:
        cell = replace(cell, measures=cell.measures | {winner_key([job.key.method]): np.ones(1)})
    return replace(cell, key=job.outcome.key, reason=cell.reason or job.outcome.doubt) if job.outcome else cell


def winning_job(key: CellKey, jobs: Sequence[CellJob], *cells: Cell) -> CellJob:
    """That of a contest's cell: some tasks again, for the method whose cell did best on the validation items."""
    values = np.array([cell.measures.get(VALIDATION_VALUE, [np.nan])[0] for cell in cells])
    # A cell that is ok and has a reason runs again, as the failed method will.
    doubt = "chosen without a method that failed" if any(cell.status == "failed" for cell in cells) else ""
    best, outcome = int(np.nan_to_num(values, nan=-np.inf).argmax()), Outcome(key, doubt, not np.isnan(values).all())
    return replace(jobs[best], donors=(key.donor,), calibration=(), judged_by="", outcome=outcome)


def _guarded(job: CellJob, work: Callable[[], T], *needed: Any) -> T | Failure:
    """The result of some work on the method's threads, or else the failure of what it needed, or its own."""
    if failure := first_failure(*needed):
        return failure
    try:
        with threads(job.method.cpus):
            return work()
    except Unsupported as reason:
        return Failure(visible(str(reason)), "skipped")
    except FAULTS as error:
        return Failure(describe(error))


def _answered(fitted: FittedCell | Failure, tasks: Tasks | Failure) -> list[tuple[Task, Prediction]]:
    assert isinstance(fitted, FittedCell) and isinstance(tasks, tuple)
    return [(task, fitted.predictions[task.name]) for task in tasks if task.name in fitted.predictions]


def _overlap(scores: Scores) -> float | None:
    """The share of a user's top items that the next user has too, among a few. A visit's scores do not show it."""
    users, items = scores.shape
    if isinstance(scores, ByVisit) or users < 2 or items < 4:
        return None
    some = np.unique(np.linspace(0, users - 1, _COMPARED_USERS, dtype=int))
    top = top_columns(checked_block(of_users(scores, some), slice(0, len(some))), min(DEFAULT_CUTOFF, items // 4))
    return float((top[1:, :, None] == top[:-1, None]).any(axis=2).mean())


def _fit(
    known: Known | Failure, tasks: Tasks | Failure, job: CellJob, given: Sequence[Trained | Failure]
) -> FittedCell | Failure:
    """A partner that failed costs the cell only what needs that one."""
    if job.outcome and not job.outcome.has_winner:
        return Failure("", "ok")
    if isinstance(known, Failure):
        return known
    assert isinstance(tasks, tuple)
    tasks = tuple(task for task in tasks if task.is_for_winners or not job.outcome)
    key, by_label = job.key, dict(zip(job.donors, given, strict=True))
    if failure := first_failure(by_label.get(key.donor)):
        return failure
    donors = {label: donor for label, donor in by_label.items() if isinstance(donor, Trained)}
    lost = [f"not set beside {label}: {one.reason}" for label, one in by_label.items() if isinstance(one, Failure)]
    failed = {label: one.choice.failure for label, one in donors.items() if one.choice and one.choice.failure}
    lost += [f"given {label}, whose tuning failed {failure}" for label, failure in failed.items()]
    if not (measurable := [task for task in tasks if task.has_labels]):
        raise Unsupported("no user of this split has both warm history and a test interaction")
    method, donor_scores = unship(job.method.pickled), {one: partial(donors[one].scores, known) for one in donors}
    start, rng = perf_counter(), stream("method", key.seed, key.fold, key.repeat)
    fitted = fit_method(method, known, donor_scores.get(key.donor), rng)
    fit = CellFit(job.name, job.is_rule, method, known, fitted, donor_scores, bool(job.outcome))
    learnt = {task.name: task.learn(fit) for task in measurable}
    fitted_at = perf_counter()
    # A method is charged for the shared work that it uses, as it would have to do that alone.
    learnt_from = {part.content.cache for part in (known.warm, known.validation, known.final) if part}
    start -= sum(cache.borrowed_seconds for cache in learnt_from)

    # Tasks that share their candidates share one transfer. Scores from a file cover no validation item.
    transfer, score_validation = TimedTransfer(fitted), None
    if not job.method.external:
        score_validation = cache(lambda: fitted.rehearse(known.validation.content) if known.validation else None)
    predictions = {}
    for task in measurable:
        prepared = {label: donor.prepared.get(task.name) for label, donor in donors.items()}
        predictions[task.name] = Prediction(transfer(task.query.content), score_validation, prepared, learnt[task.name])
    first, measures = tasks[0], Measures()
    score_seconds = perf_counter() - fitted_at + first.query.content.cache.borrowed_seconds

    for label, donor in donors.items():
        measures |= donor.choice.measures(label) if donor.choice else {}
    if (recall := least_recall(first.query.content)) is not None:
        measures[RECALL] = np.array([recall])
    if isinstance(method, Weighed) and known.feature_weights:
        measures[shares_heading([block.name for block in known.warm.content.blocks])] = known.feature_weights.shares
    if job.judged_by and known.validation and score_validation and (of_validation := score_validation()):
        measures[VALIDATION_VALUE] = np.array([validation_value(of_validation, known.validation, job.judged_by)])
    if first.has_labels and (overlap := _overlap(predictions[first.name].scores)) is not None:
        measures[OVERLAP] = np.array([overlap])
    calibrated = {}
    if job.calibration and first.has_labels:
        calibrated = first.calibrate(
            predictions[first.name], known, job.calibration, stream("calibration", key.seed, key.fold)
        )
    donor_seconds = donors[key.donor].seconds if key.donor in donors else 0.0
    cell = Cell(
        key, "ok", "; ".join(lost), fitted.params, calibrated, measures, donor_seconds, fitted_at - start, score_seconds
    )
    return FittedCell(cell, predictions, dict if job.method.external else transfer.costs)
