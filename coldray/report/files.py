"""The files that a results folder derives from its cells."""

import json
from collections.abc import Callable
from dataclasses import asdict

import pandas as pd

from coldray.analysis.reduction import Reduction
from coldray.report.csv import to_csv
from coldray.report.html import report_page
from coldray.report.standings import Standings
from coldray.results.folder import Folder

_TABLES: dict[str, Callable[[Reduction], pd.DataFrame]] = {
    "per_split.csv": lambda reduction: reduction.per_split,
    "summary.csv": lambda reduction: reduction.summary,
    "buckets.csv": lambda reduction: reduction.parts[0],
    "categories.csv": lambda reduction: reduction.parts[1],
    "strata.csv": lambda reduction: reduction.strata[0],
    "stratified.csv": lambda reduction: reduction.strata[1],
    "variance.csv": lambda reduction: reduction.variance(),
    "tuning.csv": lambda reduction: reduction.tuning,
    "calibration.csv": lambda reduction: reduction.calibration[0],
    "status.csv": lambda reduction: reduction.status,
}
OUTPUTS = (*_TABLES, "verdict.json", "report.html")


def write_outputs(folder: Folder, reduction: Reduction, figures: str | None = None) -> None:
    """Write the tables, the verdict and the report. With `figures`, svg or png, each figure gets a file too."""
    for name, table in _TABLES.items():
        folder.write(name, to_csv(table(reduction)))
    folder.write("verdict.json", json.dumps(asdict(reduction.verdict), indent=1, ensure_ascii=False) + "\n")
    _write_report(folder, Standings(reduction), figures)


def _write_report(folder: Folder, standings: Standings, kind: str | None) -> None:
    # Matplotlib is slow to import, and a study that keeps no folder never needs it.
    from coldray.report.figures import FIGURES, NothingToDraw, draw

    charts, absent = {}, {}
    for name in FIGURES:
        try:
            charts[name] = draw(standings, name)
        except NothingToDraw as reason:
            absent[name] = str(reason)
    drawings = {name: chart.render("svg") for name, chart in charts.items()}
    folder.write("report.html", report_page(standings, drawings, absent))
    if kind:
        folder.create("figures")
        for name, chart in charts.items():
            folder.write(f"figures/{name}.{kind}", drawings[name] if kind == "svg" else chart.render(kind))
