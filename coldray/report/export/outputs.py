"""The files that a results folder derives from its cells."""

import json
from collections.abc import Callable, Iterator
from dataclasses import asdict
from operator import methodcaller
from typing import TYPE_CHECKING, Any

import pandas as pd

from coldray.analysis.findings import findings_class
from coldray.analysis.reduction import Reduction
from coldray.analysis.tables.examples import NAMES
from coldray.errors import StorageError
from coldray.report.export import paper
from coldray.report.html.page import report_page
from coldray.report.views.standings import Standings
from coldray.results.ledger import FIGURES_FOLDER, Ledger
from coldray.results.manifest import Manifest
from coldray.results.manifest_file import read_manifest
from coldray.storage.csv import to_csv
from coldray.storage.folder import Folder

if TYPE_CHECKING:
    from coldray.report.figures.chart import Chart

# A table that grows with the cells comes in pieces.
_TABLES: dict[str, Callable[[Reduction], pd.DataFrame | Iterator[pd.DataFrame]]] = {
    "per_split.csv": lambda reduction: reduction.overall.per_split_by_entry(),
    "summary.csv": lambda reduction: reduction.summary,
    "buckets.csv": lambda reduction: reduction.parts[0],
    "categories.csv": lambda reduction: reduction.parts[1],
    "strata.csv": lambda reduction: reduction.strata[0],
    "stratified.csv": lambda reduction: reduction.strata[1],
    "variance.csv": lambda reduction: reduction.variance(),
    "tuning.csv": lambda reduction: reduction.tuning,
    "calibration.csv": lambda reduction: reduction.calibration[0],
    "status.csv": lambda reduction: reduction.status,
    "serving.csv": lambda reduction: reduction.costs,
}
OUTPUTS = (*_TABLES, "verdict.json", NAMES, "report.html")
_FIGURE_KINDS = ("svg", "png")


def outputs_of(manifest: Manifest) -> tuple[str, ...]:
    return *OUTPUTS, *_own_tables(manifest)


def _own_tables(manifest: Manifest) -> dict[str, Callable[[Any], pd.DataFrame]]:
    own: dict[str, Callable[[Any], pd.DataFrame]] = {
        f"{name}.csv": methodcaller("table", name) for name in findings_class(manifest).tables
    }
    if manifest.donor_grids:
        own["donors.csv"] = _donors
    if manifest.weighed_features:
        own["feature_weights.csv"] = lambda reduction: reduction.feature_weights
    if manifest.ablations:
        own["ablation.csv"] = lambda reduction: reduction.ablation.table
    return own


def _donors(reduction: Reduction) -> pd.DataFrame:
    return reduction.donors.assign(params=reduction.donors["params"].map(json.dumps))


def write_outputs(folder: Folder, reduction: Reduction, figures: str | None = None) -> None:
    """Write the tables, the verdict and the report. With `figures`, svg or png, each figure gets a file too.

    Figures that the folder has as files already are drawn again, so that none is left from another study.
    """
    ledger = Ledger.of(folder, outputs := outputs_of(reduction.manifest))
    ledger.claim(outputs)
    for name, table in (_TABLES | _own_tables(reduction.manifest)).items():
        pieces = [made] if isinstance(made := table(reduction), pd.DataFrame) else made
        with folder.writing(name) as stream:
            for place, piece in enumerate(pieces):
                stream.write(to_csv(piece, header=not place).encode())
    folder.write("verdict.json", json.dumps(asdict(reduction.verdict), indent=1, ensure_ascii=False) + "\n")
    folder.write(NAMES, reduction.names.model_dump_json(indent=1))
    kinds = [kind for kind in _FIGURE_KINDS if kind == figures or any(n.endswith(f".{kind}") for n in ledger.names)]
    _write_report(ledger, Standings(reduction), kinds)
    # `report` takes no lock, so that it can show a study that is still running.
    if read_manifest(folder).model_dump_json() != reduction.as_read.model_dump_json():
        ledger.mark_stale()
        raise StorageError(f"A run changed the study in {folder.name} while its tables were written. Try again.")
    ledger.remove_stale()


def drawn_figures(standings: Standings) -> dict[str, "Chart"]:
    # Matplotlib is slow to import, and a study that keeps no folder never needs it.
    from coldray.report.figures.catalogue import draw_all

    return draw_all(standings)


def _write_report(ledger: Ledger, standings: Standings, kinds: list[str]) -> None:
    charts = drawn_figures(standings)
    drawings = {name: chart.render("svg") for name, chart in charts.items()}
    board = paper.leaderboard(standings)
    papers = {"LaTeX": paper.latex_table(*board), "Markdown": paper.markdown_table(*board)}
    ledger.folder.write("report.html", report_page(standings, drawings, papers))
    if kinds:
        files = {f"{FIGURES_FOLDER}/{name}.{kind}": (name, kind) for name in charts for kind in kinds}
        ledger.claim(files)
        ledger.folder.create(FIGURES_FOLDER)
        for file, (name, kind) in files.items():
            ledger.folder.write(file, drawings[name] if kind == "svg" else charts[name].render(kind))
        for outdated in ledger.names - files.keys():
            if outdated.startswith(f"{FIGURES_FOLDER}/") and ledger.folder.has(outdated):
                ledger.folder.remove(outdated)
