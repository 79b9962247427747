"""What a team can ship without a model."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator
from scipy import sparse

from coldray.core.content import Content
from coldray.core.scores import Gathered, Scores, same_for_all, total
from coldray.core.training import Training, Transfer, Warm
from coldray.methods.distinct import once_per_content


@dataclass(frozen=True)
class Random:
    """Seeded noise."""

    needs_donor: ClassVar[bool] = False
    weigh_features: ClassVar[bool] = False

    def fit(self, train: Training, rng: Generator) -> Transfer:
        keys = rng.integers(2**64, size=train.warm.users, dtype=np.uint64)
        seed = rng.integers(2**63)

        def transfer(cold: Content) -> Scores:
            items = np.random.default_rng(seed).integers(2**64, size=len(cold), dtype=np.uint64)
            return Scores.blockwise((len(keys), len(cold)), lambda users: _noise(keys[users], items))

        return transfer


def _noise(users: np.ndarray, items: np.ndarray) -> np.ndarray:
    """A hash of each pair of random keys, so that a score does not depend on the block it is asked in."""
    mixed = users[:, None] * (items | np.uint64(1))
    mixed >>= np.uint64(40)
    return mixed.astype(np.float32) / np.float32(2**24)


@dataclass(frozen=True)
class MostPopular:
    """A constant, since a cold item has no popularity. It earns exactly what a random order earns."""

    needs_donor: ClassVar[bool] = False
    weigh_features: ClassVar[bool] = False

    def fit(self, train: Training, rng: Generator) -> Transfer:
        nothing = same_for_all(train.warm.users, np.zeros(1))
        return lambda cold: Gathered(nothing, np.zeros(len(cold), np.int64))


@dataclass(frozen=True)
class GroupedMostPopular:
    """The summed warm popularity of the item's groups."""

    needs_donor: ClassVar[bool] = False
    weigh_features: ClassVar[bool] = False

    def fit(self, train: Training, rng: Generator) -> Transfer:
        groups, popularity = train.warm.content.groups, train.warm.popularity
        narrow, wide = popularity @ groups.narrow, popularity @ groups.wide

        def transfer(cold: Content) -> Scores:
            return same_for_all(train.warm.users, cold.groups.narrow @ narrow + cold.groups.wide @ wide)

        return once_per_content(train, transfer)


@dataclass(frozen=True)
class GroupedMostPopularPersonal:
    """The user's warm interaction counts per group, summed over the item's groups."""

    needs_donor: ClassVar[bool] = False
    weigh_features: ClassVar[bool] = False

    def fit(self, train: Training, rng: Generator) -> Transfer:
        match = train.shared.once(_group_profiles, train.warm)
        return once_per_content(train, lambda cold: match(cold.groups))


def _group_profiles(warm: Warm) -> Transfer:
    return profiles(warm.interactions, warm.content.groups)


def profiles(history: sparse.csr_array, content: Content) -> Transfer:
    """`history @ F @ coldᵀ`: each user's summed content, matched against cold content."""
    narrow = history @ content.narrow.astype(np.float32)
    if not content.wide.shape[1]:
        return lambda cold: Scores.product(narrow, cold.narrow.T)
    wide = history @ content.wide.astype(np.float32)
    return lambda cold: total([Scores.product(narrow, cold.narrow.T), Scores.product(wide, cold.wide.T)])
