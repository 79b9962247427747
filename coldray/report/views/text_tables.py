"""Tables of results as text, ready to be set in HTML, LaTeX or Markdown."""

import inspect
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from coldray.analysis.tables.donors import point_text
from coldray.analysis.tables.runs import mostly_at_edge
from coldray.metrics.metric import Unit
from coldray.metrics.names import find_metric, names_of
from coldray.report.views.formats import UNKNOWN, interval, number, p_value
from coldray.report.views.standings import Standings
from coldray.utils.default_metric import DEFAULT_METRIC

MARKS = "↑ and ↓: significantly above and below the baseline (two-sided, 5%, adjusted by max-t within each metric)."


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
    columns = [(standings.metric, _means(standings, standings.metric, detailed=True)), *_gains(standings, "gain")]
    baseline = standings.baseline
    relatives = {entry: standings.answer.relative(entry, baseline) for entry in standings.ranked if entry != baseline}
    if shares := {entry: found.worded("−") for entry, found in relatives.items() if found}:
        columns.append(("in per cent", {entry: Value(gain, detail=span) for entry, (gain, span) in shares.items()}))
    p_values = {entry: Value(p_value(p)) for entry, p in standings.summary()["p_adjusted"].items()}
    return entry_table(standings, [*columns, ("adjusted p", p_values)])


def paper_table(standings: Standings, metrics: Sequence[str] | None = None) -> TextTable:
    """Means of several metrics, and the gain in the study's own with its interval."""
    usual = [standings.metric, f"recall@{standings.k}", "auc"]
    means = [(metric, _means(standings, metric)) for metric in dict.fromkeys(usual if metrics is None else metrics)]
    return entry_table(standings, means + _gains(standings, f"gain in {standings.metric}"))


def metric_tables(standings: Standings, unit: Unit) -> dict[str, TextTable]:
    """Every metric of a unit, in a table for each cutoff. That of the study's metric comes first."""
    by_k: dict[int, list[str]] = {standings.k: []}
    for metric in standings.reduction.cells.spec.of_unit(unit):
        by_k.setdefault(metric.k, []).append(metric.name)
    if unit == "user":
        by_k[0].append("rela_impr")
    return {
        f"Top {k}" if k else "The whole ranking": entry_table(
            standings, [(name, _means(standings, name, detailed=True)) for name in names]
        )
        for k, names in by_k.items()
    }


def part_table(standings: Standings, table: pd.DataFrame, part: str) -> TextTable:
    """The featured entries' metric in each `part`, which is bucket or category."""
    lines = []
    for name, own in standings.rows(table, standings.metric).groupby(part, sort=False):
        counts = [Value(number(own[column].max(), ",.0f")) for column in ("items", "positives")]
        values = [estimate(row.mean, row.ci_low, row.ci_high) for row in own.loc[standings.featured].itertuples()]
        lines.append([Value(name), *counts, Value(number(own["random"].mean())), *values])
    names = [standings.names[entry] for entry in standings.featured]
    return TextTable([part, "items", "positives", "a random order", *names], lines)


def tuning_table(standings: Standings) -> TextTable:
    """What tuning chose. A row is flagged where a value at the grid's edge won in half the cells or more."""
    tuning, lines = standings.rows(standings.reduction.tuning), []
    for (entry, parameter), rows in tuning.groupby([tuning.index, "parameter"], sort=False):
        chosen = rows[rows["cells"] > 0].sort_values("cells", ascending=False, kind="stable")
        edge = not mostly_at_edge(chosen).empty
        shares = ", ".join(f"{row.value}\N{NO-BREAK SPACE}({row.share:.0%})" for row in chosen.itertuples())
        choice = f"⚠ At the grid's edge: {parameter} = {shares}" if edge else f"{parameter} = {shares}"
        grid = f"grid: {', '.join(map(str, rows['value']))}"
        lines.append([Value(standings.names[entry]), Value(choice, bold=edge, detail=grid)])
    return TextTable(["entry", "chosen, and in what share of cells"], lines)


def donor_table(standings: Standings) -> TextTable:
    """Each donor's own quality beside popularity's, and the point that it was tuned to most often."""
    rows = [
        [row.donor, number(row.mean), number(row.popularity), point_text(row.params) or "fixed"]
        for row in standings.reduction.donors.itertuples()
    ]
    return TextTable.of_texts(["donor", DEFAULT_METRIC, "popularity's", "chosen most often"], rows)


def calibration_table(standings: Standings) -> TextTable:
    """Each calibrator's losses, beside those of the constant base rate."""
    by_kind = standings.rows(standings.reduction.calibration[0]).groupby("calibrator", sort=False)
    columns = [
        (f"{heading}, {kind.replace('_', ' ')}", _numbers(rows[loss], ".5f"))
        for loss, heading in (("log_loss", "log loss"), ("brier", "Brier"))
        for kind, rows in by_kind
    ]
    return entry_table(standings, columns)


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
    return entry_table(standings, columns)


def definition(metric: str) -> str:
    """What a metric means, which is its class's docstring."""
    return inspect.getdoc(type(find_metric(metric))) or ""


def definitions(standings: Standings, unit: Unit) -> dict[str, str]:
    """The same for each metric of a unit, under its name with k for the cutoff."""
    names = names_of(standings.reduction.cells.spec.of_unit(unit))
    return {re.sub(r"@\d+$", "@k", name): definition(name) for name in names}


def entry_table(standings: Standings, columns: Sequence[tuple[str, ByEntry]]) -> TextTable:
    """One row per ranked entry. Each column has its heading."""
    rows = []
    for entry, splits in standings.summary()["splits"].items():
        detail = ", ".join(filter(None, ["baseline" if entry == standings.baseline else "", standings.partial(splits)]))
        name = Value(standings.names[entry], detail=detail)
        rows.append([name, *(own.get(entry, Value(UNKNOWN)) for _, own in columns)])
    return TextTable(["entry", *(heading for heading, _ in columns)], rows)


def estimate(mean: float, low: float, high: float, spec: str = ".4f", side: int = 0) -> Value:
    """A number with its interval, if it has one."""
    return Value(number(mean, spec), side, detail="" if pd.isna(low) else interval(low, high, spec))


def _means(standings: Standings, metric: str, *, detailed: bool = False) -> ByEntry:
    """The highest mean is bold, but for exposure, of which more is not simply better."""
    rows, values = standings.summary(metric), {}
    more_is_better = (known := find_metric(metric)) is None or known.decides
    top = number(rows["mean"].max()) if more_is_better and rows["mean"].notna().any() else None
    for row in rows.itertuples():
        value = estimate(row.mean, row.ci_low, row.ci_high, side=row.side)
        values[row.Index] = replace(value, bold=value.text == top, detail=value.detail if detailed else "")
    return values


def _gains(standings: Standings, heading: str) -> list[tuple[str, ByEntry]]:
    rivals = standings.summary().drop(standings.baseline, errors="ignore")
    ranges = {row.Index: Value(interval(row.gain_low, row.gain_high, "+.4f")) for row in rivals.itertuples()}
    return [(heading, _numbers(rivals["gain"], "+.4f")), ("95% interval", ranges)]


def _numbers(values: pd.Series, spec: str) -> ByEntry:
    return {entry: Value(number(value, spec)) for entry, value in values.items()}
