"""Several studies as one offline page."""

from contextlib import suppress

from coldray.report.figures.catalogue import draw
from coldray.report.figures.chart import Chart, entry_label, fitted, styled
from coldray.report.figures.marks import NothingToDraw, forest
from coldray.report.html import page
from coldray.report.views.comparison import ComparisonView, entry_name, over


def comparison_page(view: ComparisonView) -> str:
    own = {}
    for name, standings in view.standings.items():
        with suppress(NothingToDraw):
            own[name] = page.inline(draw(standings, "gains").render("svg"))
    with styled():
        paired = {name: page.inline(_paired_gains(view, name).render("svg")) for name in view.gains}
    return page.render("comparison.html", view=view, own=own, paired=paired)


def _paired_gains(view: ComparisonView, name: str) -> Chart:
    """A forest plot of one study's gains over its reference."""
    standings, rows = view.standings[name], view.gains[name]
    labels = [
        f"{entry_label(standings, standings.names.index(entry_name(row)))}\n{fitted(over(row), 130)}".strip()
        for row in rows.itertuples()
    ]
    return forest(standings, rows, labels, {})
