"""The writer that saves a running study's cells."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from coldray.results.manifest import Manifest
from coldray.results.shards import write_shard
from coldray.storage.folder import Folder
from coldray.study.cell import Cell
from coldray.utils.periodic import every

_SAVE_SECONDS, _SAVE_CELLS = 0.9, 1_000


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
