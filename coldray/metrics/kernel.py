"""The rank kernel: one pass over a block of scores, which counts the negatives above each positive.

A user's positives cut the scores into bins, and each negative falls into one. Counting the bins by item group
costs almost nothing, and lets a jackknife drop a group's items as negatives too.
"""

import numpy as np

from coldray.utils.jit import njit

# A constant, so that loops over the groups unroll.
ITEM_GROUPS = 8
_VIEWS = ITEM_GROUPS + 1


@njit(cache=True, nogil=True, error_model="numpy")
def count_negatives(
    scores: np.ndarray,
    columns: np.ndarray,
    item_groups: np.ndarray,
    weights: np.ndarray,
    indptr: np.ndarray,
    positives: np.ndarray,
    masked_indptr: np.ndarray,
    masked: np.ndarray,
    ks: np.ndarray,
    exposure: np.ndarray,
    unseen: np.ndarray,
    item_aucs: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """For each positive: its score, the negatives above it and tied with it, and the share of them that it beats.

    Candidate j has column `columns[j]` of `scores`. `positives` holds candidates by user, as CSR, and is sorted in
    place, best first. `masked` likewise holds those that are no candidates for a user. All results but the scores
    are (positives, views): view g leaves item group g out, and the last is complete. In a share a tie counts half,
    and without negatives it is NaN.

    `item_aucs`, (2, candidates, views), gains the shares by `weights`, which is empty where all weigh 1, and the
    number that are NaN. `exposure` and `unseen`, (ks, candidates), gain the sum of p and the product of 1 - p,
    p being the chance of a place in the user's top k.
    """
    candidates, most = len(columns), np.diff(indptr).max()
    shape = (len(positives), _VIEWS)
    levels, above, tied = np.empty(shape[0], np.float32), np.empty(shape, np.int32), np.empty(shape, np.int32)
    beaten, weighted = np.empty(shape), np.empty((most, _VIEWS))
    row, bins, contenders = np.empty(candidates, np.float32), np.empty(candidates, np.uint32), np.empty_like(columns)
    best = np.empty(min(ks[-1], candidates) if len(ks) else 0, np.float32)
    cuts, own_bins = np.empty(most + 4, np.float32), np.empty(most, np.uint32)
    counts, masses = np.empty((2 * most + 2, _VIEWS), np.int32), np.empty((2 * most + 2, _VIEWS))
    for user in range(scores.shape[0]):
        start, stop = indptr[user], indptr[user + 1]
        if start == stop and not len(ks):
            continue
        for j in range(candidates):
            row[j] = scores[user, columns[j]]
        absent = masked[masked_indptr[user] : masked_indptr[user + 1]]
        for j in absent:
            row[j] = -np.inf
        if len(ks):
            _expose(row, ks, best, contenders, exposure, unseen)
        if start == stop:
            continue
        own, count = positives[start:stop], stop - start
        _sort_best_first(own, row)
        for p in range(count):
            levels[start + p] = cuts[p] = row[own[p]]
        cuts[count : count + 4] = -np.inf
        _find_bins(row, cuts, count, bins)
        for p in range(count):
            # A positive is no negative, so it moves to a spare bin at the end.
            own_bins[p], bins[own[p]] = bins[own[p]], 2 * count + 1
        for j in absent:
            bins[j] = 2 * count + 1
        counts[: 2 * count + 2] = 0
        for j in range(candidates):
            counts[bins[j], item_groups[j]] += 1
        _accumulate(counts, count)
        _shares(counts, own_bins, beaten[start:stop])
        for p in range(count):
            own_bin, at = own_bins[p], np.uint64(start + p)
            for g in range(_VIEWS):
                above[at, g] = higher = counts[np.uint32(own_bin - 1), g]
                tied[at, g] = counts[own_bin, g] - higher
        if len(weights):
            masses[: 2 * count + 2] = 0
            for j in range(candidates):
                masses[bins[j], item_groups[j]] += weights[j]
            _accumulate(masses, count)
            _shares(masses, own_bins, weighted[:count])
        shares = weighted if len(weights) else beaten[start:stop]
        for p in range(count):
            item = own[p]
            for g in range(_VIEWS):
                if counts[2 * count, g]:
                    item_aucs[0, item, g] += shares[p, g]
                else:
                    item_aucs[1, item, g] += 1
    return levels, above, tied, beaten


@njit(cache=True, nogil=True)
def count_top_negatives(
    scores: np.ndarray,
    columns: np.ndarray,
    indptr: np.ndarray,
    positives: np.ndarray,
    masked_indptr: np.ndarray,
    masked: np.ndarray,
    depth: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """As `count_negatives`, for the complete view and the top `depth` alone, which is all that tuning asks.

    The counts of a positive that lies deeper say only that it does.
    """
    shape, row = (len(positives), _VIEWS), np.empty(len(columns), np.float32)
    levels, above, tied = np.empty(shape[0], np.float32), np.empty(shape, np.int32), np.zeros(shape, np.int32)
    for user in range(scores.shape[0]):
        start, stop = indptr[user], indptr[user + 1]
        if start == stop:
            continue
        for j in range(len(row)):
            row[j] = scores[user, columns[j]]
        for j in masked[masked_indptr[user] : masked_indptr[user + 1]]:
            row[j] = -np.inf
        _sort_best_first(positives[start:stop], row)
        for p in range(start, stop):
            levels[p], row[positives[p]] = row[positives[p]], -np.inf
        higher = equal = np.int32(0)
        for p in range(start, stop):
            if p == start or (levels[p] < levels[p - 1] and higher + p - start < depth):
                level, higher, equal = levels[p], np.int32(0), np.int32(0)
                for j in range(len(row)):
                    higher = np.int32(higher + np.int32(row[j] > level))
                    equal = np.int32(equal + np.int32(row[j] == level))
            above[p, -1], tied[p, -1] = higher, equal
    return levels, above, tied, np.zeros(shape)


@njit(cache=True)
def _find_bins(row: np.ndarray, cuts: np.ndarray, count: int, bins: np.ndarray) -> None:
    """A score's bin is the number of cuts above it, plus the number not below it, so ties have bins of their own.

    Without branches this runs in vector registers, and beats a binary search. The casts keep the lanes at 32 bits.
    """
    bins[:] = 0
    for p in range(0, count, 4):
        four = cuts[p], cuts[p + 1], cuts[p + 2], cuts[p + 3]
        for j in range(len(row)):
            score, total = row[j], np.int32(bins[j])
            for cut in four:
                total = np.int32(np.int32(total + np.int32(cut > score)) + np.int32(cut >= score))
            bins[j] = total


@njit(cache=True)
def _accumulate(sums: np.ndarray, count: int) -> None:
    """From each group's sums by bin, to running sums over the bins without each group and, last, with all."""
    for b in range(2 * count + 1):
        total = sums[b, ITEM_GROUPS]
        for g in range(ITEM_GROUPS):
            total += sums[b, g]
        for g in range(_VIEWS):
            sums[b, g] = total - sums[b, g] + (sums[b - 1, g] if b else 0)


@njit(cache=True, error_model="numpy")
def _shares(running: np.ndarray, own_bins: np.ndarray, beaten: np.ndarray) -> None:
    total = running[2 * len(beaten)]
    for p in range(len(beaten)):
        own_bin = own_bins[p]
        for g in range(_VIEWS):
            beaten[p, g] = 1 - (running[np.uint32(own_bin - 1), g] + running[own_bin, g]) / (2 * total[g])


@njit(cache=True)
def _sort_best_first(items: np.ndarray, row: np.ndarray) -> None:
    """Shell sort: a user has few positives, and numba's argsort allocates and is slow to compile."""
    gap = 1
    while gap < len(items) // 9:
        gap = 3 * gap + 1
    while gap:
        for i in range(gap, len(items)):
            item, j = items[i], i
            while j >= gap and row[items[j - gap]] < row[item]:
                items[j] = items[j - gap]
                j -= gap
            items[j] = item
        gap //= 3


@njit(cache=True, error_model="numpy")
def _expose(
    row: np.ndarray,
    ks: np.ndarray,
    best: np.ndarray,
    contenders: np.ndarray,
    exposure: np.ndarray,
    unseen: np.ndarray,
) -> None:
    """Add one user's chances of showing each candidate. `best` and `contenders` are scratch space."""
    best[:] = np.finfo(np.float32).min
    bar, found = best[-1], 0
    for j in range(len(row)):
        if row[j] >= bar:
            contenders[found] = j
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
            higher += row[contenders[n]] > last
            equal += row[contenders[n]] == last
        share = (k - higher) / equal
        for n in range(found):
            item = contenders[n]
            if row[item] >= last:
                chance = 1.0 if row[item] > last else share
                exposure[i, item] += chance
                # A floor keeps the product out of the slow subnormal range.
                unseen[i, item] = max(unseen[i, item] * (1.0 - chance), 1e-200)
