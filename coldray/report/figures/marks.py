"""What several figures draw alike."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator, NullLocator

from coldray.errors import InputError
from coldray.report.figures.chart import Frame, entry_label, fitted
from coldray.report.figures.colours import BLUE, GREEN, INK, ORANGE, PINK, RED, SKY
from coldray.report.views.standings import Standings

LOOKS = list(zip((BLUE, ORANGE, GREEN, PINK, SKY, RED), "o^DvP<", strict=True))
LEGEND_WIDTH, _NOTE_WIDTH = 230, 120


class NothingToDraw(InputError):
    """The study has no data for this figure. The message says why."""


def require(condition: Any, reason: str) -> None:
    if not condition:
        raise NothingToDraw(reason)


def beside(standings: Standings, donor: str) -> str:
    """The footnote of a figure that sets the report's subject beside a donor."""
    return f"{entry_label(standings, standings.subject, _NOTE_WIDTH)} beside {fitted(donor, _NOTE_WIDTH)}"


def entry_frame(standings: Standings, rows: pd.DataFrame) -> Frame:
    return Frame(standings, [entry_label(standings, entry) for entry in rows.index], 12 if len(rows) > 12 else 17)


def looks_of(standings: Standings, entries: list[int]) -> dict[int, dict[str, Any]]:
    """A colour, marker and label for each of a few entries. The baseline always looks the same."""
    if len(entries) > len(LOOKS):
        raise InputError(f"entries: this figure can tell {len(LOOKS)} entries apart, not {len(entries)}.")
    looks, result = iter(LOOKS), {}
    for entry in entries:
        baseline = entry == standings.baseline
        colour, marker = (INK, "s") if baseline else next(looks)
        label = entry_label(standings, entry, LEGEND_WIDTH - 45 * baseline) + " (baseline)" * baseline
        result[entry] = {"color": colour, "marker": marker, "label": label}
    return result


def draw_intervals(frame: Frame, rows: pd.DataFrame, columns: tuple[str, str, str], **look: Any) -> Line2D:
    """Points with their intervals, at the heights in the column `y`."""
    middle, low, high = (rows[column].to_numpy(float) for column in columns)
    frame.axes.hlines(rows["y"], low, high, color=look["color"])
    return frame.axes.plot(middle, rows["y"], ls="", **look)[0]


def logarithmic(frame: Frame, name: str) -> None:
    """A log axis in plain numbers, wide enough to show at least two of them."""
    frame.axes.set(**{f"{name}scale": "log"})
    axis = getattr(frame.axes, f"{name}axis")
    low, high = axis.get_data_interval()
    margin = max(1.25, np.sqrt(6.5 * low / high))
    low, high = low / margin, high * margin
    frame.axes.set(**{f"{name}lim": (low, high)})
    decades = 10.0 ** np.arange(np.floor(np.log10(low)), np.log10(high))
    ticks = np.outer(decades, (1, 2, 5) if high / low < 150 else (1,)).ravel()
    axis.set_major_locator(FixedLocator(ticks[(low <= ticks) & (ticks <= high)].tolist(), nbins=7))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter("{x:g}")
