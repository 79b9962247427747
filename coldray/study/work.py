"""The work functions. They are pure, and catch their own errors, so that one failure stops nothing else."""

import traceback
from dataclasses import dataclass
from time import perf_counter

import numpy as np
from scipy import sparse

from coldray.core.scores import Product, Scores, as_scores
from coldray.core.seeding import stream
from coldray.core.training import Donor, Training, Transfer, Warm
from coldray.errors import Unsupported
from coldray.methods.tuning import Chosen
from coldray.metrics.calibration import calibrate
from coldray.metrics.objective import of_users
from coldray.splitting.audit import check_partition
from coldray.splitting.partition import Known, partition
from coldray.study.cell import Cell, CellKey
from coldray.study.measuring import Exam, Layout, measure, set_exam
from coldray.study.plugins import unship
from coldray.study.splitter import Splitter
from coldray.study.threads import one_thread

# A plug-in that calls sys.exit has failed like any other.
_FAULTS = (Exception, SystemExit)


@dataclass(frozen=True)
class Failure:
    """Stands in for an artifact that could not be made."""

    reason: str


@dataclass(frozen=True, eq=False)
class Trained:
    """A donor's scores of the warm items."""

    scores: Scores
    seconds: float


def prepare_split(splitter: Splitter, layout: Layout, seed: int, fold: int) -> tuple[Known | Failure, Exam | Failure]:
    """One split's data, which all its donors and methods share."""
    try:
        with one_thread():
            axes = splitter.axes(seed, fold)
            known, hidden = partition(splitter.population, axes, seed, fold, splitter.max_users)
            check_partition(splitter.population, axes, known)
            return known, set_exam(hidden, layout)
    except _FAULTS as error:
        failure = Failure(f"the split failed: {describe(error)}")
        return failure, failure


def train_donor(known: Known | Failure, donor: bytes, seed: int, fold: int, repeat: int) -> Trained | Failure:
    """Fit a donor on a split's warm items."""
    if isinstance(known, Failure):
        return known
    try:
        with one_thread():
            start = perf_counter()
            scores = donor_scores(unship(donor), known.warm, stream("donor", seed, fold, repeat))
            return Trained(scores, perf_counter() - start)
    except _FAULTS as error:
        return Failure(f"the donor failed: {describe(error)}")


def evaluate_cell(
    known: Known | Failure,
    exam: Exam | Failure,
    donor: Trained | Failure | None,
    key: CellKey,
    method: bytes,
    layout: Layout,
) -> Cell:
    """Fit a method, score the test items with it, and measure the scores."""
    for artifact in (known, donor):
        if isinstance(artifact, Failure):
            return Cell(key, "failed", artifact.reason)
    assert isinstance(known, Known) and isinstance(exam, Exam) and not isinstance(donor, Failure)
    try:
        with one_thread():
            return _evaluate(known, exam, donor, key, method, layout)
    except Unsupported as reason:
        return Cell(key, "skipped", str(reason))
    except _FAULTS as error:
        return Cell(key, "failed", describe(error))


def _evaluate(known: Known, exam: Exam, donor: Trained | None, key: CellKey, method: bytes, layout: Layout) -> Cell:
    hidden = exam.hidden
    evaluated = int(np.count_nonzero(np.diff(hidden.labels.indptr)))
    if not evaluated:
        raise Unsupported("no user of this split has both warm history and a test interaction")
    start = perf_counter()
    train = Training(known.warm, donor.scores if donor else None, known.validation)
    transfer = unship(method).fit(train, stream("method", key.seed, key.fold, key.repeat))
    fitted = perf_counter()
    shape = (known.warm.users, len(hidden.content))
    scores = of_users(as_scores(transfer(hidden.content), shape, "the method"), hidden.users)
    arrays = measure(scores, exam, layout)
    return Cell(
        key,
        "ok",
        params=transfer.params if isinstance(transfer, Chosen) else {},
        arrays=arrays,
        candidates=shape[1],
        users=evaluated,
        users_without_positive=len(hidden.users) - evaluated,
        users_without_history=hidden.left_out,
        donor_seconds=donor.seconds if donor else 0.0,
        fit_seconds=fitted - start,
        score_seconds=perf_counter() - fitted,
        calibration=_calibration(train, transfer, (scores, hidden.labels), layout.calibration, key),
    )


def _calibration(
    train: Training,
    transfer: Transfer,
    test: tuple[Scores, sparse.csr_array],
    kinds: tuple[str, ...],
    key: CellKey,
) -> dict[str, dict[str, float | list[float]]]:
    if not kinds:
        return {}
    try:
        labels = train.validation.labels
        scores = as_scores(transfer(train.validation.content), labels.shape, "the method")
    except Unsupported:
        return {}
    return calibrate(kinds, (scores, labels), test, stream("calibration", key.seed, key.fold))


def donor_scores(donor: Donor, warm: Warm, rng: np.random.Generator) -> Scores:
    """Fit a donor, and check that it scores the warm items alone, with finite numbers."""
    scores = as_scores(donor.fit(warm, rng), warm.weights.shape, "the donor")
    for side in (scores.users, scores.items) if isinstance(scores, Product) else ():
        if sparse.issparse(side) and side.data.flags.writeable and side.indices.flags.writeable:
            # SciPy would sort its indices on first use, when they are read-only.
            side.sum_duplicates()
        if not np.isfinite((side.data if sparse.issparse(side) else side).sum(dtype=np.float64)):
            raise ValueError("its factors or scores hold NaN or infinity")
    return scores


def describe(error: BaseException) -> str:
    """An error in one line, with the place in the user's own code where there is one."""
    # A plug-in's code travels without its file's name, under this one.
    own = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == "<dynamic-code>"]
    where = f" (in {own[-1].name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {' '.join(str(error).split())[:500]}{where}"
