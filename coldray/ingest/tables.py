"""A table of any format, behind one interface."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from coldray.errors import InputError, suggest
from coldray.ingest import values
from coldray.ingest.names import SPELLINGS, plain
from coldray.ingest.times import as_times
from coldray.limits import check_limit


class Ids(NamedTuple):
    """`codes` are int32 positions in `distinct`, -1 where the cell is empty. `distinct` is sorted text."""

    codes: np.ndarray
    distinct: np.ndarray


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns, read on request as ids, text, numbers, times or vectors.

    Methods take a column by its name in any case, padding or punctuation. `notes` tells what reading skipped.
    """

    name: str
    rows: int
    data: dict[str, values.Column | pd.Series]
    separator: str | None = None
    notes: list[str] = field(default_factory=list)
    origins: np.ndarray | None = None

    @property
    def columns(self) -> list[str]:
        return list(self.data)

    def find(self, wanted: str | Sequence[str]) -> str | None:
        """The column for a role of names.SPELLINGS, or the first there is of some spellings."""
        for spelling in _spellings(wanted):
            if spelling in self.data:
                return spelling
            for column in self.data:
                if plain(column) == plain(spelling) != "":
                    return column
        return None

    def require(self, wanted: str | Sequence[str], setting: str | None = None) -> str:
        """As `find`, with an error where there is none. `setting` is a key by which users can name it."""
        if (column := self.find(wanted)) is not None:
            return column
        usual = f"{wanted}_id" if wanted in ("user", "item") else _spellings(wanted)[0]
        role = wanted if isinstance(wanted, str) else usual
        shown = ", ".join(repr(column[:40]) for column in self.columns[:30])
        advice = f"Name it with the `{setting}` setting." if setting else f"Call it {usual!r}."
        if self.separator:
            advice += " If these are not the columns' names, give the file's `separator` and `columns`."
        raise InputError(f"{self.name} has no {role} column among {shown}. {advice}")

    def named(self, name: str, setting: str | None = None) -> str:
        """The column that a user called `name`, under the key `setting`."""
        if (column := self.find([name])) is not None:
            return column
        source = f", which `{setting}` names" if setting else ""
        raise InputError(f"{self.name} has no column {name!r}{source}. {suggest(name, self.data)}")

    def cells(self, column: str) -> values.Column:
        """A column in Arrow form, not yet read as any kind."""
        cells = self.data[self.named(column)]
        return values.simplified(values.from_series(cells) if isinstance(cells, pd.Series) else cells)

    def ids(self, column: str) -> Ids:
        """Ids as text, whatever their stored type."""
        with self._naming_cells(column):
            ids = Ids(*values.as_ids(self.cells(column)))
        self._check_length(column, max(map(len, ids.distinct), default=0))
        return ids

    def text(self, column: str) -> np.ndarray:
        """An object array of trimmed text, '' where empty."""
        text = values.as_text(self.cells(column))
        self._check_length(column, pc.max(pc.utf8_length(text)).as_py() or 0)
        return values.as_array(text)

    def numbers(self, column: str) -> np.ndarray:
        """Finite float64, NaN where empty. The array may be read-only."""
        with self._naming_cells(column):
            return values.as_numbers(self.cells(column), prefer_comma=self.separator == ";")

    def times(self, column: str, time_format: str | None = None) -> np.ndarray:
        """int64 microseconds since 1970 in UTC, NO_TIME where empty."""
        with self._naming_cells(column):
            return as_times(self.cells(column), time_format)

    def vectors(self, column: str) -> np.ndarray:
        """float64 of shape (rows, width). The row of an empty cell is NaN, and the others are finite."""
        with self._naming_cells(column):
            return values.as_vectors(self.cells(column), f"{self.name}, column {column!r}")

    def take(self, rows: np.ndarray) -> "Table":
        """These rows. Messages still give their numbers in the whole table."""
        data = {column: self.cells(column).take(rows) for column in self.data}
        origins = rows if self.origins is None else self.origins[rows]
        return replace(self, rows=len(rows), data=data, origins=origins)

    def cell_error(self, column: str, row: int, problem: str) -> InputError:
        """An error that shows a cell. `problem` completes a sentence that starts with it."""
        cell = str(self.cells(column)[row].as_py())
        shown = cell if len(cell) <= 60 else f"{cell[:57]}..."
        number = 1 + (row if self.origins is None else self.origins[row])
        return InputError(f"{self.name}, column {column!r}, data row {number}: {shown!r} {problem}.")

    @contextmanager
    def _naming_cells(self, column: str) -> Iterator[None]:
        try:
            yield
        except values.BadCell as bad:
            raise self.cell_error(column, bad.row, bad.problem) from None

    def _check_length(self, column: str, longest: int) -> None:
        check_limit("characters in a cell", longest, f"{self.name}, column {column!r}")


def _spellings(wanted: str | Sequence[str]) -> Sequence[str]:
    return SPELLINGS.get(wanted, (wanted,)) if isinstance(wanted, str) else wanted


def by_name(name: str, headers: Sequence[object], columns: Sequence[values.Column]) -> dict:
    """The `data` of the table called `name`. A column without a header is named after its place."""
    names = [str(header).strip() or f"Unnamed: {at}" for at, header in enumerate(headers)]
    for column, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{name} has {count} columns called {column!r}. Rename or remove all but one.")
    return dict(zip(names, columns, strict=True))
