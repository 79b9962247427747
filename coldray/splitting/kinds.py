"""The split kinds: each gives every item one role. Items are split, never interactions."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from coldray.core.seeding import stream
from coldray.splitting.allocation import allocate
from coldray.splitting.population import Population
from coldray.splitting.roles import Role
from coldray.splitting.strata import Strata

# From roles that hold the validation items alone, to each stratum's w_h s_h.
Importance = Callable[[np.ndarray], np.ndarray]


def draw_roles(population: Population, seed: int, fold: int, importance: Importance) -> np.ndarray:
    """Each catalogue item's role in one split. `importance` is asked only for a Neyman allocation."""
    settings, strata, eligible = population.settings, population.strata, population.eligible
    roles, rng = population.roles.copy(), stream("split", seed)
    if settings.kind == "holdout":
        roles[_proportional(strata, eligible, settings.validation, rng)] = Role.VALIDATION
        roles[_holdout(population, roles, importance, rng)] = Role.TEST
    elif settings.kind != "file":
        folds = deal(strata, eligible, settings.folds, rng)
        roles[eligible[folds == fold]] = Role.TEST
        if settings.kind == "temporal":
            # A stream of its own: the new items must not decide which old ones validate.
            roles[_newest(population, stream("validation", seed))] = Role.VALIDATION
        else:
            rng = stream("validation", seed, fold)
            rest = eligible[folds != fold]
            roles[_proportional(strata, rest, settings.validation, rng, settings.test_share)] = Role.VALIDATION
    return roles


def deal(strata: Strata, items: np.ndarray, hands: int, rng: Generator) -> np.ndarray:
    """A hand for each item, dealt in turn, so that every bucket and stratum is even to within one."""
    dealt = np.empty(len(items), np.int64)
    dealt[_stratified_order(strata, items, rng)] = np.resize(rng.permutation(hands), len(items))
    return dealt


def _stratified_order(strata: Strata, items: np.ndarray, rng: Generator) -> np.ndarray:
    """By bucket, then by stratum in a random order, then at random."""
    stratum = strata.of_item[items]
    shuffled = rng.permutation(len(strata.bucket))
    return np.lexsort((rng.permutation(len(items)), shuffled[stratum], strata.bucket[stratum]))


def _proportional(
    strata: Strata, available: np.ndarray, share: float, rng: Generator, taken: float = 0.0
) -> np.ndarray:
    """`share` of every bucket, evenly spaced over its strata, from what a draw of `taken` has left."""
    if not share:
        return available[:0]
    ordered = available[_stratified_order(strata, available, rng)]
    sizes = np.bincount(strata.bucket, strata.sizes)
    left = np.bincount(strata.bucket[strata.of_item[ordered]], minlength=len(sizes))
    # Making up half of the earlier draw's rounding keeps the warm items within one of their share too.
    wanted = share * sizes + (left - (1 - taken) * sizes) / 2
    counts = np.clip(np.rint(wanted), 0, left).astype(np.int64)
    if not counts.any():
        counts[np.argmax(np.where(left > 0, wanted, -np.inf))] = 1
    starts = np.cumsum(left) - left
    picks = [
        start + (np.arange(count) * size + rng.integers(size)) // count
        for start, size, count in zip(starts, left, counts, strict=True)
        if count
    ]
    return ordered[np.concatenate(picks)]


def _holdout(population: Population, roles: np.ndarray, importance: Importance, rng: Generator) -> np.ndarray:
    settings, strata, eligible = population.settings, population.strata, population.eligible
    rest = eligible[roles[eligible] == Role.WARM]
    if settings.allocation == "proportional":
        return _proportional(strata, rest, settings.test, rng, settings.validation)
    available = strata.count(rest)
    weights = importance(roles) if settings.allocation == "neyman" else np.ones(len(available))
    counts = allocate(weights, available, round(settings.test * len(eligible)), settings.min_per_stratum)
    ordered = rest[np.lexsort((rng.permutation(len(rest)), strata.of_item[rest]))]
    place = np.arange(len(rest)) - np.repeat(np.cumsum(available) - available, available)
    return ordered[place < np.repeat(counts, available)]


def _newest(population: Population, rng: Generator) -> np.ndarray:
    assert population.appeared is not None
    old = population.old
    order = np.lexsort((rng.permutation(len(old)), -population.appeared[old]))
    return old[order[: int(np.ceil(population.settings.validation * len(old)))]]
