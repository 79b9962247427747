"""A dataset as read: single events and raw content, with ids turned into indices."""

from dataclasses import dataclass

import numpy as np

from coldray.data.settings import DataSettings, FeatureSettings, Kind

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
class Feature:
    """One feature of every item, with nothing fitted on it.

    `values` by kind: `category` and `tags`, an object array of sorted tuples of text; `text`, an object
    array of text; `number` and `date` (days since 1970), float64 with NaN where missing; `vector`,
    float64 of shape (items, width) with zeros where missing.
    """

    name: str
    kind: Kind
    normalize: bool
    values: np.ndarray


@dataclass(frozen=True)
class Reading:
    """What reading did, for the user to check. Keys are phrases that are shown as they are."""

    counts: dict[str, int]
    dropped: dict[str, int]
    guessed: dict[str, str]
    warnings: list[str]


@dataclass(frozen=True, eq=False)
class Dataset:
    """Both tables, joined. Ids are sorted text, so that no index depends on the order of rows.

    `item_ids` is the whole catalogue; `user_ids` holds the users with an event. `categories` has a sorted
    tuple per item, or is None where the study has no category. `appeared` is each item's release time, else
    the time of its first row, dropped rows included, else NO_TIME; it is None where time is not needed.
    `settings` has every guess filled in, and `category_settings` says how `categories` were read.
    """

    user_ids: np.ndarray
    item_ids: np.ndarray
    events: Events
    features: tuple[Feature, ...]
    categories: np.ndarray | None
    appeared: np.ndarray | None
    settings: DataSettings
    reading: Reading
    category_settings: FeatureSettings | None = None


@dataclass(frozen=True, eq=False)
class Catalogue:
    """Items and their content, in the order of their sorted ids. Fields are as in Dataset."""

    item_ids: np.ndarray
    features: tuple[Feature, ...]
    categories: np.ndarray | None
