"""The figure of an ablation."""

from matplotlib.artist import Artist

from coldray.report.figures.chart import Chart, Frame, fitted
from coldray.report.figures.colours import INK
from coldray.report.figures.marks import draw_intervals, looks_of, require
from coldray.report.views.ablation import NOT_ABLATED, AblationView
from coldray.report.views.standings import Standings

_MOST_FEATURES = 20


def ablation(standings: Standings) -> Chart:
    """The featured entries' paired change without each feature, from the one that the first of them needs most."""
    ablating = AblationView.of(standings)
    require(ablating, NOT_ABLATED)
    assert ablating
    require(ablating.moved, f"No feature was seen to make a difference to the {standings.metric} of these entries.")
    entries = [entry for entry in ablating.moved if entry in standings.featured] or ablating.moved[:1]
    looks, features = looks_of(standings, entries), list(ablating.of_entry(entries[0])["feature"])
    heights = {feature: y for y, feature in enumerate(features[:_MOST_FEATURES])}
    labels = [fitted(name, 110) + "\nand the category" * (name in ablating.ablation.categories) for name in heights]
    frame = Frame(standings, labels, max(24, 6 * len(looks) + 6))
    frame.axes.axvline(0, color=INK, lw=0.8)
    legend: list[Artist] = []
    for place, (entry, look) in enumerate(looks.items()):
        own, offset = ablating.of_entry(entry), (place - (len(looks) - 1) / 2) / (len(looks) + 1)
        own = own.assign(y=own["feature"].map(heights) + offset).dropna(subset="y")
        legend.append(draw_intervals(frame, own, ("gain", "gain_low", "gain_high"), ms=4, **look))
    note = f"The {_MOST_FEATURES} most needed of {len(features)} features" * (len(features) > _MOST_FEATURES)
    return frame.finish(f"change in {standings.metric} without it", legend, note)
