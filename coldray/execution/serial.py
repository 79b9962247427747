"""Runs the work functions in this process, on artifacts that behave as those in Ray's store do."""

import operator
import socket
from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import Any

from coldray.core.fitting import describe
from coldray.core.sharing import frozen
from coldray.execution.timed import Ended, TimedProcess
from coldray.study.calls import CellCall, DonorCall, TrialCall
from coldray.study.cell import Cell
from coldray.study.plan import Plan
from coldray.study.underway import Underway
from coldray.study.work import Failure, Trained, evaluate_cell, prepare_trial, train_donor


def run_serially(plan: Plan, calls: Iterable[TrialCall], underway: Underway) -> Generator[list[Cell], None, None]:
    """Each cell as it is done. Under a time limit, donors and cells run in one other process."""
    scenario, node, limit = frozen(plan.scenario), socket.gethostname(), plan.study.cell_timeout
    with ExitStack() as stack:
        run: Callable[..., Any] = stack.enter_context(closing(TimedProcess(limit))).call if limit else operator.call

        def train(fit: DonorCall, *arguments: Any) -> Callable[[], Trained | Failure | None]:
            underway.start(fit)
            try:
                return frozen(run(train_donor, *arguments) if fit.donor else None)
            except Ended as reason:
                return frozen(Failure(f"the donor failed: {reason}"))
            except Exception as error:
                return frozen(Failure(f"the donor's scores cannot be shared: {describe(error)}"))
            finally:
                underway.end(fit)

        def evaluate(call: CellCall, *artifacts: Any) -> Cell:
            underway.start(call)
            try:
                return run(evaluate_cell, *artifacts, call.key, call.method, call.calibration)
            except Ended as reason:
                return Cell(call.key, "failed", str(reason))
            finally:
                underway.end(call)

        for trial in calls:
            artifacts = prepare_trial(scenario(), trial.seed, trial.fold)
            known, tasks = frozen(artifacts[0]), frozen(artifacts[1])
            for fit in trial.donors:
                donor = train(fit, known(), fit.donor, trial.seed, trial.fold, fit.repeat)
                for call in fit.cells:
                    yield [replace(evaluate(call, known(), tasks(), donor()), node=node)]
