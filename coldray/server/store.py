"""The rows that a server has acknowledged, in SQLite. Each is on disk before its request is answered."""

import json
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

from coldray.errors import StorageError

Kind = Literal["interactions", "items"]
_SCHEMA = """
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    CREATE TABLE IF NOT EXISTS rows (
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        kind TEXT NOT NULL,
        key TEXT NOT NULL,
        time INTEGER NOT NULL,
        row TEXT NOT NULL,
        UNIQUE (kind, key)
    );
"""


class Stored(NamedTuple):
    """An event's one row, or an item's `rows`. `time` is the event's own, or when the item was first given.

    `number` rises with each that is stored.
    """

    number: int
    time: int
    rows: list[dict[str, Any]]


class Store:
    """One server has the file at a time. `:memory:` keeps nothing."""

    def __init__(self, path: str) -> None:
        self._path, self._lock = path, threading.Lock()
        with self._trying():
            if path != ":memory:" and not Path(path).exists():
                Path(path).touch(0o600)
            self._database = sqlite3.connect(path, check_same_thread=False)
            self._database.executescript(_SCHEMA)

    def add(self, kind: Kind, rows: Iterable[tuple[str, int, list[dict[str, Any]]]]) -> None:
        """Store rows with their keys and times, all or none. One replaces any that has its key, and keeps that time."""
        with self._trying(), self._database:
            self._database.executemany(
                "REPLACE INTO rows (kind, key, time, row) "
                "SELECT :kind, :key, coalesce(min(time), :time), :row FROM rows WHERE kind = :kind AND key = :key",
                ({"kind": kind, "key": key, "time": time, "row": json.dumps(row)} for key, time, row in rows),
            )

    def rows(self, kind: Kind, after: int = 0, since: int = -(2**63), most: int = -1) -> list[Stored]:
        """Those whose number is above `after` and whose time is at least `since`, in the order of their numbers."""
        # The plus keeps SQLite on the numbers, and off the index of keys.
        query = "SELECT number, time, row FROM rows WHERE number > ? AND +kind = ? AND time >= ? ORDER BY 1 LIMIT ?"
        with self._trying():
            found = self._database.execute(query, (after, kind, since, most)).fetchall()
        return [Stored(number, time, json.loads(row)) for number, time, row in found]

    def remove(self, numbers: Iterable[int]) -> None:
        with self._trying(), self._database:
            self._database.executemany("DELETE FROM rows WHERE number = ?", ((number,) for number in numbers))

    def close(self) -> None:
        with self._trying():
            self._database.close()

    @contextmanager
    def _trying(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except (sqlite3.Error, OSError) as error:
            raise StorageError(
                f"Cannot use the store {self._path}: {error}. Each server needs one of its own: name it with --store."
            ) from error
