"""The rank kernel: one pass over a block of scores, which counts each positive's rivals.

Candidates lie in slots: item group g fills slots g * width onwards, and the slots it leaves hold -inf.
Counting per group costs almost nothing, and lets a jackknife drop a group's items as rivals too.
"""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True)
def count_rivals(
    scores: np.ndarray,
    columns: np.ndarray,
    sizes: np.ndarray,
    weights: np.ndarray,
    indptr: np.ndarray,
    positives: np.ndarray,
    ks: np.ndarray,
    exposure: np.ndarray,
    unseen: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each positive: the candidates above it, those tied with it (itself too), and their weight.

    `columns` (groups, width) is each slot's column of `scores`, and `sizes` the slots that each group fills.
    `weights` is (groups, width), or empty where all weigh 1; a tie counts half of its weight. `positives`
    holds slots by user, as CSR, and is sorted in place, best first. The results are (groups + 1, positives):
    row g leaves group g out, and the last row is complete. `exposure` and `unseen`, (ks, slots), gain the
    sum of p and the product of 1 - p, p being the chance of a place in the user's top k.
    """
    groups, width = columns.shape
    above = np.empty((groups + 1, len(positives)), np.int32)
    tied = np.empty((groups + 1, len(positives)), np.int32)
    mass = np.empty((groups + 1, len(positives)), np.float64)
    row = np.full((groups, width), -np.inf, np.float32)
    flat = row.reshape(-1)
    best = np.empty(min(ks[-1], sizes.sum()) if len(ks) else 0, np.float32)
    leaders = np.empty(groups * width, np.uint32)
    for user in range(scores.shape[0]):
        start, stop = indptr[user], indptr[user + 1]
        if start == stop and not len(ks):
            continue
        for g in range(groups):
            for j in range(sizes[g]):
                row[g, j] = scores[user, columns[g, j]]
        if len(ks):
            _expose(flat, ks, best, leaders, exposure, unseen)
        _sort_best_first(positives[start:stop], flat)
        for p in range(start, stop):
            score = flat[positives[p]]
            if p > start and score == flat[positives[p - 1]]:
                for g in range(groups + 1):
                    above[g, p], tied[g, p], mass[g, p] = above[g, p - 1], tied[g, p - 1], mass[g, p - 1]
                continue
            all_above, all_tied, all_mass = 0, 0, 0.0
            for g in range(groups):
                # The casts keep the sums in 32-bit lanes.
                higher, equal = np.int32(0), np.int32(0)
                for j in range(width):
                    higher = np.int32(higher + np.int32(row[g, j] > score))
                    equal = np.int32(equal + np.int32(row[g, j] == score))
                weight = _weight_above(row[g], weights[g], score) if len(weights) else higher + 0.5 * equal
                above[g, p], tied[g, p], mass[g, p] = higher, equal, weight
                all_above += int(higher)
                all_tied += int(equal)
                all_mass += weight
            for g in range(groups):
                above[g, p] = all_above - above[g, p]
                tied[g, p] = all_tied - tied[g, p]
                mass[g, p] = all_mass - mass[g, p]
            above[groups, p], tied[groups, p], mass[groups, p] = all_above, all_tied, all_mass
    return above, tied, mass


@njit(cache=True, fastmath={"reassoc"})
def _weight_above(row: np.ndarray, weights: np.ndarray, score: float) -> float:
    total = 0.0
    for j in range(len(row)):
        total += weights[j] * ((row[j] > score) + 0.5 * (row[j] == score))
    return total


@njit(cache=True)
def _sort_best_first(slots: np.ndarray, row: np.ndarray) -> None:
    """Shell sort: a user has few positives, and numba's argsort allocates and is slow to compile."""
    gap = 1
    while gap < len(slots) // 9:
        gap = 3 * gap + 1
    while gap:
        for i in range(gap, len(slots)):
            slot, j = slots[i], i
            while j >= gap and row[slots[j - gap]] < row[slot]:
                slots[j] = slots[j - gap]
                j -= gap
            slots[j] = slot
        gap //= 3


@njit(cache=True, error_model="numpy")
def _expose(
    row: np.ndarray,
    ks: np.ndarray,
    best: np.ndarray,
    leaders: np.ndarray,
    exposure: np.ndarray,
    unseen: np.ndarray,
) -> None:
    """Add one user's chances of showing each candidate. `best` and `leaders` are scratch space."""
    best[:] = np.finfo(np.float32).min
    bar, found = best[-1], 0
    for j in range(len(row)):
        if row[j] >= bar:
            leaders[found] = j
            found += 1
            if row[j] > bar:
                place = len(best) - 1
                while place > 0 and best[place - 1] < row[j]:
                    best[place] = best[place - 1]
                    place -= 1
                best[place] = row[j]
                bar = best[-1]
    for i in range(len(ks)):
        k = min(ks[i], len(best))
        last, higher, equal = best[k - 1], 0, 0
        for n in range(found):
            higher += row[leaders[n]] > last
            equal += row[leaders[n]] == last
        share = (k - higher) / equal
        for n in range(found):
            slot = leaders[n]
            if row[slot] >= last:
                chance = 1.0 if row[slot] > last else share
                exposure[i, slot] += chance
                # A floor keeps the product out of the slow subnormal range.
                unseen[i, slot] = max(unseen[i, slot] * (1.0 - chance), 1e-200)
