"""A mix of a method's scores and a refitted donor's, for items that have their first few interactions."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from coldray.core.scores import Scores, as_scores, checked_block, of_users, row_blocks
from coldray.metrics.evaluation import Truth, rank_candidates
from coldray.metrics.metric import Metric
from coldray.metrics.spec import USER_GROUPS
from coldray.metrics.sums import Sums
from coldray.ranking.judgments import Judgments

# The donor's share.
WEIGHTS = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.85, 1.0)


def mixes(method: np.ndarray, donor: np.ndarray, weights: Sequence[float]) -> Iterable[np.ndarray]:
    """For each weight, a mix of two blocks of scores. Each user's scores are standardised over the items first."""
    standard = _standardised(method), _standardised(donor)
    for weight in weights:
        # The ends are left as they are, since rounding could join near ties.
        if weight in (0, 1):
            yield donor if weight else method
        else:
            yield (1 - weight) * standard[0] + weight * standard[1]


def _standardised(block: np.ndarray) -> np.ndarray:
    centred = block - block.mean(axis=1, keepdims=True, dtype=np.float64)
    spread = centred.std(axis=1, keepdims=True)
    return (centred / np.where(spread > 0, spread, np.inf)).astype(np.float32)


def sum_rankings(
    sources: Sequence[Scores],
    rankers: Callable[..., Iterable[np.ndarray]],
    side: Judgments,
    groups: np.ndarray,
    metrics: Sequence[Metric],
) -> Sums:
    """Per-user metrics of several rankings, (rankings, user groups, metrics), with each source scored only once.

    `rankers` takes a block of each of `sources`, and gives a block for each ranking. `groups` is by the side's user.
    """
    found: list[np.ndarray] = []
    own = [of_users(scores, side.users) for scores in sources]
    for rows in row_blocks(len(side.users), 4 * side.labels.shape[1]):
        truth, masked = Truth(side.labels[rows], groups[rows]), side.masked[rows]
        for place, block in enumerate(rankers(*(checked_block(scores, rows) for scores in own))):
            sums = rank_candidates(as_scores(block, block.shape, "a mix"), truth, metrics, masked=masked).whole.users[0]
            if place == len(found):
                found.append(np.zeros((2, USER_GROUPS, len(metrics))))
            found[place][:, : len(sums.totals)] += sums.totals, sums.counts
    return Sums(*np.stack(found, axis=1))
