"""A folder goes on with the defaults that it was begun with, so that its new cells match its old ones."""

from typing import Any

from coldray.components.settings import ComponentSettings
from coldray.ingest.settings import DataSettings
from coldray.methods import METHODS
from coldray.results.manifest import Manifest
from coldray.study.settings import Study

KEEPS_DEFAULTS = (
    "Release 0.1.0 began this folder, so it keeps that release's draw, donors, methods, grids and features."
)
_GUESSED = {"user", "item", "items_id", "weight", "quantity", "time", "released", "category", "features"}
# The default grids of release 0.1.0, which searched them whole.
_FIRST_GRIDS: dict[str, dict[str, list[Any]]] = {
    **{
        name: {"k": [5, 10, 20, 40, 80, 160]}
        for name in ("knn_score_avg", "embedding_avg", "debiased_knn", "scale_shift")
    },
    **{name: {"alpha": [0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0]} for name in ("linmap", "linmap_emb")},
    "kernel_ridge": {"power": [1, 2, 3], "alpha": [1.0, 3.0, 10.0]},
    "attention_knn": {"k": [10, 20, 40, 80, 160], "temperature": [0.05, 0.1, 0.3]},
    "attention_emb": {"k": [10, 20, 40, 80, 160], "temperature": [0.05, 0.1, 0.3]},
    "content_knn": {"k": [10, 40, 160, 640, None]},
    "dropoutnet": {"l2": [0.03, 0.3, 3.0]},
    "ease_prior": {"l2": [50.0, 500.0, 5_000.0, 50_000.0]},
    "logreg_calib": {"k": [10, 20, 40, 80]},
    "magnitude_scaling": {"alpha": [1.0, 3.0, 10.0, 30.0, 100.0], "strength": [0.25, 1.0, 4.0]},
    "stacking": {"k": [10, 20, 40, 80]},
    "stacking_plus": {"alpha": [1.0, 3.0, 10.0, 30.0, 100.0]},
}


def with_defaults_of(manifest: Manifest | None, study: Study) -> Study:
    """The study, with what it leaves open settled as the folder of this manifest has it."""
    if manifest is None or manifest.begun_in_format > 1:
        return study
    split, data = study.split, study.data
    if "stratify" in split.keys and split.stratify is None:
        split = split.model_copy(update={"stratify": "joint"})
    if "whole_words" not in data.model_fields_set:
        data = data.model_copy(update={"whole_words": False})
    methods = [_with_first_params(_with_first_grid(method, manifest)) for method in study.methods]
    kept = {
        "split": split,
        "data": data,
        "methods": methods,
    }
    switches = {key: bool(getattr(study, key)) for key in ("tune_donors", "weigh_features")}
    return study.model_copy(update=kept | switches)


def with_guesses_of(stored: Any, study: Study) -> Study:
    """The study, with the columns and features that it leaves open as a stored `data` section has them."""
    left_open = (_GUESSED & stored.keys()) - study.data.model_fields_set if isinstance(stored, dict) else ()
    given = {key: getattr(study.data, key) for key in study.data.model_fields_set}
    return study.model_copy(update={"data": DataSettings(**given, **{key: stored[key] for key in left_open})})


def _with_first_grid(method: ComponentSettings, manifest: Manifest) -> ComponentSettings:
    """Only a method that has run on its first grid keeps it."""
    if not isinstance(method.name, str) or method.grid is not None:
        return method
    name = method.name.strip().lower()
    first = {key: values for key, values in _FIRST_GRIDS.get(name, {}).items() if key not in method.params}
    ran = any((entry.method, entry.grid) == (method.label or name, first) for entry in manifest.entries)
    return method.model_copy(update={"grid": first}) if first and ran else method


def _with_first_params(method: ComponentSettings) -> ComponentSettings:
    """A built-in, with each parameter that was added since at the value that stands for how it was."""
    name = method.name.strip().lower() if isinstance(method.name, str) else ""
    added = getattr(METHODS.get(name), "added", {})
    first = {key: value for key, value in added.items() if key not in (method.grid or {})}
    return method.model_copy(update={"params": first | method.params})
