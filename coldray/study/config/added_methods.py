"""A stored study with more methods."""

from collections.abc import Mapping
from typing import Any

from coldray.errors import InputError
from coldray.plugins.component_settings import ComponentSettings
from coldray.plugins.resolver import resolve
from coldray.study.config.file import build_study
from coldray.study.config.model import Study
from coldray.study.entry_list import BUILT_IN
from coldray.utils.base_settings import as_list

_TABLES = ("interactions", "items")


def with_added_methods(
    stored: Mapping[str, Any], given: Mapping[str, Any], added: Any, options: Mapping[str, Any]
) -> Study:
    """The stored study, with `options` laid over it and `added` among its methods.

    The `given` study says only where the tables are now, and what the labels in `added` stand for.
    """
    data = {
        **_data(stored),
        **{key: table for key, table in _data(given).items() if key in _TABLES and table is not None},
    }
    if any(options.get(key, data.get(key)) is None for key in _TABLES):
        raise InputError("This study ran on DataFrames. To add methods, give the interactions and the items again.")
    if not (added := list(as_list(added))):
        raise InputError("add_methods: name at least one method.")
    study = build_study({**stored, "data": data}, options)
    described = [*as_list(given.get("methods") or []), *as_list(stored.get("methods") or [])]
    new = build_study({"data": dict(study.data), "methods": described}, {"methods": added}).methods
    # Adding what is there already replaces it, so the same command resumes a run that was stopped.
    labels = {_label(method) for method in new}
    kept = [method for method in study.methods if _label(method) not in labels]
    return build_study({**dict(study), "methods": [*kept, *new]}, {})


def _data(study: Mapping[str, Any]) -> Mapping[str, Any]:
    if not isinstance(data := study.get("data") or {}, Mapping):
        raise InputError(f"data: must hold keys and values, not {data!r}.")
    return data


def _label(method: ComponentSettings) -> str:
    return resolve(method, "method", BUILT_IN["method"], None).label
