"""What a donor or method declares about itself."""

from dataclasses import dataclass, field
from typing import Any, Protocol, Self, runtime_checkable

from coldray.core.training import Grid, Size


@dataclass(frozen=True)
class Traits:
    """The optional class attributes of a donor or method, with their defaults. docs/own-models.md describes them.

    The last six are read only of built-ins. `version` rises whenever one's numbers change, and `extra` must be
    installed for it. One that `needs_visits` runs only in a
    launch with times, and one that `is_rule` also ranks the whole catalogue by itself. One that `is_simple`
    learns no model, so a team could write it in an hour. A donor that is `tuned_for_transfer` is judged by what
    `linmap` makes of it, unless its own list is shown.
    """

    needs_donor: bool = True
    needs_time: bool = False
    has_factors: bool = True
    refits: bool = False
    contaminated: bool = False
    weigh_features: bool | None = None
    grid: Grid = field(default_factory=dict)
    draft_items: float = 1.0
    version: int = 1
    extra: str = ""
    needs_visits: bool = False
    is_rule: bool = False
    is_simple: bool = False
    tuned_for_transfer: bool = False

    @classmethod
    def of(cls, owner: Any) -> Self:
        """Read them from a class or an instance, which needs no base class."""
        return cls(**{name: getattr(owner, name, default) for name, default in vars(cls()).items()})


@runtime_checkable
class HasDraft(Protocol):
    """A donor or method with a cheaper version of itself, by which a hill climb compares the points of its grid."""

    def draft(self) -> Any: ...


@runtime_checkable
class HasNeeds(Protocol):
    """A donor or method whose `needs` are a `Needs`, or a function from a `Size` to one."""

    needs: Any


@runtime_checkable
class HasMemory(Protocol):
    """A donor or method that estimates the bytes of one fit."""

    def memory(self, size: Size) -> int: ...


def draft_of(instance: Any) -> Any:
    """Return the draft of a donor or method, or the instance itself if it has none."""
    # A plug-in may have a use of its own for the name.
    return instance.draft() if isinstance(instance, HasDraft) and callable(instance.draft) else instance
