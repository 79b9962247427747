"""The figures that need no background to read: a few labelled bars."""

from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from coldray.ranking.lists import NONE
from coldray.report import plain_words
from coldray.report.colours import BLUE, GREY, INK, RED, SILVER, SKY
from coldray.report.figures.chart import Chart, Frame, entry_label, fitted
from coldray.report.figures.marks import require
from coldray.report.formats import number
from coldray.report.standings import Standings
from coldray.scenarios.launch.figures import beside, launching_of

_LEADERS, _MOST_FEATURES, _ROW = 4, 12, 24
# A change in the whole list beyond this is cut off, since it would dwarf those that a team could accept.
_WIDEST_CHANGE = 0.3


def lead(standings: Standings) -> Chart:
    """The leaders' levels beside the baseline's, each with its gain in per cent."""
    rivals = [one for one in dict.fromkeys([standings.subject, *standings.ranked]) if one != standings.baseline]
    shown = {*rivals[:_LEADERS], standings.baseline}
    rows = standings.summary().dropna(subset="mean")
    require(len(rows := rows[rows.index.isin(shown)]), f"No split has a value of {standings.metric}.")
    labels = [f"{entry_label(standings, entry)}\n{_gain(standings, entry)}".strip() for entry in rows.index]
    frame = Frame(standings, labels, _ROW)
    shipped = (rows.index == standings.best) & (standings.metric == standings.manifest.metric)
    colours = np.where(rows.index == standings.baseline, SILVER, np.where(shipped, BLUE, SKY))
    _bars(frame, rows["mean"], colours)
    legend = _ranges(frame, rows["ci_low"], rows["ci_high"])
    if (random := standings.reduction.random.get(standings.metric)) is not None:
        legend.append(frame.axes.axvline(random, color=GREY, lw=0.8, ls="--", label="a random order"))
    return frame.finish(f"ranking quality ({standings.metric})", legend)


def policies(standings: Standings) -> Chart:
    """What each policy does to the whole list."""
    launching = launching_of(standings)
    tried = {policy: served.change for policy, served in launching.served.items() if policy != NONE}
    change, low, high = np.array(list(tried.values())).T
    require(not np.isnan(change).all(), "The list without new items earns nothing, so there is no per cent of it.")
    labels = [
        f"{plain_words.policy(name, launching.whole.k)}\n{name}: {number(own[0], '+.1%')}"
        for name, own in tried.items()
    ]
    frame = Frame(standings, labels, _ROW)
    _bars(frame, change, np.where(change < 0, RED, BLUE))
    frame.axes.axvline(0, color=INK, lw=0.8)
    legend = _ranges(frame, low, high)
    left, right = frame.axes.get_xlim()
    frame.axes.set_xlim(max(left, -max(_WIDEST_CHANGE, 1.5 * abs(launching.told.change[0]))), right)
    frame.axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=int(right - left < 0.05)))
    return frame.finish("change in the whole list's quality", legend, beside(standings, launching.donor), among=False)


def weights(standings: Standings) -> Chart:
    """Each feature's learnt share of the similarity of two items."""
    rows = standings.reduction.feature_weights
    require(len(rows), "No feature weights were learnt. That takes tuning, and two features or more.")
    note = f"The {_MOST_FEATURES} heaviest of {len(rows)} features" * (len(rows) > _MOST_FEATURES)
    rows = rows.head(_MOST_FEATURES)
    frame = Frame(standings, [fitted(name, 110) for name in rows["feature"]], 17)
    _bars(frame, rows["weight"], [SKY] * len(rows))
    legend = _ranges(frame, rows["lowest"], rows["highest"], "lowest to highest split")
    frame.axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return frame.finish("share of the weight", legend, note, among=False)


def donors(standings: Standings) -> Chart:
    """Each donor's own quality, beside that of a ranking by popularity."""
    rows = standings.reduction.donors
    require(len(rows), "No donor was judged. That takes `tune_donors`.")
    frame = Frame(standings, [fitted(name, 110) for name in rows["donor"]], _ROW)
    _bars(frame, rows["mean"], [SKY] * len(rows))
    marks = frame.axes.plot(rows["popularity"], range(len(rows)), "D", color=INK, label="by popularity")
    legend = [Patch(color=SKY, label="the donor"), *marks]
    return frame.finish(f"{rows['metric'].iloc[0]} on warm items", legend, among=False)


def _gain(standings: Standings, entry: int) -> str:
    if entry == standings.baseline:
        return "the baseline"
    return relative.worded("−")[0] if (relative := standings.relative(entry)) else ""


def _bars(frame: Frame, values: Sequence[float] | np.ndarray, colours: Sequence[str] | np.ndarray) -> None:
    frame.axes.barh(range(len(values)), values, 0.62, color=list(colours))


def _ranges(frame: Frame, low: np.ndarray, high: np.ndarray, label: str = "likely range (95%)") -> list[Artist]:
    """The legend's handle, unless there is no range to draw."""
    if np.isnan(np.asarray(low, float)).all():
        return []
    return [frame.axes.hlines(range(len(low)), low, high, color=INK, lw=1, label=label)]
