"""The figures that only a launch or a warm-up has."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from coldray.analysis.stats.intervals import estimate, estimate_level
from coldray.ranking.lists import NONE, RAW
from coldray.report.colours import GREY, INK
from coldray.report.figures.chart import Chart, Frame, entry_label, fitted
from coldray.report.figures.marks import LOOKS, looks_of, require
from coldray.report.standings import Standings
from coldray.scenarios.launch.report import Launching
from coldray.scenarios.warmup.findings import WarmupCurves
from coldray.scenarios.warmup.reveal_task import DONOR, HYBRID, METHOD

_NOTE_WIDTH, _MOST_DATES = 120, 4
_RANKERS: dict[str, dict[str, Any]] = {
    ranker: {"label": label, "color": colour, "marker": marker}
    for ranker, label, (colour, marker) in zip(
        (METHOD, DONOR, HYBRID), ("content", "refitted donor", "their mix"), LOOKS, strict=False
    )
}


def windows(standings: Standings) -> Chart:
    """New items among themselves, in each window."""
    require(standings.manifest.design.moments, "Only a launch on data with times has windows.")
    frame = _over_time(standings)
    legend: list[Artist] = []
    for entry, look in looks_of(standings, standings.featured).items():
        legend += frame.axes.plot(standings.reduction.overall.series(entry, standings.metric).values, **look)
    frame.axes.set(ylabel=standings.metric, ylim=(0, None))
    return frame.finish("start of the window", legend)


def list_windows(standings: Standings) -> Chart:
    """What each policy does to the whole list, in each window. `raw` is left out where it would dwarf the others."""
    launching = launching_of(standings)
    require(standings.manifest.design.moments, "Only a launch on data with times has windows.")
    changes = {policy: one.changes for policy, one in launching.served.items() if policy != NONE}
    if abs(launching.served[RAW].change[0]) > 0.25:
        del changes[RAW]
    frame = _over_time(standings)
    frame.axes.axhline(0, color=INK, lw=0.8)
    legend: list[Artist] = []
    for (policy, change), (colour, marker) in zip(changes.items(), LOOKS, strict=False):
        legend += frame.axes.plot(change, color=colour, marker=marker, label=policy)
    frame.axes.yaxis.set_major_formatter(PercentFormatter(1))
    frame.axes.set_ylabel(f"change in the list's {launching.whole.metric}")
    return frame.finish("start of the window", legend, beside(standings, launching.donor), among=False)


def trade(standings: Standings) -> Chart:
    """Each policy's change in the whole list, against the takers of new items whom it reaches."""
    launching = launching_of(standings)
    frame = Frame(standings)
    frame.axes.axhline(0, color=INK, lw=0.8)
    legend: list[Artist] = []
    policies = [policy for policy in launching.served if policy != NONE]
    for policy, (colour, marker) in zip(policies[:3] + policies[3:][-3:], LOOKS, strict=False):
        own, (change, low, high) = launching.served[policy], launching.served[policy].change
        frame.axes.vlines(own.reach, low, high, color=colour, lw=1)
        legend += frame.axes.plot(own.reach, change, ls="", color=colour, marker=marker, ms=5.5, label=policy)
        if rival := launching.rival.get(policy):
            frame.axes.plot(rival.reach, rival.change[0], ls="", color=colour, marker=marker, ms=5.5, mfc="none")
    if launching.rival:
        legend.append(Line2D([], [], ls="", color=GREY, marker="o", mfc="none", label="random picks"))
    # The costs that a team would accept are small, and that of `raw` often is not.
    frame.axes.set_yscale("symlog", linthresh=0.1, linscale=1.5)
    low, high = frame.axes.get_ylim()
    ticks = [tick for tick in (-1, -0.3, -0.1, -0.05, 0, 0.05, 0.1, 0.3, 1, 3, 10) if low <= tick <= high]
    frame.axes.set_yticks(ticks if len(ticks) > 2 else np.round(np.linspace(low, high, 6)[1:-1], 3))
    frame.axes.minorticks_off()
    frame.axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0 if len(ticks) > 2 else 1))
    frame.axes.xaxis.set_major_formatter(PercentFormatter(1))
    frame.axes.set_ylabel(f"change in the list's {launching.whole.metric}")
    return frame.finish("takers of new items reached", legend, beside(standings, launching.donor), among=False)


def warmup(standings: Standings) -> Chart:
    """Content, the refitted donor and their mix, as interactions arrive."""
    warming, donor = _warming_of(standings)
    frame, places = _over_steps(standings, warming), np.arange(len(warming.steps))
    legend: list[Artist] = []
    for ranker, look in _RANKERS.items():
        level = estimate_level(warming.curve(standings.told, donor, ranker), standings.manifest.design)
        if not np.isnan(level.mean).all():
            frame.axes.fill_between(places, *level.interval(0, 1), color=look["color"], alpha=0.13, lw=0)
            legend += frame.axes.plot(places, level.mean, **look)
    frame.axes.set(ylabel=warming.metric, ylim=(0, None))
    return frame.finish("interactions known of each item", legend, beside(standings, donor))


def handover(standings: Standings) -> Chart:
    """How far the refitted donor and the mix are ahead of content at each step, with the paired intervals."""
    warming, donor = _warming_of(standings)
    frame, content = _over_steps(standings, warming), warming.curve(standings.told, donor, METHOD)
    frame.axes.axhline(0, color=INK, lw=0.8)
    legend: list[Artist] = []
    for place, (ranker, look) in enumerate(list(_RANKERS.items())[1:]):
        ahead = estimate(warming.curve(standings.told, donor, ranker) - content, standings.manifest.design)
        if not np.isnan(ahead.mean).all():
            steps = np.arange(len(warming.steps)) + 0.12 * (place - 0.5)
            frame.axes.vlines(steps, *ahead.interval(-1, 1), color=look["color"], lw=1)
            legend += frame.axes.plot(steps, ahead.mean, **look)
    frame.axes.set_ylabel(f"{warming.metric} above content's")
    return frame.finish("interactions known of each item", legend, beside(standings, donor))


def _warming_of(standings: Standings) -> tuple[WarmupCurves, str]:
    warming, donor = standings.reduction.warming, getattr(standings.reduction.verdict, "donor", "")
    require(warming and donor, "Only a warm-up has these curves.")
    assert warming
    return warming, donor


def _over_steps(standings: Standings, warming: WarmupCurves) -> Frame:
    frame, every = Frame(standings), -(-len(warming.steps) // 10)
    frame.axes.set_xticks(range(0, len(warming.steps), every), list(map(str, warming.steps[::every])))
    return frame


def launching_of(standings: Standings) -> Launching:
    launching = Launching.of(standings.reduction)
    require(launching, "Only a launch has a whole list.")
    assert launching
    return launching


def _over_time(standings: Standings) -> Frame:
    frame, starts = Frame(standings), standings.manifest.design.moments[:-1]
    by_day = len({start[:10] for start in starts}) == len(starts)
    places = range(0, len(starts), -(-len(starts) // _MOST_DATES))
    frame.axes.set_xticks(places, [starts[place][:10] if by_day else starts[place][5:16] for place in places])
    frame.axes.set_xlim(-0.5, len(starts) - 0.5)
    return frame


def beside(standings: Standings, donor: str) -> str:
    return f"{entry_label(standings, standings.told, _NOTE_WIDTH)} beside {fitted(donor, _NOTE_WIDTH)}"
