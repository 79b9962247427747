"""Study files: reading one, and laying options over it."""

import os
from collections.abc import Mapping
from typing import Any

from pydantic import create_model

from coldray.errors import InputError
from coldray.ingest.data_settings import DataSettings
from coldray.ingest.embedding.revisions import is_folder
from coldray.limits import LIMITS, check_limit
from coldray.plugins.external import EXTERNAL_DONORS, EXTERNAL_METHODS
from coldray.plugins.loader import split_reference
from coldray.storage.locations import folder_and_name, inside, is_uri, locate
from coldray.study.config.model import Study, validate_study
from coldray.study.config.retired import without_retired
from coldray.study.config.yaml_reader import read_yaml
from coldray.trials.discovery import DECLARATIONS, SCENARIOS
from coldray.trials.split_settings import SplitSettings, of_other_kinds

_PATH_PARAMETERS = ("path", "users", "items")
_TABLES = ("interactions", "items")


def read_study_file(path: str, data_folder: str | None = None) -> dict[str, Any]:
    """The settings in a study file. Paths are relative to it, and its two tables' to `data_folder` if given."""
    files, name = locate(path)
    try:
        with files.open_input_stream(name) as stream:
            raw = stream.read(LIMITS["bytes in a study file"] + 1)
    except FileNotFoundError:
        raise InputError(f"The study file {path} does not exist.") from None
    except OSError as error:
        raise InputError(f"Cannot read the study file {path}: {error}") from None
    given = parse_study(raw, path)
    if not isinstance(given, dict):
        raise InputError(
            f"{path} is not a study file. Give a YAML file with a `data` section, or two tables: "
            "the interactions and the items."
        )
    if data_folder is not None and isinstance(data := given.get("data"), dict):
        tables = {key: data[key] for key in _TABLES if key in data}
        given["data"] = data | anchored({"data": tables}, _absolute(data_folder, "."))["data"]
    return anchored(given, folder_and_name(path if is_uri(path) else name)[0])


def parse_study(raw: bytes, where: str) -> Any:
    """What the text of a study file holds, unchecked."""
    check_limit("bytes in a study file", len(raw), where)
    own: dict[str, Any] = {name: (one.Section, None) for name, one in SCENARIOS.items() if one.Section}
    return read_yaml(raw, where, Study, create_model("Sections", **own))


def build_study(given: Mapping[str, Any], options: Mapping[str, Any]) -> Study:
    """A study with options laid over it. The keys of its sections may stand at the top level of the options."""
    study = dict(given)
    for key, value in anchored(_in_own_sections(options), ".").items():
        if key in ("data", "split", *SCENARIOS) and isinstance(value, dict):
            kept = _section(study, key)
            if key in DECLARATIONS and value.keys() & (exclusive := DECLARATIONS[key].exclusive):
                kept = {name: old for name, old in kept.items() if name not in exclusive}
            if key == "split" and "kind" in value:
                kept = {name: old for name, old in kept.items() if not of_other_kinds(name, value["kind"])}
            study[key] = {**kept, **value}
        elif key in ("methods", "donors") and isinstance(value, list | tuple):
            study[key] = [_as_the_file_has_it(one, given.get(key)) for one in value]
        elif key not in _MOVED:
            study[key] = value
    if isinstance(options.get("methods"), list | tuple) and isinstance(study.get("baseline"), str):
        baseline = _as_the_file_has_it(study["baseline"].rpartition("/")[2], given.get("methods"))
        if isinstance(baseline, dict) and label_of(baseline) not in map(label_of, study["methods"]):
            study["methods"].insert(0, baseline)
    for key in options.keys() & _MOVED.keys():
        study[_MOVED[key]] = {**_section(study, _MOVED[key]), key: options[key]}
    study, lost = without_retired(study)
    if lost:
        raise InputError(f"{lost[0]} Remove it from the study.")
    return validate_study(anchored(study, "."))


def _in_own_sections(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options, with those that are a scenario's own keys moved under its name."""
    moved = dict(options)
    for name, scenario in SCENARIOS.items():
        for key in options.keys() & (scenario.Section.model_fields if scenario.Section else ()):
            moved[name] = {**_section(moved, name), key: moved.pop(key)}
    return moved


_MOVED = {
    **dict.fromkeys(DataSettings.model_fields, "data"),
    **dict.fromkeys(SplitSettings.model_fields.keys() - {"kind", "path"}, "split"),
}


def _section(study: dict[str, Any], key: str) -> dict[str, Any]:
    if not isinstance(section := study.get(key) or {}, dict):
        raise InputError(f"{key}: must hold keys and values, not {section!r}.")
    return section


def _as_the_file_has_it(chosen: Any, listed: Any) -> Any:
    """A name in an option picks the file's entry of that label, with its parameters."""
    for entry in listed if isinstance(listed, list) and isinstance(chosen, str) else []:
        if isinstance(entry, dict) and chosen == label_of(entry):
            return entry
    return chosen


def label_of(entry: Any) -> Any:
    """What a donor or method goes by, as a study file writes it."""
    return entry.get("label", entry.get("name")) if isinstance(entry, dict) else entry


def anchored(study: dict[str, Any], folder: str) -> dict[str, Any]:
    """The same settings, with every relative path taken from `folder`."""

    def paths(section: Any, keys: tuple[str, ...]) -> Any:
        if not isinstance(section, dict):
            return section
        return {key: path(value) if key in keys else value for key, value in section.items()}

    def path(value: Any) -> Any:
        if isinstance(value, str) or hasattr(value, "__fspath__"):
            return _absolute(os.fspath(value), folder)
        return paths(value, ("path",))

    def component(entry: Any) -> Any:
        if isinstance(entry, list | tuple):
            return [component(one) for one in entry]
        if isinstance(entry, str) and (found := split_reference(entry)) and found[0].endswith(".py"):
            return f"{path(found[0])}:{found[1]}"
        if isinstance(entry, dict) and "name" in entry:
            entry = {**entry, "name": component(entry["name"])}
            if (
                isinstance(entry["name"], str)
                and entry["name"].lower() in EXTERNAL_DONORS | EXTERNAL_METHODS
                and "params" in entry
            ):
                entry["params"] = paths(entry["params"], _PATH_PARAMETERS)
        return entry

    def feature(given: Any) -> Any:
        model = given.get("model") if isinstance(given, dict) else None
        is_path = isinstance(model, os.PathLike) or (isinstance(model, str) and is_folder(model, folder))
        return paths(given, ("path", "ids", "model") if is_path else ("path", "ids"))

    def data(section: Any) -> Any:
        if isinstance(section, dict) and isinstance(section.get("features"), dict):
            section = {**section, "features": {name: feature(one) for name, one in section["features"].items()}}
        return paths(section, _TABLES)

    changes = {
        "data": data,
        "split": lambda section: paths(section, ("path",)),
        "donors": component,
        "methods": component,
    }
    return {key: changes[key](value) if key in changes else value for key, value in study.items()}


def _absolute(path: str, folder: str) -> str:
    if "\0" in path:
        raise InputError(f"{path!r} is no path: it holds a NUL. In YAML, put a path with backslashes in single quotes.")
    path = os.path.expanduser(path)
    if is_uri(path) or os.path.isabs(path):
        return path
    return inside(folder, path) if is_uri(folder) else os.path.abspath(os.path.join(folder, path))
