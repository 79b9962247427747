"""What a team can ship without a model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator
from scipy import sparse

from coldray.core.content import Content, Matrix
from coldray.core.scores import Fold, Foldable, Gathered, Scores, folding_product, same_for_all, total
from coldray.core.training import Training, Transfer, Warm
from coldray.methods.steps import ForUsers, Linear, once_per_content
from coldray.utils.sparse_products import dense_product


class _Baseline:
    needs_donor: ClassVar[bool] = False
    weigh_features: ClassVar[bool] = False
    is_simple: ClassVar[bool] = True


@dataclass(frozen=True)
class Random(_Baseline):
    """Seeded noise."""

    def fit(self, train: Training, rng: Generator) -> Transfer:
        keys = rng.integers(2**64, size=train.warm.users, dtype=np.uint64)
        return Noise(keys, int(rng.integers(2**63)))


@dataclass(frozen=True, eq=False)
class Noise:
    """`users` has a random key for each. An item's key follows from its place, so all items must come in one call."""

    users: np.ndarray
    seed: int

    def __call__(self, cold: Content) -> Scores:
        items = np.random.default_rng(self.seed).integers(2**64, size=len(cold), dtype=np.uint64)

        def noise(keys: np.ndarray) -> Scores:
            return Scores.blockwise((len(keys), len(cold)), lambda users: _noise(keys[users], items))

        return Foldable(noise(self.users), lambda visitors: noise(visitors.keys))


def _noise(users: np.ndarray, items: np.ndarray) -> np.ndarray:
    """A hash of each pair of random keys, so that a score does not depend on the block it is asked in."""
    mixed = users[:, None] * (items | np.uint64(1))
    mixed >>= np.uint64(40)
    return mixed.astype(np.float32) / np.float32(2**24)


@dataclass(frozen=True)
class MostPopular(_Baseline):
    """A constant, since a cold item has no popularity. It earns exactly what a random order earns."""

    def fit(self, train: Training, rng: Generator) -> Transfer:
        return Zeros(train.warm.users)


@dataclass(frozen=True, eq=False)
class Zeros:
    users: int

    def __call__(self, cold: Content) -> Scores:
        return Gathered(same_for_all(self.users, np.zeros(1)), np.zeros(len(cold), np.int64))


@dataclass(frozen=True)
class GroupedMostPopular(_Baseline):
    """The summed warm popularity of the item's groups."""

    def fit(self, train: Training, rng: Generator) -> Transfer:
        groups, popularity = train.warm.content.groups, train.warm.popularity
        # In any other type, the product would copy a large catalogue's vectors.
        on_narrow = popularity.astype(groups.narrow.dtype) @ groups.narrow
        summed = Linear(on_narrow[:, None], (popularity @ groups.wide)[:, None])
        return once_per_content(groups_of, summed, ForUsers(np.ones((train.warm.users, 1), np.float32)))


@dataclass(frozen=True)
class GroupedMostPopularPersonal(_Baseline):
    """The user's warm interaction counts per group, summed over the item's groups."""

    def fit(self, train: Training, rng: Generator) -> Transfer:
        return once_per_content(groups_of, train.warm.content.cache.once_per_grid(_group_profiles, train.warm))


def groups_of(content: Content) -> Content:
    return content.groups


def _group_profiles(warm: Warm) -> Transfer:
    return profiles(warm.interactions, warm.content.groups)


def profiles(history: sparse.csr_array, content: Content) -> Transfer:
    """`history @ F @ coldᵀ`: each user's summed content, matched against cold content."""
    narrow = dense_product(history, content.narrow.astype(np.float32, copy=False))
    return Profiles(narrow, history @ content.wide.astype(np.float32), content)


@dataclass(frozen=True, eq=False)
class Profiles:
    """Each user's weights on the narrow and on the wide columns of content: sums over the `warm` content."""

    narrow: np.ndarray
    wide: Matrix
    # Only a saved model may lack it, and then folds no history in.
    warm: Content | None = None

    def __call__(self, cold: Content) -> Scores:
        narrow = folding_product(self.narrow, cold.narrow, self._fold(lambda warm: warm.narrow))
        if not self.wide.shape[1]:
            return narrow
        return total([narrow, folding_product(self.wide, cold.wide, self._fold(lambda warm: warm.wide))])

    def _fold(self, columns: Callable[[Content], Matrix]) -> Fold | None:
        warm = self.warm
        return None if warm is None else lambda visitors: visitors.interactions @ columns(warm)
