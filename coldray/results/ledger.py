"""Which of a results folder's derived files coldray wrote, and so may replace."""

import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Self

from coldray.errors import StorageError
from coldray.results.legacy.format_1 import written_files
from coldray.storage.folder import Folder
from coldray.storage.guards import refuse_foreign

FIGURES_FOLDER, PREVIOUS_STUDY, STALE = "figures", "study.previous.yaml", ".stale"
LEDGER = ".written.json"


@dataclass(eq=False)
class Ledger:
    """The files that coldray wrote. Each of `names` also stands for that name with STALE after it."""

    folder: Folder
    names: set[str]

    @classmethod
    def of(cls, folder: Folder, outputs: Iterable[str]) -> Self:
        """Read the ledger of a results folder. Format 1 kept none."""
        present = _present(folder)
        names = _read(folder) if folder.has(LEDGER) else written_files(outputs, present)
        return cls(folder, {name for name in names if {name, name + STALE} & present})

    def refuse_others(self, names: Iterable[str]) -> None:
        """Refuse to go on where writing these would replace a file of the user's."""
        wanted = {name + ending for name in set(names) - self.names for ending in ("", STALE)}
        refuse_foreign(self.folder, sorted(wanted & _present(self.folder)))

    def claim(self, names: Collection[str]) -> None:
        """Call this before writing them, so that a run that is stopped leaves no file of its own unlisted."""
        self.refuse_others(names)
        self.names |= set(names)
        self.folder.write(LEDGER, json.dumps(sorted(self.names)))

    def mark_stale(self) -> None:
        """Rename the outputs, since the study or its cells are about to change."""
        for name in sorted((self.names - {PREVIOUS_STUDY}) & _present(self.folder)):
            self.folder.rename(name, name + STALE)

    def remove_stale(self) -> None:
        for name in {name + STALE for name in self.names} & _present(self.folder):
            self.folder.remove(name)


def _present(folder: Folder) -> set[str]:
    figures = [] if folder.has(FIGURES_FOLDER) else folder.listing(FIGURES_FOLDER)
    return {*folder.listing(), *(f"{FIGURES_FOLDER}/{name}" for name in figures)}


def _read(folder: Folder) -> set[str]:
    content = folder.read(LEDGER)
    try:
        return set(map(str, json.loads(content)))
    except (ValueError, TypeError, RecursionError):
        raise StorageError(f"{folder.name}/{LEDGER} is damaged. Remove it, and run the same command again.") from None
