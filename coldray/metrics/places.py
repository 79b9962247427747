"""Where each positive lies, and what it can expect there over all orders of tied candidates.

McSherry and Najork (2008). A tied group lies on ranks t + 1 .. t + n, and holds r positives.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from coldray.utils.jit import njit


class RankSums(NamedTuple):
    """Running sums over the ranks, from rank 0: of 1 / rank, and of 1 / log2(1 + rank)."""

    reciprocals: np.ndarray
    discounts: np.ndarray


def rank_sums(candidates: int) -> RankSums:
    ranks = np.arange(1, candidates + 1)
    return RankSums(*np.pad(np.cumsum([1 / ranks, 1 / np.log2(1 + ranks)], axis=1), ((0, 0), (1, 0))))


@dataclass(frozen=True, eq=False)
class Hits:
    """The positives that have a chance of a place in their user's top `k`. Every array has a value for each.

    A positive is one of `tied` candidates of equal score, which follow `above` others. Of its user's `relevant`
    positives, `tied_positives` are in that tie, itself included, and `earlier` lie above it. Its values add to the
    sums at `user_slot` or at `item_slot`.
    """

    k: int
    running: RankSums
    above: np.ndarray
    tied: np.ndarray
    tied_positives: np.ndarray
    earlier: np.ndarray
    relevant: np.ndarray
    user_slot: np.ndarray
    item_slot: np.ndarray

    @cached_property
    def shown(self) -> np.ndarray:
        """The chance of a place in the top k."""
        return (self._last - self.above) / self.tied

    @cached_property
    def discount(self) -> np.ndarray:
        """The expectation of 1 / log2(1 + rank), which counts as 0 beyond k."""
        return self._expected(self.running.discounts)

    @property
    def reciprocal_rank(self) -> np.ndarray:
        """Likewise of 1 / rank."""
        return self._expected(self.running.reciprocals)

    @cached_property
    def most(self) -> np.ndarray:
        """The positives in the user's ideal top k."""
        return np.minimum(self.relevant, self.k)

    @cached_property
    def _last(self) -> np.ndarray:
        return np.minimum(self.above + self.tied, self.k)

    def _expected(self, running: np.ndarray) -> np.ndarray:
        return (running.take(self._last) - running.take(self.above)) / self.tied


@dataclass(frozen=True, eq=False)
class Rankings:
    """The full rankings that hold a positive. Every array has a value for each.

    `above`, `tied` and `tied_positives` describe the highest tie that holds one, as in `Hits`. `beaten` is the share
    of the negatives that lie below a positive, averaged over the `relevant` positives, and NaN without negatives.
    """

    running: RankSums
    beaten: np.ndarray
    above: np.ndarray
    tied: np.ndarray
    tied_positives: np.ndarray
    relevant: np.ndarray
    user_slot: np.ndarray

    def first_reciprocal_rank(self, k: int = 0) -> np.ndarray:
        """The expectation of 1 / the rank of the first positive. With a `k`, that counts as 0 beyond it."""
        return _reciprocal_ranks(self.above, self.tied, self.tied_positives, k, self.running.reciprocals)


@njit(cache=True, nogil=True, error_model="numpy")
def find_places(
    indptr: np.ndarray,
    positives: np.ndarray,
    levels: np.ndarray,
    above: np.ndarray,
    tied: np.ndarray,
    beaten: np.ndarray,
    views: np.ndarray,
    parts: np.ndarray,
    user_groups: np.ndarray,
    groups: int,
    depth: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From what `count_negatives` gives: the arrays of `Hits` down to rank `depth`, and those of `Rankings`.

    The positives are walked once for each of `views`, with its row of `parts`. That gives each candidate's part,
    numbered across all rows, or -1 for one that is left out. A part counts only its own positives, as a ranking
    of its own. A user slot is (part, user group) and an item slot (row, candidate), both flattened.
    """
    room, candidates = len(views) * len(positives), parts.shape[1]
    hits, rankings, shares = np.empty((7, room), np.int64), np.empty((5, room), np.int64), np.empty(room)
    hit_count, ranking_count, part_of = 0, 0, np.empty(len(positives), np.int64)
    # What is known so far of each part, for one user.
    by_part = np.zeros((5, parts.max() + 1), np.int64)
    relevant, earlier, in_tie, placed, met = by_part[0], by_part[1], by_part[2], by_part[3], by_part[4]
    part_beaten = np.zeros(len(relevant))
    for row in range(len(views)):
        view = views[row]
        for user in range(len(indptr) - 1):
            start, stop, parts_met = indptr[user], indptr[user + 1], 0
            for q in range(np.uint64(start), np.uint64(stop)):
                part_of[q] = parts[row, positives[q]]
                if part_of[q] >= 0:
                    own = np.uint64(part_of[q])
                    if not relevant[own]:
                        met[parts_met] = own
                        parts_met += 1
                    relevant[own] += 1
                    part_beaten[own] += beaten[q, view]

            # Beyond the depth, only each part's first positive still counts.
            head, passed, waiting = start, 0, parts_met
            while head < stop and (waiting or above[head, view] + passed < depth):
                end, here = head, 0
                while end < stop and levels[end] == levels[head]:
                    if part_of[end] >= 0:
                        in_tie[part_of[end]] += 1
                        here += 1
                    end += 1
                t, n = above[head, view] + passed, tied[head, view] + here
                for p in range(head, end):
                    part = part_of[p]
                    if part < 0:
                        continue
                    user_slot = part * groups + user_groups[user]
                    if t < depth:
                        item_slot = row * candidates + positives[p]
                        hit = (t, n, in_tie[part], earlier[part], relevant[part], user_slot, item_slot)
                        for field in range(len(hit)):
                            hits[field, hit_count] = hit[field]
                        hit_count += 1
                    if not placed[part]:
                        ranking = (t, n, in_tie[part], relevant[part], user_slot)
                        for field in range(len(ranking)):
                            rankings[field, ranking_count] = ranking[field]
                        shares[ranking_count] = part_beaten[part] / relevant[part]
                        ranking_count += 1
                        placed[part] = 1
                        waiting -= 1
                for p in range(head, end):
                    if part_of[p] >= 0:
                        earlier[part_of[p]] += 1
                        in_tie[part_of[p]] = 0
                head, passed = end, passed + here

            for i in range(parts_met):
                relevant[met[i]], earlier[met[i]], placed[met[i]], part_beaten[met[i]] = 0, 0, 0, 0.0
    return hits[:, :hit_count], shares[:ranking_count], rankings[:, :ranking_count]


@njit(cache=True, error_model="numpy")
def _reciprocal_rank_within(t: int, n: int, r: int, k: int) -> float:
    """The mean of 1 / rank of the group's first positive, counted as 0 beyond rank k."""
    total, none_yet = 0.0, 1.0
    for i in range(min(n - r + 1, k - t)):
        chance = none_yet * r / (n - i)
        total += chance / (t + i + 1)
        none_yet -= chance
        if none_yet < 1e-15:
            break
    return total


@njit(cache=True, error_model="numpy")
def _reciprocal_ranks(
    above: np.ndarray, tied: np.ndarray, positives: np.ndarray, k: int, reciprocals: np.ndarray
) -> np.ndarray:
    """The same for many groups, and without a cutoff where k is 0.

    There a recurrence over r takes r steps where the plain sum takes n. It magnifies rounding errors by about
    exp(r t / n), so it is used only while that is small.
    """
    means = np.empty(len(above))
    for i in range(len(means)):
        t, n, r = above[i], tied[i], positives[i]
        if k or (r - 1) * (t + 1) >= 4 * (n - r + 1):
            means[i] = _reciprocal_rank_within(t, n, r, k or t + n)
            continue
        means[i] = (reciprocals[t + n] - reciprocals[t]) / n
        for s in range(2, r + 1):
            means[i] = ((n + t - s + 2) * means[i] - 1) * (s / ((s - 1) * (n - s + 1)))
    return means
