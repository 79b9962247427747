"""Study files: reading one, and laying options over it."""

import os
from collections.abc import Mapping
from typing import Any

from coldray.errors import InputError
from coldray.ingest.data_settings import DataSettings
from coldray.ingest.embedding.revisions import is_folder
from coldray.ingest.io.files import SQLITE
from coldray.limits import LIMITS, check_limit
from coldray.plugins.external import EXTERNAL_DONORS, EXTERNAL_METHODS
from coldray.plugins.loader import split_reference
from coldray.storage.locations import folder_and_name, inside, is_uri, locate
from coldray.study.config.model import Study, scenario_sections, validate_study, with_sections
from coldray.study.config.retired import without_retired
from coldray.study.config.yaml_reader import read_yaml
from coldray.trials.discovery import DECLARATIONS, SCENARIOS
from coldray.trials.split_settings import SplitSettings, of_other_kinds
from coldray.utils.base_settings import Settings

TABLES = ("interactions", "items", "join")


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
    if raw.startswith(SQLITE):
        from coldray.ingest.io.database import listing_tables

        raise listing_tables(path)
    given = parse_study(raw, path)
    if not isinstance(given, dict):
        raise InputError(
            f"{path} is not a study file. Give a YAML file with a `data` section, or two tables: "
            "the interactions and the items."
        )
    if data_folder is not None and isinstance(data := given.get("data"), dict):
        data |= anchored({key: data[key] for key in TABLES if key in data}, _absolute(data_folder, "."), ("data",))
    return anchored(given, folder_and_name(path if is_uri(path) else name)[0])


def parse_study(raw: bytes, where: str) -> Any:
    """What the text of a study file holds, unchecked."""
    check_limit("bytes in a study file", len(raw), where)
    return read_yaml(raw, where, with_sections())


def build_study(given: Mapping[str, Any], options: Mapping[str, Any]) -> Study:
    """A study with options laid over it. The keys of its sections may stand at the top level of the options."""
    study = dict(given)
    for key, value in anchored(_in_sections(options), ".").items():
        if key in ("data", "split", *SCENARIOS) and isinstance(value, dict):
            kept = {name: old for name, old in section_of(study, key).items() if not _is_replaced(key, name, value)}
            study[key] = kept | value
        elif key in ("methods", "donors") and isinstance(value, list | tuple):
            study[key] = [_as_the_file_has_it(one, given.get(key)) for one in value]
        else:
            study[key] = value
    if isinstance(options.get("methods"), list | tuple) and isinstance(study.get("baseline"), str):
        baseline = _as_the_file_has_it(study["baseline"].rpartition("/")[2], given.get("methods"))
        if isinstance(baseline, dict) and label_of(baseline) not in map(label_of, study["methods"]):
            study["methods"].insert(0, baseline)
    study, lost = without_retired(study)
    if lost:
        raise InputError(f"{lost[0]} Remove it from the study.")
    return validate_study(anchored(study, "."))


def _in_sections(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options, with those that are a section's keys moved under its name."""
    sections: dict[str, type[Settings]] = {"data": DataSettings, "split": SplitSettings, **scenario_sections()}
    moved = dict(options)
    for name, section in sections.items():
        for key in options.keys() & section.model_fields.keys() - {"kind", "path"}:
            moved[name] = {**section_of(moved, name), key: moved.pop(key)}
    return moved


def _is_replaced(section: str, key: str, options: dict[str, Any]) -> bool:
    """Whether a key of a section cannot stand beside these options for it."""
    if section == "split":
        return "kind" in options and of_other_kinds(key, options["kind"])
    exclusive = DECLARATIONS[section].exclusive if section in DECLARATIONS else ()
    return key in exclusive and not options.keys().isdisjoint(exclusive)


def section_of(study: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    """The keys and values of a section, which may be left out."""
    if not isinstance(section := study.get(key) or {}, Mapping):
        raise InputError(f"{key}: must hold keys and values, not {repr(section)[:80]}.")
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


def anchored(value: Any, folder: str, keys: tuple[Any, ...] = ()) -> Any:
    """A study, or its `value` under some `keys`, with every relative path taken from `folder`."""
    if keys in (("donors",), ("methods",)):
        is_list = isinstance(value, list | tuple)
        return [_anchored_entry(one, folder) for one in value] if is_list else _anchored_entry(value, folder)
    # No path lies deeper than a feature's.
    if isinstance(value, dict) and len(keys) < 4:
        return {key: anchored(one, folder, (*keys, key)) for key, one in value.items()}
    match keys:
        case ["data", _, "database"] if isinstance(value, str | os.PathLike):
            path = os.fspath(value).removeprefix("sqlite:///")
            return path if path.startswith("${") or is_uri(path) else _absolute(path, folder)
        case ["data", "features", _, "model"] if isinstance(value, str) and not is_folder(value, folder):
            return value
        case (
            ["data", "interactions" | "items" | "join", *below]
            | ["data", "features", _, "path" | "ids" | "model", *below]
            | ["split", "path", *below]
            | ["params", "path" | "users" | "items", *below]
        ) if below in ([], ["path"]) and isinstance(value, str | os.PathLike):
            return _absolute(os.fspath(value), folder)
    return value


def _anchored_entry(entry: Any, folder: str) -> Any:
    """A donor or method, with the paths of its plug-in's file or of its external model's files."""
    if isinstance(entry, str) and (found := split_reference(entry)) and found[0].endswith(".py"):
        return f"{_absolute(found[0], folder)}:{found[1]}"
    if not isinstance(entry, dict) or not isinstance(name := entry.get("name"), str):
        return entry
    is_external = name.lower() in EXTERNAL_DONORS | EXTERNAL_METHODS
    return (anchored(entry, folder) if is_external else entry) | {"name": _anchored_entry(name, folder)}


def _absolute(path: str, folder: str) -> str:
    if "\0" in path:
        raise InputError(f"{path!r} is no path: it holds a NUL. In YAML, put a path with backslashes in single quotes.")
    path = os.path.expanduser(path)
    if is_uri(path) or os.path.isabs(path):
        return path
    return inside(folder, path) if is_uri(folder) else os.path.abspath(os.path.join(folder, path))
