"""Opening a results folder: to add cells to it, or to read them."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from time import monotonic
from typing import Any

from coldray.errors import InputError, StorageError
from coldray.metrics.names import find_metric
from coldray.results import format_1
from coldray.results.folder import Folder
from coldray.results.manifest import FORMAT_VERSION, Manifest
from coldray.results.shards import CELLS, later_format, write_shard
from coldray.results.stored import read_cells
from coldray.scenarios import DEFAULT_SCENARIO
from coldray.study.cell import Cell, CellKey
from coldray.results.continuing import KEEPS_DEFAULTS

MANIFEST, STUDY = "manifest.json", "study.yaml"
_SAVE_SECONDS, _SAVE_CELLS = 1.0, 1_000


def read_manifest(folder: Folder) -> Manifest:
    """The manifest of this or any earlier format."""
    if not folder.has(MANIFEST):
        raise InputError(f"{folder.name} is not a results folder: it has no {MANIFEST}.")
    try:
        written = json.loads(folder.read(MANIFEST))
        version = written["format_version"]
        readable = format_1.upgraded_manifest(written) if version == 1 else written
        manifest = Manifest.model_validate(readable) if version <= FORMAT_VERSION else None
    except (ValueError, KeyError, TypeError):
        raise StorageError(
            f"{folder.name}/{MANIFEST} is damaged. Remove it and run the study again: the cells are kept."
        ) from None
    if manifest is None:
        raise later_format(folder.name, version)
    if find_metric(manifest.metric) is None:
        raise InputError(f"{folder.name} is judged by {manifest.metric}, which this coldray does not have. Upgrade it.")
    return manifest


def manifest_if_any(folder: Folder) -> Manifest | None:
    """The manifest of the study whose cells a folder holds, if it holds any."""
    return read_manifest(folder) if folder.listing(CELLS) and _has_manifest(folder) else None


@dataclass(frozen=True, eq=False)
class Resumption:
    """What a folder holds of a study that is about to run. Finding that out changes nothing."""

    manifest: Manifest
    done: set[CellKey]
    damaged: list[str]
    notes: list[str]

    def begin(self, folder: Folder, study: str) -> None:
        """Make the locked folder this study's."""
        for name in self.damaged:
            folder.rename(f"{CELLS}/{name}", f"{CELLS}/{name}.damaged")
        folder.create(CELLS)
        folder.write(MANIFEST, self.manifest.model_dump_json(indent=1))
        folder.write(STUDY, study)


def resumption(folder: Folder, manifest: Manifest, outputs: Sequence[str]) -> Resumption:
    """Refuse a folder that is not for this study, which will write `outputs`, and find the cells that it has."""
    old = read_manifest(folder) if _has_manifest(folder) else None
    if not folder.listing(CELLS):
        if old is None:
            _refuse_foreign_files(folder, outputs)
    elif old is not None:
        _refuse_other_study(old, manifest, folder)
        versions = _both_versions(old.versions, manifest.versions)
        manifest = manifest.model_copy(update={"versions": versions, "begun_in_format": old.begun_in_format})
    stored, wanted = read_cells(folder, manifest, keys_only=True), set(manifest.keys())
    done = stored.done(manifest.tasks[0], manifest.metric) & wanted
    notes = [
        f"{CELLS}/{name} is damaged or from another study. It is set aside, and its cells run again."
        for name in stored.damaged
    ]
    if manifest.begun_in_format == 1:
        notes.append(KEEPS_DEFAULTS)
    missing = {key._replace(fingerprint="") for key in wanted - done}
    outdated = [key for key in stored.rows.keys() - wanted if key._replace(fingerprint="") in missing]
    if changed := sorted({f"{key.donor}/{key.method}" for key in outdated}):
        notes.append(f"The code, settings or files of {', '.join(changed)} changed, so their cells run again.")
    return Resumption(manifest, done, stored.damaged, notes)


class CellWriter:
    """Saves cells as they arrive, a second's worth to a shard."""

    def __init__(self, folder: Folder, manifest: Manifest) -> None:
        self._folder, self._origin = folder, manifest.origin
        self._waiting: list[Cell] = []
        self._saved_at = monotonic()

    def add(self, cells: list[Cell]) -> None:
        self._waiting += cells
        if len(self._waiting) >= _SAVE_CELLS or monotonic() - self._saved_at >= _SAVE_SECONDS:
            self.flush()

    def flush(self) -> None:
        cells, self._waiting = self._waiting, []
        if cells:
            write_shard(self._folder, cells, self._origin)
            self._saved_at = monotonic()


def _both_versions(old: dict[str, str], new: dict[str, str]) -> dict[str, str]:
    """Every version of each package that has written to the folder."""
    return {name: ", ".join(dict.fromkeys([*old.get(name, now).split(", "), now])) for name, now in new.items()}


def _has_manifest(folder: Folder) -> bool:
    """Whether it has one of coldray's, whole or not. Beside cells, any file of that name is taken for one."""
    if not folder.has(MANIFEST):
        return False
    return bool(folder.listing(CELLS)) or b'"format_version"' in folder.read(MANIFEST)


def _refuse_foreign_files(folder: Folder, outputs: Sequence[str]) -> None:
    for name in sorted({MANIFEST, STUDY, *outputs}.intersection(folder.listing())):
        raise InputError(f"{folder.name} holds a {name} that would be overwritten. Use another folder for results.")


def _refuse_other_study(old: Manifest, new: Manifest, folder: Folder) -> None:
    unwritten = {"scenario": DEFAULT_SCENARIO, "split.stratify": "joint"}
    before, now = (unwritten | dict(_flat(one.fixed)) for one in (old, new))
    differing = [key for key in now | before if before.get(key) != now.get(key)]
    changes = [f"{key} was {before.get(key)} and is now {now.get(key)}" for key in differing]
    if old.data_fingerprint != new.data_fingerprint:
        changes.append("the data, or how it is read, differs")
    if old.split_fingerprint != new.split_fingerprint:
        changes.append("the installed packages draw other splits than those that wrote it did")
    if changes:
        raise InputError(f"{folder.name} holds another study: {changes[0]}. Use another folder for this one.")


def _flat(settings: dict[str, Any], within: str = "") -> Iterator[tuple[str, Any]]:
    """Each setting under its dotted name."""
    for key, value in settings.items():
        yield from _flat(value, f"{within}{key}.") if isinstance(value, dict) else [(f"{within}{key}", value)]
