"""Lazy score matrices: only a block of users exists at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from coldray.core.content import Matrix
from coldray.core.visits import Visit, Visitors
from coldray.utils.sparse_products import dense_product

Users = slice | np.ndarray
# From visitors to their side of a product, with a row for each.
Fold = Callable[[Visitors], Matrix]
VisitScorer = Callable[[Visit, np.ndarray], np.ndarray]
BLOCK_BYTES = 8 * 2**20
_USERS_AT_ONCE = 64


def row_blocks(rows: int, row_bytes: int, budget: int = BLOCK_BYTES) -> Iterator[slice]:
    """Consecutive slices of `rows`, each within `budget` bytes."""
    step = max(1, budget // max(1, row_bytes))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def user_blocks(users: int, items: int, budget: int = BLOCK_BYTES) -> Iterator[slice]:
    """Slices of users for float32 scores. Each reads all the items' vectors, so among many it may take more bytes."""
    return row_blocks(users, 4 * items, max(budget, min(4 * items * _USERS_AT_ONCE, 8 * BLOCK_BYTES)))


class Scores(ABC):
    """A matrix of scores of shape (users, items), which is computed a block of users at a time.

    Make one with `Scores.product` or `Scores.blockwise`, or from another with `mix`.
    """

    @staticmethod
    def product(left: Any, right: Any) -> "Scores":
        """The scores `left @ right`. The two are dense or sparse, of shapes (users, d) and (d, items)."""
        if len(left.shape) != 2 or len(right.shape) != 2 or left.shape[1] != right.shape[0]:
            raise ValueError(f"cannot multiply shapes {left.shape} and {right.shape}")
        return Product(_float32(left), _float32(right.T))

    @staticmethod
    def blockwise(shape: tuple[int, int], block: Callable[[np.ndarray], Any]) -> "Scores":
        """Scores of this `shape` that are not a matrix product.

        `block` is a function that takes an array of user indices, and returns those users' rows of scores.
        """
        return Blockwise(shape, block)

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]:
        """The number of users, and the number of items."""

    @abstractmethod
    def block(self, users: Users) -> np.ndarray:
        """The float32 scores of some users, of shape (those users, items). `users` is a slice, or their indices."""

    def mix(self, weights: Any) -> "Scores":
        """Scores of new items, each a weighted sum of these items' scores. `weights` has shape (new items, items)."""
        return Mixed(self, _float32(weights))

    def by_visit(self, score: VisitScorer) -> "Scores":
        """These scores, which a launch passes through `score` at each visit.

        `score` takes a `Visit` and these scores of its candidates, and returns a score for each candidate. Where there
        are no visits, as in a plain run, it is not called.
        """
        return ByVisit(self, score)

    def for_visitors(self, visitors: Visitors) -> "Scores":
        """Scores with a row for each visit of a launch.

        Built-in donors and methods fold the history in, and `mix` keeps that. Other scores give a user whom they know
        that user's row, and any other the mean of the rows.
        """
        return as_fitted(self, visitors.rows)

    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """Each item's mean and standard deviation over users."""
        users, items = self.shape
        origin = self.block(slice(0, 1))[0].astype(np.float64)
        total, squares = np.zeros(items), np.zeros(items)
        for rows in row_blocks(users, 8 * items):
            shifted = self.block(rows) - origin
            total += shifted.sum(axis=0)
            squares += np.einsum("ij,ij->j", shifted, shifted)
        return origin + total / users, np.sqrt(np.maximum(squares / users - (total / users) ** 2, 0))

    @cached_property
    def mean_row(self) -> np.ndarray:
        """Each item's mean over users."""
        return self.moments()[0]

    def rescale(self, scale: np.ndarray, shift: np.ndarray) -> "Scores":
        """Each item's scores times its `scale`, plus its `shift`."""
        scaled = self.mix(sparse.diags_array(scale))
        return total([scaled, same_for_all(self.shape[0], shift)])


@dataclass(frozen=True, eq=False)
class Product(Scores):
    """`users @ items.T`, both float32 with one row per user or item. `fold` gives the `users` of any histories."""

    users: Matrix
    items: Matrix
    fold: Fold | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.users.shape[0], self.items.shape[0]

    @cached_property
    def _right(self) -> Matrix:
        # SciPy would copy the transpose for every block.
        return _float32(self.items.T) if sparse.issparse(self.users) else self.items.T

    def block(self, users: Users) -> np.ndarray:
        own = self.users[users]
        return _dense(dense_product(own, self._right) if sparse.issparse(own) else own @ self._right)

    def mix(self, weights: Any) -> Scores:
        return self.with_items(_float32(weights) @ self.items)

    def with_items(self, items: Matrix) -> "Product":
        """The same users, with other items' vectors."""
        return replace(self, items=_float32(items))

    def for_visitors(self, visitors: Visitors) -> Scores:
        if self.fold is None and sparse.issparse(self.users):
            return super().for_visitors(visitors)
        return Product(self.user_side(visitors), self.items)

    def user_side(self, visitors: Visitors) -> Matrix:
        if self.fold is None:
            return np.where(visitors.rows[:, None] >= 0, self.users[visitors.rows], self.users.mean(axis=0))
        return _float32(self.fold(visitors))

    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        if (both := factors(self)) is None:
            return super().moments()
        users, items = both
        spread = np.atleast_2d(np.cov(users, rowvar=False, bias=True))
        variance = np.einsum("ij,ij->i", items @ spread, items)
        return items @ users.mean(axis=0, dtype=np.float64), np.sqrt(np.maximum(variance, 0))


@dataclass(frozen=True, eq=False)
class Blockwise(Scores):
    """Scores from a function of user indices."""

    size: tuple[int, int]
    compute: Callable[[np.ndarray], Any]

    @property
    def shape(self) -> tuple[int, int]:
        return self.size

    def block(self, users: Users) -> np.ndarray:
        return _dense(self.compute(_indices(users, self.size[0])))


@dataclass(frozen=True, eq=False)
class Listed(Scores):
    """Scores that were given as one array."""

    values: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape[0], self.values.shape[1]

    def block(self, users: Users) -> np.ndarray:
        return np.array(self.values[users], np.float32, order="C")


@dataclass(frozen=True, eq=False)
class Mixed(Scores):
    """Weighted sums of the columns of `source`. `weights` is float32 (items, its columns)."""

    source: Scores
    weights: Matrix

    @property
    def shape(self) -> tuple[int, int]:
        return self.source.shape[0], self.weights.shape[0]

    def block(self, users: Users) -> np.ndarray:
        return _dense((self.weights @ self.source.block(_indices(users, self.shape[0])).T).T)

    def for_visitors(self, visitors: Visitors) -> Scores:
        return Mixed(self.source.for_visitors(visitors), self.weights)


@dataclass(frozen=True, eq=False)
class Gathered(Scores):
    """Item i has the scores of column `columns[i]` of `distinct`, so equal items tie to the last bit."""

    distinct: Scores
    columns: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        return self.distinct.shape[0], len(self.columns)

    def block(self, users: Users) -> np.ndarray:
        return np.take(self.distinct.block(users), self.columns, axis=1)

    def mix(self, weights: Any) -> Scores:
        items = len(self.columns)
        pick = (np.ones(items, np.float32), self.columns, np.arange(items + 1))
        return self.distinct.mix(weights @ sparse.csr_array(pick, shape=(items, self.distinct.shape[1])))

    def for_visitors(self, visitors: Visitors) -> Scores:
        return Gathered(self.distinct.for_visitors(visitors), self.columns)


@dataclass(frozen=True, eq=False)
class _Wrapped(Scores):
    base: Scores

    @property
    def shape(self) -> tuple[int, int]:
        return self.base.shape

    def block(self, users: Users) -> np.ndarray:
        return self.base.block(users)


@dataclass(frozen=True, eq=False)
class Foldable(_Wrapped):
    """The scores `base`, of which `refold` makes those of any visitors."""

    refold: Callable[[Visitors], Scores]

    def for_visitors(self, visitors: Visitors) -> Scores:
        return self.refold(visitors)


@dataclass(frozen=True, eq=False)
class ByVisit(_Wrapped):
    """The scores `base`, which a launch passes through `score` at each visit."""

    score: VisitScorer

    def by_visit(self, score: VisitScorer) -> Scores:
        return ByVisit(self.base, lambda visit, scores: score(visit, self.score(visit, scores)))


def without_visits(scores: Scores) -> Scores:
    """Scores as they are before any visit adjusts them."""
    return scores.base if isinstance(scores, ByVisit) else scores


def as_fitted(scores: Scores, rows: np.ndarray) -> Scores:
    """Some rows of these scores, in any order, with the mean of all rows where `rows` has -1."""

    def block(visits: np.ndarray) -> np.ndarray:
        own, result = rows[visits], np.empty((len(visits), scores.shape[1]), np.float32)
        if (is_known := own >= 0).any():
            distinct, places = np.unique(own[is_known], return_inverse=True)
            result[is_known] = scores.block(distinct)[places]
        if not is_known.all():
            result[~is_known] = scores.mean_row
        return result

    return Blockwise((len(rows), scores.shape[1]), block)


def as_scores(given: Any, shape: tuple[int, int], whose: str) -> Scores:
    """What a donor or method returned, as Scores of the right shape."""
    if isinstance(given, np.ndarray) and given.ndim == 2:
        given = Listed(given)
    if not isinstance(given, Scores):
        raise TypeError(f"{whose} returned {type(given).__name__}, not Scores or a (users, items) array")
    if tuple(given.shape) != shape:
        raise ValueError(f"{whose} returned scores of shape {given.shape}, not (users, items) = {shape}")
    return given


def checked_block(scores: Scores, users: slice) -> np.ndarray:
    """A block that has the promised shape and holds finite numbers only."""
    block = scores.block(users)
    if block.shape != (expected := (users.stop - users.start, scores.shape[1])):
        raise ValueError(f"a block of scores has shape {block.shape}, not (users, items) = {expected}")
    if not np.isfinite(block).all():
        raise ValueError("the scores hold NaN or infinity")
    return block


def factors(scores: Scores) -> tuple[np.ndarray, np.ndarray] | None:
    """User and item factors, if the scores are a product of two dense arrays."""
    if isinstance(scores, Product) and not (sparse.issparse(scores.users) or sparse.issparse(scores.items)):
        return scores.users, scores.items
    return None


def vectors(scores: Scores) -> tuple[np.ndarray, np.ndarray] | None:
    """As `factors`, also where equal items share one vector."""
    if isinstance(scores, Gathered):
        both = vectors(scores.distinct)
        return None if both is None else (both[0], both[1][scores.columns])
    return factors(scores)


def of_users(scores: Scores, users: np.ndarray) -> Scores:
    """The rows of some users, given in ascending order."""
    if len(users) == scores.shape[0]:
        return scores
    if isinstance(scores, Gathered):
        return Gathered(of_users(scores.distinct, users), scores.columns)
    return Scores.blockwise((len(users), scores.shape[1]), lambda rows: scores.block(users[rows]))


def of_items(scores: Scores, items: np.ndarray) -> Scores:
    """The columns of some items, or zeros where `items` has -1."""
    pick = (items >= 0).astype(np.float32), np.maximum(items, 0), np.arange(len(items) + 1)
    return scores.mix(sparse.csr_array(pick, shape=(len(items), scores.shape[1])))


def reindex_users(scores: Scores, rows: np.ndarray) -> Scores:
    """Scores for other users: each has its row of these, or zeros where `rows` has -1."""
    if np.array_equal(rows, np.arange(scores.shape[0])):
        return scores
    if isinstance(scores, ByVisit):
        return replace(scores, base=reindex_users(scores.base, rows))
    known = rows >= 0
    if isinstance(scores, Product):
        pick = np.ones(known.sum(), np.float32), (np.flatnonzero(known), rows[known])
        users = _float32(sparse.csr_array(pick, shape=(len(rows), scores.shape[0])) @ scores.users)
        if sparse.issparse(users):
            users.sum_duplicates()
        return replace(scores, users=users)
    return Blockwise(
        (len(rows), scores.shape[1]), lambda users: scores.block(np.maximum(rows[users], 0)) * known[users, None]
    )


def folding_product(users: Matrix, items: Matrix, fold: Fold | None) -> Product:
    """`users @ items.T`, where `fold` gives the `users` of any histories."""
    return Product(_float32(users), _float32(items), fold)


def same_for_all(users: int, values: np.ndarray) -> Scores:
    """Every user gives item i the score `values[i]`."""
    return Scores.product(np.ones((users, 1), np.float32), values[None, :])


def total(parts: Sequence[Scores], weights: Sequence[float] | np.ndarray | None = None) -> Scores:
    """The weighted sum of scores of one shape. Factor products stay one product."""
    scales = np.ones(len(parts), np.float32) if weights is None else np.asarray(weights, np.float32)
    products = [part for part in parts if isinstance(part, Product) and factors(part)]
    if len(products) == len(parts):
        items = np.hstack([scale * part.items for scale, part in zip(scales, products, strict=True)])
        users = np.hstack([part.users for part in products])
        return Product(users, items, lambda visitors: np.hstack([part.user_side(visitors) for part in products]))
    summed = Blockwise(
        parts[0].shape, lambda users: sum(w * part.block(users) for w, part in zip(scales, parts, strict=True))
    )
    return Foldable(summed, lambda visitors: total([part.for_visitors(visitors) for part in parts], weights))


def _indices(users: Users, count: int) -> np.ndarray:
    return np.arange(*users.indices(count)) if isinstance(users, slice) else users


def _float32(matrix: Any) -> Matrix:
    if sparse.issparse(matrix):
        return sparse.csr_array(matrix, dtype=np.float32)
    return np.ascontiguousarray(matrix, dtype=np.float32)


def _dense(matrix: Any) -> np.ndarray:
    return np.ascontiguousarray(matrix.toarray() if sparse.issparse(matrix) else matrix, dtype=np.float32)
