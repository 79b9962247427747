"""Several studies as one offline page."""

from contextlib import suppress

from coldray.report.figures.catalogue import draw
from coldray.report.figures.chart import Chart, Frame, entry_label, fitted, styled
from coldray.report.figures.colours import BLUE, GREY, INK, RED
from coldray.report.figures.marks import NothingToDraw, draw_intervals
from coldray.report.html import page
from coldray.report.views.comparison import ComparisonView, entry_name, over


def comparison_page(comparing: ComparisonView) -> str:
    own = {}
    for name, standings in comparing.standings.items():
        with suppress(NothingToDraw):
            own[name] = page.inline(draw(standings, "gains").render("svg"))
    with styled():
        paired = {name: page.inline(_paired_gains(comparing, name).render("svg")) for name in comparing.gains}
    return page.render("comparison.html", comparing=comparing, own=own, paired=paired)


def _paired_gains(comparing: ComparisonView, name: str) -> Chart:
    """A forest plot of one study's gains over its reference."""
    standings, rows = comparing.standings[name], comparing.gains[name]
    labels = [
        f"{entry_label(standings, standings.names.index(entry_name(row)))}\n{fitted(over(row), 130)}".strip()
        for row in rows.itertuples()
    ]
    frame, rows = Frame(standings, labels, 22), rows.assign(y=range(len(rows)))
    frame.axes.axvline(0, color=INK, lw=0.8)
    kinds = {
        1: {"label": "better", "color": BLUE, "marker": "o"},
        0: {"label": "unclear" if rows["p_adjusted"].notna().any() else "untested", "color": GREY, "marker": "o"},
        -1: {"label": "worse", "color": RED, "marker": "X"},
    }
    legend = [
        draw_intervals(frame, own, ("gain", "gain_low", "gain_high"), mfc=None if side else "white", **kinds[side])
        for side, own in rows.groupby("side")
    ]
    return frame.finish(f"gain in {comparing.metric}", legend)
