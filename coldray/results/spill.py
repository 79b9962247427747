"""One statistic of many cells, kept in a temporary file once it is large."""

import tempfile
import weakref
from array import array
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from coldray.errors import StorageError

# An array holds no more than this in memory, and hands out no more at once.
_HELD_BYTES = 4 * 2**20


class SpillArray:
    """Arrays of one shape and type, each under the row of its cell. Rows are added in rising order."""

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype) -> None:
        self.shape, self.dtype = shape, dtype
        self.rows = array("q")
        self._held = bytearray()
        self._file: IO[bytes] | None = None

    def add(self, rows: np.ndarray, values: np.ndarray) -> None:
        self.rows.extend(rows.tolist())
        self._held += values.tobytes()
        if self._file or len(self._held) > _HELD_BYTES:
            self._spill()

    def take(self, rows: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """A few at a time: the places in `rows` of cells that it has, and their arrays."""
        own = np.asarray(self.rows)
        places = np.searchsorted(own, rows).clip(max=len(own) - 1)
        found = np.flatnonzero(own[places] == rows)
        step = max(1, _HELD_BYTES // max(1, self.dtype.itemsize * int(np.prod(self.shape))))
        for start in range(0, len(found), step):
            yield (some := found[start : start + step]), np.asarray(self._values()[places[some]])

    def _values(self) -> np.ndarray:
        """A file is mapped anew for each look, since what has been read of a map stays in memory until it is closed."""
        shape = len(self.rows), *self.shape
        if self._file:
            return np.memmap(self._file, self.dtype, "r", shape=shape)
        return np.frombuffer(self._held, self.dtype).reshape(shape)

    def _spill(self) -> None:
        try:
            if not self._file:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115
                weakref.finalize(self, self._file.raw.close)
            self._file.write(self._held)
            self._file.flush()
        except OSError as error:
            raise StorageError(
                f"Cannot unpack the cells in the temporary folder: {error.strerror}. They are intact. "
                "Set TMPDIR to a folder with more room, and run the same command again."
            ) from error
        self._held = bytearray()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_file": None, "_held": self._values().tobytes()}
