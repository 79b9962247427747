"""A folder on disk or at a URI, whose files appear whole or not at all."""

import os
import socket
import stat
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import psutil
import pyarrow as pa
from pyarrow import fs

from coldray.errors import InputError, StorageError
from coldray.storage.locations import folder_and_name, is_uri, locate, split_query
from coldray.utils.seeds import digest

_HOST = digest(socket.gethostname())[:8]


@dataclass(frozen=True)
class Folder:
    """`name` is the folder as the user wrote it, less a URI's `query`.

    `before_change` raises if this run may change it no longer.
    """

    files: fs.FileSystem
    path: str
    name: str
    before_change: Callable[[], None] = lambda: None
    query: str = ""

    @classmethod
    def at(cls, where: str | os.PathLike[str]) -> Self:
        (files, path), (name, query) = locate(os.fspath(where)), split_query(os.fspath(where))
        return cls(files, path.rstrip("/"), name.rstrip("/") or name, query=query)

    @classmethod
    def holding(cls, file: str) -> tuple[Self, str]:
        """The folder that a file is in, and the file's name."""
        where, name = folder_and_name(file)
        return cls.at(where), name

    def address(self, name: str) -> str:
        """The path or URI that opens one of its files."""
        return f"{self.name}/{name}{self.query}"

    @property
    def local(self) -> bool:
        return isinstance(self.files, fs.LocalFileSystem)

    def has(self, name: str) -> bool:
        with self._trying("read", name):
            return bool(self.files.get_file_info(f"{self.path}/{name}").type == fs.FileType.File)

    def listing(self, folder: str = "") -> list[str]:
        """The names in this folder or one below it, sorted, hidden ones left out."""
        selector = fs.FileSelector(f"{self.path}/{folder}".rstrip("/"), allow_not_found=True)
        with self._trying("read", folder):
            return sorted(i.base_name for i in self.files.get_file_info(selector) if not i.base_name.startswith("."))

    def read(self, name: str) -> bytes:
        with self._trying("read", name), self.files.open_input_stream(f"{self.path}/{name}", None) as stream:
            return bytes(stream.read())

    @contextmanager
    def reading(self, name: str) -> Iterator[pa.NativeFile]:
        """For a look at part of a file."""
        with self._trying("read", name), self.files.open_input_file(f"{self.path}/{name}") as file:
            yield file

    def create(self, below: str = "") -> None:
        with self._trying("create the folder", below):
            self.files.create_dir(f"{self.path}/{below}".rstrip("/"))

    def write(self, name: str, content: str | bytes | pa.Buffer, mode: int | None = None) -> None:
        with self.writing(name, mode) as stream:
            stream.write(content.encode() if isinstance(content, str) else content)

    @contextmanager
    def writing(self, name: str, mode: int | None = None) -> Iterator[pa.NativeFile]:
        """A stream to a hidden file, which gets its name once it is whole.

        On a local disk it has the permissions `mode`, or else those of the file that it replaces.
        """
        partial = f"{f'{self.path}/{name}'.rpartition('/')[0]}/.{_HOST}-{os.getpid()}-{uuid.uuid4().hex}.partial"
        try:
            with self._trying("write", name):
                if self.local and (mode := mode or self.mode(name)):
                    Path(partial).touch(0o600)
                with self.files.open_output_stream(partial, compression=None) as stream:
                    yield stream
                if self.local and mode:
                    os.chmod(partial, mode)
                self.before_change()
                self._move(partial, f"{self.path}/{name}")
        except BaseException:
            with suppress(OSError):
                self.files.delete_file(partial)
            raise

    def mode(self, name: str) -> int | None:
        """The permissions of a file, if it is on a local disk."""
        with suppress(FileNotFoundError):
            return stat.S_IMODE(os.stat(f"{self.path}/{name}").st_mode) if self.local else None
        return None

    def sweep(self) -> None:
        """Remove the hidden files that killed processes of this machine were writing."""
        for partial in Path(self.path).glob(f".{_HOST}-*-*.partial") if self.local else ():
            if (writer := partial.name.split("-")[1]).isdecimal() and not psutil.pid_exists(int(writer)):
                partial.unlink(missing_ok=True)

    def rename(self, name: str, new: str) -> None:
        self.before_change()
        with self._trying("rename", name):
            self._move(f"{self.path}/{name}", f"{self.path}/{new}")

    def remove(self, name: str) -> None:
        self.before_change()
        with self._trying("remove", name), suppress(FileNotFoundError):
            self.files.delete_file(f"{self.path}/{name}")

    def _move(self, source: str, target: str) -> None:
        try:
            self.files.move(source, target)
        except NotImplementedError:
            # Azure cannot move in a flat namespace.
            self.files.copy_file(source, target)
            self.files.delete_file(source)

    @contextmanager
    def _trying(self, verb: str, name: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            cause = os.strerror(error.errno).lower() if error.errno else error
            raise StorageError(
                f"Cannot {verb} {self.name}/{name}: {cause}. What was saved before is intact: "
                "mend that, then run the same command again."
            ) from error


def check_output(out: str | os.PathLike[str]) -> None:
    """Refuse a place where what is written would be lost."""
    if not (path := os.path.expanduser(out)).strip():
        raise InputError("The output path is empty.")
    if is_uri(path) or "RAY_JOB_CONFIG_JSON_ENV_VAR" not in os.environ:
        return
    if not os.path.isabs(path):
        raise InputError(
            f"The output path {path} is relative, and Ray deletes a job's working folder when the job ends. "
            "Give an absolute path or a URI."
        )
    if "KUBERNETES_SERVICE_HOST" in os.environ and not _on_a_volume(Path(path).resolve()):
        raise InputError(
            f"The output path {path} is inside the job's container, and is lost with its pod. "
            "Give a URI such as s3://bucket/out, or a path on a persistent volume."
        )


def _on_a_volume(path: Path) -> bool:
    return any(map(os.path.ismount, [path, *path.parents][:-1]))
