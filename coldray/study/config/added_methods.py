"""A stored study with more methods."""

from collections.abc import Mapping
from typing import Any

from coldray.errors import InputError
from coldray.plugins.resolver import resolve
from coldray.study.config.file import TABLES, build_study, section_of
from coldray.study.config.model import Study
from coldray.utils.base_settings import as_list


def with_added_methods(
    stored: Mapping[str, Any], given: Mapping[str, Any], added: Any, options: Mapping[str, Any]
) -> Study:
    """The stored study, with `options` laid over it and `added` among its methods.

    The `given` study says only where the tables are now, and what the labels in `added` stand for.
    """
    tables = {key: table for key, table in section_of(given, "data").items() if key in TABLES and table is not None}
    data = {**section_of(stored, "data"), **tables}
    if any(options.get(key, data.get(key)) is None for key in ("interactions", "items")):
        raise InputError("This study ran on DataFrames. To add methods, give the interactions and the items again.")
    if not (added := list(as_list(added))):
        raise InputError("add_methods: name at least one method.")
    study = build_study({**stored, "data": data}, options)
    described = [*as_list(given.get("methods") or []), *as_list(stored.get("methods") or [])]
    new = build_study({"data": dict(study.data), "methods": described}, {"methods": added}).methods
    # Adding what is there already replaces it, so the same command resumes a run that was stopped.
    labels = {resolve(method, "method", None).label for method in new}
    kept = [method for method in study.methods if resolve(method, "method", None).label not in labels]
    return build_study({**dict(study), "methods": [*kept, *new]}, {})
