"""The live state: who has taken what so far, kept so that an event and a visit each cost a bounded amount of work.

Each user-item pair is stored once, at its latest event, and is a link in two lists that run from the newest pair to
the oldest: its user's and its item's. Equal times are ordered by keys, so the order of arrival changes nothing.
"""

import copy
from typing import NamedTuple, Self

import numpy as np

from coldray.utils.jit import njit
from coldray.utils.time_units import DAY

# In days, from five minutes to eight months. The state keeps a decayed count for each, and for others on request.
HALF_LIVES = tuple(4.0**power for power in range(-4, 5))
USER, ITEM = 0, 1
END = -1
_MERGES = ("max", "sum", "last")
_MAX, _SUM = 0, 1
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class Feed(NamedTuple):
    """Events as the state takes them: int32 indices, int64 microseconds since 1970, and float32 weights."""

    user: np.ndarray
    item: np.ndarray
    time: np.ndarray
    weight: np.ndarray

    def take(self, some: slice | np.ndarray) -> "Feed":
        return Feed(self.user[some], self.item[some], self.time[some], self.weight[some])

    def in_order(self, user_keys: np.ndarray, item_keys: np.ndarray) -> "Feed":
        """The same events in the order of the state's lists, in which it takes them fastest."""
        return self.take(np.lexsort((item_keys[self.item], user_keys[self.user], self.time)))


class Links(NamedTuple):
    """The pairs. `owner`, `newer` and `older` are (pairs, 2), by USER and ITEM. `table` finds a pair by a hash."""

    owner: np.ndarray
    newer: np.ndarray
    older: np.ndarray
    time: np.ndarray
    weight: np.ndarray
    table: np.ndarray


class Side(NamedTuple):
    """The users, or the items: the `newest` pair of each, its number of pairs, and the key that breaks its ties."""

    newest: np.ndarray
    pairs: np.ndarray
    key: np.ndarray

    @classmethod
    def of(cls, keys: np.ndarray) -> "Side":
        return cls(np.full(len(keys), END, np.int32), np.zeros(len(keys), np.int32), np.array(keys, np.uint64))


class History(NamedTuple):
    """A user's items from the newest on, with the time and the merged weight of each."""

    items: np.ndarray
    times: np.ndarray
    weights: np.ndarray


class LiveState:
    """The events that have been seen, of users and items that have these keys.

    `levels` is (half-lives, items), and holds log2 of the sum of 2^(time / half-life) over an item's pairs. The passing
    of time changes no level, and their order is that of the decayed counts.
    """

    def __init__(self, user_keys: np.ndarray, item_keys: np.ndarray, duplicates: str) -> None:
        self.users, self.items, self.duplicates = Side.of(user_keys), Side.of(item_keys), duplicates
        self.links, self.pairs = _empty_links(1), 0
        self.half_lives = np.array(HALF_LIVES)
        self.levels = np.full((len(HALF_LIVES), len(item_keys)), -np.inf)

    def copy(self) -> Self:
        """A state that goes on by itself, and can be written to."""
        return copy.deepcopy(self)

    def add(self, events: Feed) -> None:
        """Take in events. One costs constant time, unless it is older than many of its user's or its item's."""
        self.reserve(len(events.time))
        merge, sides = _MERGES.index(self.duplicates), (self.users, self.items)
        # Read-only columns would be a second signature to compile.
        columns = (column if column.flags.writeable else column.copy() for column in events)
        self.pairs = _add(self.links, self.pairs, sides, self.levels, self.half_lives, merge, Feed(*columns))

    def reserve(self, events: int) -> None:
        """Make room for so many more pairs."""
        if self.pairs + events > len(self.links.time):
            grown = _empty_links(max(self.pairs + events, self.pairs * 3 // 2))
            for new, old in zip(grown[:-1], self.links[:-1], strict=True):
                new[: self.pairs] = old[: self.pairs]
            _index(grown, self.pairs)
            self.links = grown

    def admit(self, side: int, first: int, keys: np.ndarray) -> None:
        """Take in the users or items from `first` on, at a constant cost for each on average."""
        own, stop = (self.users, self.items)[side], first + len(keys)
        if (more := stop - len(own.key)) > 0:
            more = max(more, len(own.key) // 8)
            own = Side(*map(np.concatenate, zip(own, Side.of(np.zeros(more, np.uint64)), strict=True)))
            if side == USER:
                self.users = own
            else:
                self.items, self.levels = own, np.hstack([self.levels, np.full((len(self.levels), more), -np.inf)])
        own.key[first:stop] = keys

    def takers(self, item: int, time: int) -> list[int]:
        """The users whose latest event on an item has this time."""
        return list(_takers(self.links, self.items, item, time))

    def feed(self) -> Feed:
        """One event for each pair, from which an empty state becomes this one."""
        owner, time, weight = (
            column[: self.pairs] for column in (self.links.owner, self.links.time, self.links.weight)
        )
        return Feed(owner[:, USER], owner[:, ITEM], time, weight).in_order(self.users.key, self.items.key)

    def history(self, user: int) -> History:
        """What a user has taken. A user below zero is one who has taken nothing."""
        return History(*_history(self.links, self.users, user))

    def level(self, half_life: float) -> np.ndarray:
        """The row of `levels` for any half-life. A new one reads all pairs once, and is kept up from then on."""
        if half_life not in self.half_lives.tolist():
            item, time = self.links.owner[: self.pairs, ITEM], self.links.time[: self.pairs]
            level = np.full(self.levels.shape[1], -np.inf)
            np.logaddexp2.at(level, item, time / (half_life * DAY))
            self.half_lives, self.levels = np.append(self.half_lives, half_life), np.vstack([self.levels, level])
        return self.levels[self.half_lives.tolist().index(half_life)]


def _empty_links(room: int) -> Links:
    owner, newer, older = (np.zeros((room, 2), np.int32) for _ in range(3))
    table = np.full(2 ** (room + room // 2).bit_length(), END, np.int32)
    return Links(owner, newer, older, np.zeros(room, np.int64), np.zeros(room, np.float32), table)


@njit(cache=True, nogil=True, allocates=False)
def _slot(links: Links, user: int, item: int) -> int:
    """The pair's place in the table, or the free one where it belongs."""
    table, owner, mask = links.table, links.owner, len(links.table) - 1
    slot = np.int64(((np.uint64(user) * _GOLDEN + np.uint64(item)) * _GOLDEN) >> np.uint64(32)) & mask
    while table[slot] != END and (owner[table[slot], USER] != user or owner[table[slot], ITEM] != item):
        slot = (slot + 1) & mask
    return slot  # type: ignore[return-value]


@njit(cache=True, nogil=True, allocates=False)
def _index(links: Links, pairs: int) -> None:
    for pair in range(pairs):
        links.table[_slot(links, links.owner[pair, USER], links.owner[pair, ITEM])] = pair


@njit(cache=True, nogil=True, allocates=False)
def _add(
    links: Links,
    pairs: int,
    sides: tuple[Side, Side],
    levels: np.ndarray,
    half_lives: np.ndarray,
    merge: int,
    events: Feed,
) -> int:
    """Take in events, and give the number of pairs after them."""
    for event in range(len(events.time)):
        user, item, time, weight = events.user[event], events.item[event], events.time[event], events.weight[event]
        slot = _slot(links, user, item)
        pair = links.table[slot]
        is_first = pair == END
        if is_first:
            pair = links.table[slot] = pairs
            pairs += 1
            links.owner[pair, USER], links.owner[pair, ITEM] = user, item
            links.time[pair], links.weight[pair] = time, 0
        before = links.time[pair]
        if merge == _SUM:
            links.weight[pair] += weight
        elif merge == _MAX or time == before:
            links.weight[pair] = max(links.weight[pair], weight)
        elif time > before:
            links.weight[pair] = weight
        if not is_first and time <= before:
            continue
        links.time[pair] = time
        for row in range(len(half_lives)):
            level, rate = levels[row, item], 1 / (half_lives[row] * DAY)
            # A pair that moves on in time adds only what it had not added before.
            top, had = max(level, time * rate), -np.inf if is_first else before * rate
            powers = _power(level - top) - _power(had - top) + _power(time * rate - top)
            levels[row, item] = top + np.log2(powers)
        for side in (USER, ITEM):
            if is_first:
                sides[side].pairs[links.owner[pair, side]] += 1
            else:
                _join(links, sides[side], side, pair, links.newer[pair, side], links.older[pair, side])
            _insert(links, sides[side], sides[1 - side].key, side, pair)
    return pairs


@njit(inline="always")
def _power(exponent: float) -> float:
    """Of two. What would underflow is slow to compute."""
    return 1.0 if exponent == 0 else np.exp2(exponent) if exponent > -60 else 0.0


@njit(cache=True, inline="always")
def _join(links: Links, own: Side, side: int, pair: int, newer: int, older: int) -> None:
    """Make two links neighbours in the list that `pair` belongs to. Either may be its END."""
    if newer == END:
        own.newest[links.owner[pair, side]] = older
    else:
        links.older[newer, side] = older
    if older != END:
        links.newer[older, side] = newer


@njit(cache=True, inline="always")
def _insert(links: Links, own: Side, other_keys: np.ndarray, side: int, pair: int) -> None:
    place = links.time[pair], other_keys[links.owner[pair, 1 - side]]
    newer, older = END, own.newest[links.owner[pair, side]]
    while older != END and (links.time[older], other_keys[links.owner[older, 1 - side]]) > place:
        newer, older = older, links.older[older, side]
    _join(links, own, side, pair, newer, pair)
    _join(links, own, side, pair, pair, older)


@njit(cache=True, nogil=True)
def _takers(links: Links, items: Side, item: int, time: int) -> list[int]:
    found, pair = [], items.newest[item]
    while pair != END and links.time[pair] >= time:
        if links.time[pair] == time:
            found.append(links.owner[pair, USER])
        pair = links.older[pair, ITEM]
    return found


@njit(cache=True, nogil=True)
def _history(links: Links, users: Side, user: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    count = users.pairs[user] if user >= 0 else 0
    items, times, weights = np.empty(count, np.int32), np.empty(count, np.int64), np.empty(count, np.float32)
    pair = users.newest[user] if user >= 0 else END
    for place in range(count):
        items[place], times[place], weights[place] = links.owner[pair, ITEM], links.time[pair], links.weight[pair]
        pair = links.older[pair, USER]
    return items, times, weights
