"""Study files: reading one, and laying options over it."""

import os
import re
from collections.abc import Mapping
from typing import Any

import yaml

from coldray.components.plugins import split_reference
from coldray.errors import InputError
from coldray.ingest.locations import locate
from coldray.ingest.settings import DataSettings
from coldray.limits import LIMITS, check_limit
from coldray.outside import OUTSIDE_DONORS, OUTSIDE_METHODS
from coldray.scenarios.settings import SplitSettings, of_other_kinds
from coldray.study.settings import Study, validate_study

_PATH_PARAMETERS = ("path", "users", "items")


class _Loader(yaml.SafeLoader):
    """Refuses a key given twice, where PyYAML would silently keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [key.value for key, _ in node.value]
        for place, (key, _) in enumerate(node.value):
            if key.value in keys[:place]:
                raise yaml.MarkedYAMLError(problem=f"{key.value!r} is given twice", problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)


# YAML 1.1 reads 1e-3 as text.
_Loader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"[-+]?\d+(\.\d*)?[eE][-+]?\d+$"), "-+0123456789")


def read_study_file(path: str, data_folder: str | None = None) -> dict[str, Any]:
    """The settings in a study file. Paths are relative to it, and its two tables' to `data_folder` if given."""
    files, name = locate(path)
    try:
        with files.open_input_stream(name) as stream:
            raw = stream.read(LIMITS["bytes in a study file"] + 1)
        check_limit("bytes in a study file", len(raw), path)
        given = yaml.load(raw, _Loader)
    except FileNotFoundError:
        raise InputError(f"The study file {path} does not exist.") from None
    except OSError as error:
        raise InputError(f"Cannot read the study file {path}: {error}") from None
    except yaml.reader.ReaderError:
        raise InputError(f"{path} is not UTF-8 text. Save the study file as UTF-8.") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path}{line}: this is not valid YAML: {error.problem}.") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    if not isinstance(given, dict):
        raise InputError(
            f"{path} is not a study file. Give a YAML file with a `data` section, or two tables: "
            "the interactions and the items."
        )
    if data_folder is not None and "data" in given:
        given |= anchored({"data": given["data"]}, _absolute(data_folder, "."))
    return anchored(given, path.rpartition("/")[0] if "://" in path else os.path.dirname(name))


def build_study(given: Mapping[str, Any], options: Mapping[str, Any]) -> Study:
    """A study with options laid over it. The keys of `data` and `split` may stand at the top level."""
    study = dict(given)
    for key, value in anchored(dict(options), ".").items():
        if key in ("data", "split") and isinstance(value, dict):
            kept = _section(study, key)
            if key == "split" and "kind" in value:
                kept = {name: old for name, old in kept.items() if not of_other_kinds(name, value["kind"])}
            study[key] = {**kept, **value}
        elif key in ("methods", "donors") and isinstance(value, list | tuple):
            study[key] = [_as_the_file_has_it(one, given.get(key)) for one in value]
        elif key not in _MOVED:
            study[key] = value
    if isinstance(options.get("methods"), list | tuple) and isinstance(study.get("baseline"), str):
        baseline = _as_the_file_has_it(study["baseline"].rpartition("/")[2], given.get("methods"))
        if isinstance(baseline, dict) and _label(baseline) not in map(_label, study["methods"]):
            study["methods"].insert(0, baseline)
    for key in options.keys() & _MOVED.keys():
        study[_MOVED[key]] = {**_section(study, _MOVED[key]), key: options[key]}
    return validate_study(anchored(study, "."))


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
        if isinstance(entry, dict) and chosen == _label(entry):
            return entry
    return chosen


def _label(entry: Any) -> Any:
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
                and entry["name"].lower() in OUTSIDE_DONORS | OUTSIDE_METHODS
                and "params" in entry
            ):
                entry["params"] = paths(entry["params"], _PATH_PARAMETERS)
        return entry

    changes = {
        "data": lambda section: paths(section, ("interactions", "items")),
        "split": lambda section: paths(section, ("path",)),
        "donors": component,
        "methods": component,
    }
    return {key: changes[key](value) if key in changes else value for key, value in study.items()}


def _absolute(path: str, folder: str) -> str:
    path = os.path.expanduser(path)
    if "://" in path or os.path.isabs(path):
        return path
    return f"{folder.rstrip('/')}/{path}" if "://" in folder else os.path.abspath(os.path.join(folder, path))
