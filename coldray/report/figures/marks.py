"""What several figures draw alike."""

from collections.abc import Mapping, Sequence
from itertools import chain, repeat
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from coldray.errors import InputError
from coldray.report.figures.chart import Chart, Frame, entry_label, fitted
from coldray.report.figures.colours import BLUE, BROWN, GREEN, GREY, INK, OLIVE, ORANGE, PINK, RED, SKY
from coldray.report.views.standings import Standings

Look = dict[str, Any]
CHOSEN: Look = {"color": BLUE, "marker": "*", "ms": 9, "mew": 0.3}
BASELINE: Look = {"color": INK, "marker": "s"}
OTHER: Look = {"color": GREY, "marker": "p", "mfc": "white"}
# For what has a name and no role. Entries take them from the front.
LOOKS: list[Look] = [
    {"color": colour, "marker": marker}
    for colour, marker in zip((ORANGE, GREEN, BROWN, SKY, PINK, OLIVE), "^DvP<>", strict=True)
]
LEGEND_WIDTH, ROW_HEIGHT = 230, 26
LEVEL, GAIN = ("mean", "ci_low", "ci_high"), ("gain", "gain_low", "gain_high")
_DASHES = "-", (0, (3, 2)), (0, (1, 1.6)), (0, (5, 3, 1, 3))
_KINDS_OF_GAIN: dict[str, Look] = {
    "chosen": CHOSEN,
    "better": {"color": GREY, "marker": "o"},
    "unclear": {"color": GREY, "marker": "o", "mfc": "white"},
    "untested": {"color": GREY, "marker": "d", "mfc": "white"},
    "worse": {"color": RED, "marker": "X", "ms": 5.5, "mew": 0.3},
    "baseline": BASELINE,
}


class NothingToDraw(InputError):
    """The study has no data for this figure. The message says why."""


def require(condition: Any, reason: str) -> None:
    if not condition:
        raise NothingToDraw(reason)


def beside(standings: Standings, entry: int, donor: str) -> str:
    """The footnote of a figure that sets an entry beside a donor."""
    return f"{entry_label(standings, entry, LEGEND_WIDTH / 2)} beside {fitted(donor, LEGEND_WIDTH / 2)}"


def entry_frame(standings: Standings, rows: pd.DataFrame) -> Frame:
    labels = [entry_label(standings, entry) for entry in rows.index]
    return Frame(standings, labels, _row_height(labels))


def _row_height(labels: list[str]) -> int:
    if any("\n" in label for label in labels):
        return ROW_HEIGHT
    return 13 if len(labels) > 12 else 18


def looks_of(standings: Standings, entries: Sequence[int], cast: Sequence[int] = ()) -> dict[int, Look]:
    """A colour, marker and label for a few entries, which are the same in every figure of a study.

    A scenario that names more than the featured entries gives all of those as its `cast`, to each of its figures.
    """
    if len(entries) > len(LOOKS):
        raise InputError(f"entries: this figure can tell {len(LOOKS)} entries apart, not {len(entries)}.")
    roles = {standings.baseline: BASELINE, standings.chosen: CHOSEN}
    named = [one for one in dict.fromkeys([*standings.featured, *standings.cheapest, *cast]) if one not in roles]
    looks = dict(zip(named, chain(LOOKS, repeat(OTHER)), strict=False)) | roles

    def label(entry: int) -> str:
        role = " (chosen)" if entry == standings.chosen else " (baseline)" if entry == standings.baseline else ""
        return entry_label(standings, entry, LEGEND_WIDTH - 5 * len(role)) + role

    return {entry: looks[entry] | {"label": label(entry)} for entry in entries}


def draw_lines(frame: Frame, lines: Sequence[tuple[Any, Look]], start: int = 0) -> list[Artist]:
    """Values at x = `start`, `start` + 1 and so on. Each line has its own dashes and shift, so equal ones all show."""
    legend: list[Artist] = []
    for place, (values, look) in enumerate(lines):
        shift = 0.03 * len(values) * (place - (len(lines) - 1) / 2) / max(len(lines) / 2, 1)
        style: Look = {
            "ls": _DASHES[place % len(_DASHES)],
            "lw": 1.3 if place else 2,
            "markevery": 1 + len(values) // 12,
        }
        legend += frame.axes.plot(start + shift + np.arange(len(values)), values, clip_on=False, **style, **look)
    return legend


def draw_references(frame: Frame, values: Any, label: str) -> Artist:
    """A short grey line across each row, and its handle for the legend."""
    y = np.arange(len(values))
    frame.axes.vlines(values, y - 0.45, y + 0.45, color=GREY, lw=1.4, zorder=1.8)
    return Line2D([], [], ls="", marker="|", ms=9, mew=1.4, color=GREY, label=label)


def draw_intervals(frame: Frame, rows: pd.DataFrame, columns: tuple[str, str, str], **look: Any) -> Line2D:
    """Points with their intervals, at the heights in the column `y`."""
    middle, low, high = (rows[column].to_numpy(float) for column in columns)
    frame.axes.hlines(rows["y"], low, high, color=look["color"])
    return frame.axes.plot(middle, rows["y"], ls="", **look)[0]


def forest(standings: Standings, rows: pd.DataFrame, labels: list[str], roles: Mapping[int, str]) -> Chart:
    """A forest plot of gains `with_sides`. `roles` marks some by their index as "chosen" or "baseline"."""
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
    frame = Frame(standings, list(labels), max(ROW_HEIGHT, 6 * len(entries) + 6))
    legend: list[Artist] = []
    for place, (entry, look) in enumerate(looks_of(standings, entries).items()):
        own, offset = rows.loc[[entry]].sort_values("y"), (place - (len(entries) - 1) / 2) / (len(entries) + 1)
        legend.append(draw_intervals(frame, own.assign(y=own["y"] + offset), columns, **look))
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
