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
    overlap, met = np.zeros(len(users.pairs), np.float32), np.empty(LAST_ITEMS * _LAST_USERS, np.int32)
    count = 0
    for place in range(min(len(history), LAST_ITEMS)):
        item = history[place]
        pair, worth = items.newest[item], np.float32(1 / ((1 + place / 3) * np.log(2 + items.pairs[item])))
        for _ in range(min(items.pairs[item], _LAST_USERS)):
            other = links.owner[pair, USER]
            if other != user:
                if overlap[other] == 0:
                    met[count] = other
                    count += 1
                overlap[other] += worth
            pair = links.older[pair, ITEM]
    nearness = np.empty(count, np.float32)
    for place in range(count):
        nearness[place] = overlap[met[place]] ** 2 / min(users.pairs[met[place]], LAST_ITEMS)
    votes, total = np.zeros(len(items.pairs), np.float32), np.float32(0)
    for place in best_places(nearness, np.arange(count), np.float32(0), _NEIGHBOURS):
        pair = users.newest[met[place]]
        for _ in range(min(users.pairs[met[place]], LAST_ITEMS)):
            votes[links.owner[pair, ITEM]] += nearness[place]
            pair = links.older[pair, USER]
        total += nearness[place]
    if total:
        votes *= 1 / total
    return votes


@njit(cache=True, nogil=True, error_model="numpy")
def sequence_votes(links: Links, items: Side, user: int, history: np.ndarray) -> np.ndarray:
    """For each item, how often others took it just before or after one of the user's latest items."""
    votes = np.zeros(len(items.pairs), np.float32)
    for place in range(min(len(history), _LATEST_ITEMS)):
        pair, takers = items.newest[history[place]], min(items.pairs[history[place]], _LATEST_USERS)
        worth = np.float32(1 / ((takers + 5) * (1 + place)))
        for _ in range(takers):
            if links.owner[pair, USER] != user:
                for direction in (links.older, links.newer):
                    near = direction[pair, USER]
                    for _ in range(_STEPS):
                        if near == END:
                            break
                        votes[links.owner[near, ITEM]] += worth
                        near = direction[near, USER]
            pair = links.older[pair, ITEM]
    return votes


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
    places, best, count = np.empty(most, np.int64), np.empty(most, values.dtype), 0
    bar = floor
    for place in range(len(among) - 1, -1, -1):
        value = values[np.uint64(among[place])]
        if value > bar:
            count = min(count + 1, most)
            at = count - 1
            while at and best[at - 1] < value:
                places[at], best[at] = places[at - 1], best[at - 1]
                at -= 1
            places[at], best[at] = place, value
            if count == most:
                bar = best[-1]
    return places[:count]
