"""Opening a results folder: to add cells to it, or to read them."""

import json
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

from coldray.errors import InputError, StorageError
from coldray.metrics.names import find_metric
from coldray.results.cell_store import read_cells
from coldray.results.changes import judged_otherwise, leaving
from coldray.results.ledger import PREVIOUS_STUDY, Ledger, has_ledger
from coldray.results.legacy import format_1
from coldray.results.manifest import FORMAT_VERSION, Manifest
from coldray.results.shards import CELLS, has_shards, later_format, write_shard
from coldray.storage.folder import Folder
from coldray.study.cell import Cell, CellKey
from coldray.trials.discovery import DECLARATIONS, DEFAULT_SCENARIO
from coldray.utils.periodic import every
from coldray.utils.phrases import listed

MANIFEST, STUDY = "manifest.json", "study.yaml"
_SAVE_SECONDS, _SAVE_CELLS = 0.9, 1_000


def read_manifest(folder: Folder) -> Manifest:
    """The manifest of this or any earlier format."""
    if not folder.has(MANIFEST):
        raise InputError(f"{folder.name} is not a results folder: it has no {MANIFEST}.")
    content = folder.read(MANIFEST)
    try:
        written = json.loads(content)
        version = written["format_version"]
        readable = format_1.upgraded_manifest(written) if version == 1 else written
        manifest = Manifest.model_validate(readable) if version <= FORMAT_VERSION else None
        if manifest:
            manifest.check()
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise StorageError(
            f"{folder.name}/{MANIFEST} is damaged. Remove it and run the study again: the cells are kept."
        ) from None
    if manifest is None:
        raise later_format(folder.name, version)
    if manifest.scenario not in DECLARATIONS:
        raise InputError(f"{folder.name} is of the scenario {manifest.scenario}, which this coldray lacks. Upgrade it.")
    if find_metric(manifest.metric) is None:
        raise InputError(f"{folder.name} is judged by {manifest.metric}, which this coldray does not have. Upgrade it.")
    return manifest


def manifest_if_any(folder: Folder) -> Manifest | None:
    """The manifest of the study whose cells a folder holds, if it holds any."""
    return read_manifest(folder) if folder.listing(CELLS) and _has_manifest(folder) else None


@dataclass(frozen=True, eq=False)
class Resumption:
    """What a folder holds of a study that is about to run. Finding that out changes nothing.

    `previous` is the text of the folder's study, if part of that is about to leave the tables.
    """

    manifest: Manifest
    done: set[CellKey]
    damaged: list[str]
    notes: list[str]
    ledger: Ledger
    previous: bytes | None

    def begin(self, folder: Folder, study: str) -> None:
        """Make the locked folder this study's."""
        self.ledger.claim([PREVIOUS_STUDY] if self.previous else [])
        if self.previous:
            folder.write(PREVIOUS_STUDY, self.previous)
        self.ledger.mark_stale()
        for name in self.damaged:
            folder.rename(f"{CELLS}/{name}", f"{CELLS}/{name}.damaged")
        folder.create(CELLS)
        folder.write(MANIFEST, self.manifest.model_dump_json(indent=1))
        folder.write(STUDY, study)


def refuse_users_files(folder: Folder, outputs: Sequence[str]) -> None:
    """Refuse a folder where a run, which will write `outputs`, would replace or rename what coldray did not write."""
    if _has_manifest(folder) or has_shards(folder) or has_ledger(folder):
        Ledger.of(folder, outputs).refuse_others(outputs)
        return
    Ledger(folder, set()).refuse_others([MANIFEST, STUDY, *outputs])
    if folder.has(CELLS) or folder.listing(CELLS):
        raise InputError(f"{folder.name} holds a {CELLS!r} that coldray did not write. Use another folder.")


def resumption(folder: Folder, manifest: Manifest, outputs: Sequence[str]) -> Resumption:
    """Refuse a folder that is not for this study, which will write `outputs`, and find the cells that it has."""
    refuse_users_files(folder, outputs)
    old = read_manifest(folder) if folder.has(MANIFEST) and folder.listing(CELLS) else None
    notes, previous = [], None
    if old is not None:
        _refuse_other_study(old, manifest, folder)
        versions = _both_versions(old.versions, manifest.versions)
        manifest = manifest.model_copy(update={"versions": versions})
        if gone := leaving(old, manifest):
            previous = folder.read(STUDY) if folder.has(STUDY) else None
            notes.append(_leaving_note(gone, folder, restorable=bool(previous)))
        notes += judged_otherwise(old, manifest)
    stored, wanted = read_cells(folder, manifest, keys_only=True), set(manifest.with_ablations.keys())
    if old is None and stored.damaged and not len(stored.table):
        raise InputError(f"{folder.name} holds another study: none of its cells is of this one. Use another folder.")
    done = stored.done(manifest.tasks[0], manifest.metric) & wanted
    notes += [
        f"{CELLS}/{name} is damaged or from another study. It is set aside, and its cells run again."
        for name in stored.damaged
    ]
    missing = {key._replace(fingerprint="") for key in wanted - done}
    outdated = [key for key in stored.rows.keys() - wanted if key._replace(fingerprint="") in missing]
    if changed := sorted({f"{key.donor}/{key.method}" for key in outdated}):
        notes.append(f"The code, settings or files of {', '.join(changed)} changed, so their cells run again.")
    ledger = Ledger.of(folder, outputs)
    ledger.refuse_others([PREVIOUS_STUDY] if previous else [])
    return Resumption(manifest, done, stored.damaged, notes, ledger, previous)


def _leaving_note(gone: list[str], folder: Folder, *, restorable: bool) -> str:
    way_back = f", and running {folder.address(PREVIOUS_STUDY)} into this folder brings them back" if restorable else ""
    return (
        f"Leaving the tables, the verdict and what predict can serve: {listed(gone)}. "
        f"The cells stay on disk{way_back}. To add a method and keep the rest, use --add-methods."
    )


class CellWriter:
    """Saves cells within a second of their arrival, all that came meanwhile in one shard."""

    def __init__(self, folder: Folder, manifest: Manifest) -> None:
        self._folder, self._origin = folder, manifest.origin
        self._waiting: list[Cell] = []
        self._turn = threading.Lock()
        self._failed = False

    @contextmanager
    def saving(self) -> Iterator[Self]:
        """A thread saves, since in a serial run the caller's own is busy with the next cell."""
        try:
            with every(_SAVE_SECONDS, self._flush_aside):
                yield self
        finally:
            self._flush()

    def add(self, cells: list[Cell]) -> None:
        with self._turn:
            self._waiting += cells
        if self._failed or len(self._waiting) >= _SAVE_CELLS:
            self._flush()

    def _flush(self) -> None:
        with self._turn:
            if self._waiting:
                write_shard(self._folder, self._waiting, self._origin)
            self._waiting, self._failed = [], False

    def _flush_aside(self) -> None:
        try:
            self._flush()
        except Exception:
            # The cells still wait. The caller's thread tries next, and can raise.
            self._failed = True


def _both_versions(old: dict[str, str], new: dict[str, str]) -> dict[str, str]:
    """Every version of each package that has written to the folder."""
    return {name: ", ".join(dict.fromkeys([*old.get(name, now).split(", "), now])) for name, now in new.items()}


def _has_manifest(folder: Folder) -> bool:
    """Whether it has one of coldray's, and not another program's."""
    return folder.has(MANIFEST) and b'"data_fingerprint"' in folder.read(MANIFEST)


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
