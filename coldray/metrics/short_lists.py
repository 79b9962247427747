"""The parts of NDCG on lists of any lengths, for rankers that learn. They use one cutoff, whatever a study's metric."""

import numpy as np

from coldray.metrics.places import rank_sums
from coldray.utils.default_metric import DEFAULT_CUTOFF
from coldray.utils.jit import njit

_RUNNING = rank_sums(DEFAULT_CUTOFF).discounts


def ideal_gains(relevant: np.ndarray | list[int]) -> np.ndarray:
    """The most that lists with so many relevant items can earn."""
    return _RUNNING[np.minimum(relevant, DEFAULT_CUTOFF)]


def list_gains(scores: np.ndarray, is_hit: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Each list's discounted hits, with ties at their expectation. List i has the rows from `starts[i]` on."""
    lists, above, tied = found = np.empty((3, np.count_nonzero(is_hit)), np.int64)
    _places(np.ascontiguousarray(scores, np.float32), is_hit, starts, found)
    discounts = (ideal_gains(above + tied) - ideal_gains(above)) / tied
    return np.bincount(lists, discounts, len(starts) - 1)


@njit(cache=True, nogil=True, allocates=False)
def _places(scores: np.ndarray, is_hit: np.ndarray, starts: np.ndarray, found: np.ndarray) -> None:
    """Fill (3, hits) with each one's list, the rows of that list that score higher, and those that tie with it."""
    hit = 0
    for own in range(len(starts) - 1):
        rows = range(np.uint64(starts[own]), np.uint64(starts[own + 1]))
        for row in rows:
            if is_hit[row]:
                above = tied = 0
                for other in rows:
                    above, tied = above + (scores[other] > scores[row]), tied + (scores[other] == scores[row])
                found[0, hit], found[1, hit], found[2, hit] = own, above, tied
                hit += 1
