"""The study.yaml of an earlier release's folder, as today's settings."""

import warnings
from collections.abc import Mapping
from typing import Any

from coldray.plugins.component_settings import ComponentSettings
from coldray.results.manifest import Manifest
from coldray.study.config.model import Study
from coldray.study.config.retired import without_retired


def upgraded_study(stored: Mapping[str, Any]) -> dict[str, Any]:
    """A stored study without the options that are gone. Each that made a difference gets a warning."""
    study, lost = without_retired(stored)
    for sentence in lost:
        warnings.warn(f"The stored study names an old option, and goes on without it. {sentence}", stacklevel=1)
    return study


def as_it_ran(study: Study, manifest: Manifest) -> Study:
    """A stored study with the defaults that its cells had, so that a refit is of what was measured."""

    def with_its_solver(donor: ComponentSettings) -> ComponentSettings:
        # Before its version 2, ALS took implicit's solver unless a parameter or its grid said otherwise.
        is_first_als = str(donor.name).strip().lower() == "als" and "als" not in manifest.numbers
        if not is_first_als or "solver" in manifest.donor_grids.get(donor.label or "als", {}):
            return donor
        return donor.model_copy(update={"params": {"solver": "implicit"} | donor.params})

    ran = {"tune_donors": bool(manifest.donor_grids), "weigh_features": bool(manifest.weighed_features)}
    return study.model_copy(update=ran | {"donors": list(map(with_its_solver, study.donors))})
