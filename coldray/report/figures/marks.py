"""What several figures draw alike."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from coldray.errors import InputError
from coldray.report.figures.chart import Chart, Frame, entry_label, fitted
from coldray.report.figures.colours import BLUE, GREEN, GREY, INK, ORANGE, PINK, RED, SKY
from coldray.report.views.standings import Standings

LOOKS = list(zip((BLUE, ORANGE, GREEN, PINK, SKY, RED), "o^DvP<", strict=True))
LEGEND_WIDTH, _NOTE_WIDTH = 230, 120
LEVEL, GAIN = ("mean", "ci_low", "ci_high"), ("gain", "gain_low", "gain_high")
_KINDS_OF_GAIN: dict[str, dict[str, Any]] = {
    "ship": {"color": BLUE, "marker": "*", "ms": 9, "mew": 0.3},
    "better": {"color": BLUE, "marker": "o"},
    "unclear": {"color": GREY, "marker": "o", "mfc": "white"},
    "untested": {"color": GREY, "marker": "D", "mfc": "white"},
    "worse": {"color": RED, "marker": "X", "ms": 5.5, "mew": 0.3},
    "baseline": {"color": INK, "marker": "s"},
}


class NothingToDraw(InputError):
    """The study has no data for this figure. The message says why."""


def require(condition: Any, reason: str) -> None:
    if not condition:
        raise NothingToDraw(reason)


def beside(standings: Standings, donor: str) -> str:
    """The footnote of a figure that sets the best entry beside a donor."""
    return f"{entry_label(standings, standings.best, _NOTE_WIDTH)} beside {fitted(donor, _NOTE_WIDTH)}"


def entry_frame(standings: Standings, rows: pd.DataFrame) -> Frame:
    labels = [entry_label(standings, entry) for entry in rows.index]
    return Frame(standings, labels, _row_height(labels))


def _row_height(labels: list[str]) -> int:
    if any("\n" in label for label in labels):
        return 22
    return 12 if len(labels) > 12 else 17


def looks_of(standings: Standings, entries: list[int]) -> dict[int, dict[str, Any]]:
    """A colour, marker and label for each of a few entries. The baseline always looks the same."""
    if len(entries) > len(LOOKS):
        raise InputError(f"entries: this figure can tell {len(LOOKS)} entries apart, not {len(entries)}.")
    looks, result = iter(LOOKS), {}
    for entry in entries:
        if entry == standings.baseline:
            colour, marker, label = INK, "s", f"{entry_label(standings, entry, LEGEND_WIDTH - 45)} (baseline)"
        else:
            (colour, marker), label = next(looks), entry_label(standings, entry, LEGEND_WIDTH)
        result[entry] = {"color": colour, "marker": marker, "label": label}
    return result


def draw_intervals(frame: Frame, rows: pd.DataFrame, columns: tuple[str, str, str], **look: Any) -> Line2D:
    """Points with their intervals, at the heights in the column `y`."""
    middle, low, high = (rows[column].to_numpy(float) for column in columns)
    frame.axes.hlines(rows["y"], low, high, color=look["color"])
    return frame.axes.plot(middle, rows["y"], ls="", **look)[0]


def forest(standings: Standings, rows: pd.DataFrame, labels: list[str], roles: Mapping[int, str]) -> Chart:
    """A forest plot of gains `with_sides`. `roles` marks some by their index as "ship" or "baseline"."""
    kinds = rows["side"].map({1: "better", 0: "unclear", -1: "worse"}).where(rows["p_adjusted"].notna(), "untested")
    rows = rows.assign(y=range(len(rows)), kind=[roles.get(index, kind) for index, kind in kinds.items()])
    frame = Frame(standings, labels, _row_height(labels))
    frame.axes.axvline(0, color=INK, lw=0.8)
    legend = [
        draw_intervals(frame, own, GAIN, label=kind, **look)
        for kind, look in _KINDS_OF_GAIN.items()
        if len(own := rows[rows["kind"] == kind])
    ]
    return frame.finish(f"gain in {standings.metric}", legend)


def grouped(
    standings: Standings, rows: pd.DataFrame, entries: list[int], labels: pd.Series, columns: tuple[str, str, str]
) -> tuple[Frame, list[Artist]]:
    """A few entries' intervals beside each label, and their legend. The labels' index is named for a column."""
    rows = rows.assign(y=labels.index.get_indexer(rows[labels.index.name])).query("y >= 0")
    frame = Frame(standings, list(labels), max(24, 6 * len(entries) + 6))
    legend: list[Artist] = []
    for place, (entry, look) in enumerate(looks_of(standings, entries).items()):
        own, offset = rows.loc[[entry]].sort_values("y"), (place - (len(entries) - 1) / 2) / (len(entries) + 1)
        legend.append(draw_intervals(frame, own.assign(y=own["y"] + offset), columns, ms=4, **look))
    return frame, legend


def logarithmic(frame: Frame, name: str) -> None:
    """A log axis of whole decades, in plain numbers."""
    axis = frame.axes.xaxis if name == "x" else frame.axes.yaxis
    low, high = np.log10(axis.get_data_interval())
    # The margin keeps the first labels of two such axes out of their corner.
    limits = 10 ** (np.floor(low) - 0.15), 10 ** (np.ceil(high) + 0.15)
    frame.axes.set(**{f"{name}scale": "log", f"{name}lim": limits})
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter("{x:g}")
