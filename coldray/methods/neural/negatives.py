"""Batches of warm interactions. Only warm items have an index here, so no cold item can be a negative."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from scipy import sparse

# A user may have every item, so drawing again has to end.
_REDRAWS = 8


class Sampler:
    """Draws from R, (users, warm items). A batch is `size` users and an item of each, as two arrays."""

    def __init__(self, interactions: sparse.csr_array, size: int, rng: Generator) -> None:
        self._interactions, self._rng = interactions, rng
        self._counts = np.diff(interactions.indptr)
        self.size = min(size, interactions.nnz)

    def pairs(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Every pair once in random order, less those that fill no batch, and so on for ever."""
        users, items = np.repeat(np.arange(len(self._counts)), self._counts), self._interactions.indices
        while True:
            order = self._rng.permutation(len(users))
            for batch in order[: len(order) // self.size * self.size].reshape(-1, self.size):
                yield users[batch], items[batch]

    def pairs_by_user(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Uniform users, and a uniform item of each, for ever."""
        active = np.flatnonzero(self._counts)
        while True:
            users = self._rng.choice(active, self.size)
            places = self._interactions.indptr[users] + self._rng.integers(self._counts[users])
            yield users, self._interactions.indices[places]

    def items(self, count: int) -> np.ndarray:
        """Uniform warm items."""
        return self._rng.integers(self._interactions.shape[1], size=count)

    def negatives(self, users: np.ndarray) -> np.ndarray:
        """For each user, a uniform warm item that the user lacks."""
        items, unsure = self.items(len(users)), np.arange(len(users))
        for _ in range(_REDRAWS):
            unsure = unsure[self._interactions[users[unsure], items[unsure]] > 0]
            if not len(unsure):
                break
            items[unsure] = self.items(len(unsure))
        return items

    def has(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        """Whether each of these users has each of these items, (users, items)."""
        return self._interactions[users][:, items].astype(bool).toarray()
