"""The users, items and events of a model that is being served. An update costs what it adds, and no more."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from itertools import chain

import numpy as np

from coldray.core.content import Content
from coldray.data.dataset import NO_TIME
from coldray.ingest.new_events import EventRows
from coldray.ingest.new_items import NewItems
from coldray.ranking.inventory import Inventory, ItemTimes
from coldray.ranking.state import ITEM, USER, Feed, LiveState
from coldray.serving.saved_state import LABEL_MARK, Described, SavedState, hashes_of, keys_of
from coldray.utils.time_units import NEVER, now

_EVENTS_AT_ONCE = 100_000


class IdIndex:
    """Ids, numbered in the order of their coming."""

    def __init__(self, ids: np.ndarray) -> None:
        self.ids: list[str] = ids.tolist()
        self.places = {one: place for place, one in enumerate(self.ids)}

    def __len__(self) -> int:
        return len(self.ids)

    def find(self, ids: Iterable[str]) -> np.ndarray:
        """The place of each, or -1."""
        return np.array([self.places.get(one, -1) for one in ids], np.int32)

    def add(self, ids: Iterable[str]) -> np.ndarray:
        """Number those that are new, and give them."""
        new = [one for one in dict.fromkeys(ids) if one not in self.places]
        self.places.update(zip(new, range(len(self), len(self) + len(new)), strict=True))
        self.ids += new
        return np.array(new, object)


class Listing:
    """The described items as they stand between two updates of items. The last description of an item counts."""

    def __init__(self, described: Described | None, items: int) -> None:
        self.described, self.row = described, np.full(items, -1)
        if described:
            self.row[described.items] = np.arange(len(described.items))
        self._by_label: dict[str, dict[str, np.ndarray]] = {}

    def content(self, items: np.ndarray) -> Content:
        assert self.described
        return self.described.content.take(self.row[items])

    def having(self, column: str, labels: Iterable[str]) -> np.ndarray:
        """The mask of the items that have any of some folded labels."""
        if column not in self._by_label:
            items, found = np.flatnonzero(self.row >= 0), defaultdict(list)
            texts = self.described.labels[column][self.row[items]] if self.described else []
            for item, text in zip(items.tolist(), texts, strict=True):
                for label in text.split(LABEL_MARK):
                    found[label].append(item)
            self._by_label[column] = {label: np.array(own) for label, own in found.items()}
        mask = np.zeros(len(self.row), bool)
        for label in labels:
            mask[self._by_label[column].get(label, [])] = True
        return mask


class ServedState:
    """The first users and items are the fit's. Without `has_times`, every event counts as at time 0.

    `latest` is the time of the last row. It is not safe from several threads.
    """

    def __init__(
        self, saved: SavedState, user_ids: np.ndarray, warm_ids: np.ndarray, duplicates: str, has_times: bool
    ) -> None:
        self.fitted_users, self.fitted, self.has_times = len(user_ids), len(warm_ids), has_times
        ids = np.concatenate([user_ids, saved.more_users]), np.concatenate([warm_ids, saved.more_items])
        self.users, self.items = map(IdIndex, ids)
        keys = keys_of(ids[USER]), keys_of(ids[ITEM])
        self.live, self.passed = LiveState(*keys, duplicates), LiveState(*keys, "max")
        for state, feed in ((self.live, saved.pairs), (self.passed, saved.passed)):
            ordered = feed.in_order(*keys)
            for start in range(0, len(feed.time), _EVENTS_AT_ONCE):
                state.add(ordered.take(slice(start, start + _EVENTS_AT_ONCE)))
        self.latest = max((int(own.time.max()) for own in (saved.pairs, saved.passed) if len(own.time)), default=0)
        self._times = np.array(saved.times)
        self._described = [saved.described] if saved.described else []
        self._saved, self._added_hashes = saved, set[int]()
        self._waiting: dict[str, list[tuple]] = defaultdict(list)
        self._wait(saved.waiting)

    @property
    def times(self) -> ItemTimes:
        return ItemTimes(*self._times[:, : len(self.items)])

    @cached_property
    def listing(self) -> Listing:
        """It is made again on the first use after items are added."""
        while len(parts := self._described) > 1:
            # Joining neighbours in rounds copies each row a few times, however many small updates there were.
            joined = [one.followed_by(other) for one, other in zip(parts[::2], parts[1::2], strict=False)]
            self._described = joined + parts[2 * len(joined) :]
        return Listing(self._described[0] if self._described else None, len(self.items))

    @cached_property
    def inventory(self) -> Inventory:
        """That of a model whose items are all described. Its times follow the events."""
        return Inventory(self.listing.content(np.arange(len(self.items))), self.times, self.fitted)

    def add_items(self, new: NewItems, described: Described, now: int) -> None:
        """Add or replace items. One without a release date is available from just before `now`, if not earlier."""
        first, keys = len(self.items), keys_of(self.items.add(new.item_ids))
        self._admit(ITEM, first, keys)
        if (lacking := len(self.items) - self._times.shape[1]) > 0:
            self._times = np.hstack([self._times, np.full((3, max(lacking, first // 8)), NEVER)])
        items, times = self.items.find(new.item_ids), self.times
        usual = np.minimum(times.released[items], now - 1)
        times.released[items] = np.where(new.released == NO_TIME, usual, new.released)
        times.retired[items] = np.where(new.retired == NO_TIME, NEVER, new.retired)
        self._described.append(replace(described, items=items))
        for stale in ("listing", "inventory"):
            vars(self).pop(stale, None)
        self._take(EventRows.of([row for one in new.item_ids for row in self._waiting.pop(one, ())]))

    def add_events(self, rows: EventRows) -> np.ndarray:
        """Take in the rows that it does not hold, and give their places."""
        hashes = self._hashes(rows, rows.time)
        _, places = np.unique(hashes, return_index=True)
        places = places[~self._holds(hashes[places])]
        self._take(rows.take(places))
        self._added_hashes.update(hashes[places].tolist())
        return places

    def holds(self, rows: EventRows, *, saved: bool = False) -> np.ndarray:
        """The mask of the rows that it has taken in, or that it was `saved` with.

        A fit without times holds a row whatever its time.
        """
        among = self._was_saved if saved else self._holds
        held = among(self._hashes(rows, rows.time))
        return held if self.has_times else held | among(self._hashes(rows, np.zeros_like(rows.time)))

    def was_saved_with(self, new: NewItems, given: Described) -> np.ndarray:
        """The mask of the items to which being given like this would change nothing of the saved state."""
        saved, items = self._saved, self.items.find(new.item_ids)
        listing = self._saved_listing
        same = (items >= 0) & (items < len(listing.row))
        same[same] = listing.row[items[same]] >= 0
        if listing.described and same.any():
            own, times, given = (
                listing.described.take(listing.row[items[same]]),
                saved.times.take(items[same]),
                given.take(np.flatnonzero(same)),
            )
            released, retired = new.released[same], np.where(new.retired == NO_TIME, NEVER, new.retired)[same]
            agree = [own.content.hashes == given.content.hashes, times.retired == retired]
            agree.append(np.where(released == NO_TIME, times.appears <= now(), times.released == released))
            same[same] = np.all([*agree, *(own.labels[name] == given.labels[name] for name in own.labels)], axis=0)
        return same

    @cached_property
    def _saved_listing(self) -> Listing:
        return Listing(self._saved.described, len(self._saved.times.released))

    def saved(self) -> SavedState:
        listing, added = self.listing, np.fromiter(self._added_hashes, np.uint64)
        return SavedState(
            times=ItemTimes(*map(np.array, self.times)),
            more_users=np.array(self.users.ids[self.fitted_users :], object),
            more_items=np.array(self.items.ids[self.fitted :], object),
            described=listing.described and listing.described.take(listing.row[listing.row >= 0]),
            pairs=self.live.feed(),
            passed=self.passed.feed(),
            waiting=EventRows.of(list(chain.from_iterable(self._waiting.values()))),
            hashes=np.union1d(self._saved.hashes, added),
        )

    def _hashes(self, rows: EventRows, time: np.ndarray) -> np.ndarray:
        keys = keys_of(np.concatenate([rows.user, rows.item]))
        return hashes_of(keys[: len(time)], keys[len(time) :], time, rows.weight)

    def _holds(self, hashes: np.ndarray) -> np.ndarray:
        return self._was_saved(hashes) | np.array([one in self._added_hashes for one in hashes.tolist()], bool)

    def _was_saved(self, hashes: np.ndarray) -> np.ndarray:
        return np.asarray(self._saved.hashes.searchsorted(hashes, "right") > self._saved.hashes.searchsorted(hashes))

    def _take(self, rows: EventRows) -> None:
        items = self.items.find(rows.item)
        if not (is_listed := items >= 0).all():
            self._wait(rows.take(~is_listed))
            rows, items = rows.take(is_listed), items[is_listed]
        first = len(self.users)
        if len(new := self.users.add(rows.user)):
            self._admit(USER, first, keys_of(new))
        feed = Feed(
            self.users.find(rows.user), items, rows.time if self.has_times else np.zeros_like(rows.time), rows.weight
        )
        feed = feed.in_order(self.live.users.key, self.live.items.key)
        for state, own in ((self.live, feed.weight > 0), (self.passed, feed.weight == 0)):
            if own.any():
                state.add(feed.take(own))
        if self.has_times:
            np.minimum.at(self.times.first_row, feed.item, feed.time)
            self.latest = int(feed.time.max(initial=self.latest))

    def _wait(self, rows: EventRows) -> None:
        for row in zip(*rows, strict=True):
            self._waiting[row[1]].append(row)

    def _admit(self, side: int, first: int, keys: np.ndarray) -> None:
        for state in (self.live, self.passed):
            state.admit(side, first, keys)
