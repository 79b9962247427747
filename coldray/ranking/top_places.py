"""Each user's best few candidates, with all that the exact expectation over ties needs."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from coldray.core.scores import Scores, checked_block, of_users, row_blocks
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
    """From scores of (all users, the side's candidates), a block of users at a time."""
    own, shape = of_users(scores, side.users), (len(side.users), k)
    found = TopPlaces(np.full(shape, -np.inf, np.float32), np.zeros(shape, np.int32), np.zeros(shape, np.int32))
    for rows in row_blocks(shape[0], 4 * scores.shape[1]):
        # The kernel writes -inf over the masked pairs, so it gets a copy.
        block = np.array(checked_block(own, rows))
        labels, masked = side.labels[rows], side.masked[rows]
        indices = (part.astype(np.int64) for one in (labels, masked) for part in (one.indptr, one.indices))
        _lead(block, *indices, found.scores[rows], found.tied[rows], found.labelled[rows])
    return found


@njit(cache=True, nogil=True)
def _lead(
    block: np.ndarray,
    label_starts: np.ndarray,
    labels: np.ndarray,
    masked_starts: np.ndarray,
    masked: np.ndarray,
    scores: np.ndarray,
    tied: np.ndarray,
    labelled: np.ndarray,
) -> None:
    k = scores.shape[1]
    for user in range(len(block)):
        row, best = block[user], scores[user]
        for item in masked[masked_starts[user] : masked_starts[user + 1]]:
            row[item] = -np.inf
        # `beyond` counts the candidates that tie with the last place, and found no room.
        bar, beyond = best[k - 1], 0
        for score in row:
            if score > bar:
                place = k - 1
                while place > 0 and best[place - 1] < score:
                    best[place] = best[place - 1]
                    place -= 1
                best[place] = score
                beyond = beyond + 1 if best[k - 1] == bar else 0
                bar = best[k - 1]
            elif score == bar:
                beyond += 1
        head = 0
        while head < k and best[head] > -np.inf:
            end, hits = head, 0
            while end < k and best[end] == best[head]:
                end += 1
            for item in labels[label_starts[user] : label_starts[user + 1]]:
                hits += row[item] == best[head]
            for place in range(head, end):
                tied[user, place] = end - head + (beyond if end == k else 0)
                labelled[user, place] = hits
            head = end
