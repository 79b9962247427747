"""The files that a results folder derives from its cells."""

import json
from dataclasses import asdict

from coldray.analysis.reduction import Reduction
from coldray.report.csv import to_csv
from coldray.results.folder import Folder


def write_outputs(folder: Folder, reduction: Reduction, figures: str | None = None) -> None:
    """Write the tables, the verdict and the report."""
    tables = {
        "per_split": reduction.per_split,
        "summary": reduction.summary,
        "buckets": reduction.parts[0],
        "categories": reduction.parts[1],
        "strata": reduction.strata[0],
        "stratified": reduction.strata[1],
        "variance": reduction.variance(),
        "tuning": reduction.tuning,
        "calibration": reduction.calibration[0],
        "status": reduction.status,
    }
    for name, table in tables.items():
        folder.write(f"{name}.csv", to_csv(table))
    folder.write("verdict.json", json.dumps(asdict(reduction.verdict), indent=1, ensure_ascii=False) + "\n")
