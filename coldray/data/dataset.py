"""A dataset: single events and raw content, with ids turned into indices."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

FeatureKind = Literal["category", "tags", "text", "number", "date", "vector"]
# Which weight a pair gets from its several events.
Duplicates = Literal["max", "sum", "last"]
# Times are microseconds since 1970, in UTC.
NO_TIME = np.iinfo(np.int64).min


@dataclass(frozen=True, eq=False)
class Events:
    """Interactions before any merging, in no particular order.

    `user` and `item` are int32 indices and `weight` is positive float32. `time` is int64 microseconds
    since 1970 in UTC, or None where the study does not need time.
    """

    user: np.ndarray
    item: np.ndarray
    weight: np.ndarray
    time: np.ndarray | None


@dataclass(frozen=True, eq=False)
class Passed:
    """Rows that are no interactions, but show that a user has had an item: low ratings and returns.

    The columns are as in `Events`. A user with no event is numbered after the dataset's own, as in `other_user_ids`.
    """

    user: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    item: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    time: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    other_user_ids: np.ndarray = field(default_factory=lambda: np.empty(0, object))

    def take(self, rows: np.ndarray) -> "Passed":
        return Passed(self.user[rows], self.item[rows], self.time[rows], self.other_user_ids)


@dataclass(frozen=True, eq=False)
class Feature:
    """One feature of every item, with nothing fitted on it.

    `values` by kind: `category` and `tags`, an object array of sorted tuples of text; `text`, an object
    array of text; `number` and `date` (days since 1970), float64 with NaN where missing; `vector`,
    of shape (items, width) with zeros where missing, float32 from a .npy file or several columns and else float64.

    `source` is a hash of what a model computed the values from. Their last bits differ by machine, and it does not.
    """

    name: str
    kind: FeatureKind
    normalize: bool
    values: np.ndarray
    source: str = ""


@dataclass(frozen=True, eq=False)
class Groups:
    """Variants of one product. `of_item` is each item's place in `names`. An item in none has a group of its own."""

    of_item: np.ndarray
    names: np.ndarray


@dataclass(frozen=True, eq=False)
class Dataset:
    """Both tables, joined. Ids are sorted text, so that no index depends on the order of rows.

    `item_ids` is the whole catalogue; `user_ids` holds the users with an event. `categories` has a sorted
    tuple per item, or is None where the study has no category. `appeared` is each item's release time, else
    the time of its first row, dropped rows included, else NO_TIME; it is None where time is not needed.
    `first_rows`, `released` and `retired` have those times alone, with NO_TIME where an item lacks one, and are None
    where all do. Rows of unknown time have the time `undated`, which is just before the log's first.
    """

    user_ids: np.ndarray
    item_ids: np.ndarray
    events: Events
    features: tuple[Feature, ...]
    categories: np.ndarray | None
    appeared: np.ndarray | None
    duplicates: Duplicates
    groups: Groups | None
    first_rows: np.ndarray | None = field(default=None, kw_only=True)
    released: np.ndarray | None = field(default=None, kw_only=True)
    retired: np.ndarray | None = field(default=None, kw_only=True)
    undated: int = field(default=NO_TIME, kw_only=True)
    passed: Passed = field(default_factory=Passed, kw_only=True)

    @property
    def used(self) -> np.ndarray:
        """The mask of the items of the catalogue that have an event."""
        return np.bincount(self.events.item, minlength=len(self.item_ids)) > 0


@dataclass(frozen=True, eq=False)
class Catalogue:
    """Items and their content, in the order of their sorted ids. Fields are as in Dataset."""

    item_ids: np.ndarray
    features: tuple[Feature, ...]
    categories: np.ndarray | None


def is_present(feature: Feature) -> np.ndarray:
    """The mask of the items that have a value."""
    if feature.kind == "vector":
        return np.asarray(feature.values.any(axis=1))
    if feature.kind in ("number", "date"):
        return ~np.isnan(feature.values)
    return feature.values.astype(bool)
