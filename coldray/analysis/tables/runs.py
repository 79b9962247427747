"""Tables about the runs themselves: status and time, tuned parameters, constant scores and calibration."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from coldray.analysis.cells import Cells, mean_of_known
from coldray.linalg.approximate_search import RECALL_AT, SAMPLE
from coldray.linalg.neighbour_search import RECALL
from coldray.metrics.names import names_of
from coldray.study.cell import OVERLAP
from coldray.tuning.feature_weights import shares_heading
from coldray.utils.phrases import plural

STATUS = ["donor", "method", "ok", "skipped", "failed", "missing", "reason", "donor_seconds", "method_seconds"]
TUNING = ["donor", "method", "parameter", "value", "cells", "share", "at_edge"]
FEATURES = ["feature", "weight", "lowest", "highest", "left_out"]
CALIBRATION = ["donor", "method", "calibrator", "cells", "log_loss", "brier"]
RELIABILITY = ["donor", "method", "calibrator", "pairs", "predicted", "observed"]
_CONSTANT_BY_DESIGN = ("most_popular",)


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
    """How often each value of each grid was chosen. `at_edge` marks those beyond which it could go on."""
    rows = []
    for entry, frame in _by_entry(cells):
        chosen = [params for params in frame["params"] if params]
        for parameter, values in cells.manifest.entries[entry].grid.items() if chosen else ():
            edges = _edges(values)
            for value in values:
                count = sum(params[parameter] == value for params in chosen)
                rows.append((*cells.entries[entry], parameter, value, count, count / len(chosen), value in edges))
    table = pd.DataFrame(rows, columns=TUNING, dtype=object)
    return table.astype({"cells": int, "share": float, "at_edge": bool})


def _edges(values: list[Any]) -> list[Any]:
    """The lowest and highest of three or more numbers, unless nothing lies beyond them.

    None stands for no limit. Zero is a natural bound, and so is the whole number 1, as a count or a power.
    """
    numbers = [value for value in values if value is not None]
    if len(values) < 3 or not numbers or any(type(value) not in (int, float) for value in numbers):
        return []
    lowest, highest = min(numbers), max(numbers)
    is_natural = lowest == 0 or (lowest == 1 and all(type(value) is int for value in numbers))
    return [*([] if is_natural else [lowest]), *([] if None in values else [highest])]


def mostly_at_edge(tuning: pd.DataFrame) -> pd.DataFrame:
    """The rows of a tuning table whose value is at its grid's edge, and won in half the cells or more."""
    return tuning[tuning["at_edge"] & (tuning["share"] >= 0.5)]


def feature_table(cells: Cells) -> pd.DataFrame:
    """Each feature's share of the similarity of two items, over the splits, and how often it was left out."""
    if not cells.manifest.weighed_features:
        return pd.DataFrame(columns=FEATURES)
    heading = shares_heading(cells.manifest.weighed_features)
    # All the entries of a split are given the same shares.
    shares = np.fmax.reduce([cells.gather(heading, entry) for entry in range(len(cells.entries))], axis=(0, 2))
    if not len(shares := shares[~np.isnan(shares).all(axis=1)]):
        return pd.DataFrame(columns=FEATURES)
    columns = cells.manifest.weighed_features, shares.mean(0), shares.min(0), shares.max(0), (shares == 0).mean(0)
    table = pd.DataFrame(dict(zip(FEATURES, columns, strict=True)))
    return table.sort_values("weight", ascending=False, kind="stable", ignore_index=True)


def constant_warning(cells: Cells, entry: int) -> str:
    """A sentence if an entry tied all candidates in any cell, which shows as earning what a random order earns."""
    if cells.manifest.entries[entry].name in _CONSTANT_BY_DESIGN:
        return ""
    names = names_of(cells.spec.of_unit("user", "item"))
    value, random = (cells.repeats(statistic, entry, metric=names) for statistic in ("value", "random_value"))
    differs = (np.abs(value - random) > 1e-9).any(axis=-1)
    # Without a negative there is no AUC, and every order earns the same.
    could_differ = ~np.isnan((value - random)[..., names.index("auc")])
    if not (count := (could_differ & ~differs).sum()):
        return ""
    return (
        f"The scores of {cells.short_name(entry)} are constant in {count:,} of "
        f"{plural(cells.ok[entry].sum(), 'cell')}, where it is no better than a random order."
    )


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


def is_personal(cells: Cells, entry: int) -> bool:
    """False if an entry is known to give all users the same new items, or nearly."""
    overlap = mean_of_known(cells.gather(OVERLAP, entry).ravel())
    return not (cells.traits(entry).is_rule or overlap > 0.95)


def approximate_warnings(cells: Cells) -> Iterator[str]:
    """A sentence with the lowest recall, if any entry's neighbours were searched approximately."""
    by_entry = {cells.short_name(entry): cells.gather(RECALL, entry) for entry in range(len(cells.entries))}
    if recalls := {name: np.nanmin(own) for name, own in by_entry.items() if not np.isnan(own).all()}:
        yield (
            f"Neighbours were searched approximately for {', '.join(recalls)}. The search found at least "
            f"{min(recalls.values()):.1%} of the {RECALL_AT} nearest, measured on {SAMPLE} test items of each split. "
            "Raise `exact_search_up_to` for an exact one."
        )
