"""The figures of a warm-up."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist

from coldray.analysis.stats.intervals import estimate, estimate_level
from coldray.report.figures.chart import Chart, Frame
from coldray.report.figures.colours import INK
from coldray.report.figures.marks import LOOKS, beside, require
from coldray.report.views.standings import Standings
from coldray.scenarios.warmup.findings import WarmupCurves
from coldray.scenarios.warmup.report import WarmupReport
from coldray.scenarios.warmup.reveal_task import DONOR, HYBRID, METHOD

_RANKERS: dict[str, dict[str, Any]] = {
    ranker: {"label": label, "color": colour, "marker": marker}
    for ranker, label, (colour, marker) in zip(
        (METHOD, DONOR, HYBRID), ("content", "refitted donor", "their mix"), LOOKS, strict=False
    )
}


def warmup(report: WarmupReport) -> Chart:
    """Content, the refitted donor and their mix, as interactions arrive."""
    standings, curves, donor = report.standings, report.curves, report.verdict.donor
    require(donor, "The warm-up has no result.")
    frame, places = _over_steps(standings, curves), np.arange(len(curves.steps))
    legend: list[Artist] = []
    for ranker, look in _RANKERS.items():
        level = estimate_level(curves.curve(standings.subject, donor, ranker), standings.manifest.design)
        if not np.isnan(level.mean).all():
            frame.axes.fill_between(places, *level.interval(0, 1), color=look["color"], alpha=0.13, lw=0)
            legend += frame.axes.plot(places, level.mean, **look)
    frame.axes.set(ylabel=curves.metric, ylim=(0, None))
    return frame.finish("interactions known of each item", legend, beside(standings, donor))


def handover(report: WarmupReport) -> Chart:
    """How far the refitted donor and the mix are ahead of content at each step, with the paired intervals."""
    standings, curves, donor = report.standings, report.curves, report.verdict.donor
    require(donor, "The warm-up has no result.")
    frame, content = _over_steps(standings, curves), curves.curve(standings.subject, donor, METHOD)
    frame.axes.axhline(0, color=INK, lw=0.8)
    legend: list[Artist] = []
    for place, (ranker, look) in enumerate(list(_RANKERS.items())[1:]):
        ahead = estimate(curves.curve(standings.subject, donor, ranker) - content, standings.manifest.design)
        if not np.isnan(ahead.mean).all():
            steps = np.arange(len(curves.steps)) + 0.12 * (place - 0.5)
            frame.axes.vlines(steps, *ahead.interval(-1, 1), color=look["color"], lw=1)
            legend += frame.axes.plot(steps, ahead.mean, **look)
    frame.axes.set_ylabel(f"{curves.metric} above content's")
    return frame.finish("interactions known of each item", legend, beside(standings, donor))


def _over_steps(standings: Standings, curves: WarmupCurves) -> Frame:
    frame, every = Frame(standings), -(-len(curves.steps) // 10)
    frame.axes.set_xticks(range(0, len(curves.steps), every), list(map(str, curves.steps[::every])))
    return frame
