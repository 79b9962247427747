"""The figures of a warm-up."""

import numpy as np

from coldray.analysis.stats.intervals import Estimate, Series, estimate, estimate_level
from coldray.report.figures.chart import Chart, Frame
from coldray.report.figures.colours import INK
from coldray.report.figures.marks import LOOKS, beside, draw_lines, looks_of, require
from coldray.scenarios.warmup.report import WarmupReport
from coldray.scenarios.warmup.reveal_task import DONOR, HYBRID, METHOD, RANKERS

# From the back, which the entries of a page do not reach.
_LOOKS = {DONOR: LOOKS[-2] | {"label": "refitted donor"}, HYBRID: LOOKS[-1] | {"label": "their mix"}}


def warmup(report: WarmupReport) -> Chart:
    """Content, the refitted donor and their mix, as interactions arrive."""
    levels = {ranker: estimate_level(curve, report.design) for ranker, curve in _curves(report).items()}
    return _over_steps(report, levels, 0, report.curves.metric)


def handover(report: WarmupReport) -> Chart:
    """How far the refitted donor and the mix are ahead of content at each step, with the paired intervals."""
    curves = _curves(report)
    leads = {ranker: estimate(curves[ranker] - curves[METHOD], report.design) for ranker in (DONOR, HYBRID)}
    return _over_steps(report, leads, -1, f"{report.curves.metric} above content's")


def _curves(report: WarmupReport) -> dict[str, Series]:
    require(report.verdict.donor, "The warm-up has no result.")
    return {ranker: report.curves.curve(report.standings.best, report.verdict.donor, ranker) for ranker in RANKERS}


def _over_steps(report: WarmupReport, estimates: dict[str, Estimate], lowest: float, y_label: str) -> Chart:
    """A line in its band for each ranker."""
    frame, steps = Frame(report.standings), report.curves.steps
    places, every = range(len(steps)), -(-len(steps) // 10)
    frame.axes.set(xticks=places[::every], xticklabels=steps[::every], ylabel=y_label)
    frame.axes.axhline(0, color=INK, lw=0.8)
    standings, drawn = report.standings, {name: own for name, own in estimates.items() if not np.isnan(own.mean).all()}
    looks = _LOOKS | {METHOD: looks_of(standings, [standings.best])[standings.best]}
    for ranker, own in drawn.items():
        frame.axes.fill_between(places, *own.interval(lowest, 1), color=looks[ranker]["color"], alpha=0.13, lw=0)
    legend = draw_lines(frame, [(own.mean, looks[ranker]) for ranker, own in drawn.items()])
    return frame.finish(
        "interactions known of each item", legend, beside(standings, standings.best, report.verdict.donor)
    )
