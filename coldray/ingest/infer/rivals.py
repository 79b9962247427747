"""The one rule by which a column gets a role: it must beat every rival, by its values or else by its name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from coldray.errors import InputError
from coldray.ingest import messages
from coldray.utils.phrases import listed

USUAL_NAME, FITTING_NAME, UNKNOWN_NAME = range(3)
SAME = "says the same"


@dataclass(frozen=True, eq=False)
class Candidate:
    """A column that could have a role. `values` has a number for each row, by which rivals are compared.

    A `flaw` completes a sentence that starts with the column. For an item, `partner` is the items table's column.
    """

    column: str
    naming: int
    values: np.ndarray
    flaw: str | None = None
    partner: str | None = None

    @property
    def name(self) -> str:
        return self.column if self.partner in (None, self.column) else f"{self.column} = {self.partner}"


class Choice(NamedTuple):
    """The column of a role, the reason for it, and for each rival the reason against it.

    Where the values cannot decide a role that the study can do without, there is no column, and a `question`.
    """

    column: str | None
    why: str = ""
    rivals: dict[str, str] = {}
    question: str | None = None


NAMED = "the study names it"
C = TypeVar("C", bound=Candidate)


@dataclass(frozen=True)
class Rivalry(Generic[C]):
    """The candidates for the `key` of a table, the best names first.

    Of two that have no flaw, `beats` gives the reason why the second loses to the first, if it does. SAME holds both
    ways, and the earlier then wins.
    """

    table: str
    key: str
    candidates: Sequence[C]
    beats: Callable[[C, C], str | None]
    can_be_null: bool = field(default=True, kw_only=True)

    def winner(self) -> tuple[C | None, Choice]:
        """The candidate that beats all others. If there is none, the choice has a question, or only flawed rivals."""
        sound = [one for one in self.candidates if not one.flaw]
        flaws = {one.name: one.flaw for one in self.candidates if one.flaw}
        losses = {(one, other): self._loss(one, other) for one in sound for other in sound if one is not other}
        unbeaten = [one for one in sound if not any(losses.get((other, one)) for other in sound)]
        if len(unbeaten) != 1:
            return None, Choice(None, "", flaws, self._question(unbeaten or sound) if sound else None)
        best = unbeaten[0]
        reasons = {other.name: loss for (_, other), loss in losses.items() if loss}
        reasons |= {other.name: loss for (one, other), loss in losses.items() if loss and one is best}
        why = "its values" if best.naming == UNKNOWN_NAME else "its name and values"
        return best, Choice(best.column, why, reasons | flaws)

    def _loss(self, one: C, other: C) -> str | None:
        loss = self.beats(one, other)
        return None if loss == SAME and self.candidates.index(one) > self.candidates.index(other) else loss

    def _question(self, open_: Sequence[Candidate]) -> str:
        columns = list(dict.fromkeys(one.column for one in open_))
        # Only one key fits on a line. Once it is given, the other is chosen anew.
        key, columns = (self.key, columns) if len(columns) > 1 else ("items_id", [str(one.partner) for one in open_])
        names = listed([repr(column) for column in columns], "or")
        lines = messages.paste_one(key, [*columns, *[None] * self.can_be_null])
        return f"{self.table}: `{key}` could be {names}, and the values do not tell which. To choose, {lines}"


def settled(choice: Choice) -> Choice:
    """The choice, which must leave no question."""
    if choice.question:
        raise InputError(choice.question)
    return choice


def by_name(one: Candidate, other: Candidate) -> str | None:
    """The rule of last resort, for a role whose values say little."""
    return SAME if np.array_equal(one.values, other.values, equal_nan=True) else less_usual(one, other)


def less_usual(one: Candidate, other: Candidate) -> str | None:
    """The reason against the `other`, if its name is the less usual one."""
    return "has a less usual name" if one.naming < other.naming else None


def determines(keys: np.ndarray, values: np.ndarray) -> bool:
    """Whether rows with one key almost always have one value. Rows with a key below 0, or with NaN, do not count."""
    keys, values = keys[known := (keys >= 0) & ~np.isnan(values)], values[known]
    some = np.zeros(keys.max(initial=0) + 1, values.dtype)
    some[keys] = values
    return bool(np.count_nonzero(some[keys] != values) <= 0.02 * repeats(keys))


def repeats(keys: np.ndarray) -> int:
    """The rows whose key an earlier row has."""
    keys = keys[keys >= 0]
    return len(keys) - int(np.count_nonzero(np.bincount(keys)))
