"""Where each positive lies, and what it can expect there over all orders of tied candidates.

McSherry and Najork (2008). A tied group lies on ranks t + 1 .. t + n, and holds r positives.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from coldray.metrics.kernel import ITEM_GROUPS, Counts
from coldray.utils.jit import njit
from coldray.utils.lanes import LANES, load, store

_HASHES = 2**14
# numba adds a signed 1 to an unsigned number as floats.
_ONE = np.uint64(1)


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
    positives, `tied_positives` are in that tie, itself included, and `earlier` lie above it.
    """

    k: int
    running: RankSums
    above: np.ndarray
    tied: np.ndarray
    tied_positives: np.ndarray
    earlier: np.ndarray
    relevant: np.ndarray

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

    `above`, `tied` and `tied_positives` describe the highest tie that holds one, as in `Hits`.
    """

    running: RankSums
    above: np.ndarray
    tied: np.ndarray
    tied_positives: np.ndarray

    def first_reciprocal_rank(self, k: int = 0) -> np.ndarray:
        """The expectation of 1 / the rank of the first positive. With a `k`, that counts as 0 beyond it."""
        fields = map(np.ascontiguousarray, (self.above, self.tied, self.tied_positives))
        return _reciprocal_ranks(*fields, k, self.running.reciprocals)


@njit(cache=True, nogil=True, error_model="numpy")
def find_places(
    indptr: np.ndarray,
    positives: np.ndarray,
    counts: Counts,
    views: np.ndarray,
    parts: np.ndarray,
    part_count: int,
    user_groups: np.ndarray,
    groups: int,
    depth: int,
    aucs: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The kinds of place, the hits down to rank `depth`, and the rankings.

    A kind is a row of the fields of `Hits`, in which a ranking's has no `relevant`. Few kinds recur, so a metric is
    computed for few. Each hit is its kind, its user slot and its item slot, and each ranking the first two. `aucs`,
    (user slots, 3), gains the rankings, those that have a negative, and the mean shares of those that positives beat.

    The positives are walked once for each of `views`, with its row of `parts`. That gives each candidate's part,
    numbered across all rows, or -1 for one that is left out. A part counts only its own positives, as a ranking
    of its own. A user slot is (part, user group) and an item slot (row, candidate), both flattened.
    """
    levels, above, tied, beaten, kept, kept_beaten = counts
    room, candidates, last = len(views) * len(positives), parts.shape[1], part_count - 1
    kinds, hits = np.empty((2 * room + 1, 5), np.int32), np.empty((3, room), np.uint32)
    rankings, recent = np.empty((2, room), np.uint32), np.zeros(_HASHES, np.uint32)
    for field in range(5):
        kinds[0, field] = depth + 1
    kind_count, hit_count, ranking_count = 1, 0, 0
    # What is known so far of each part, for one user.
    by_part, part_beaten = np.zeros((5, last + 2), np.int64), np.zeros(last + 1)
    relevant, earlier, in_tie, placed, met = by_part[0], by_part[1], by_part[2], by_part[3], by_part[4]
    for user in range(len(indptr) - 1):
        start, stop = np.uint64(indptr[user]), np.uint64(indptr[user + 1])
        for row in range(np.uint64(len(views))):
            view, parts_met = np.uint64(views[row]), 0
            if view == ITEM_GROUPS:
                for q in range(start, stop):
                    own = np.uint64(parts[row, positives[q]])
                    met[np.uint64(parts_met)] = own
                    parts_met += not relevant[own]
                    relevant[own] += 1
                    part_beaten[own] += beaten[q]
            elif kept[user, view]:
                # The views that leave a group out come last, with one part each.
                own, parts_met = np.uint64(last + 1 + np.int64(row) - len(views)), 1
                met[0], relevant[own], part_beaten[own] = own, kept[user, view], kept_beaten[user, view]

            # Beyond the depth, only each part's first positive still counts.
            head, passed, waiting = start, 0, parts_met
            while head < stop and (waiting or above[head, view] + passed < depth):
                end, here = head, 0
                while end < stop and levels[end] == levels[head]:
                    part = parts[row, positives[end]]
                    if part >= 0:
                        in_tie[np.uint64(part)] += 1
                        here += 1
                    end += _ONE
                t, n = above[head, view] + passed, tied[head, view] + here
                for p in range(head, end):
                    part = parts[row, positives[p]]
                    if part < 0:
                        continue
                    own, user_slot = np.uint64(part), part * groups + user_groups[user]
                    r, before, among = in_tie[own], earlier[own], relevant[own]
                    if t < depth:
                        at = np.uint64(hit_count)
                        hits[0, at], kind_count = _kind_of((t, n, r, before, among), kinds, kind_count, recent)
                        hits[1, at], hits[2, at] = user_slot, np.int64(row) * candidates + positives[p]
                        hit_count += 1
                    if not placed[own]:
                        at, slot, placed[own] = np.uint64(ranking_count), np.uint64(user_slot), 1
                        rankings[0, at], kind_count = _kind_of((t, n, r, 0 * r, 0 * r), kinds, kind_count, recent)
                        rankings[1, at] = user_slot
                        aucs[slot, 0] += 1
                        if not np.isnan(part_beaten[own]):
                            aucs[slot, 1] += 1
                            aucs[slot, 2] += part_beaten[own] / among
                        ranking_count += 1
                        waiting -= 1
                for p in range(head, end):
                    part = parts[row, positives[p]]
                    if part >= 0:
                        earlier[np.uint64(part)] += 1
                        in_tie[np.uint64(part)] = 0
                head, passed = end, passed + here

            for i in range(parts_met):
                own = np.uint64(met[i])
                relevant[own], earlier[own], placed[own], part_beaten[own] = 0, 0, 0, 0.0
    return kinds[:kind_count], hits[:, :hit_count], rankings[:, :ranking_count]


@njit(cache=True, inline="always")
def _kind_of(fields: tuple, kinds: np.ndarray, count: int, recent: np.ndarray) -> tuple:
    """The row of `kinds` with these fields, and the rows that are then in use. `recent` has the last of each hash."""
    t, n, r, before, among = fields
    code = np.uint64((t + 11 * before + 1_021 * among + 2_039 * n + 8_011 * r) & (_HASHES - 1))
    kind = recent[code]
    differs = (kinds[kind, 0] ^ t) | (kinds[kind, 1] ^ n) | (kinds[kind, 2] ^ r)
    if not differs | (kinds[kind, 3] ^ before) | (kinds[kind, 4] ^ among):
        return np.int64(kind), count
    kinds[count, 0], kinds[count, 1], kinds[count, 2], kinds[count, 3], kinds[count, 4] = fields
    recent[code] = count
    return count, count + 1


@njit(cache=True, nogil=True, allocates=False)
def add_rows(sums: np.ndarray, slots: np.ndarray, values: np.ndarray, rows: np.ndarray) -> None:
    """`np.add.at(sums, slots, values[rows])` for a width that is a multiple of the lanes, at a tenth of its cost."""
    width = sums.shape[1]
    for at in range(len(slots)):
        for lane in range(0, width, LANES):
            into = slots[at] * width + lane
            store(sums, into, load(sums, into) + load(values, rows[at] * width + lane))


@njit(cache=True, error_model="numpy", allocates=False)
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
