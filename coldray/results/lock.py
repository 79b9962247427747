"""One writer per results folder."""

import json
import socket
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

import filelock

from coldray.errors import StorageError
from coldray.results.folder import Folder

LEASE_SECONDS = 60.0
_LEASE = ".lease"


def locked(folder: Folder) -> AbstractContextManager[None]:
    """Hold a folder for this run, creating it if need be."""
    folder.create()
    return _file_lock(folder) if folder.local else _lease(folder)


def _busy(folder: Folder, detail: str = "") -> StorageError:
    return StorageError(f"Another run is writing to {folder.name}{detail}. Wait for it, or use another folder.")


@contextmanager
def _file_lock(folder: Folder) -> Iterator[None]:
    """The operating system frees it when its holder dies, however that happens."""
    lock = filelock.FileLock(f"{folder.path}/.lock", timeout=0)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise _busy(folder) from None
    except OSError as error:
        raise StorageError(f"Cannot write to {folder.name}: {error.strerror}.") from error
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _lease(folder: Folder) -> Iterator[None]:
    """Object stores have no locks, so the holder keeps renewing a file, which expires if it dies."""
    me, stop = uuid.uuid4().hex, threading.Event()

    def holder() -> dict:
        return json.loads(folder.read(_LEASE)) if folder.has(_LEASE) else {"until": 0, "id": None}

    def renew() -> None:
        lease = {"id": me, "host": socket.gethostname(), "until": time.time() + LEASE_SECONDS}
        folder.write(_LEASE, json.dumps(lease))

    def keep() -> None:
        while not stop.wait(LEASE_SECONDS / 6):
            with suppress(StorageError):
                renew()

    if (found := holder())["until"] > time.time():
        raise _busy(folder, f" from {found['host']} (if it has died, its hold ends within a minute)")
    renew()
    # Of two runs that start together, the later writer wins and the other sees it.
    time.sleep(LEASE_SECONDS / 60)
    if holder()["id"] != me:
        raise _busy(folder)
    keeper = threading.Thread(target=keep, daemon=True)
    keeper.start()
    try:
        yield
    finally:
        stop.set()
        keeper.join()
        folder.remove(_LEASE)
