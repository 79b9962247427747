"""Each user's best few candidates, with all that the exact expectation over ties needs."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from coldray.core.scores import Scores, checked_block, of_users, row_blocks
from coldray.linalg.top_k import highest
from coldray.utils.jit import njit


@dataclass(frozen=True, eq=False)
class Judgments:
    """What some `users`, in ascending rows, did with one set of candidates. The matrices are 0/1, (users, candidates).

    A pair that is `masked` is no candidate, and no label.
    """

    users: np.ndarray
    labels: sparse.csr_array
    masked: sparse.csr_array

    @property
    def relevant(self) -> np.ndarray:
        """Each user's number of labels."""
        return np.diff(self.labels.indptr)


@dataclass(frozen=True, eq=False)
class TopPlaces:
    """Each user's first k places, best first. Every array is (users, k).

    A place belongs to `tied` candidates of one score, of which `labelled` are labels. Past a user's last candidate,
    the score is -inf.
    """

    scores: np.ndarray
    tied: np.ndarray
    labelled: np.ndarray

    @property
    def filled(self) -> np.ndarray:
        return self.tied > 0

    @property
    def chances(self) -> np.ndarray:
        """The chance that a place holds a label."""
        return self.labelled / np.maximum(self.tied, 1)


def top_places(scores: Scores, side: Judgments, k: int) -> TopPlaces:
    """The top k places of the side's users, given scores of shape (all users, the side's candidates)."""
    own, shape = of_users(scores, side.users), (len(side.users), k)
    top = TopPlaces(np.full(shape, -np.inf, np.float32), np.zeros(shape, np.int32), np.zeros(shape, np.int32))
    starts, labels = side.labels.indptr.astype(np.int64), side.labels.indices.astype(np.int64)
    for rows in row_blocks(shape[0], 4 * scores.shape[1]):
        block, masked = np.array(checked_block(own, rows)), side.masked[rows]
        block[np.arange(len(block)).repeat(np.diff(masked.indptr)), masked.indices] = -np.inf
        top.scores[rows, : block.shape[1]] = highest(block, k)
        _count_ties(block, starts[rows.start :], labels, top.scores[rows], top.tied[rows], top.labelled[rows])
    return top


@njit(cache=True, nogil=True)
def _count_ties(
    block: np.ndarray, starts: np.ndarray, labels: np.ndarray, top: np.ndarray, tied: np.ndarray, labelled: np.ndarray
) -> None:
    """Fill `tied` and `labelled` for the `top` scores of a block. `starts` and `labels` are the labels as CSR."""
    k = top.shape[1]
    for user in range(len(block)):
        row, head = block[user], 0
        while head < k and top[user, head] > -np.inf:
            score, end, hits, size = top[user, head], head, 0, 0
            while end < k and top[user, end] == score:
                end += 1
            for label in range(starts[user], starts[user + 1]):
                hits += row[labels[label]] == score
            # Only the last tie can have members beyond the top k.
            for item in range(len(row) if end == k else 0):
                size += row[item] == score
            for place in range(head, end):
                tied[user, place], labelled[user, place] = max(size, end - head), hits
            head = end
