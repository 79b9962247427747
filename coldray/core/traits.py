"""What a donor or method declares about itself."""

import math
from dataclasses import dataclass
from typing import Any, Self


@dataclass(frozen=True)
class Traits:
    """The optional class attributes of a donor or method, with their defaults. docs/own-models.md describes them.

    The last three are read only of built-ins. `version` rises whenever one's numbers change, `extra` must be installed
    for it, and above `by_default_up_to` warm items it runs only if it is named.
    """

    needs_donor: bool = True
    needs_time: bool = False
    has_factors: bool = True
    refits: bool = False
    contaminated: bool = False
    weigh_features: bool | None = None
    draft_items: float = 1.0
    version: int = 1
    extra: str = ""
    by_default_up_to: float = math.inf

    @classmethod
    def of(cls, owner: Any) -> Self:
        """Read them from a class or an instance, which needs no base class."""
        return cls(**{name: getattr(owner, name, default) for name, default in vars(cls()).items()})
