"""Scoring each distinct content vector once."""

from dataclasses import dataclass

import numpy as np

from coldray.core.content import Content
from coldray.core.scores import Gathered, Scores
from coldray.core.training import SharedWork, Training, Transfer, shared_work
from coldray.methods.steps import Step, chain


def once_per_content(train: Training, *steps: Step) -> Transfer:
    """The transfer that takes these steps from content to scores."""
    return OncePerContent(chain(*steps), train.shared)


@dataclass(frozen=True, eq=False)
class OncePerContent:
    """Makes items with equal content tie exactly: BLAS gives equal columns different last bits."""

    transfer: Transfer
    shared: SharedWork = shared_work()

    def __call__(self, cold: Content) -> Scores:
        distinct, place = self.shared.once(_distinct, cold)
        return self.transfer(cold) if distinct is cold else Gathered(self.transfer(distinct), place)


def _distinct(content: Content) -> tuple[Content, np.ndarray]:
    first, place = content.distinct()
    return content if len(first) == len(content) else content.take(first).beside(content), place
