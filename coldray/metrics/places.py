"""From rival counts to where each positive lies, and what it can expect there over all orders of tied candidates.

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
    positives, `tied_positives` are in that tie, itself included, and `earlier` lie above it. `first` is 1 for one
    positive of the user's highest tie. Its values add to the sums at `user_slot` or at `item_slot`.
    """

    k: int
    running: RankSums
    above: np.ndarray
    tied: np.ndarray
    tied_positives: np.ndarray
    earlier: np.ndarray
    relevant: np.ndarray
    first: np.ndarray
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

    @property
    def first_reciprocal_rank(self) -> np.ndarray:
        """Likewise of 1 / the rank of the user's first positive, where `first`; else 0."""
        return _first_within(self.first, self.above, self.tied, self.tied_positives, self.k)

    @cached_property
    def most(self) -> np.ndarray:
        """The positives in the user's ideal top k."""
        return np.minimum(self.relevant, self.k)

    @property
    def ideal_discounts(self) -> np.ndarray:
        """The sum of the discounts in the user's ideal top k."""
        return self.running.discounts.take(self.most)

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

    @property
    def first_reciprocal_rank(self) -> np.ndarray:
        """The expectation of 1 / the rank of the first positive."""
        return _first_anywhere(self.above, self.tied, self.tied_positives, self.running.reciprocals)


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
    hits, rankings, shares = np.empty((8, room), np.int64), np.empty((5, room), np.int64), np.empty(room)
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
                    user_slot, first = part * groups + user_groups[user], 1 - placed[part]
                    if t < depth:
                        item_slot = row * candidates + positives[p]
                        hit = (t, n, in_tie[part], earlier[part], relevant[part], first, user_slot, item_slot)
                        for field in range(len(hit)):
                            hits[field, hit_count] = hit[field]
                        hit_count += 1
                    if first:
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


@njit(cache=True, nogil=True)
def add_at(sums: np.ndarray, slots: np.ndarray, values: np.ndarray) -> None:
    """Add each value but NaN to its slot."""
    for i in range(len(slots)):
        if not np.isnan(values[i]):
            sums[np.uint64(slots[i])] += values[i]


@njit(cache=True)
def _first_within(first: np.ndarray, t: np.ndarray, n: np.ndarray, r: np.ndarray, k: int) -> np.ndarray:
    values = np.zeros(len(first))
    for i in range(len(first)):
        if first[i]:
            values[i] = _reciprocal_rank_within(t[i], n[i], r[i], k)
    return values


@njit(cache=True)
def _first_anywhere(t: np.ndarray, n: np.ndarray, r: np.ndarray, reciprocals: np.ndarray) -> np.ndarray:
    values = np.empty(len(t))
    for i in range(len(t)):
        values[i] = _reciprocal_rank(t[i], n[i], r[i], reciprocals[t[i] + n[i]] - reciprocals[t[i]])
    return values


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
def _reciprocal_rank(t: int, n: int, r: int, harmonic: float) -> float:
    """The same without a cutoff. `harmonic` is the sum of 1 / rank over the group.

    A recurrence over r takes r steps where the plain sum takes n. It magnifies rounding errors by about
    exp(r t / n), so it is used only while that is small.
    """
    if (r - 1) * (t + 1) >= 4 * (n - r + 1):
        return _reciprocal_rank_within(t, n, r, np.int64(t + n))
    mean = harmonic / n
    for s in range(2, r + 1):
        mean = ((n + t - s + 2) * mean - 1) * (s / ((s - 1) * (n - s + 1)))
    return mean
