"""Opening a results folder: to add cells to it, or to read them."""

import json
from collections.abc import Sequence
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


def begin(folder: Folder, manifest: Manifest, study: str, outputs: Sequence[str]) -> tuple[set[CellKey], list[str]]:
    """Make a locked folder ready for a study that will write `outputs`. Returns its cells so far, and what to tell."""
    if not folder.listing(CELLS):
        _refuse_foreign_files(folder, outputs)
    elif folder.has(MANIFEST):
        old = read_manifest(folder)
        _refuse_other_study(old, manifest, folder)
        manifest = manifest.model_copy(update={"versions": _both_versions(old.versions, manifest.versions)})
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
    return digest(manifest.data_fingerprint, manifest.split_fingerprint, manifest.fixed)


def _both_versions(old: dict[str, str], new: dict[str, str]) -> dict[str, str]:
    """Every version of each package that has written to the folder."""
    return {name: ", ".join(dict.fromkeys([*old.get(name, now).split(", "), now])) for name, now in new.items()}


def _refuse_foreign_files(folder: Folder, outputs: Sequence[str]) -> None:
    if folder.has(MANIFEST) and b'"data_fingerprint"' in folder.read(MANIFEST):
        return
    for name in sorted({MANIFEST, STUDY, *outputs}.intersection(folder.listing())):
        raise InputError(f"{folder.name} holds a {name} that would be overwritten. Use another folder for results.")


def _refuse_other_study(old: Manifest, new: Manifest, folder: Folder) -> None:
    def flat(manifest: Manifest) -> dict:
        split = {f"split.{key}": value for key, value in manifest.fixed["split"].items()}
        return {**split, **{key: value for key, value in manifest.fixed.items() if key != "split"}}

    before, now = flat(old), flat(new)
    changes = [f"{key} was {before.get(key)} and is now {now[key]}" for key in now if before.get(key) != now[key]]
    if old.data_fingerprint != new.data_fingerprint:
        changes.append("the data, or how it is read, differs")
    if old.split_fingerprint != new.split_fingerprint:
        changes.append("the installed packages draw other splits than those that wrote it did")
    if changes:
        raise InputError(f"{folder.name} holds another study: {changes[0]}. Use another folder for this one.")
