"""How a scenario's trials relate to each other, which the intervals need to know."""

from dataclasses import dataclass
from typing import Literal

# `folds`: a seed's trials share out the items. `draws`: each seed draws its test items anew.
# `fixed`: every seed tests the same items, so seeds differ by their training alone.
Relation = Literal["folds", "draws", "fixed"]


@dataclass(frozen=True)
class Design:
    """Each seed has `folds` trials, and each of them tests `share` of the items that can be tested.

    `kind` and `detail` tell a reader how the items were cut, as in "temporal" and "cut at 2011-06-01".
    """

    relation: Relation
    folds: int
    share: float
    kind: str
    detail: str = ""

    @property
    def fixed(self) -> bool:
        """Whether there is one test set, which says nothing of other items."""
        return self.relation == "fixed"
