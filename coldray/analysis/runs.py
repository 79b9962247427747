"""Tables about the runs themselves: status and time, tuned parameters, and calibration."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from coldray.analysis.cells import Cells

STATUS = [
    "donor",
    "method",
    "ok",
    "skipped",
    "failed",
    "missing",
    "reason",
    "donor_seconds",
    "method_seconds",
]
TUNING = ["donor", "method", "parameter", "value", "cells", "share", "at_edge"]
CALIBRATION = ["donor", "method", "calibrator", "cells", "log_loss", "brier"]
RELIABILITY = ["donor", "method", "calibrator", "pairs", "predicted", "observed"]


def _by_entry(cells: Cells) -> Iterator[tuple[int, pd.DataFrame]]:
    size = cells.ok[0].size
    return ((entry, cells.frame.iloc[entry * size : (entry + 1) * size]) for entry in range(len(cells.entries)))


def status_table(cells: Cells) -> pd.DataFrame:
    """Each entry's cells by status, the commonest reason for a failure or skip, and the seconds per cell."""
    rows = []
    for entry, frame in _by_entry(cells):
        status, ok = Counter(frame["status"]), frame[frame["status"] == "ok"]
        reasons = Counter(frame.loc[frame["status"] == ("failed" if status["failed"] else "skipped"), "reason"])
        seconds = ok["donor_seconds"].mean(), (ok["fit_seconds"] + ok["score_seconds"]).mean()
        reason = max(reasons, key=reasons.__getitem__, default="")
        rows.append((*cells.entries[entry], *(status[word] for word in STATUS[2:6]), reason, *seconds))
    return pd.DataFrame(rows, columns=STATUS)


def tuning_table(cells: Cells) -> pd.DataFrame:
    """How often each value of each grid was chosen. `at_edge` marks a grid's lowest and highest number."""
    rows = []
    for entry, frame in _by_entry(cells):
        chosen = [params for params in frame["params"] if params]
        for parameter, values in cells.manifest.entries[entry].grid.items() if chosen else ():
            numeric = len(values) > 2 and all(type(value) in (int, float) for value in values if value is not None)
            numbers = [value for value in values if value is not None] if numeric else []
            # None stands for no limit, and nothing lies beyond that.
            edges = [min(numbers), *([] if None in values else [max(numbers)])] if numbers else []
            for value in values:
                count = sum(params[parameter] == value for params in chosen)
                rows.append((*cells.entries[entry], parameter, value, count, count / len(chosen), value in edges))
    table = pd.DataFrame(rows, columns=TUNING, dtype=object)
    return table.astype({"cells": int, "share": float, "at_edge": bool})


def usual_params(cells: Cells, entry: int) -> dict[str, Any]:
    """The point of an entry's grid that tuning chose most often."""
    chosen = [params for params in dict(_by_entry(cells))[entry]["params"] if params]
    counts = Counter(map(repr, chosen))
    return max(chosen, key=lambda params: counts[repr(params)], default={})


def calibration_tables(cells: Cells) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Mean losses beside those of the constant base rate, and reliability curves pooled over cells."""
    losses, curves = [], []
    for entry, frame in _by_entry(cells):
        fitted = [found for found in frame["calibration"] if found]
        for kind in fitted[0] if fitted else ():
            names = (*cells.entries[entry], kind)
            means = (np.mean([one[kind][loss] for one in fitted]) for loss in CALIBRATION[-2:])
            losses.append((*names, len(fitted), *means))
            bins = np.sum([[one[kind][column] for column in RELIABILITY[-3:]] for one in fitted], axis=0).T
            curves += [(*names, int(n), predicted / n, observed / n) for n, predicted, observed in bins if n]
    return pd.DataFrame(losses, columns=CALIBRATION), pd.DataFrame(curves, columns=RELIABILITY)
