"""What other users' recent items say of a user's next ones. Each vote reads a bounded number of pairs."""

import numpy as np

from coldray.ranking.state import END, ITEM, USER, Links, Side
from coldray.utils.jit import njit

LAST_ITEMS, _LAST_USERS, _NEIGHBOURS = 50, 200, 100
_LATEST_ITEMS, _LATEST_USERS, _STEPS = 5, 100, 5


@njit(cache=True, nogil=True, error_model="numpy")
def neighbour_votes(links: Links, users: Side, items: Side, user: int, history: np.ndarray) -> np.ndarray:
    """For each item, the share of the user's nearest neighbours who took it lately, each weighed by its squared cosine.

    Neighbours are among the last users of the user's last items. A shared item counts more if it is recent and rare.
    """
    heads, worths = np.empty(_NEIGHBOURS, np.int32), np.empty(_NEIGHBOURS, np.float32)
    lists = min(len(history), LAST_ITEMS)
    for place in range(lists):
        item = history[place]
        heads[place], worths[place] = items.newest[item], 1 / ((1 + place / 3) * np.log(2 + items.pairs[item]))
    overlap, votes = np.zeros(len(users.pairs), np.float32), np.zeros(len(items.pairs), np.float32)
    met = _walk(links.older, links.owner, np.int64(ITEM), heads[:lists], worths, np.int64(_LAST_USERS), overlap)
    for other in met:
        overlap[other] = 0 if other == user else overlap[other] ** 2 / min(users.pairs[other], LAST_ITEMS)
    nearest, total = best_places(overlap, met, 0.0, np.int64(_NEIGHBOURS)), 0.0
    for place in nearest:
        total += overlap[met[place]]
    for at, place in enumerate(nearest):
        heads[at], worths[at] = users.newest[met[place]], overlap[met[place]] / total
    _walk(links.older, links.owner, np.int64(USER), heads[: len(nearest)], worths, np.int64(LAST_ITEMS), votes)
    return votes


@njit(cache=True, nogil=True, error_model="numpy")
def sequence_votes(links: Links, items: Side, user: int, history: np.ndarray) -> np.ndarray:
    """For each item, how often others took it just before or after one of the user's latest items."""
    votes, most = np.zeros(len(items.pairs), np.float32), _LATEST_ITEMS * _LATEST_USERS
    heads, worths, owner, older = np.empty(most, np.int32), np.empty(most, np.float32), links.owner, links.older
    for direction in (older, links.newer):
        lists = 0
        for place in range(min(len(history), _LATEST_ITEMS)):
            pair, takers = items.newest[history[place]], min(items.pairs[history[place]], _LATEST_USERS)
            for _ in range(takers):
                heads[lists] = END if owner[pair, USER] == user else direction[pair, USER]
                worths[lists], pair = 1 / ((takers + 5) * (1 + place)), older[pair, ITEM]
                lists += 1
        _walk(direction, owner, np.int64(USER), heads[:lists], worths, np.int64(_STEPS), votes)
    return votes


@njit(cache=True, nogil=True)
def _walk(
    onward: np.ndarray,
    owner: np.ndarray,
    side: int,
    heads: np.ndarray,
    worths: np.ndarray,
    steps: int,
    sums: np.ndarray,
) -> np.ndarray:
    """Follow some of one side's lists from their `heads`, and add each list's worth to the `sums` of those on it.

    It gives those whose sum was zero, and uses up `heads` and `worths`. The lists advance together, so that the
    processor waits for their links at once.
    """
    met, count, alive = np.empty(len(heads) * steps + 1, np.int32), 0, 0
    for at in range(len(heads)):
        heads[alive], worths[alive] = heads[at], worths[at]
        alive += heads[at] != END
    own, other = np.uint64(side), np.uint64(1 - side)
    for _ in range(steps):
        lists, alive = alive, 0
        for at in range(lists):
            pair, worth = np.uint32(heads[at]), worths[at]
            who, following = np.uint32(owner[pair, other]), onward[pair, own]
            met[np.uint64(count)] = who
            count += sums[who] == 0
            sums[who] += worth
            heads[np.uint64(alive)], worths[np.uint64(alive)] = following, worth
            alive += following != END
    return met[:count]


@njit(cache=True, nogil=True, error_model="numpy")
def taken_together(links: Links, users: Side, items: Side, item: int) -> np.ndarray:
    """Each item's cosine with this one over users, as told by this one's last users and their last items."""
    cosines, pair = np.zeros(len(items.pairs), np.float32), items.newest[item]
    takers = min(items.pairs[item], _LAST_USERS)
    for _ in range(takers):
        other = users.newest[links.owner[pair, USER]]
        for _ in range(min(users.pairs[links.owner[pair, USER]], LAST_ITEMS)):
            near = links.owner[other, ITEM]
            cosines[near] += 1 / np.sqrt(takers * np.float64(items.pairs[near]))
            other = links.older[other, USER]
        pair = links.older[pair, ITEM]
    return cosines


@njit(cache=True, nogil=True)
def best_places(values: np.ndarray, among: np.ndarray, floor: float, most: int) -> np.ndarray:
    """The places in `among` of the highest few `values[among]` above `floor`. The later place wins a tie."""
    places, best, count = np.empty(most, np.int32), np.empty(most, values.dtype), 0
    best[-1] = floor
    bar = best[-1]
    for back in range(len(among)):
        place = np.uint64(len(among) - 1 - back)
        value = values[np.uint32(among[place])]
        if value > bar:
            count = min(count + 1, most)
            at = count - 1
            while at and best[np.uint64(at - 1)] < value:
                before = np.uint64(at - 1)
                places[np.uint64(at)], best[np.uint64(at)] = places[before], best[before]
                at -= 1
            places[at], best[at] = place, value
            bar = best[-1]
    return places[:count]
