"""Work functions for driver.py, which compute nothing. A cell holds the arrays that are pickled at STAND_IN_CELL."""

import os
import pickle
from functools import cache
from pathlib import Path

import numpy as np

from coldray.study.cell import Cell


def train_donor(*arguments):
    """Large enough to go through the object store."""
    return np.zeros(2**14)


def prepare_trial(*arguments):
    return train_donor(), train_donor()


@cache
def _measures():
    return Path(os.environ["STAND_IN_CELL"]).read_bytes()


def evaluate_cell(known, tasks, order, *donors):
    # Equal cells would compress in no time. Counts and zeros stay as they are.
    factor, measures = np.random.default_rng().uniform(0.9, 1), pickle.loads(_measures())
    return Cell(order.key, "ok", measures={h: np.where(v % 1 > 0, v * factor, v) for h, v in measures.items()})
