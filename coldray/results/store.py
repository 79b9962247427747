"""Opening a results folder: to add cells to it, or to read them."""

import json
from time import monotonic

from coldray.core.seeding import digest
from coldray.errors import InputError, StorageError
from coldray.results.folder import Folder
from coldray.results.manifest import FORMAT_VERSION, Manifest
from coldray.results.shards import CELLS, Stored, read_shards, write_shard
from coldray.study.cell import Cell, CellKey

MANIFEST, STUDY = "manifest.json", "study.yaml"
_SAVE_SECONDS, _SAVE_CELLS = 1.0, 1_000


def read_manifest(folder: Folder) -> Manifest:
    if not folder.has(MANIFEST):
        raise InputError(f"{folder.name} is not a results folder: it has no {MANIFEST}.")
    try:
        written = json.loads(folder.read(MANIFEST))
        version = written["format_version"]
        if version <= FORMAT_VERSION:
            return Manifest.model_validate(written)
    except (ValueError, KeyError, TypeError):
        raise StorageError(
            f"{folder.name}/{MANIFEST} is damaged. Remove it and run the study again: the cells are kept."
        ) from None
    raise InputError(f"{folder.name} has format {version}, and this coldray reads up to {FORMAT_VERSION}. Upgrade it.")


def read_cells(folder: Folder, manifest: Manifest) -> Stored:
    return read_shards(folder, _origin(manifest))


def begin(folder: Folder, manifest: Manifest, study: str) -> tuple[set[CellKey], list[str]]:
    """Make a locked folder ready for a study. Returns the cells that it has already, and what to tell."""
    if folder.has(MANIFEST) and folder.listing(CELLS):
        _refuse_other_study(read_manifest(folder), manifest, folder)
    elif not folder.has(MANIFEST) and folder.has(STUDY) and not folder.listing(CELLS):
        raise InputError(f"{folder.name} holds a {STUDY} that would be overwritten. Use another folder for results.")
    stored = read_shards(folder, _origin(manifest), keys_only=True)
    notes = []
    for name in stored.damaged:
        folder.rename(f"{CELLS}/{name}", f"{CELLS}/{name}.damaged")
        notes.append(f"{CELLS}/{name} is damaged or from another study. It is set aside, and its cells run again.")
    wanted = set(manifest.keys())
    done = stored.done() & wanted
    missing = {key[:5] for key in wanted - done}
    if changed := sorted({f"{k.donor}/{k.method}" for k in stored.rows.keys() - wanted if k[:5] in missing}):
        notes.append(f"The code, settings or files of {', '.join(changed)} changed, so their cells run again.")
    folder.create(CELLS)
    folder.write(MANIFEST, manifest.model_dump_json(indent=1))
    folder.write(STUDY, study)
    return done, notes


class CellWriter:
    """Saves cells as they arrive, a second's worth to a shard."""

    def __init__(self, folder: Folder, manifest: Manifest) -> None:
        self._folder, self._origin = folder, _origin(manifest)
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


def _origin(manifest: Manifest) -> str:
    return digest(manifest.data_fingerprint, manifest.fixed)


def _refuse_other_study(old: Manifest, new: Manifest, folder: Folder) -> None:
    def flat(manifest: Manifest) -> dict:
        split = {f"split.{key}": value for key, value in manifest.fixed["split"].items()}
        return {**split, **{key: value for key, value in manifest.fixed.items() if key != "split"}}

    before, now = flat(old), flat(new)
    changes = [f"{key} was {before.get(key)} and is now {now[key]}" for key in now if before.get(key) != now[key]]
    if old.data_fingerprint != new.data_fingerprint:
        changes.append("the data, or how it is read, differs")
    if changes:
        raise InputError(f"{folder.name} holds another study: {changes[0]}. Use another folder for this one.")
