"""The figures that need no background to read: a few labelled bars."""

from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from coldray.report.figures.chart import Chart, Frame, entry_label, fitted
from coldray.report.figures.colours import BLUE, GREY, INK, SILVER, SKY
from coldray.report.figures.marks import require
from coldray.report.views.standings import Standings

_LEADERS, _MOST_FEATURES, ROW_HEIGHT = 4, 12, 24


def lead(standings: Standings) -> Chart:
    """The leaders' levels beside the baseline's, each with its gain in per cent."""
    rivals = [one for one in dict.fromkeys([standings.best, *standings.ranked]) if one != standings.baseline]
    shown = {*rivals[:_LEADERS], standings.baseline}
    rows = standings.summary().dropna(subset="mean")
    require(len(rows := rows[rows.index.isin(shown)]), f"No split has a value of {standings.metric}.")
    labels = [f"{entry_label(standings, entry)}\n{_gain(standings, entry)}".strip() for entry in rows.index]
    frame = Frame(standings, labels, ROW_HEIGHT)
    shipped = (rows.index == standings.best) & (standings.metric == standings.manifest.metric)
    colours = np.where(rows.index == standings.baseline, SILVER, np.where(shipped, BLUE, SKY))
    draw_bars(frame, rows["mean"], colours)
    legend = draw_ranges(frame, rows["ci_low"], rows["ci_high"])
    if (random := standings.reduction.random.get(standings.metric)) is not None:
        legend.append(frame.axes.axvline(random, color=GREY, lw=0.8, ls="--", label="a random order"))
    return frame.finish(f"ranking quality ({standings.metric})", legend)


def weights(standings: Standings) -> Chart:
    """Each feature's learnt share of the similarity of two items."""
    rows = standings.reduction.feature_weights
    require(len(rows), "No feature weights were learnt. That takes tuning, and two features or more.")
    note = f"The {_MOST_FEATURES} heaviest of {len(rows)} features" if len(rows) > _MOST_FEATURES else ""
    rows = rows.head(_MOST_FEATURES)
    frame = Frame(standings, [fitted(name, 110) for name in rows["feature"]], 17)
    draw_bars(frame, rows["weight"], [SKY] * len(rows))
    legend = draw_ranges(frame, rows["lowest"], rows["highest"], "lowest to highest split")
    frame.axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return frame.finish("share of the weight", legend, note, among=False)


def donors(standings: Standings) -> Chart:
    """Each donor's own quality, beside that of a ranking by popularity."""
    rows = standings.reduction.donors
    require(len(rows), "No donor was judged. That takes `tune_donors`.")
    frame = Frame(standings, [fitted(name, 110) for name in rows["donor"]], ROW_HEIGHT)
    draw_bars(frame, rows["mean"], [SKY] * len(rows))
    marks = frame.axes.plot(rows["popularity"], range(len(rows)), "D", color=INK, label="by popularity")
    legend = [Patch(color=SKY, label="the donor"), *marks]
    return frame.finish(f"{rows['metric'].iloc[0]} on warm items", legend, among=False)


def _gain(standings: Standings, entry: int) -> str:
    if entry == standings.baseline:
        return "the baseline"
    return relative.worded("−")[0] if (relative := standings.relative(entry)) else ""


def draw_bars(frame: Frame, values: Sequence[float] | np.ndarray, colours: Sequence[str] | np.ndarray) -> None:
    frame.axes.barh(range(len(values)), values, 0.62, color=list(colours))


def draw_ranges(frame: Frame, low: np.ndarray, high: np.ndarray, label: str = "likely range (95%)") -> list[Artist]:
    """The legend's handle, unless there is no range to draw."""
    if np.isnan(np.asarray(low, float)).all():
        return []
    return [frame.axes.hlines(range(len(low)), low, high, color=INK, lw=1, label=label)]
