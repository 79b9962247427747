"""Entries: each method with each donor that it can draw on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from coldray.errors import InputError, suggest
from coldray.plugins.component import CONTAMINATED, Component
from coldray.utils.seeds import digest

NO_DONOR = "none"
# The method of a contest's cell. No label has a slash.
WINNER = "best/again"
# Every stored fingerprint was hashed with this.
_SALT = "0.1.0"


class LeftOut(NamedTuple):
    """A feature that an entry goes without. Where it is also the `category`, the categories go with it."""

    feature: str
    category: bool


@dataclass(frozen=True, eq=False)
class Entry:
    """A method with the donor that it draws on, if any: one row of the leaderboard.

    `partners` are the donors that its scores are set beside, in a scenario that does so.
    One that runs `without` a feature is ablated: it is in no leaderboard, and is compared only with its whole self.
    """

    donor: Component | None
    method: Component
    partners: tuple[Component, ...] = ()
    without: LeftOut | None = None

    @property
    def key(self) -> tuple[str, str]:
        # No label has a slash, so no other entry can have an ablated one's key.
        ablated = f"/without {self.without.feature}" if self.without else ""
        return self.donor.label if self.donor else NO_DONOR, self.method.label + ablated

    @cached_property
    def fingerprint(self) -> str:
        return digest(_SALT, [component.fingerprint for component in self.components], *self.without or ())

    @property
    def has_factors(self) -> bool:
        """Whether its method may count on factors."""
        return self.donor is None or self.donor.traits.has_factors

    @property
    def components(self) -> list[Component]:
        return [*self.donors, self.method]

    @property
    def donors(self) -> tuple[Component, ...]:
        """The donors that its cells need."""
        return (self.donor,) if self.donor else self.partners


class Contest(NamedTuple):
    """A donor, and the entries that are set beside it and score items by their content."""

    donor: Component
    entries: tuple[Entry, ...]


def contests_among(entries: Sequence[Entry]) -> list[Contest]:
    """The contest of each donor that has any contestant.

    Files cannot score validation items, and noise is no method.
    """
    able = [
        entry
        for entry in entries
        if not (entry.without or entry.method.external or entry.method.traits.needs_visits)
        and entry.method.written["name"] != "random"
    ]
    donors = dict.fromkeys(donor for entry in able for donor in entry.donors)
    return [Contest(donor, tuple(entry for entry in able if donor in entry.donors)) for donor in donors]


def pair_up(donors: Sequence[Component], methods: Sequence[Component], *, partnered: bool) -> list[Entry]:
    """The entries of these donors and methods. If `partnered`, a method that needs no donor is set beside each."""
    for kind, components in (("donors", donors), ("methods", methods)):
        labels = [component.label for component in components]
        for label in labels:
            if labels.count(label) > 1 or (kind, label) == ("donors", NO_DONOR):
                raise InputError(f"{kind}: the name {label!r} is taken. Give each entry a label of its own.")
    return [
        Entry(donor, method, tuple(donors) if partnered and donor is None else ())
        for method in methods
        for donor in (donors if method.traits.needs_donor else [None])
    ]


def short_name(name: str) -> str:
    """An entry's name as `donor/method`, or as the method alone where it has no donor."""
    return name.removeprefix(f"{NO_DONOR}/")


def find_entry(name: str, keys: list[tuple[str, str]], what: str) -> int:
    """The place of `donor/method`, or of a bare method where that is unambiguous."""
    names = [f"{donor}/{method}" for donor, method in keys]
    if name in names:
        return names.index(name)
    spellings = [(full, full.replace(CONTAMINATED, ""), key[1]) for full, key in zip(names, keys, strict=True)]
    for fold in (str, str.lower):
        found = [i for i in range(len(keys)) if fold(name.strip()) in map(fold, spellings[i])]
        if len(found) == 1:
            return found[0]
    if found:
        raise InputError(f"{what}: {name!r} ran with several donors. Say {' or '.join(names[i] for i in found)}.")
    choices = names if "/" in name else [method for _, method in keys]
    raise InputError(f"{what}: the study has no {name!r}. {suggest(name, choices)}")
