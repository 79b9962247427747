"""A table of any format, behind one interface."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from coldray.errors import InputError, suggest
from coldray.ingest import messages
from coldray.ingest.table import values
from coldray.ingest.table.column_names import SPELLINGS, by_words, plain
from coldray.ingest.table.times import as_times
from coldray.ingest.table_sources import TableFile
from coldray.limits import check_limit

# A function stands for a column that is made only when it is read.
Cells: TypeAlias = values.Column | pd.Series | Callable[[], values.Column]
_SAMPLED_RUNS, _RUN_LENGTH = 20, 100


class CellError(InputError):
    """The error for a cell that cannot be read. `unreadable` is as in BadCell."""

    unreadable: np.ndarray | None = None


class Ids(NamedTuple):
    """A column of ids: int32 `codes` into the sorted text of `distinct`, with -1 where the cell is empty."""

    codes: np.ndarray
    distinct: np.ndarray

    def first_rows(self) -> np.ndarray:
        """The first row of each of the `distinct` ids."""
        codes, first = np.unique(self.codes, return_index=True)
        return first[codes >= 0]

    def places_among(self, known: np.ndarray) -> np.ndarray:
        """The position of each of the `distinct` ids among some others, or -1."""
        return pd.Index(known, object).get_indexer(pd.Index(self.distinct, object))

    def rows_in(self, other: "Ids") -> np.ndarray:
        """For each row, the first row of another column that has its id, or -1."""
        return np.append(other.first_rows(), -1)[np.append(self.places_among(other.distinct), -1)[self.codes]]


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns, read on request as ids, text, numbers, times or vectors.

    Methods take a column by its name in any case, padding or punctuation. `notes` tells what reading skipped, and
    `skipped` counts the malformed rows. `wholes` are columns that others were made from: they can be named, and
    are not listed. The format declares that the `labels` are no quantities. A `sparse` table has only the columns
    that some row fills. `usual_decimal` is the mark of the study that it follows.
    """

    name: str
    rows: int
    data: Mapping[str, Cells]
    separator: str | None = None
    notes: list[str] = field(default_factory=list)
    origins: np.ndarray | None = None
    skipped: int = 0
    wholes: Mapping[str, Cells] = field(default_factory=dict)
    labels: frozenset[str] = frozenset()
    sparse: bool = False
    file: TableFile | None = None
    usual_decimal: str | None = None

    @property
    def columns(self) -> list[str]:
        return list(self.data)

    def find(self, wanted: str | Sequence[str]) -> str | None:
        """The column for a role in `SPELLINGS`, or the first there is of some spellings."""
        spellings = _spellings(wanted)
        if spellings and spellings[0] in self.data:
            return spellings[0]
        by_plain = {plain(column): column for column in reversed(self.columns) if plain(column)}
        for spelling in spellings:
            if column := spelling if spelling in self.data else by_plain.get(plain(spelling)):
                return column
        return next(iter(by_words(wanted, self.data)), None) if wanted in ("user", "item") else None

    def require(self, wanted: str | Sequence[str]) -> str:
        """The column that `find` gives, or else an error."""
        if (column := self.find(wanted)) is None:
            usual = f"{wanted}_id" if wanted in ("user", "item") else _spellings(wanted)[0]
            raise self.lacking(wanted if isinstance(wanted, str) else usual, f"Call it {usual!r}.")
        return column

    def lacking(self, role: str, mend: str) -> InputError:
        """The error for a role that has no column. It shows the first rows."""
        among = messages.some((repr(column[:38]) for column in self.columns), 30)
        if self.separator:
            mend += " If these are not the columns' names, give the file's `separator` and `columns`."
        cells = [values.as_text(self.cells(column)[:3]).to_pylist() for column in self.columns[:30]]
        rows = messages.shown(", ".join(row) for row in zip(*cells, strict=True)).rstrip()
        return InputError(f"{self.name} has no {role} column among {among}. {mend} Its first rows are:{rows}")

    def called(self, name: str) -> str | None:
        """The column of this name, if there is one. No role is ever guessed for the `wholes`, but they can be named."""
        return name if name in self.wholes and name not in self.data else self.find([name])

    def named(self, name: str, setting: str | None = None) -> str:
        """The column that a user called `name`, under the key `setting`."""
        if (column := self.called(name)) is not None:
            return column
        source = f", which `{setting}` names" if setting else ""
        raise InputError(f"{self.name} has no column {name!r}{source}. {suggest(name, self.data)}")

    def cells(self, column: str) -> values.Column:
        """A column in Arrow form, not yet read as any kind."""
        name = self.named(column)
        return values.simplified(as_column(self.data[name] if name in self.data else self.wholes[name]))

    def sample(self, column: str) -> values.Column:
        """The text of some filled cells, from all over a column."""
        cells = self.cells(column)
        starts = range(0, len(cells), max(len(cells) // _SAMPLED_RUNS, _RUN_LENGTH))
        text = values.as_text(values.stacked([cells[at : at + _RUN_LENGTH] for at in starts] or [cells]))
        return text.filter(~values.is_missing(text))

    def ids(self, column: str) -> Ids:
        """A column's ids as text, whatever their stored type. Choosing the roles and reading the rows share them."""
        if column not in self._ids:
            with self._naming_cells(column):
                ids = Ids(*values.as_ids(self.cells(column)))
            self._check_length(column, max(map(len, ids.distinct), default=0))
            self._ids[column] = ids
        return self._ids[column]

    def text(self, column: str) -> np.ndarray:
        """A column as an object array of trimmed text, '' where empty."""
        text = values.as_text(self.cells(column))
        self._check_length(column, pc.max(pc.utf8_length(text)).as_py() or 0)
        return values.as_array(text)

    def numbers(self, column: str) -> np.ndarray:
        """A column as finite float64, NaN where empty. The array may be read-only."""
        with self._naming_cells(column):
            decimal = self.file.decimal if self.file else None
            return values.as_numbers(self.cells(column), self.separator == ";", decimal, self.usual_decimal)

    def weights(self, column: str) -> np.ndarray:
        """A column as `numbers`, where yes is 1 and no is 0."""
        try:
            return self.numbers(column)
        except CellError:
            if (verdicts := values.as_verdicts(self.cells(column))) is None:
                raise
            return verdicts

    def times(self, column: str, time_format: str | None = None) -> np.ndarray:
        """A column as int64 microseconds since 1970 in UTC, NO_TIME where empty."""
        with self._naming_cells(column):
            return as_times(self.cells(column), time_format)

    def vectors(self, column: str, precision: type = np.float64) -> np.ndarray:
        """A column as an array of shape (rows, width). The row of an empty cell is NaN, and the others are finite."""
        with self._naming_cells(column):
            return values.as_vectors(self.cells(column), f"{self.name}, column {column!r}", precision)

    def take(self, rows: np.ndarray) -> "Table":
        """The table of these rows. Messages still give their numbers in the whole table."""
        data, wholes = ({name: partial(self._some, name, rows) for name in own} for own in (self.data, self.wholes))
        origins = rows if self.origins is None else self.origins[rows]
        return replace(self, rows=len(rows), data=data, wholes=wholes, origins=origins)

    def having(self, columns: Mapping[str, Cells]) -> "Table":
        """The table with these columns added, or in place of those that have their names."""
        return replace(self, data={**self.data, **columns})

    def cell_error(self, column: str, row: int, problem: str) -> CellError:
        """The error that shows a cell. `problem` completes a sentence that starts with it."""
        cell = messages.clipped(str(self.cells(column)[row].as_py()))
        number = 1 + (row if self.origins is None else self.origins[row])
        end = "" if "\n" in problem else "."
        return CellError(f"{self.name}, column {column!r}, data row {number}: {cell!r} {problem}{end}")

    @cached_property
    def _ids(self) -> dict[str, Ids]:
        return {}

    def _some(self, column: str, rows: np.ndarray) -> values.Column:
        return self.cells(column).take(pa.array(rows, pa.int64()))

    @contextmanager
    def _naming_cells(self, column: str) -> Iterator[None]:
        try:
            yield
        except values.BadCell as bad:
            error = self.cell_error(column, bad.row, bad.problem)
            error.unreadable = bad.unreadable
            raise error from None

    def _check_length(self, column: str, longest: int) -> None:
        check_limit("characters in a cell", longest, f"{self.name}, column {column!r}")


def as_column(cells: Cells) -> values.Column:
    """Cells in Arrow form, made now if they were lazy."""
    cells = cells() if callable(cells) else cells
    return values.from_cells(cells) if isinstance(cells, pd.Series) else cells


def _spellings(wanted: str | Sequence[str]) -> Sequence[str]:
    return SPELLINGS.get(wanted, (wanted,)) if isinstance(wanted, str) else wanted


def by_name(name: str, headers: Sequence[object], columns: Sequence[Cells]) -> dict[str, Cells]:
    """The `data` of the table called `name`. A column without a header is named after its place."""
    names = [str(header).strip() or f"Unnamed: {at}" for at, header in enumerate(headers)]
    for column, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{name} has {count} columns called {column!r}. Rename or remove all but one.")
    return dict(zip(names, columns, strict=True))
