"""Each visit's best few candidates, with all that the exact expectation over ties needs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from coldray.core.scores import Scores, checked_block, user_blocks
from coldray.linalg.top_k import highest
from coldray.ranking.replay import Replay
from coldray.utils.jit import njit

_GOLDEN_RATIO = (1 + 5**0.5) / 2


class TopPlaces(NamedTuple):
    """Each visit's first k places among some candidates, best first. The first three arrays are (visits, k).

    A place belongs to `tied` candidates of one score, and `items` has one of them, drawn at random. Past a visit's last
    candidate, the score is -inf. Each label has its visit in `label_visits`, and its score in `label_scores`.
    """

    scores: np.ndarray
    tied: np.ndarray
    items: np.ndarray
    label_visits: np.ndarray
    label_scores: np.ndarray

    @classmethod
    def of_block(cls, block: np.ndarray, labels: sparse.csr_array, k: int, first_visit: int = 0) -> "TopPlaces":
        """From dense scores, which are -inf where an item is no candidate."""
        scores = np.full((len(block), k), -np.inf, np.float32)
        scores[:, : block.shape[1]] = highest(block, k)
        visits = np.arange(len(block)).repeat(np.diff(labels.indptr))
        tied, items = _ties(np.ascontiguousarray(block), scores, first_visit)
        return cls(scores, tied, items, first_visit + visits, block[visits, labels.indices])

    @classmethod
    def of_nothing(cls, visits: int, k: int) -> "TopPlaces":
        return cls.of_block(np.empty((visits, 0), np.float32), sparse.csr_array((visits, 0)), k)

    @classmethod
    def joined(cls, parts: Sequence["TopPlaces"]) -> "TopPlaces":
        """Those of consecutive blocks as one."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def top_places(replay: Replay, fitted: Scores, k: int, sides: Sequence[slice] = (slice(None),)) -> list[TopPlaces]:
    """The top k places that a fit gives a replay's visits, in each of some stretches of its items."""
    scores, labels = replay.scores(fitted), [replay.labels[:, side] for side in sides]
    found: list[list[TopPlaces]] = [[] for _ in sides]
    for rows in user_blocks(*scores.shape):
        block = checked_block(scores, rows)
        block[replay.is_barred(rows)] = -np.inf
        for side, own, parts in zip(sides, labels, found, strict=True):
            parts.append(TopPlaces.of_block(block[:, side], own[rows], k, rows.start))
    return list(map(TopPlaces.joined, found))


@njit(cache=True, nogil=True)
def _ties(block: np.ndarray, top: np.ndarray, first_visit: int) -> tuple[np.ndarray, np.ndarray]:
    """The `tied` and `items` of the `top` scores of a block."""
    k, width = top.shape[1], block.shape[1]
    tied, items, reaching = np.zeros(top.shape, np.int32), np.zeros(top.shape, np.int32), np.empty(width, np.int32)
    for visit in range(len(block)):
        row, own, count = block[visit], top[visit], 0
        lowest = max(own[k - 1], np.finfo(np.float32).min)
        for item in range(width):
            if row[item] >= lowest:
                reaching[count] = item
                count += 1
        # Each visit starts elsewhere among the candidates, so that no item wins every tie.
        start = int((first_visit + visit) * _GOLDEN_RATIO % 1 * count)
        for step in range(count):
            item = reaching[(start + step) % count]
            head = 0
            while own[head] > row[item]:
                head += 1
            if head + tied[visit, head] < k:
                items[visit, head + tied[visit, head]] = item
            tied[visit, head] += 1
        for place in range(1, k):
            if own[place] == own[place - 1]:
                tied[visit, place] = tied[visit, place - 1]
    return tied, items
