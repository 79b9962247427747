"""The rank kernel: for each positive, it counts the negatives above it and tied with it.

A user's scores are laid out with each item group in a lane of its own. One vector comparison then counts eight
candidates, and keeps the groups apart at no cost, so that a jackknife can drop a group's items as negatives too.
"""

from typing import NamedTuple

import numpy as np

from coldray.utils.jit import njit
from coldray.utils.lanes import LANES, as_floats, bits, filled, load, store, total, where

ITEM_GROUPS = LANES
# View g leaves item group g out, and the last is complete.
VIEWS = ITEM_GROUPS + 1
# The positives that one pass over the scores counts for.
_AT_ONCE = 4
_LANE = np.arange(LANES, dtype=np.int32)


class RowLayout(NamedTuple):
    """The `slots` of the candidates in a row, and for each slot the `columns` of the scores that it is filled from.

    The `spare` slots hold no candidate. `weights` are by slot, and empty where all negatives weigh 1. `sizes` are the
    candidates in each lane.
    """

    slots: np.ndarray
    columns: np.ndarray
    spare: np.ndarray
    weights: np.ndarray
    sizes: np.ndarray

    @classmethod
    def of(cls, columns: np.ndarray, groups: np.ndarray | None, weights: np.ndarray | None) -> "RowLayout":
        """Without groups, the candidates keep their order."""
        slots = np.arange(len(columns), dtype=np.uint32)
        sizes = np.bincount(slots % LANES if groups is None else groups, minlength=LANES)
        if groups is not None:
            order = np.argsort(groups.astype(np.uint8), kind="stable")
            slots[order] = (slots - (sizes.cumsum() - sizes).repeat(sizes)) * LANES + groups[order]
        by_slot, is_spare = np.zeros(LANES * sizes.max(), np.uint32), np.ones(LANES * sizes.max(), bool)
        by_slot[slots], is_spare[slots] = columns, False
        own = np.empty(0) if weights is None else np.bincount(slots, weights, len(by_slot))
        return cls(slots, by_slot, np.flatnonzero(is_spare), own, sizes.astype(np.int32))


class Counts(NamedTuple):
    """For each positive, a user's best first: its score, and by view the negatives `above` it and `tied` with it.

    `beaten` is the share of all negatives below it, in which a tie counts half, and NaN without negatives. By user and
    item group, `kept` has the positives outside that group, and `kept_beaten` the sum of their shares in its view.
    """

    levels: np.ndarray
    above: np.ndarray
    tied: np.ndarray
    beaten: np.ndarray
    kept: np.ndarray
    kept_beaten: np.ndarray


@njit(cache=True, nogil=True, error_model="numpy")
def count_negatives(
    scores: np.ndarray,
    layout: RowLayout,
    indptr: np.ndarray,
    positives: np.ndarray,
    masked_indptr: np.ndarray,
    masked: np.ndarray,
    depth: int,
    ks: np.ndarray,
    exposure: np.ndarray,
    unseen: np.ndarray,
    item_aucs: np.ndarray,
) -> Counts:
    """`positives` holds candidates by user, as CSR, and is sorted in place. `masked` holds those that a user lacks.

    With a `depth`, the counts of a positive that lies deeper say only that it does, and there are no shares. That is
    all that tuning asks. `item_aucs`, (2, candidates, views), gains the shares by the layout's weights, and the number
    that are NaN. `exposure` and `unseen`, (ks, slots), gain the sum of p and the product of 1 - p, p being the chance
    of a place in the user's top k.
    """
    slots, columns, spare, weights, sizes = layout
    users, shape, most = len(scores), (len(positives), VIEWS), 0
    for user in range(users):
        most = max(most, indptr[user + 1] - indptr[user])
    levels, beaten = np.empty(len(positives) + _AT_ONCE, np.float32), np.zeros(len(positives))
    above, tied = np.empty(shape, np.int32), np.empty(shape, np.int32)
    kept, kept_beaten = np.zeros((users, LANES), np.int32), np.zeros((users, LANES))
    row, loose = np.empty(len(columns), np.float32), np.empty(len(columns) + LANES, np.float32)
    places, taken = np.empty(len(columns) + LANES, np.uint32), np.empty(most, np.int32)
    peaks = np.empty(LANES * (min(ks[-1], len(columns)) // 3 + 1 if len(ks) else 0), np.float32)
    counts, rivals = np.empty((2, _AT_ONCE, LANES), np.int32), np.empty(LANES, np.int32)
    for user in range(users):
        start, stop = indptr[user], indptr[user + 1]
        if start == stop and not len(ks):
            continue
        for slot in range(len(row)):
            row[slot] = scores[user, columns[slot]]
        for slot in spare:
            row[slot] = -np.inf
        store(rivals, 0, load(sizes, 0))
        for at in range(masked_indptr[user], masked_indptr[user + 1]):
            slot = slots[masked[at]]
            rivals[slot % LANES] -= row[slot] > -np.inf
            row[slot] = -np.inf
        if len(ks):
            _expose(row, ks, peaks, loose, places, exposure, unseen)

        # From here on the row has only the negatives.
        for at in range(start, stop):
            slot = slots[positives[at]]
            loose[at - start], places[at - start], taken[at - start] = row[slot], positives[at], 0
            rivals[slot % LANES] -= 1
            row[slot] = -np.inf
        store(loose, stop - start, filled(np.float32(-np.inf)))
        for p in range(stop - start):
            higher = _counted(loose, stop - start, loose[p])[0]
            rank = np.uint64(start + higher + taken[np.uint32(higher)])
            levels[rank], positives[rank] = loose[p], places[p]
            taken[np.uint32(higher)] += 1

        negatives = load(rivals, 0)
        everyone, zero, one = total(negatives), filled(np.int32(0)), filled(1.0)
        others = filled(np.int32(everyone)) - negatives
        halves, own, own_beaten = filled(0.5) / as_floats(others), zero, filled(0.0)
        for at in range(start, stop):
            place = (at - start) % _AT_ONCE
            if place == 0:
                if depth and at > start and levels[at] < levels[at - 1] and above[at - 1, -1] + at - start >= depth:
                    for deep in range(at, stop):
                        above[deep, -1], tied[deep, -1] = depth, 0
                    break
                _count_four(row, levels, at, counts)
            over, reached = load(counts, place * LANES), load(counts, (_AT_ONCE + place) * LANES)
            all_over, all_reached = total(over), total(reached)
            over, reached = filled(all_over) - over, filled(all_reached) - reached
            store(above, at * VIEWS, over)
            store(tied, at * VIEWS, reached - over)
            above[at, -1], tied[at, -1] = all_over, all_reached - all_over
            if depth:
                continue
            item, shares = positives[at], one - as_floats(over + reached) * halves
            beaten[at] = share = 1 - (np.float64(all_over) + all_reached) / (2.0 * everyone)
            is_own = load(_LANE, 0) == filled(np.int32(slots[item] % LANES))
            own, own_beaten = own - is_own, own_beaten + where(is_own, filled(0.0), shares)
            if len(weights):
                shares, share = _weighted_shares(row, weights, levels[at])
            store(item_aucs, item * VIEWS, load(item_aucs, item * VIEWS) + where(others > zero, shares, filled(0.0)))
            item_aucs[0, item, -1] += share if everyone else 0.0
            if bits(others == zero):
                at_lacking = (len(slots) + item) * VIEWS
                store(item_aucs, at_lacking, load(item_aucs, at_lacking) - as_floats(others == zero))
                item_aucs[1, item, -1] += not everyone
        store(kept, user * LANES, filled(np.int32(stop - start)) - own)
        store(kept_beaten, user * LANES, own_beaten)
    return Counts(levels, above, tied, beaten, kept, kept_beaten)


@njit(cache=True, inline="always")
def _counted(values: np.ndarray, count: int, level: float) -> tuple[int, int]:
    """Of the first `count` values, which -inf must follow: how many are above a level, and how many reach it."""
    over = reached = filled(np.int32(0))
    for at in range(0, count, LANES):
        over, reached = over - (load(values, at) > filled(level)), reached - (load(values, at) >= filled(level))
    return total(over), total(reached)


@njit(cache=True, allocates=False)
def _count_four(row: np.ndarray, levels: np.ndarray, first: int, counts: np.ndarray) -> None:
    """`_counted` by lane, into `counts` of shape (2, levels, lanes). Four levels fill the registers."""
    a, b, c, d = filled(levels[first]), filled(levels[first + 1]), filled(levels[first + 2]), filled(levels[first + 3])
    over_a = over_b = over_c = over_d = at_a = at_b = at_c = at_d = filled(np.int32(0))
    for at in range(0, len(row), LANES):
        x = load(row, at)
        over_a, over_b, over_c, over_d = over_a - (x > a), over_b - (x > b), over_c - (x > c), over_d - (x > d)
        at_a, at_b, at_c, at_d = at_a - (x >= a), at_b - (x >= b), at_c - (x >= c), at_d - (x >= d)
    for place, sums in enumerate((over_a, over_b, over_c, over_d, at_a, at_b, at_c, at_d)):
        store(counts, place * LANES, sums)


@njit(cache=True, error_model="numpy", allocates=False)
def _weighted_shares(row: np.ndarray, weights: np.ndarray, level: float) -> tuple:
    """The share of the negatives' weight below a level: without each lane, and with all."""
    mass = lost = filled(0.0)
    for at in range(0, len(row), LANES):
        x, weight = load(row, at), load(weights, at)
        mass = mass - weight * as_floats(x > filled(np.float32(-np.inf)))
        lost = lost - weight * as_floats((x > filled(level)) + (x >= filled(level)))
    whole, all_lost = total(mass), total(lost)
    return filled(1.0) - (filled(all_lost) - lost) / ((filled(whole) - mass) * filled(2.0)), 1 - all_lost / (2 * whole)


@njit(cache=True, error_model="numpy", allocates=False)
def _expose(
    row: np.ndarray,
    ks: np.ndarray,
    peaks: np.ndarray,
    best: np.ndarray,
    slots: np.ndarray,
    exposure: np.ndarray,
    unseen: np.ndarray,
) -> None:
    """Add one user's chances of showing each candidate. `peaks`, `best` and `slots` are scratch space.

    The peaks are the highest scores of interleaved parts of the row. More than k scores reach the peak that k others
    reach, and few lie above it.
    """
    for part in range(0, len(peaks), LANES):
        peak = filled(np.float32(-np.inf))
        for at in range(part, len(row), len(peaks)):
            peak = where(load(row, at) > peak, load(row, at), peak)
        store(peaks, part, peak)
    bar, found = np.float32(-np.inf), 0
    for level in peaks:
        bar = max(bar, level if _counted(peaks, len(peaks), level)[1] > ks[-1] else bar)
    for at in range(0, len(row), LANES):
        if bits(load(row, at) > filled(bar)):
            for slot in range(np.uint64(at), np.uint64(at + LANES)):
                best[np.uint64(found)], slots[np.uint64(found)] = row[slot], slot
                found += row[slot] > bar
    store(best, found, filled(np.float32(-np.inf)))
    # A floor keeps the products out of the slow subnormal range.
    for n in range(found):
        over, reached = _counted(best, found, best[n])
        for i in range(len(ks)):
            chance = min(max((ks[i] - over) / (reached - over), 0.0), 1.0)
            exposure[i, slots[n]] += chance
            unseen[i, slots[n]] = max(unseen[i, slots[n]] * (1.0 - chance), 1e-200)
    if found >= ks[-1] or bar == -np.inf:
        return
    equal = _counted(row, len(row), bar)[1] - found
    for i in range(len(ks)):
        if ks[i] > found:
            share, own_exposure, own_unseen = (ks[i] - found) / equal, exposure[i], unseen[i]
            for at in range(0, len(row), LANES):
                chances = where(load(row, at) == filled(bar), filled(share), filled(0.0))
                left = load(own_unseen, at) * (filled(1.0) - chances)
                store(own_exposure, at, load(own_exposure, at) + chances)
                store(own_unseen, at, where(left > filled(1e-200), left, filled(1e-200)))
