"""How a scenario's trials relate to each other, which the intervals need to know."""

from dataclasses import dataclass
from typing import Literal

# `folds`: a seed's trials share out the items. `draws`: each seed draws its test items anew.
# `fixed`: every seed tests the same items, so seeds differ by their training alone.
# `windows`: the trials follow each other in time, and seeds again differ by their training alone.
Relation = Literal["folds", "draws", "fixed", "windows"]


@dataclass(frozen=True)
class Design:
    """Each seed has `folds` trials, and each of them tests `share` of the items that can be tested.

    `kind` and `detail` tell a reader how the items were cut, as in "temporal" and "cut at 2011-06-01".
    `at_random` says that their age had no say in it. `moments` are the bounds of its windows, if it has any.
    Where visits are ranked, each window has so many `blocks` of time. `caveats` are sentences for the verdict.
    The visits that a seed scores are of about `scored_users`, and the windows bring `users_per_day` who are new to
    them.
    """

    relation: Relation
    folds: int
    share: float
    kind: str
    detail: str = ""
    at_random: bool = False
    moments: tuple[str, ...] = ()
    blocks: int = 1
    caveats: tuple[str, ...] = ()
    scored_users: int = 0
    users_per_day: float = 0.0

    @property
    def by_visit(self) -> bool:
        """Whether a ranking is of a visit, and not of a user."""
        return self.blocks > 1

    @property
    def seeds_draw(self) -> bool:
        """Whether another seed tests other sets of items."""
        return self.relation in ("folds", "draws")

    @property
    def one_test_set(self) -> bool:
        """Whether there is one test set, which says nothing of other items."""
        return self.relation == "fixed"
