"""The rankers of a model: the very objects that a launch replays."""

from dataclasses import dataclass

from coldray.core.scores import Scores
from coldray.core.training import Transfer
from coldray.ranking.lists import BLEND, NONE
from coldray.serving.migrations.format_1_lists import ChanceBlend


@dataclass(frozen=True)
class Pace:
    """The times of a launch, in microseconds. `gap` and `delay` are its own, and it was fitted on the events `until`.

    `patience` is the longest that the model's clock runs on after its last event. `half_life` is that of the best
    `trending`, in days.
    """

    gap: int
    delay: int
    until: int
    patience: int
    half_life: float


@dataclass(frozen=True, eq=False)
class Rankers:
    """`new` ranks new items among themselves. A model without a `donor` has no other list.

    Under its `whole_policy`, `whole` ranks all candidates. Under any other, the new items that `joining` ranks join the
    donor's list. `slots` is the number of places that go to items without an event by default.

    With a `pace` every history is folded in, as in the replay. Otherwise only that of a user whom the fit does not
    know is, and only if the rankers `can_fold`. Those of format 1 cannot, and their `blend` goes by `chances`.
    """

    new: Transfer
    joining: Transfer
    donor: Scores | None = None
    whole: Transfer | None = None
    whole_policy: str = NONE
    slots: int = 0
    pace: Pace | None = None
    can_fold: bool = True
    chances: ChanceBlend | None = None

    @property
    def has_blend(self) -> bool:
        return self.chances is not None or (self.whole is not None and self.whole_policy == BLEND)
