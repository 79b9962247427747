"""The figures that need no background to read: a few labelled bars."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from coldray.analysis.stats.decision import Key
from coldray.report.figures.chart import Chart, Frame, entry_label, fitted
from coldray.report.figures.colours import BLUE, GREY, INK, SILVER
from coldray.report.figures.marks import ROW_HEIGHT, draw_references, require
from coldray.report.views.answer import Answer
from coldray.report.views.standings import Standings

_LEADERS, _MOST_FEATURES = 4, 12


def lead(standings: Standings) -> Chart:
    """The leaders' levels beside the baseline's, each with its gain in per cent."""
    known = standings.summary().dropna(subset="mean").index
    rivals = [one for one in dict.fromkeys([standings.chosen, *known]) if one != standings.baseline]
    shown = [entry for entry in known if entry in (*rivals[:_LEADERS], standings.baseline)]
    require(shown, f"No split has a value of {standings.metric}.")
    labels = {entry: entry_label(standings, entry) for entry in shown}
    frame, legend = draw_answer(standings, standings.answer, labels, standings.chosen)
    return frame.finish(f"ranking quality ({standings.metric})", legend)


def draw_answer(
    standings: Standings, answer: Answer[Key], labels: Mapping[Key, str], chosen: Key
) -> tuple[Frame, list[Artist]]:
    """A bar for each label, and the legend. A range is of the paired gain, so it agrees with the words."""

    def gain_in_words(key: Key) -> str:
        if key == answer.baseline:
            return "the one to beat"
        return relative.worded("−")[0] if (relative := answer.relative(key, answer.baseline)) else ""

    frame = Frame(standings, [f"{label}\n{gain_in_words(key)}".strip() for key, label in labels.items()], ROW_HEIGHT)
    levels = np.array([answer.level(key) for key in labels])
    legend = draw_bars(frame, levels, [key == chosen for key in labels])
    margins = np.array(
        [np.nan if key == answer.baseline else answer.gain(key, answer.baseline).margin for key in labels]
    )
    low, high = np.clip([levels - margins, levels + margins], *standings.reduction.overall.bounds(standings.metric))
    legend += draw_ranges(frame, low, high, "likely range of the gain")
    frame.axes.axvline(answer.level(answer.baseline), color=GREY, lw=0.8, ls="--")
    return frame, legend


def weights(standings: Standings) -> Chart:
    """Each feature's learnt share of the similarity of two items."""
    rows = standings.reduction.feature_weights
    require(len(rows), "No feature weights were learnt. That takes tuning, and two features or more.")
    note = f"The {_MOST_FEATURES} heaviest of {len(rows)} features" if len(rows) > _MOST_FEATURES else ""
    rows = rows.head(_MOST_FEATURES)
    frame = Frame(standings, [fitted(name, 110) for name in rows["feature"]], 18)
    draw_bars(frame, rows["weight"])
    legend = draw_ranges(frame, rows["lowest"], rows["highest"], "lowest to highest split")
    frame.axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return frame.finish("share of the weight", legend, note, among=False)


def donors(standings: Standings) -> Chart:
    """Each donor's own quality, beside that of a ranking by popularity."""
    rows = standings.reduction.donors
    require(len(rows), "No donor was judged. That takes `tune_donors`.")
    frame = Frame(standings, [fitted(name, 110) for name in rows["donor"]], ROW_HEIGHT)
    draw_bars(frame, rows["mean"])
    legend = [draw_references(frame, rows["popularity"], "a ranking by popularity")]
    return frame.finish(f"{rows['metric'].iloc[0]} on warm items", legend, among=False)


def draw_bars(frame: Frame, values: Any, is_chosen: Sequence[bool] = ()) -> list[Artist]:
    """The legend's handle, if the verdict's choice is among them."""
    colours = [BLUE if chosen else SILVER for chosen in is_chosen]
    frame.axes.barh(range(len(values)), values, 0.62, color=colours or SILVER)
    return [Patch(color=BLUE, label="chosen")] if BLUE in colours else []


def draw_ranges(frame: Frame, low: np.ndarray, high: np.ndarray, label: str = "likely range (95%)") -> list[Artist]:
    """The legend's handle, unless there is no range to draw."""
    if np.isnan(np.asarray(low, float)).all():
        return []
    return [frame.axes.hlines(range(len(low)), low, high, color=INK, lw=1, label=label)]
