"""The figures of a launch."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from coldray.analysis.cells import mean_of_known
from coldray.analysis.stats.intervals import estimate_level
from coldray.ranking.lists import NONE
from coldray.report.figures.bars import ROW_HEIGHT, draw_bars, draw_ranges
from coldray.report.figures.chart import Chart, Frame, entry_label, fitted
from coldray.report.figures.colours import BLUE, GREY, INK, RED, SILVER, SKY
from coldray.report.figures.marks import LEGEND_WIDTH, LOOKS, NothingToDraw, looks_of, require
from coldray.report.views.formats import number
from coldray.report.views.standings import Standings
from coldray.scenarios.launch.report import LaunchReport
from coldray.scenarios.launch.summary import LaunchView, policy_in_words

_MOST_DATES, _NAME_WIDTH = 4, 120
# An age that fewer visits took is not drawn.
_FEW_VISITS = 10
_SHORT_AGES = "< 1 h", "< 1 d", "< 7 d", "< 30 d", "< 1 y", "older"


def lists(report: LaunchReport) -> Chart:
    """The leading whole lists beside the simple ones."""
    view = _view_of(report)
    whole, rows = view.whole, view.shown
    levels = [estimate_level(whole.series(row), whole.design) for row in rows]
    labels = [fitted(view.name(row), 2 * _NAME_WIDTH).replace(" under ", "\nunder ").split("\n") for row in rows]
    frame = Frame(
        report.standings, ["\n".join(fitted(line, _NAME_WIDTH) for line in own) for own in labels], ROW_HEIGHT
    )
    colours = [BLUE if row == view.winner else SILVER if row in whole.simple else SKY for row in rows]
    draw_bars(frame, [level.mean for level in levels], colours)
    legend = draw_ranges(frame, *np.array([level.interval(0, 1) for level in levels]).T)
    kinds = {"to ship": BLUE, "no cold-start method": SILVER}
    legend += [Patch(color=colour, label=label) for label, colour in kinds.items() if colour in colours]
    return frame.finish(f"quality of the whole list ({whole.metric})", legend, among=False)


def age(report: LaunchReport) -> Chart:
    """The quality of new items among themselves against their age: for content, the rules and `live`."""
    standings, view = report.standings, _view_of(report)
    findings, by_entry = view.findings, view.findings.breakdown.of_new_items
    require(by_entry, "Only a launch that replays visits knows the items' ages.")
    by_name = {standings.manifest.entries[entry].name: entry for entry in reversed(standings.ranked)}
    wanted = by_name.get("live"), findings.best_by_content, by_name.get("newest"), by_name.get("trending")
    ages = [place for place, (by, _) in enumerate(findings.breakdown.parts) if by == "age"]
    visits = np.nansum(next(iter(by_entry.values())).part_visits, axis=0)[ages]
    shown = np.flatnonzero(visits >= min(_FEW_VISITS, visits.max()))
    frame = Frame(standings)
    legend: list[Artist] = []
    for entry, look in looks_of(
        standings, [entry for entry in wanted if entry is not None and entry in by_entry]
    ).items():
        means = mean_of_known(by_entry[entry].parts.values)[ages, view.whole.at[1]]
        legend += frame.axes.plot(means[shown], **look)
    frame.axes.set_xticks(range(len(shown)), [_SHORT_AGES[place] for place in shown])
    frame.axes.set(ylabel=view.whole.metric, ylim=(0, None), xlim=(-0.5, len(shown) - 0.5))
    return frame.finish("age of the item that was taken", legend)


def policies(report: LaunchReport) -> Chart:
    """What each policy does to a donor's list."""
    standings, view = report.standings, _view_of(report)
    tried = {policy: served.change for policy, served in view.served.items() if policy != NONE}
    change, low, high = np.array(list(tried.values())).T
    require(not np.isnan(change).all(), "The list without new items earns nothing, so there is no per cent of it.")
    labels = [f"{policy_in_words(name, view.whole.k)}\n{name}: {number(own[0], '+.1%')}" for name, own in tried.items()]
    frame = Frame(standings, labels, ROW_HEIGHT)
    draw_bars(frame, change, np.where(change < 0, RED, BLUE))
    frame.axes.axvline(0, color=INK, lw=0.8)
    legend = draw_ranges(frame, low, high)
    frame.axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=int(np.ptp(frame.axes.get_xlim()) < 0.05)))
    return frame.finish("change in the donor's list", legend, _beside(report), among=False)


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
    """The whole list in each window: the one that wins or comes closest, and the simple ones."""
    standings, view = report.standings, _view_of(report)
    require(standings.manifest.design.moments, "Only a launch on data with times has windows.")
    frame = _over_time(standings)
    legend: list[Artist] = []
    rows = [row for row in dict.fromkeys([view.rival, *view.whole.simple]) if row in view.whole.results]
    for row, look in zip(rows, LOOKS, strict=False):
        colour, marker = (INK, "s") if row == view.simple else look
        label = fitted(view.name(row), LEGEND_WIDTH)
        legend += frame.axes.plot(view.whole.series(row).values, color=colour, marker=marker, label=label)
    frame.axes.set(ylabel=view.whole.metric, ylim=(0, None))
    return frame.finish("start of the window", legend, among=False)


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
    ticks = [tick for tick in (-1, -0.1, 0, 0.1, 1, 10, 100, 1_000) if low <= tick <= high]
    frame.axes.set_yticks(ticks if len(ticks) > 2 else np.round(np.linspace(low, high, 6)[1:-1], 3))
    frame.axes.minorticks_off()
    frame.axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0 if len(ticks) > 2 else 1))
    frame.axes.xaxis.set_major_formatter(PercentFormatter(1))
    frame.axes.set_ylabel(f"change in the list's {view.whole.metric}")
    return frame.finish("takers of new items reached", legend, _beside(report), among=False)


def _beside(report: LaunchReport) -> str:
    """The footnote of a figure that sets the rival's entry beside its donor."""
    view = _view_of(report)
    return f"{entry_label(report.standings, view.entry, _NAME_WIDTH)} beside {fitted(view.donor, _NAME_WIDTH)}"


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
