"""The figures of a launch."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from coldray.ranking.lists import NONE, RAW
from coldray.report.figures.bars import ROW_HEIGHT, draw_bars, draw_ranges
from coldray.report.figures.chart import Chart, Frame
from coldray.report.figures.colours import BLUE, GREY, INK, RED
from coldray.report.figures.marks import LOOKS, NothingToDraw, beside, looks_of, require
from coldray.report.views.formats import number
from coldray.report.views.standings import Standings
from coldray.scenarios.launch.report import LaunchReport
from coldray.scenarios.launch.summary import LaunchView, policy_in_words

_MOST_DATES = 4
# A change in the whole list beyond this is cut off, since it would dwarf those that a team could accept.
_WIDEST_CHANGE = 0.3


def policies(report: LaunchReport) -> Chart:
    """What each policy does to the whole list."""
    standings, view = report.standings, _view_of(report)
    tried = {policy: served.change for policy, served in view.served.items() if policy != NONE}
    change, low, high = np.array(list(tried.values())).T
    require(not np.isnan(change).all(), "The list without new items earns nothing, so there is no per cent of it.")
    labels = [f"{policy_in_words(name, view.whole.k)}\n{name}: {number(own[0], '+.1%')}" for name, own in tried.items()]
    frame = Frame(standings, labels, ROW_HEIGHT)
    draw_bars(frame, change, np.where(change < 0, RED, BLUE))
    frame.axes.axvline(0, color=INK, lw=0.8)
    legend = draw_ranges(frame, low, high)
    left, right = frame.axes.get_xlim()
    frame.axes.set_xlim(max(left, -max(_WIDEST_CHANGE, 1.5 * abs(view.told.change[0]))), right)
    frame.axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=int(right - left < 0.05)))
    return frame.finish("change in the whole list's quality", legend, beside(standings, view.donor), among=False)


def windows(report: LaunchReport) -> Chart:
    """New items among themselves, in each window."""
    standings = report.standings
    require(standings.manifest.design.moments, "Only a launch on data with times has windows.")
    frame = _over_time(standings)
    legend: list[Artist] = []
    for entry, look in looks_of(standings, standings.featured).items():
        legend += frame.axes.plot(standings.reduction.overall.series(entry, standings.metric).values, **look)
    frame.axes.set(ylabel=standings.metric, ylim=(0, None))
    return frame.finish("start of the window", legend)


def list_windows(report: LaunchReport) -> Chart:
    """What each policy does to the whole list, in each window. `raw` is left out where it would dwarf the others."""
    standings, view = report.standings, _view_of(report)
    require(standings.manifest.design.moments, "Only a launch on data with times has windows.")
    changes = {policy: one.changes for policy, one in view.served.items() if policy != NONE}
    if abs(view.served[RAW].change[0]) > 0.25:
        del changes[RAW]
    frame = _over_time(standings)
    frame.axes.axhline(0, color=INK, lw=0.8)
    legend: list[Artist] = []
    for (policy, change), (colour, marker) in zip(changes.items(), LOOKS, strict=False):
        legend += frame.axes.plot(change, color=colour, marker=marker, label=policy)
    frame.axes.yaxis.set_major_formatter(PercentFormatter(1))
    frame.axes.set_ylabel(f"change in the list's {view.whole.metric}")
    return frame.finish("start of the window", legend, beside(standings, view.donor), among=False)


def trade(report: LaunchReport) -> Chart:
    """Each policy's change in the whole list, against the takers of new items whom it reaches."""
    standings, view = report.standings, _view_of(report)
    frame = Frame(standings)
    frame.axes.axhline(0, color=INK, lw=0.8)
    legend: list[Artist] = []
    policies = [policy for policy in view.served if policy != NONE]
    for policy, (colour, marker) in zip(policies[:3] + policies[3:][-3:], LOOKS, strict=False):
        own, (change, low, high) = view.served[policy], view.served[policy].change
        frame.axes.vlines(own.reach, low, high, color=colour, lw=1)
        legend += frame.axes.plot(own.reach, change, ls="", color=colour, marker=marker, ms=5.5, label=policy)
        if rival := view.of_random.get(policy):
            frame.axes.plot(rival.reach, rival.change[0], ls="", color=colour, marker=marker, ms=5.5, mfc="none")
    if view.of_random:
        legend.append(Line2D([], [], ls="", color=GREY, marker="o", mfc="none", label="random picks"))
    # The costs that a team would accept are small, and that of `raw` often is not.
    frame.axes.set_yscale("symlog", linthresh=0.1, linscale=1.5)
    low, high = frame.axes.get_ylim()
    ticks = [tick for tick in (-1, -0.3, -0.1, -0.05, 0, 0.05, 0.1, 0.3, 1, 3, 10) if low <= tick <= high]
    frame.axes.set_yticks(ticks if len(ticks) > 2 else np.round(np.linspace(low, high, 6)[1:-1], 3))
    frame.axes.minorticks_off()
    frame.axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0 if len(ticks) > 2 else 1))
    frame.axes.xaxis.set_major_formatter(PercentFormatter(1))
    frame.axes.set_ylabel(f"change in the list's {view.whole.metric}")
    return frame.finish("takers of new items reached", legend, beside(standings, view.donor), among=False)


def _view_of(report: LaunchReport) -> LaunchView:
    if report.view is None:
        raise NothingToDraw("The whole list has no result.")
    return report.view


def _over_time(standings: Standings) -> Frame:
    frame, starts = Frame(standings), standings.manifest.design.moments[:-1]
    by_day = len({start[:10] for start in starts}) == len(starts)
    places = range(0, len(starts), -(-len(starts) // _MOST_DATES))
    frame.axes.set_xticks(places, [starts[place][:10] if by_day else starts[place][5:16] for place in places])
    frame.axes.set_xlim(-0.5, len(starts) - 0.5)
    return frame
