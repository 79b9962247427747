"""What a model knows of users, items and events, as plain data."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

from coldray.core.content import Content
from coldray.data.dataset import Catalogue, Dataset
from coldray.data.tokens import labels_of
from coldray.ingest.new_events import EventRows
from coldray.ingest.new_items import ItemSettings
from coldray.ranking.inventory import ItemTimes
from coldray.ranking.state import Feed
from coldray.trials.timeline import item_times
from coldray.utils.row_hashes import row_hashes
from coldray.utils.time_units import NEVER

# It parts an item's labels in one text.
LABEL_MARK = "\x1f"


def no_events() -> Feed:
    return Feed(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.int64), np.empty(0, np.float32))


@dataclass(frozen=True, eq=False)
class Described:
    """Some `items`, with the `content` of each and its `labels` by column, which filters go by."""

    items: np.ndarray
    content: Content
    labels: dict[str, np.ndarray]

    @classmethod
    def of(cls, items: np.ndarray, content: Content, table: Catalogue | Dataset, settings: ItemSettings) -> Self:
        """From a `table` that has a row for each item."""
        columns = {one.name: one.values for one in table.features if one.kind in ("category", "tags")}
        if settings.category and settings.category.column and table.categories is not None:
            columns.setdefault(settings.category.column, table.categories)
        joined = {name: [LABEL_MARK.join(sorted(row)) for row in labels_of(own)] for name, own in columns.items()}
        return cls(items, content, {name: np.array(own, object) for name, own in joined.items()})

    def take(self, rows: np.ndarray) -> "Described":
        return Described(
            self.items[rows], self.content.take(rows), {name: own[rows] for name, own in self.labels.items()}
        )

    def followed_by(self, other: "Described") -> "Described":
        labels = {name: np.concatenate([own, other.labels[name]]) for name, own in self.labels.items()}
        return Described(np.concatenate([self.items, other.items]), self.content.followed_by(other.content), labels)


@dataclass(frozen=True, eq=False)
class SavedState:
    """Users are numbered as in the fit and then as in `more_users`, and items likewise. Each item has its `times`.

    `pairs` make the live state, and `passed` are the pairs that a user has had without an event. `waiting` are the
    rows whose item is yet to come. `hashes` are the sorted ones of all rows that the model holds.
    """

    times: ItemTimes
    more_users: np.ndarray = field(default_factory=lambda: np.empty(0, object))
    more_items: np.ndarray = field(default_factory=lambda: np.empty(0, object))
    described: Described | None = None
    pairs: Feed = field(default_factory=no_events)
    passed: Feed = field(default_factory=no_events)
    waiting: EventRows = field(default_factory=lambda: EventRows.of([]))
    hashes: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64))

    @classmethod
    def without_histories(cls, dataset: Dataset, warm_items: int) -> Self:
        """That of a model which shows no warm item. It can only tell the rows that it was fitted on."""
        return cls(ItemTimes.all_at_once(warm_items, NEVER), hashes=_hashes(dataset))

    @classmethod
    def of(cls, dataset: Dataset, users: np.ndarray, warm: np.ndarray, described: Described) -> Self:
        """All of a dataset, for a fit on some of its `users` and `warm` items. All its items are `described`."""
        user_ids = np.concatenate([dataset.user_ids, dataset.passed.other_user_ids])
        more_users, more_items = np.setdiff1d(np.arange(len(user_ids)), users), np.setdiff1d(described.items, warm)
        items = np.concatenate([warm, more_items])
        user_at, item_at = (
            np.argsort(order).astype(np.int32) for order in (np.concatenate([users, more_users]), items)
        )
        events, passed = (own._replace(user=user_at[own.user], item=item_at[own.item]) for own in _feeds(dataset))
        times = ItemTimes.all_at_once(len(items)) if dataset.events.time is None else item_times(dataset).take(items)
        described = Described(item_at[described.items], described.content, described.labels)
        ids = user_ids[more_users], dataset.item_ids[more_items]
        return cls(times, *ids, described, events, passed, hashes=_hashes(dataset))


def keys_of(ids: np.ndarray) -> np.ndarray:
    """The keys that break the ties of users or items."""
    return np.asarray(pd.util.hash_array(ids, categorize=False))


def hashes_of(user_keys: np.ndarray, item_keys: np.ndarray, time: np.ndarray, weight: np.ndarray) -> np.ndarray:
    return row_hashes([np.column_stack([user_keys, item_keys, time, weight])])


def _feeds(dataset: Dataset) -> tuple[Feed, Feed]:
    """The events, and the rows that are passed over. Without times, all happen at 0."""
    events, passed = dataset.events, dataset.passed
    time = np.zeros(len(events.user), np.int64) if events.time is None else events.time
    nothing = np.zeros(len(passed.user), np.float32)
    return Feed(events.user, events.item, time, events.weight), Feed(passed.user, passed.item, passed.time, nothing)


def _hashes(dataset: Dataset) -> np.ndarray:
    users, items = keys_of(np.concatenate([dataset.user_ids, dataset.passed.other_user_ids])), keys_of(dataset.item_ids)
    parts = [hashes_of(users[own.user], items[own.item], own.time, own.weight) for own in _feeds(dataset)]
    return np.unique(np.concatenate(parts))
