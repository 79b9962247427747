"""What a results folder holds of a study that is about to run into it."""

from collections.abc import Sequence
from dataclasses import dataclass

from coldray.errors import InputError
from coldray.results.cell_store import CellStore, read_cells
from coldray.results.changes import conflicts, is_upgrade_of, leaving, recomputed
from coldray.results.ledger import LEDGER, PREVIOUS_STUDY, Ledger
from coldray.results.manifest import Manifest
from coldray.results.manifest_file import MANIFEST, STUDY, has_manifest, read_manifest
from coldray.results.shards import CELLS, has_shards
from coldray.storage.folder import Folder
from coldray.storage.guards import refuse_foreign
from coldray.study.cell import CellKey
from coldray.utils.phrases import listed


@dataclass(frozen=True, eq=False)
class Resumption:
    """What a folder holds of a study that is about to run. Finding that out changes nothing.

    `previous` is the text of the folder's study, if part of that is about to leave the tables. `archive` names the
    folder below this one to which an earlier release's study moves, if none of its cells can be kept.
    """

    manifest: Manifest
    done: set[CellKey]
    damaged: list[str]
    notes: list[str]
    ledger: Ledger
    previous: bytes | None = None
    archive: str = ""
    stored: CellStore | None = None

    def begin(self, folder: Folder, study: str) -> None:
        """Make the locked folder this study's."""
        self.ledger.claim([PREVIOUS_STUDY] if self.previous else [])
        if self.previous:
            folder.write(PREVIOUS_STUDY, self.previous)
        self.ledger.mark_stale()
        if self.archive:
            _move_study(folder, self.archive)
        for name in self.damaged:
            folder.rename(f"{CELLS}/{name}", f"{CELLS}/{name}.damaged")
        folder.create(CELLS)
        folder.write(MANIFEST, self.manifest.model_dump_json(indent=1))
        folder.write(STUDY, study)


def refuse_users_files(folder: Folder, outputs: Sequence[str]) -> None:
    """Refuse a folder where a run, which will write `outputs`, would replace or rename what coldray did not write."""
    if has_manifest(folder) or has_shards(folder) or folder.has(LEDGER):
        Ledger.of(folder, outputs).refuse_others(outputs)
        return
    Ledger(folder, set()).refuse_others([MANIFEST, STUDY, *outputs])
    refuse_foreign(folder, [CELLS] if folder.has(CELLS) or folder.listing(CELLS) else [])


def resumption(folder: Folder, manifest: Manifest, outputs: Sequence[str]) -> Resumption:
    """Refuse a folder that is not for this study, which will write `outputs`, and find the cells that it has."""
    refuse_users_files(folder, outputs)
    old = read_manifest(folder) if folder.has(MANIFEST) and folder.listing(CELLS) else None
    notes, previous = [], None
    if old is not None:
        if reasons := conflicts(old, manifest):
            if not is_upgrade_of(old, manifest):
                raise InputError(f"{folder.name} holds another study: {reasons[0]}. Use another folder for this one.")
            return _afresh(folder, old, manifest, outputs, reasons[0])
        versions = _both_versions(old.versions, manifest.versions)
        manifest = manifest.model_copy(update={"versions": versions})
        if gone := leaving(old, manifest):
            previous = folder.read(STUDY) if folder.has(STUDY) else None
            notes.append(
                f"Leaving the tables, the verdict and what predict can serve: {listed(gone)}. The cells stay on disk, "
                f"and running {folder.address(PREVIOUS_STUDY)} into this folder brings them back. "
                "To add a method and keep the rest, use --add-methods."
            )
    stored, wanted = read_cells(folder, manifest, keys_only=True), set(manifest.with_unlisted.keys())
    if old is None and stored.damaged and not len(stored.table):
        raise InputError(f"{folder.name} holds another study: none of its cells is of this one. Use another folder.")
    done = stored.done(manifest.tasks[0], manifest.metric) & wanted
    notes += [
        f"{CELLS}/{name} is damaged or from another study. It is set aside, and its cells run again."
        for name in stored.damaged
    ]
    missing = {key._replace(fingerprint="") for key in wanted - done}
    outdated = [key for key in stored.rows.keys() - wanted if key._replace(fingerprint="") in missing]
    notes += recomputed(old, manifest, outdated)
    ledger = Ledger.of(folder, outputs)
    ledger.refuse_others([PREVIOUS_STUDY] if previous else [])
    return Resumption(manifest, done, stored.damaged, notes, ledger, previous, stored=stored)


def _afresh(folder: Folder, old: Manifest, manifest: Manifest, outputs: Sequence[str], reason: str) -> Resumption:
    archive = f"earlier-{old.release}"
    # A move that was stopped has left this very manifest there.
    is_resumed = folder.has(kept := f"{archive}/{MANIFEST}") and folder.read(kept) == folder.read(MANIFEST)
    refuse_foreign(folder, [archive] if archive in folder.listing() and not is_resumed else [])
    note = (
        f"coldray {old.release} made this folder's cells, and {reason}. So all cells run again. The earlier ones move "
        f"to {folder.address(archive)}, which `coldray report` opens."
    )
    return Resumption(manifest, set(), [], [note], Ledger.of(folder, outputs), archive=archive)


def _move_study(folder: Folder, archive: str) -> None:
    """Make a folder below this one a results folder with all its cells. The manifest stays until they have moved."""
    folder.create(f"{archive}/{CELLS}")
    for name in filter(folder.has, (MANIFEST, STUDY)):
        folder.write(f"{archive}/{name}", folder.read(name))
    for name in folder.listing(CELLS):
        folder.rename(f"{CELLS}/{name}", f"{archive}/{CELLS}/{name}")


def _both_versions(old: dict[str, str], new: dict[str, str]) -> dict[str, str]:
    """Every version of each package that has written to the folder."""
    return {name: ", ".join(dict.fromkeys([*old.get(name, now).split(", "), now])) for name, now in new.items()}
