"""A folder on disk or at a URI, whose files appear whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Self

import pyarrow as pa
from pyarrow import fs

from coldray.errors import InputError, StorageError
from coldray.ingest.locations import locate


@dataclass(frozen=True)
class Folder:
    """`name` is the folder as the user wrote it."""

    files: fs.FileSystem
    path: str
    name: str

    @classmethod
    def at(cls, where: str | os.PathLike[str]) -> Self:
        files, path = locate(name := os.fspath(where))
        return cls(files, path.rstrip("/"), name.rstrip("/") or name)

    @classmethod
    def holding(cls, file: str) -> tuple[Self, str]:
        """The folder that a file is in, and the file's name."""
        where, name = os.path.split(file)
        return cls.at(where or "."), name

    @property
    def local(self) -> bool:
        return isinstance(self.files, fs.LocalFileSystem)

    def has(self, name: str) -> bool:
        return bool(self.files.get_file_info(f"{self.path}/{name}").type == fs.FileType.File)

    def listing(self, folder: str = "") -> list[str]:
        """The names in this folder or one below it, sorted, hidden ones left out."""
        selector = fs.FileSelector(f"{self.path}/{folder}".rstrip("/"), allow_not_found=True)
        return sorted(i.base_name for i in self.files.get_file_info(selector) if not i.base_name.startswith("."))

    def read(self, name: str) -> bytes:
        with self.files.open_input_stream(f"{self.path}/{name}", compression=None) as stream:
            return bytes(stream.read())

    def create(self, below: str = "") -> None:
        try:
            self.files.create_dir(f"{self.path}/{below}".rstrip("/"))
        except OSError as error:
            raise StorageError(f"Cannot create the folder {self.name}: {_cause(error)}.") from error

    def write(self, name: str, content: str | bytes | pa.Buffer) -> None:
        with self.writing(name) as stream:
            stream.write(content.encode() if isinstance(content, str) else content)

    @contextmanager
    def writing(self, name: str) -> Iterator[pa.NativeFile]:
        """A stream to a hidden file, which gets its name once it is whole."""
        partial = f"{f'{self.path}/{name}'.rpartition('/')[0]}/.{uuid.uuid4().hex}.partial"
        try:
            with self.files.open_output_stream(partial, compression=None) as stream:
                yield stream
            self.files.move(partial, f"{self.path}/{name}")
        except BaseException as error:
            with suppress(OSError):
                self.files.delete_file(partial)
            if not isinstance(error, OSError):
                raise
            raise StorageError(
                f"Cannot write {self.name}/{name}: {_cause(error)}. What was saved before is intact: "
                "mend that, then run the same command again."
            ) from error

    def rename(self, name: str, new: str) -> None:
        self.files.move(f"{self.path}/{name}", f"{self.path}/{new}")

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            self.files.delete_file(f"{self.path}/{name}")


def check_output(out: str | os.PathLike[str]) -> None:
    """Refuse a place where what is written would be lost."""
    if not (path := os.path.expanduser(out)).strip():
        raise InputError("The output path is empty.")
    in_ray_job = "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ
    if in_ray_job and "://" not in path and not os.path.isabs(path):
        raise InputError(
            f"The output path {path} is relative, and Ray deletes a job's working folder when the job ends. "
            "Give an absolute path or a URI."
        )


def _cause(error: OSError) -> str:
    return os.strerror(error.errno).lower() if error.errno else str(error)
