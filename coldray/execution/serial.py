"""Runs the work functions in this process, on artifacts that behave as those in Ray's store do."""

import pickle
import socket
from collections.abc import Callable, Generator, Iterable
from dataclasses import replace
from typing import TypeVar

import cloudpickle

from coldray.core.fitting import describe
from coldray.study.calls import TrialCall
from coldray.study.cell import Cell
from coldray.study.plan import Plan
from coldray.study.work import Failure, evaluate_cell, prepare_trial, train_donor

T = TypeVar("T")


def frozen(artifact: T) -> Callable[[], T]:
    """Makes fresh copies of an artifact, which share its arrays and cannot write to them."""
    buffers: list[pickle.PickleBuffer] = []
    shell = cloudpickle.dumps(artifact, protocol=5, buffer_callback=buffers.append)
    return lambda: pickle.loads(shell, buffers=[buffer.raw().toreadonly() for buffer in buffers])


def run_serially(plan: Plan, calls: Iterable[TrialCall]) -> Generator[list[Cell], None, None]:
    """Each cell as it is done."""
    scenario, node = frozen(plan.scenario), socket.gethostname()
    for trial in calls:
        artifacts = prepare_trial(scenario(), trial.seed, trial.fold)
        known, tasks = frozen(artifacts[0]), frozen(artifacts[1])
        for fit in trial.donors:
            trained = train_donor(known(), fit.donor, trial.seed, trial.fold, fit.repeat) if fit.donor else None
            try:
                donor = frozen(trained)
            except Exception as error:
                donor = frozen(Failure(f"the donor's scores cannot be shared: {describe(error)}"))
            for call in fit.cells:
                cell = evaluate_cell(known(), tasks(), donor(), call.key, call.method, call.calibration)
                yield [replace(cell, node=node)]
