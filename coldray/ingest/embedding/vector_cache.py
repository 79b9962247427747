"""Vectors on disk, by model revision and text. SQLite's transactions make stopped and concurrent writers safe."""

import hashlib
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from coldray.errors import InputError

VARIABLE = "COLDRAY_CACHE"
_WAIT_SECONDS = 120
_TABLES = """
create table if not exists vectors (key blob primary key, vector blob not null);
create table if not exists commits (model text, branch text, hash text not null, primary key (model, branch));
"""


def cache_file() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "coldray"
    return Path(os.path.expanduser(os.environ.get(VARIABLE) or usual)) / "embeddings.sqlite"


def cached_vectors(revision: str, texts: Sequence[str]) -> dict[str, np.ndarray]:
    """The float32 vector of each of these texts that has one."""
    with _transaction() as database:
        query = "select vector from vectors where key = ?"
        rows = ((text, database.execute(query, [_key(revision, text)]).fetchone()) for text in texts)
        return {text: np.frombuffer(row[0], "<f4") for text, row in rows if row}


def keep_vectors(revision: str, texts: Sequence[str], vectors: np.ndarray) -> None:
    """Store vectors. The first that a text gets stays, so that every study sees the same last bits."""
    rows = [(_key(revision, text), row.tobytes()) for text, row in zip(texts, vectors.astype("<f4"), strict=True)]
    with _transaction() as database:
        database.executemany("insert or ignore into vectors values (?, ?)", rows)


def cached_commit(model: str, branch: str) -> str | None:
    """The commit that a branch or tag of a hub's model had when it was first used."""
    with _transaction() as database:
        row = database.execute("select hash from commits where model = ? and branch = ?", [model, branch]).fetchone()
    return row[0] if row else None


def keep_commit(model: str, branch: str, commit: str) -> None:
    with _transaction() as database:
        database.execute("insert or ignore into commits values (?, ?, ?)", [model, branch, commit])


def _key(revision: str, text: str) -> bytes:
    return hashlib.sha256(f"{revision}\n{text}".encode()).digest()


@contextmanager
def _transaction() -> Iterator[sqlite3.Connection]:
    file = cache_file()
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(file, timeout=_WAIT_SECONDS)) as database, database:
            database.executescript(_TABLES)
            yield database
    except (OSError, sqlite3.Error) as error:
        raise InputError(
            f"Cannot use {file}, the cache of embeddings: {error}. "
            f"Remove it if it is damaged, or set {VARIABLE} to a folder that can be written."
        ) from None
