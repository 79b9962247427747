"""From rival counts to metrics: each one's exact expectation over all orders of tied items.

McSherry and Najork (2008). A tied group lies on ranks t + 1 .. t + n. It holds r counted positives,
and h more lie above it.
"""

import numpy as np
from numba import njit


def rank_sums(candidates: int) -> np.ndarray:
    """(2, candidates + 1): the running sums of 1 / rank and of 1 / log2(1 + rank), from rank 0."""
    ranks = np.arange(1, candidates + 1)
    return np.pad(np.cumsum([1 / ranks, 1 / np.log2(1 + ranks)], axis=1), ((0, 0), (1, 0)))


@njit(cache=True, nogil=True, error_model="numpy")
def add_metrics(
    indptr: np.ndarray,
    positives: np.ndarray,
    levels: np.ndarray,
    above: np.ndarray,
    tied: np.ndarray,
    beaten: np.ndarray,
    parts: np.ndarray,
    user_groups: np.ndarray,
    ks: np.ndarray,
    running: np.ndarray,
    user_sums: np.ndarray,
    item_sums: np.ndarray,
) -> None:
    """Add a block of users to the sums of a partition of the candidates, from one view of what `count_rivals` gives.

    `parts` is each positive's part, or -1 for one that is left out. A part counts only its own positives.
    `user_sums` is (parts, user groups, user metrics + 2). Its last two columns count the values added: to every
    metric but AUC, and to AUC. `item_sums` has a row per candidate, and gains the item metrics that have a cutoff.
    """
    cutoffs = len(ks)
    mrr, auc = 5 * cutoffs, 5 * cutoffs + 1
    tallies = np.zeros((4, len(user_sums)), np.int64)
    relevant, higher, level, met = tallies[0], tallies[1], tallies[2], tallies[3]
    has_first, aucs = np.zeros(len(user_sums), np.bool_), np.zeros(len(user_sums))
    for user in range(len(indptr) - 1):
        start, stop, group = indptr[user], indptr[user + 1], user_groups[user]
        parts_met = 0
        for p in range(np.uint64(start), np.uint64(stop)):
            if parts[p] >= 0:
                part = np.uint64(parts[p])
                if not relevant[part]:
                    met[parts_met] = part
                    parts_met += 1
                relevant[part] += 1
                aucs[part] += beaten[p]

        # Beyond the last cutoff, only each part's first positive still counts.
        first, passed, waiting = start, 0, parts_met
        while first < stop and (waiting or above[first] + passed < ks[-1]):
            end, here = first, 0
            while end < stop and levels[end] == levels[first]:
                if parts[end] >= 0:
                    level[parts[end]] += 1
                    here += 1
                end += 1
            t, n = above[first] + passed, tied[first] + here

            for p in range(first, end):
                item, part = positives[p], parts[p]
                if part < 0:
                    continue
                r, h, count = level[part], higher[part], relevant[part]
                for i in range(cutoffs - 1, -1, -1):
                    k = ks[i]
                    if t >= k:
                        break
                    last, ideal = min(k, t + n), min(k, count)
                    hit = (last - t) / n
                    gain = (running[1, last] - running[1, t]) / n
                    mates = (r - 1) / (n - 1) if n > 1 else 0.0
                    inverse = (running[0, last] - running[0, t]) / n
                    precision = (h + 1 - (t + 1) * mates) * inverse + mates * hit
                    user_sums[part, group, i] += hit / k
                    user_sums[part, group, cutoffs + i] += hit / count
                    user_sums[part, group, 2 * cutoffs + i] += precision / ideal
                    user_sums[part, group, 3 * cutoffs + i] += gain / running[1, ideal]
                    item_sums[item, i] += hit
                    item_sums[item, cutoffs + i] += gain
                    if not has_first[part]:
                        user_sums[part, group, 4 * cutoffs + i] += _reciprocal_rank_within(t, n, r, k)
                if not has_first[part]:
                    has_first[part] = True
                    harmonic = running[0, t + n] - running[0, t]
                    user_sums[part, group, mrr] += _reciprocal_rank(t, n, r, harmonic)
                    waiting -= 1

            for p in range(first, end):
                if parts[p] >= 0:
                    higher[parts[p]] += 1
                    level[parts[p]] = 0
            first, passed = end, passed + here

        for i in range(parts_met):
            part = met[i]
            user_sums[part, group, auc + 1] += 1
            if not np.isnan(aucs[part]):
                user_sums[part, group, auc] += aucs[part] / relevant[part]
                user_sums[part, group, auc + 2] += 1
            relevant[part], higher[part], has_first[part], aucs[part] = 0, 0, False, 0.0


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
