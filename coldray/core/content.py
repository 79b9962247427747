"""The encoded features of items."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from coldray.core.cache import Cache
from coldray.utils.immutable import read_only
from coldray.utils.row_hashes import row_hashes
from coldray.utils.seeds import digest
from coldray.utils.sparse_products import add_products

# A dense array or a CSR array. SciPy has no type information, so a union would check nothing more.
Matrix: TypeAlias = Any


@dataclass(frozen=True, eq=False)
class Block:
    """The columns of one feature: (items, width), dense where narrow and CSR where wide.

    They are float64, except for the dense ones of a large catalogue, which are float32.
    """

    name: str
    kind: str
    values: Matrix


@dataclass(frozen=True, eq=False)
class Content:
    """The encoded content of some items, without their ids. `len()` gives the number of items.

    - `blocks` has one block for each feature, with its `name`, its `kind` and its `values` of shape (items, width).
    - `categories` is a 0/1 matrix of shape (items, categories), or None if the study has no category.
    """

    blocks: tuple[Block, ...]
    categories: Matrix | None = None

    def __len__(self) -> int:
        return int(self.blocks[0].values.shape[0])

    @cached_property
    def features(self) -> sparse.csr_array:
        """All blocks side by side, as one sparse matrix of shape (items, columns)."""
        return self._side_by_side([block.values for block in self.blocks])

    @cached_property
    def narrow(self) -> np.ndarray:
        """The dense blocks side by side."""
        dense = [block.values for block in self.blocks if isinstance(block.values, np.ndarray)]
        dtype = np.float32 if any(one.dtype == np.float32 for one in dense) else np.float64
        return read_only(
            dense[0].view() if len(dense) == 1 else np.hstack([np.empty((len(self), 0)), *dense], dtype=dtype)
        )

    @cached_property
    def wide(self) -> sparse.csr_array:
        """The sparse blocks side by side."""
        return self._side_by_side([block.values for block in self.blocks if sparse.issparse(block.values)])

    @cached_property
    def norms(self) -> np.ndarray:
        """The length of each item's vector."""
        squares = np.einsum("ij,ij->i", self.narrow, self.narrow) + self.wide.power(2).sum(axis=1)
        return read_only(np.sqrt(squares))

    @cached_property
    def hashes(self) -> np.ndarray:
        """A hash of each item's vector."""
        return read_only(row_hashes([block.values for block in self.blocks]))

    @cached_property
    def key(self) -> str:
        """A hash of all the vectors in their order, for the keys of a cache."""
        return digest(self.hashes, [(block.name, block.kind, block.values.shape[1]) for block in self.blocks])

    @cached_property
    def cache(self) -> Cache:
        """What methods have derived from this content. Test items have their own, which no fit can reach."""
        return Cache()

    def with_cache_of(self, other: "Content") -> "Content":
        """This content, now with the cache of the one that it was made from."""
        vars(self)["cache"] = other.cache
        return self

    def __getstate__(self) -> dict[str, Any]:
        # The other cached properties are copies of the blocks.
        return {name: value for name, value in vars(self).items() if name not in ("features", "narrow", "wide")}

    @property
    def groups(self) -> "Content":
        """What the grouped baselines sum over: the categories, or all features where the study has none."""
        return self if self.categories is None else Content((Block("groups", "tags", self.categories),))

    def take(self, items: np.ndarray | slice) -> "Content":
        """The content of some of these items, chosen by their indices or by a slice."""
        if isinstance(items, slice) and items.indices(len(self)) == (0, len(self), 1):
            return self
        blocks = tuple(replace(block, values=block.values[items]) for block in self.blocks)
        return Content(blocks, None if self.categories is None else self.categories[items])

    def followed_by(self, other: "Content") -> "Content":
        """The content of these items and then of some others, which the same encoders made."""

        def stacked(first: Matrix, second: Matrix) -> Matrix:
            return (
                sparse.vstack([first, second], format="csr") if sparse.issparse(first) else np.vstack([first, second])
            )

        pairs = zip(self.blocks, other.blocks, strict=True)
        blocks = tuple(replace(own, values=stacked(own.values, theirs.values)) for own, theirs in pairs)
        return Content(blocks, None if self.categories is None else stacked(self.categories, other.categories))

    def dot(self, other: "Content") -> np.ndarray:
        """Inner products, (these items, the other items)."""
        return add_products(self.narrow @ other.narrow.T, self.wide, sparse.csr_array(other.wide.T))

    def cosine(self, other: "Content") -> np.ndarray:
        """Cosine similarities, of shape (these items, the other items). An item without content has 0."""
        products = self.dot(other)
        products /= np.where(self.norms > 0, self.norms, 1)[:, None]
        products /= np.where(other.norms > 0, other.norms, 1)
        return products

    def distinct(self) -> tuple[np.ndarray, np.ndarray]:
        """The first item with each distinct content, and for every item its place among those."""
        hashes = self.hashes if self.categories is None else row_hashes([self.categories], self.hashes)
        _, first, place = np.unique(hashes, return_index=True, return_inverse=True)
        order = np.argsort(first)
        return first[order], np.argsort(order)[place]

    def _side_by_side(self, parts: Sequence[Matrix]) -> sparse.csr_array:
        if not parts:
            return read_only(sparse.csr_array((len(self), 0)))
        joined = sparse.hstack([sparse.csr_array(part) for part in parts], format="csr")
        # SciPy would sort its indices on first use, when they are read-only.
        joined.sum_duplicates()
        return read_only(joined)
