"""The items of a replay or of a served model, with the times that decide when each is a candidate."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from coldray.core.content import Content
from coldray.utils.time_units import NEVER


class ItemTimes(NamedTuple):
    """Each item's release, first row and retirement. What it lacks is at NEVER."""

    released: np.ndarray
    first_row: np.ndarray
    retired: np.ndarray

    @classmethod
    def all_at_once(cls, items: int, moment: int = 0) -> "ItemTimes":
        """Items that are released together, and stay."""
        return cls(np.full(items, moment), np.full(items, NEVER), np.full(items, NEVER))

    @property
    def appears(self) -> np.ndarray:
        """The time after which each item is a candidate."""
        return np.minimum(self.released, self.first_row)

    def take(self, items: np.ndarray) -> "ItemTimes":
        return ItemTimes(self.released[items], self.first_row[items], self.retired[items])


class UnitVectors(NamedTuple):
    """Each item's content at unit length, as float32: its vector features, and all the others as the parts of a CSR."""

    dense: np.ndarray
    indptr: np.ndarray
    indices: np.ndarray
    values: np.ndarray
    columns: int


@dataclass(frozen=True, eq=False)
class Inventory:
    """Items, of which the first `fitted` are the warm items of the fit, in its order."""

    content: Content
    times: ItemTimes
    fitted: int

    def __len__(self) -> int:
        return len(self.content)

    @cached_property
    def vectors(self) -> UnitVectors:
        blocks, scale = self.content.blocks, 1 / np.where(self.content.norms > 0, self.content.norms, 1)
        dense = [np.empty((len(self), 0)), *(block.values for block in blocks if block.kind == "vector")]
        others = [sparse.csr_array(block.values) for block in blocks if block.kind != "vector"]
        rest = sparse.diags_array(scale) @ sparse.hstack([sparse.csr_array((len(self), 0)), *others], format="csr")
        vectors = np.hstack(dense, dtype=np.float32)
        vectors *= scale[:, None]
        parts = rest.indptr.astype(np.int64), rest.indices.astype(np.int32), rest.data.astype(np.float32)
        return UnitVectors(vectors, *parts, rest.shape[1])
