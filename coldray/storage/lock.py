"""The lock that gives a folder one writer at a time."""

import socket
import time
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace

import filelock
from pydantic import BaseModel, ValidationError

from coldray.errors import StorageError
from coldray.storage.folder import Folder
from coldray.utils.periodic import every

LEASE_SECONDS = 60.0
_LEASE = ".lease"


class _Lease(BaseModel):
    id: str
    host: str
    until: float


def locked(folder: Folder, wait: float = 0) -> AbstractContextManager[Folder]:
    """Hold a folder for this run, creating it if need be. Write through the one that this gives.

    On a local disk it will `wait` so many seconds for another run.
    """
    folder.create()
    return _file_lock(folder, wait) if folder.local else _lease(folder)


def _busy(folder: Folder, detail: str = "") -> StorageError:
    return StorageError(f"Another run is writing to {folder.name}{detail}. Wait for it, or use another folder.")


@contextmanager
def _file_lock(folder: Folder, wait: float) -> Iterator[Folder]:
    """A lock on a local folder, which the operating system frees when its holder dies, however that happens."""
    lock = filelock.FileLock(f"{folder.path}/.lock", timeout=wait)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise _busy(folder) from None
    except OSError as error:
        raise StorageError(f"Cannot write to {folder.name}: {error.strerror}.") from error
    try:
        yield folder
    finally:
        lock.release()


@contextmanager
def _lease(folder: Folder) -> Iterator[Folder]:
    """A lock on a folder in an object store: a file that its holder keeps renewing, and that expires if it dies.

    It also expires while its holder is suspended or cut off, so each change first checks whose it is.
    """
    me = uuid.uuid4().hex

    def is_mine() -> bool:
        return (lease := _holder(folder)) is not None and lease.id == me

    def confirm() -> None:
        if not is_mine():
            raise StorageError(
                f"This run's hold on {folder.name} expired and another run took it, so this one has stopped. "
                "The cells that it saved are intact."
            )

    def sign(through: Folder) -> None:
        lease = _Lease(id=me, host=socket.gethostname(), until=time.time() + LEASE_SECONDS)
        through.write(_LEASE, lease.model_dump_json())

    def renew() -> None:
        with suppress(StorageError):
            sign(held)

    if (found := _holder(folder)) and found.until > time.time():
        raise _busy(folder, f" from {found.host} (if it has died, its hold ends within a minute)")
    held = replace(folder, before_change=confirm)
    try:
        sign(folder)
        # Of two runs that start together, the later writer wins and the other sees it.
        time.sleep(LEASE_SECONDS / 60)
        if not is_mine():
            raise _busy(folder)
        with every(LEASE_SECONDS / 6, renew):
            yield held
    finally:
        with suppress(StorageError):
            held.remove(_LEASE)


def _holder(folder: Folder) -> _Lease | None:
    try:
        return _Lease.model_validate_json(folder.read(_LEASE)) if folder.has(_LEASE) else None
    except ValidationError:
        raise StorageError(f"{folder.name}/{_LEASE} is damaged. If no run is writing there, remove it.") from None
