"""The figures of a study. Each is a function of its standings, and raises NothingToDraw if it has no data."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from coldray.analysis.cells import mean_of_known
from coldray.analysis.tables.variance import SOURCES
from coldray.errors import InputError, suggest
from coldray.report.figures import marks
from coldray.report.figures.bars import donors, lead, weights
from coldray.report.figures.chart import Chart, Frame, entry_label, fitted, styled
from coldray.report.figures.colours import GREY, INK, PALE, PURPLES, SILVER
from coldray.report.figures.marks import NothingToDraw, entry_frame, logarithmic, looks_of, require
from coldray.report.scenario_report import scenario_report
from coldray.report.views.ablation import NOT_ABLATED, AblationView
from coldray.report.views.formats import bucket_label
from coldray.report.views.standings import Standings
from coldray.utils.phrases import plural

_MOST_DOTS, _MOST_CATEGORIES, _MOST_FEATURES = 30, 12, 20


def gains(standings: Standings) -> Chart:
    """A forest plot of each entry's paired gain over the baseline."""
    rows = standings.summary().dropna(subset="gain").sort_values("gain", ascending=False, kind="stable")
    rivals = rows.index != standings.baseline
    require(rivals.any(), "A gain needs results of the baseline and of another method on the same split.")
    labels = [entry_label(standings, entry) for entry in rows.index]
    return marks.forest(standings, rows, labels, {standings.baseline: "baseline", standings.chosen: "chosen"})


def splits(standings: Standings) -> Chart:
    """Each entry's values over splits: as dots while they are few, then as quantiles."""
    rows = standings.summary().dropna(subset="mean")
    require(len(rows), f"No split has a value of {standings.metric}.")
    frame, y = entry_frame(standings, rows), np.arange(len(rows))
    values = np.array([standings.reduction.overall.series(entry, standings.metric).values for entry in rows.index])
    axes, count = frame.axes, values.shape[1]
    if count <= _MOST_DOTS:
        heights = y[:, None] + np.linspace(-0.28, 0.28, count + 2)[1:-1]
        dots = axes.plot(values.ravel(), heights.ravel(), ".", ms=5, mew=0, alpha=0.6, color=GREY, label="one split")
        legend: list[Artist] = [*dots]
    else:
        low, lower, upper, high = np.nanquantile(values, [0.05, 0.25, 0.75, 0.95], axis=1)
        legend = [
            axes.hlines(y, low, high, color=GREY, lw=1, label="90% of splits"),
            axes.hlines(y, lower, upper, color=SILVER, lw=6, label="middle half"),
        ]
    legend += axes.plot(rows["mean"], y, "|", color=INK, ms=9, mew=1.2, label="mean")
    return frame.finish(standings.metric, legend)


def buckets(standings: Standings) -> Chart:
    """The metric from tail to head."""
    rows = standings.rows(standings.reduction.parts[0], standings.metric)
    require(len(rows), f"There is no {standings.metric} by bucket.")
    return _by_part(standings, rows, _bucket_labels(rows), standings.metric, ("random", "random order"))


def categories(standings: Standings) -> Chart:
    """The metric in the largest categories."""
    require(standings.manifest.strata.category_names, "The study has no category.")
    rows = standings.rows(standings.reduction.parts[1], standings.metric)
    require(len(rows), f"There is no {standings.metric} by category.")
    sizes = rows.groupby("category")["items"].max().sort_values(ascending=False, kind="stable")
    labels = pd.Series([f"{fitted(name, 110)}\n{plural(items, 'item')}" for name, items in sizes.items()], sizes.index)
    note = f"The {_MOST_CATEGORIES} largest of {len(sizes)} categories" if len(sizes) > _MOST_CATEGORIES else ""
    return _by_part(standings, rows, labels.head(_MOST_CATEGORIES), standings.metric, ("random", "random order"), note)


def exposure(standings: Standings) -> Chart:
    """Each bucket's share of the top-k slots, beside its share of the positives."""
    rows = standings.rows(standings.reduction.parts[0], f"slot_share@{standings.k}")
    reference = "positive_share", "share of the positives"
    return _by_part(standings, rows, _bucket_labels(rows), f"share of the top-{standings.k} slots", reference)


def variance(standings: Standings) -> Chart:
    """The shares of one split's variance, by source."""
    rows = standings.rows(standings.reduction.variance(standings.metric)).dropna(subset="share")
    require(len(rows), f"The variance of {standings.metric} cannot be told apart by source.")
    shares = rows.pivot(columns="source", values="share").loc[rows.index.unique()].fillna(0)
    frame, start = entry_frame(standings, shares), np.zeros(len(shares))
    legend: list[Artist] = []
    for source, colour in zip(SOURCES, PURPLES, strict=True):
        if source in shares:
            frame.axes.barh(range(len(shares)), shares[source], 0.72, start, fc=colour, ec="white", lw=0.5)
            legend.append(Patch(color=colour, label=source))
            start = start + shares[source].to_numpy()
    frame.axes.set(xlim=(0, 1), xticks=[0, 0.5, 1])
    frame.axes.xaxis.set_major_formatter(PercentFormatter(1))
    return frame.finish(f"share of the variance of {standings.metric}", legend)


def seeds(standings: Standings) -> Chart:
    """The gain over the baseline, as it stood after each seed."""
    overall, count = standings.reduction.overall, len(standings.manifest.seeds)
    rivals = [entry for entry in standings.featured if entry != standings.baseline]
    require(standings.manifest.design.relation != "windows", "The seeds only train again, on the same windows.")
    require(count > 1, "Convergence takes at least two seeds.")
    require(rivals and standings.baseline in overall.cells.measured, "Convergence takes the baseline and a rival.")
    frame, base = Frame(standings), overall.repeats(standings.baseline, standings.metric)
    frame.axes.axhline(0, color=INK, lw=0.8)
    lines = []
    for entry, look in looks_of(standings, rivals).items():
        by_seed = mean_of_known((overall.repeats(entry, standings.metric) - base).reshape(count, -1), axis=1)
        lines.append((pd.Series(by_seed).expanding().mean().to_numpy(), look))
    legend = marks.draw_lines(frame, lines, start=1)
    frame.axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    frame.axes.set_ylabel(f"gain in {standings.metric}")
    return frame.finish("seeds so far", legend)


def calibration(standings: Standings) -> Chart:
    """The reliability curves of the leading entry."""
    rows = standings.rows(standings.reduction.calibration[1])
    rows = rows[(rows["calibrator"] != "base_rate") & (rows["observed"] > 0) & (rows["predicted"] > 0)]
    entry = next((entry for entry in [*standings.featured, *rows.index] if entry in rows.index), None)
    if entry is None:
        raise NothingToDraw("Nothing was calibrated. Ask for it with calibration: [platt, isotonic].")
    frame, rows = Frame(standings), rows.loc[[entry]]
    rates = rows[["predicted", "observed"]].to_numpy(float)
    ends = [rates.min() / 1.5, min(rates.max() * 1.5, 1)]
    legend: list[Artist] = [*frame.axes.plot(ends, ends, "--", color=GREY, lw=0.8, label="perfect")]
    for (name, curve), marker in zip(rows.groupby("calibrator", sort=False), "+x", strict=False):
        look: marks.Look = {"color": GREY, "ls": ":"} if marker == "x" else {"color": INK}
        legend += frame.axes.plot(curve["predicted"], curve["observed"], marker=marker, label=name, **look)
    logarithmic(frame, "x")
    logarithmic(frame, "y")
    frame.axes.set_ylabel("observed rate")
    return frame.finish("predicted probability", legend, entry_label(standings, entry, marks.LEGEND_WIDTH))


def time(standings: Standings) -> Chart:
    """Quality against seconds. A line joins the entries that nothing faster beats."""
    status = standings.rows(standings.reduction.status)
    rows = standings.summary().assign(seconds=(status["donor_seconds"] + status["method_seconds"]).clip(lower=1e-4))
    rows = rows.dropna(subset="mean").sort_values("seconds")
    require(len(rows), f"No split has a value of {standings.metric}.")
    front = rows[rows["mean"] > rows["mean"].cummax().shift(fill_value=-np.inf)]
    named = [entry for entry in dict.fromkeys([*standings.featured, *standings.cheapest]) if entry in rows.index]
    named = named[: len(marks.LOOKS)]
    frame, others = Frame(standings), rows.drop(named)
    frame.axes.step(front["seconds"], front["mean"], where="post", color=PALE, lw=2)
    legend: list[Artist] = []
    for entry, look in looks_of(standings, named).items():
        legend += frame.axes.plot(*rows.loc[entry, ["seconds", "mean"]], ls="", zorder=3, **look)
    if len(others):
        legend += frame.axes.plot(others["seconds"], others["mean"], ls="", label="others", **marks.OTHER)
    logarithmic(frame, "x")
    frame.axes.set_ylabel(standings.metric)
    return frame.finish("seconds per split, the donor's included", legend)


def ablation(standings: Standings) -> Chart:
    """The featured entries' paired change without each feature, from the one that the first of them needs most."""
    if (view := AblationView.of(standings)) is None:
        raise NothingToDraw(NOT_ABLATED)
    require(view.moved, f"No feature was seen to make a difference to the {standings.metric} of these entries.")
    entries = [entry for entry in view.moved if entry in standings.featured] or view.moved[:1]
    features = pd.Index(view.of_entry(entries[0])["feature"])
    labels = [
        fitted(name, 110) + ("\nand the category" if name in view.ablation.categories else "") for name in features
    ]
    frame, legend = marks.grouped(
        standings, view.rows, entries, pd.Series(labels, features)[:_MOST_FEATURES], marks.GAIN
    )
    frame.axes.axvline(0, color=INK, lw=0.8)
    note = f"The {_MOST_FEATURES} most needed of {len(features)} features" if len(features) > _MOST_FEATURES else ""
    return frame.finish(f"change in {standings.metric} without it", legend, note)


FIGURES: dict[str, Callable[[Standings], Chart]] = {
    figure.__name__: figure
    for figure in (
        *(lead, gains, splits, buckets, categories, exposure, variance),
        *(seeds, calibration, time, ablation, weights, donors),
    )
}


def draw_all(standings: Standings) -> dict[str, Chart]:
    """By name, each figure that the study has data for."""
    charts = {}
    for name in [*FIGURES, *scenario_report(standings).figures]:
        with suppress(NothingToDraw):
            charts[name] = draw(standings, name)
    return charts


def draw(standings: Standings, name: str) -> Chart:
    """Draw a figure that every study has, or one of its scenario, in the report's style."""
    scenario = scenario_report(standings)
    if name not in (known := [*FIGURES, *scenario.figures]):
        raise InputError(f"This study has no figure {name!r}. {suggest(name, known)}")
    require(standings.ranked, "No cell has a result.")
    with styled():
        return FIGURES[name](standings) if name in FIGURES else scenario.figures[name](scenario)


def _bucket_labels(rows: pd.DataFrame) -> pd.Series:
    sizes = rows.groupby("bucket", sort=False)["items"].max()
    labels = [f"{bucket_label(name)}\n{plural(items, 'item')}" for name, items in sizes.items()]
    return pd.Series(labels, sizes.index)


def _by_part(
    standings: Standings,
    rows: pd.DataFrame,
    labels: pd.Series,
    x_label: str,
    reference: tuple[str, str],
    note: str = "",
) -> Chart:
    """The featured entries in each bucket or category of `labels`, beside a reference column and its label."""
    labels = labels[labels.index.isin(rows.dropna(subset="mean")[labels.index.name])]
    require(len(labels), f"No part has a value of {x_label}.")
    frame, legend = marks.grouped(standings, rows, standings.featured, labels, marks.LEVEL)
    level = rows.groupby(labels.index.name)[reference[0]].mean()[labels.index]
    legend.append(marks.draw_references(frame, level, reference[1]))
    if reference[0] == "positive_share":
        frame.axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return frame.finish(x_label, legend, note)
