"""The figures of a launch."""

import numpy as np
from matplotlib.ticker import PercentFormatter

from coldray.analysis.cells import mean_of_known
from coldray.plugins.entries import NO_DONOR
from coldray.ranking.lists import NONE
from coldray.report.figures.bars import draw_answer, draw_bars, draw_ranges
from coldray.report.figures.chart import Chart, Frame, fitted
from coldray.report.figures.colours import INK
from coldray.report.figures.marks import (
    CHOSEN,
    LEGEND_WIDTH,
    OTHER,
    ROW_HEIGHT,
    Look,
    NothingToDraw,
    beside,
    draw_lines,
    draw_references,
    looks_of,
    require,
)
from coldray.report.views.formats import number
from coldray.report.views.standings import Standings
from coldray.scenarios.launch.list_results import ListRow
from coldray.scenarios.launch.report import LaunchReport
from coldray.scenarios.launch.view import LaunchView, policy_in_words

_MOST_DATES, _NAME_WIDTH = 3, 150
# An age that fewer visits took is not drawn.
_FEW_VISITS = 10
_SHORT_AGES = "< 1 h", "< 1 d", "< 7 d", "< 30 d", "< 1 y", "older"


def lists(report: LaunchReport) -> Chart:
    """The whole list that wins or comes closest, beside the simple ones."""
    view = _view_of(report)
    rows = [row for row in view.shown if row == view.rival or row in view.whole.simple]
    labels = {row: fitted(view.name(row), _NAME_WIDTH) for row in rows}
    frame, legend = draw_answer(report.standings, view.answer, labels, view.winner)
    return frame.finish(f"quality of the whole list ({view.whole.metric})", legend, among=False)


def age(report: LaunchReport) -> Chart:
    """The quality of new items among themselves against their age: for content, the rules and `live`."""
    standings, view = report.standings, _view_of(report)
    findings, by_entry = view.findings, view.findings.breakdown.of_new_items
    require(by_entry, "Only a launch that replays visits knows the items' ages.")
    ages = [place for place, (by, _) in enumerate(findings.breakdown.parts) if by == "age"]
    visits = np.nansum(next(iter(by_entry.values())).part_visits, axis=0)[ages]
    shown = np.flatnonzero(visits >= min(_FEW_VISITS, visits.max()))
    frame = Frame(standings)
    cast = _cast(report)
    looks = looks_of(standings, [entry for entry in cast if entry in by_entry], cast)
    means = {entry: mean_of_known(by_entry[entry].parts.values)[ages, view.whole.at[1]] for entry in looks}
    legend = draw_lines(frame, [(means[entry][shown], look) for entry, look in looks.items()])
    frame.axes.set_xticks(range(len(shown)), [_SHORT_AGES[place] for place in shown])
    frame.axes.set(ylabel=view.whole.metric, ylim=(0, None), xlim=(-0.5, len(shown) - 0.5))
    return frame.finish("age of the item that was taken", legend)


def policies(report: LaunchReport) -> Chart:
    """What each policy does to a donor's list."""
    view = _view_of(report)
    frame, tried, is_chosen = _by_policy(report)
    change, low, high = np.array([view.served[policy].change for policy in tried]).T
    require(not np.isnan(change).all(), "The list without new items earns nothing, so there is no per cent of it.")
    legend = draw_bars(frame, change, is_chosen) + draw_ranges(frame, low, high)
    frame.axes.axvline(0, color=INK, lw=0.8)
    frame.axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=int(np.ptp(frame.axes.get_xlim()) < 0.05)))
    return frame.finish(
        "change in the donor's list", legend, beside(report.standings, view.entry, view.donor), among=False
    )


def trade(report: LaunchReport) -> Chart:
    """The takers of new items whom each policy reaches, beside its change in the whole list."""
    view = _view_of(report)
    frame, tried, is_chosen = _by_policy(report)
    legend = draw_bars(frame, [view.served[policy].reach for policy in tried], is_chosen)
    if view.of_random:
        reach = [view.of_random[policy].reach if policy in view.of_random else np.nan for policy in tried]
        legend.append(draw_references(frame, reach, "with random scores"))
    frame.axes.xaxis.set_major_formatter(PercentFormatter(1))
    return frame.finish(
        "takers of new items reached", legend, beside(report.standings, view.entry, view.donor), among=False
    )


def windows(report: LaunchReport) -> Chart:
    """New items among themselves, in each window."""
    standings, looks = report.standings, looks_of(report.standings, report.standings.featured)
    lines = [(standings.answer.series(entry).values, look) for entry, look in looks.items()]
    return _over_time(standings, lines, standings.metric, among=True)


def list_windows(report: LaunchReport) -> Chart:
    """The whole list in each window: the one that wins or comes closest, and the best simple one."""
    standings, view = report.standings, _view_of(report)

    def look(row: ListRow) -> Look:
        if row == view.winner:
            return CHOSEN | {"label": f"{fitted(view.name(row), LEGEND_WIDTH - 45)} (chosen)"}
        if row.donor == NO_DONOR or view.name(row) == standings.named(row.entry):
            return looks_of(standings, [row.entry], _cast(report))[row.entry]
        return OTHER | {"label": fitted(view.name(row), LEGEND_WIDTH)}

    rows = [row for row in dict.fromkeys([view.winner, view.rival, view.simple]) if row in view.whole.results]
    lines = [(view.whole.series(row).values, look(row)) for row in rows]
    return _over_time(standings, lines, view.whole.metric, among=False)


def _cast(report: LaunchReport) -> list[int]:
    """The entries that a launch's own figures name: the choice, `live`, the best by content, the rules."""
    standings, view = report.standings, _view_of(report)
    by_name = {standings.manifest.entries[entry].name: entry for entry in [*reversed(standings.ranked), view.entry]}
    wanted = by_name.get("live"), view.findings.best_by_content, by_name.get("newest"), by_name.get("trending")
    return [entry for entry in dict.fromkeys([standings.chosen, *wanted]) if entry is not None]


def _by_policy(report: LaunchReport) -> tuple[Frame, list[str], list[bool]]:
    """A row for each policy that shows new items, those policies, and whether each is the verdict's."""
    view = _view_of(report)
    changes = {policy: number(served.change[0], "+.1%") for policy, served in view.served.items() if policy != NONE}
    require(changes, "No policy has a result.")
    labels = [f"{policy_in_words(policy, view.whole.k)}\n{policy}: {change}" for policy, change in changes.items()]
    is_chosen = [view.rival._replace(policy=policy) == view.winner for policy in changes]
    return Frame(report.standings, labels, ROW_HEIGHT), list(changes), is_chosen


def _view_of(report: LaunchReport) -> LaunchView:
    if report.view is None:
        raise NothingToDraw("The whole list has no result.")
    return report.view


def _over_time(standings: Standings, lines: list[tuple[np.ndarray, Look]], metric: str, *, among: bool) -> Chart:
    require(starts := standings.manifest.design.moments[:-1], "Only a launch on data with times has windows.")
    frame = Frame(standings)
    legend = draw_lines(frame, lines)
    by_day = len({start[:10] for start in starts}) == len(starts)
    step = -(-len(starts) // _MOST_DATES)
    # A date at the very left would run into the other axis's zero.
    places = range(step // 2, len(starts), step)
    frame.axes.set_xticks(places, [starts[place][:10] if by_day else starts[place][5:16] for place in places])
    frame.axes.set(xlim=(-0.5, len(starts) - 0.5), ylabel=metric, ylim=(0, None))
    return frame.finish("start of the window", legend, among=among)
