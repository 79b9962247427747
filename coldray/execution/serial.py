"""Runs the work functions in this process, on artifacts that behave as those in Ray's store do."""

import pickle
import socket
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import TypeVar

import cloudpickle

from coldray.study.cell import Cell
from coldray.study.plan import Plan
from coldray.study.tasks import SplitTask
from coldray.study.work import Failure, describe, evaluate_cell, prepare_split, train_donor

T = TypeVar("T")


def frozen(artifact: T) -> Callable[[], T]:
    """Makes fresh copies of an artifact, which share its arrays and cannot write to them."""
    buffers: list[pickle.PickleBuffer] = []
    shell = cloudpickle.dumps(artifact, protocol=5, buffer_callback=buffers.append)
    return lambda: pickle.loads(shell, buffers=[buffer.raw().toreadonly() for buffer in buffers])


def run_serially(plan: Plan, tasks: Iterable[SplitTask]) -> Iterator[list[Cell]]:
    """Each cell as it is done."""
    shared, node = frozen(plan.splitter), socket.gethostname()
    for split in tasks:
        artifacts = prepare_split(shared(), plan.layout, split.seed, split.fold)
        known, exam = frozen(artifacts[0]), frozen(artifacts[1])
        for fit in split.donors:
            trained = train_donor(known(), fit.donor, split.seed, split.fold, fit.repeat) if fit.donor else None
            try:
                donor = frozen(trained)
            except Exception as error:
                donor = frozen(Failure(f"the donor's scores cannot be shared: {describe(error)}"))
            for task in fit.cells:
                cell = evaluate_cell(known(), exam(), donor(), task.key, task.method, task.layout)
                yield [replace(cell, node=node)]
