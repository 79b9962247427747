"""Tables of results as text, ready to be set in HTML, LaTeX or Markdown."""

import inspect
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from coldray.analysis.tables.donors import point_text
from coldray.analysis.tables.runs import mostly_at_edge
from coldray.analysis.tables.variance import SOURCES
from coldray.metrics.metric import Unit
from coldray.metrics.names import find_metric
from coldray.report.views.formats import UNKNOWN, bucket_label, interval, number
from coldray.report.views.standings import Standings
from coldray.utils.default_metric import DEFAULT_METRIC

MARKS = "↑ and ↓: significantly above and below the baseline (two-sided, 5%, Holm-adjusted within each metric)."


@dataclass(frozen=True)
class Value:
    """`side` is 1 or -1 for a significant difference from the baseline. `detail` is set small."""

    text: str
    side: int = 0
    bold: bool = False
    detail: str = ""


@dataclass(frozen=True)
class TextTable:
    """A table as text. The first value of each row names it."""

    header: list[str]
    rows: list[list[Value]]

    @classmethod
    def of_texts(cls, header: list[str], rows: list[list[str]]) -> "TextTable":
        return cls(header, [list(map(Value, row)) for row in rows])


ByEntry = Mapping[int, Value]


def leaderboard(standings: Standings) -> TextTable:
    """The study's metric: each entry's level and gain, with intervals."""
    p = {place.entry: Value(place.p or UNKNOWN) for place in standings.leaderboard}
    levels = standings.metric, _means(standings, standings.metric, detailed=True)
    shares = {entry: found.worded("−") for entry in standings.ranked if (found := standings.relative(entry))}
    per_cent = [("in per cent", {entry: Value(gain, detail=span) for entry, (gain, span) in shares.items()})]
    return _table(standings, [levels, *_gains(standings), *per_cent * bool(shares), ("adjusted p", p)])


def _metrics_table(standings: Standings, metrics: Sequence[str]) -> TextTable:
    """Means of several metrics, each with its interval as the detail."""
    return _table(standings, [(metric, _means(standings, metric, detailed=True)) for metric in metrics])


def paper_table(standings: Standings, metrics: Sequence[str] | None = None) -> TextTable:
    """Means of several metrics, and the gain in the study's own with its interval."""
    usual = [standings.metric, f"recall@{standings.k}", "auc"]
    names = dict.fromkeys(usual if metrics is None else metrics)
    gains = _gains(standings, f"gain in {standings.metric}")
    return _table(standings, [*((metric, _means(standings, metric)) for metric in names), *gains])


def user_tables(standings: Standings) -> dict[str, TextTable]:
    """Every per-user metric by title, starting with the cutoff of the study's metric."""
    by_k = {f"Top {k}": _metrics_table(standings, _names(standings, "user", k)) for k in _ks(standings)}
    whole = _metrics_table(standings, [*_names(standings, "user"), "rela_impr", *_names(standings, "split")])
    return by_k | {"The whole ranking": whole}


def item_tables(standings: Standings) -> dict[str, TextTable]:
    """Every item-side metric by title, weighted to the study's target."""
    return {
        f"Top {k}": _metrics_table(standings, _names(standings, "item", k) + _names(standings, "item"))
        for k in _ks(standings)
    }


def exposure_tables(standings: Standings) -> dict[str, TextTable]:
    """Coverage, Gini and each bucket's share of the slots by title, under a row of the shares of positives."""
    tables = {}
    for k in _ks(standings):
        by_bucket = standings.rows(standings.reduction.parts[0], f"slot_share@{k}").groupby("bucket", sort=False)
        columns = [(name, _means(standings, name, detailed=True)) for name in _names(standings, "split", k)]
        table = _table(
            standings, columns + [(bucket_label(name), _numbers(rows["mean"], ".1%")) for name, rows in by_bucket]
        )
        positives = [Value(number(share, ".1%"), bold=True) for share in by_bucket["positive_share"].mean()]
        reference = [Value("share of the positives", bold=True), *[Value("")] * len(columns), *positives]
        tables[f"Top {k}"] = replace(table, rows=[reference, *table.rows])
    return tables


def bucket_table(standings: Standings) -> TextTable:
    """Every entry's metric by bucket, under rows of the buckets' counts and of a random order."""
    by_bucket = standings.rows(standings.reduction.parts[0], standings.metric).groupby("bucket", sort=False)
    columns = [
        (bucket_label(name), {row.Index: _estimate(row) for row in rows.itertuples()}) for name, rows in by_bucket
    ]
    table = _table(standings, columns)
    references = [
        [Value(label), *(Value(number(value, spec)) for value in by_bucket[column].max())]
        for label, column, spec in (
            ("test items per seed", "items", ",.0f"),
            ("positives per seed", "positives", ",.0f"),
            ("a random order", "random", ".4f"),
        )
    ]
    return replace(table, rows=references + table.rows)


def category_table(standings: Standings) -> TextTable:
    """The featured entries' metric in each category, the largest first."""
    rows = standings.rows(standings.reduction.parts[1], standings.metric)
    lines = []
    for name, own in rows.sort_values("items", ascending=False, kind="stable").groupby("category", sort=False):
        counts = [Value(number(own[column].max(), ",.0f")) for column in ("items", "positives")]
        values = [_estimate(row) for row in own.loc[standings.featured].itertuples()]
        lines.append([Value(name), *counts, Value(number(own["random"].mean())), *values])
    names = [standings.names[entry] for entry in standings.featured]
    return TextTable(["category", "items", "positives", "a random order", *names], lines)


def stratified_table(standings: Standings) -> TextTable:
    """The weighted estimate of `item_auc` beside its raw mean, and one split's noise."""
    rows = standings.rows(standings.reduction.strata[1], "item_auc")
    headings = {
        "estimate": f"{standings.manifest.target} estimate",
        "raw_mean": "raw mean",
        "se_formula": "SE by formula",
        "se_jackknife": "SE by jackknife",
    }
    columns = [(heading, _numbers(rows[column])) for column, heading in headings.items()]
    return _table(standings, [*columns, ("weight missed", _numbers(rows["missing_weight"], ".1%"))])


def variance_table(standings: Standings) -> TextTable:
    """Each source's share of the variance, and the seeds that make the noise of splitting negligible."""
    rows = standings.rows(standings.reduction.variance(standings.metric))
    columns = [
        (
            source,
            {
                row.Index: Value(number(row.share, ".0%"), detail="estimated below 0" * row.clipped)
                for row in rows[rows["source"] == source].itertuples()
            },
        )
        for source in SOURCES
    ]
    needed = standings.rows(standings.reduction.seeds(standings.metric))["seeds_needed"]
    return _table(standings, [*columns, ("seeds needed", _numbers(needed, ",.0f"))])


def tuning_table(standings: Standings) -> TextTable:
    """What tuning chose. A row is flagged where a value at the grid's edge won in half the cells or more."""
    tuning, lines = standings.rows(standings.reduction.tuning), []
    for (entry, parameter), rows in tuning.groupby([tuning.index, "parameter"], sort=False):
        chosen = rows[rows["cells"] > 0].sort_values("cells", ascending=False, kind="stable")
        edge = not mostly_at_edge(chosen).empty
        shares = ", ".join(f"{row.value}\N{NO-BREAK SPACE}({row.share:.0%})" for row in chosen.itertuples())
        choice = "⚠ At the grid's edge: " * edge + f"{parameter} = {shares}"
        grid = f"grid: {', '.join(map(str, rows['value']))}"
        lines.append([Value(standings.names[entry]), Value(choice, bold=edge, detail=grid)])
    return TextTable(["entry", "chosen, and in what share of cells"], lines)


def feature_table(standings: Standings) -> TextTable:
    rows = []
    for row in standings.reduction.feature_weights.itertuples():
        weight = Value(number(row.weight, ".0%"), detail=interval(row.lowest, row.highest, ".0%"))
        rows.append([Value(row.feature), weight, Value(number(row.left_out, ".0%"))])
    return TextTable(["feature", "weight", "left out"], rows)


def donor_table(standings: Standings) -> TextTable:
    """Each donor's own quality beside popularity's, and the point that it was tuned to most often."""
    lines = []
    for row in standings.reduction.donors.itertuples():
        is_weak = row.mean <= row.popularity
        own = Value("⚠ " * is_weak + number(row.mean), bold=is_weak)
        ahead = Value(f"{row.fits_ahead:,} of {row.fits:,} fits")
        point = (
            Value(point_text(row.params), detail=f"in {row.params_share:.0%} of fits") if row.params else Value("fixed")
        )
        lines.append([Value(row.donor), own, Value(number(row.popularity)), ahead, Value(f"{row.users:,}"), point])
    return TextTable(["donor", DEFAULT_METRIC, "popularity's", "ahead in", "users", "chosen most often"], lines)


def calibration_table(standings: Standings) -> TextTable:
    """Each calibrator's losses, beside those of the constant base rate."""
    by_kind = standings.rows(standings.reduction.calibration[0]).groupby("calibrator", sort=False)
    columns = [
        (f"{heading}, {kind.replace('_', ' ')}", _numbers(rows[loss], ".5f"))
        for loss, heading in (("log_loss", "log loss"), ("brier", "Brier"))
        for kind, rows in by_kind
    ]
    return _table(standings, columns)


def time_table(standings: Standings) -> TextTable:
    rows = standings.rows(standings.reduction.status)
    columns = [(f"{part}, seconds", _numbers(rows[f"{part}_seconds"], ",.3f")) for part in ("donor", "method")]
    return _table(standings, [(standings.metric, _means(standings, standings.metric)), *columns])


def cost_table(standings: Standings) -> TextTable:
    rows = standings.rows(standings.reduction.costs)
    widths = rows["vector_width"].astype(float)
    columns = [
        (standings.metric, _means(standings, standings.metric)),
        ("seconds to fit", _numbers(rows["fit_seconds"], ",.3f")),
        ("ms per new item", _numbers(1e3 * rows["item_seconds"], ",.3f")),
        ("MB", _numbers(rows["size_bytes"].astype(float) / 1e6, ",.2f")),
        ("vector width", _numbers(widths.where(widths > 0), ",.0f")),
    ]
    return _table(standings, columns)


def definitions(standings: Standings, unit: Unit) -> dict[str, str]:
    """What each metric of a unit means, under its name with k for the cutoff."""
    metrics = standings.reduction.cells.spec.of_unit(unit)
    return {re.sub(r"@\d+$", "@k", metric.name): inspect.getdoc(type(metric)) or "" for metric in metrics}


def _table(standings: Standings, columns: Sequence[tuple[str, ByEntry]]) -> TextTable:
    """One row per ranked entry."""
    rows = []
    for place in standings.leaderboard:
        detail = ", ".join(filter(None, ["baseline" if place.is_baseline else "", place.splits]))
        rows.append([Value(place.name, detail=detail), *(own.get(place.entry, Value(UNKNOWN)) for _, own in columns)])
    return TextTable(["entry", *(heading for heading, _ in columns)], rows)


def _means(standings: Standings, metric: str, *, detailed: bool = False) -> ByEntry:
    """The highest mean is bold, but for exposure, of which more is not simply better."""
    rows = standings.summary(metric)
    more_is_better = (known := find_metric(metric)) is None or known.decides
    top = number(rows["mean"].max()) if more_is_better and rows["mean"].notna().any() else None
    values = {row.Index: _estimate(row) if detailed else Value(number(row.mean)) for row in rows.itertuples()}
    sides = rows["side"].to_dict()
    return {entry: replace(value, side=sides[entry], bold=value.text == top) for entry, value in values.items()}


def _gains(standings: Standings, heading: str = "gain") -> list[tuple[str, ByEntry]]:
    rivals = [place for place in standings.leaderboard if not place.is_baseline]
    gains = {place.entry: Value(number(place.gain, "+.4f")) for place in rivals}
    ranges = {place.entry: Value(interval(*place.gain_interval, "+.4f")) for place in rivals}
    return [(heading, gains), ("95% interval", ranges)]


def _numbers(values: pd.Series, spec: str = ".4f") -> ByEntry:
    return {entry: Value(number(value, spec)) for entry, value in values.items()}


def _estimate(row: Any) -> Value:
    return Value(number(row.mean), detail="" if pd.isna(row.ci_low) else interval(row.ci_low, row.ci_high))


def _ks(standings: Standings) -> list[int]:
    return list(dict.fromkeys([standings.k, *standings.reduction.cells.spec.ks]))


def _names(standings: Standings, unit: Unit, k: int = 0) -> list[str]:
    return [metric.name for metric in standings.reduction.cells.spec.of_unit(unit) if metric.k == k]
