"""Scoring each distinct content vector once."""

import numpy as np

from coldray.core.content import Content
from coldray.core.scores import Gathered, Scores
from coldray.core.training import Training, Transfer


def once_per_content(train: Training, transfer: Transfer) -> Transfer:
    """Make items with equal content tie exactly: BLAS gives equal columns different last bits."""

    def gathered(cold: Content) -> Scores:
        distinct, place = train.shared.once(_distinct, cold)
        return transfer(cold) if distinct is cold else Gathered(transfer(distinct), place)

    return gathered


def _distinct(content: Content) -> tuple[Content, np.ndarray]:
    first, place = content.distinct()
    return content if len(first) == len(content) else content.take(first), place
