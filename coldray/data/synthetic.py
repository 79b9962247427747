"""Synthetic data with the structure of real catalogues, for the demo, tests and benchmarks."""

import numpy as np
import pandas as pd

from coldray.utils.seeds import stream

_TASTES, _WORDS = 12, 2_000
_GENRES = (
    *("drama", "comedy", "thriller", "action", "romance", "crime", "horror", "family"),
    *("fantasy", "history", "music", "western"),
)
_SYLLABLES = [a + b for a in "bdfgklmnprstvz" for b in "aeiou"]
_START, _DAYS = np.datetime64("2020-01-01", "s"), 1_460
_DAY, _LAST_DAYS, _FADING_DAYS, _BACKLOG_DAYS, _LATER_USERS = 86_400, 30, 20, 400, 0.4


def synthetic(
    users: int = 1_000,
    items: int = 800,
    interactions: int = 30_000,
    *,
    seed: int = 0,
    world: int = 0,
    signal: float = 0.7,
    tail: float = 1.0,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Make up an interactions table and an items table, for trying coldray without data.

    Users mix a few tastes, and items appeal to some tastes. Items are released over four years, interest in them fades,
    and new users keep coming. The rows may differ between versions of coldray.

    - `users`, `items`: how many there are of each.
    - `interactions`: about how many distinct pairs there are.
    - `signal`: how much content tells. It is the share of the appeal's variance that an item's genres, title and
      price explain.
    - `tail`: how unequal popularity is. It is the spread of log popularity.
    - `world`: fixes how content relates to taste.
    - `seed`: draws the users and items. Another seed gives new ones from the same world.
    """
    rng = stream("synthetic", world, seed)
    catalogue, appeal = _items(stream("world", world), items, signal, tail, rng)
    user, item = _pairs(users, appeal, min(interactions, users * items // 2), rng)
    hours = stream("release times", world, seed).integers(_DAY, size=items).astype("timedelta64[s]")
    catalogue["released"] += hours
    time = _times(user, catalogue["released"].to_numpy("datetime64[s]").astype(np.int64), item, rng)
    rating = rng.integers(1, 6, len(item), dtype=np.int8)
    table = {"user_id": user, "item_id": item, "rating": rating, "timestamp": time}
    events = pd.DataFrame(table, copy=False)
    # Every output of a study on this table then says that it is synthetic.
    events.attrs["synthetic"] = True
    return events, catalogue


def _times(user: np.ndarray, released: np.ndarray, item: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each pair's time in seconds.

    Interest in an item fades at its own pace, from its release or the user's arrival.
    """
    start, users = _START.astype(np.int64), user.max(initial=0) + 1
    waits, own = rng.random(len(item)), rng.spawn(1)[0]
    end = start + (_DAYS + _LAST_DAYS) * _DAY
    arrives = start + np.where(own.random(users) < _LATER_USERS, own.integers(_DAYS * _DAY, size=users), 0)
    # A late user comes upon the older items over months.
    is_backlog = arrives[user] > released[item]
    pace = np.where(is_backlog, _BACKLOG_DAYS, _FADING_DAYS * np.exp(own.normal(size=len(released)))[item]) * _DAY
    since = np.maximum(arrives[user], released[item])
    # A wait w has the chance w / (w + pace) of being over, and is drawn among those that end within the log.
    chance = waits * (end - since) / (end - since + pace)
    wanted = since + pace * chance / (1 - chance)
    # Each user drops in every few days, and then takes what has come up since.
    period = (own.uniform(1, 7, users) * _DAY)[user]
    return (
        arrives[user] + np.ceil((wanted - arrives[user]) / period) * period + own.integers(600, size=len(item))
    ).astype(np.int64)


def _items(
    world: np.random.Generator, count: int, signal: float, tail: float, rng: np.random.Generator
) -> tuple[pd.DataFrame, np.ndarray]:
    """The items table, and each taste's appetite for each item, (tastes, items).

    `world` draws how content relates to taste, and `rng` draws the items.
    """
    genre_tastes, genre_appeal = world.normal(size=(len(_GENRES), _TASTES)), world.normal(size=len(_GENRES))
    word_tastes, word_appeal = world.normal(size=(_WORDS, _TASTES)), world.normal(size=_WORDS)
    price_tastes = world.normal(size=_TASTES)
    genre_shares, word_shares = 0.72 ** np.arange(len(_GENRES)), 1 / np.arange(3, _WORDS + 3)

    genres = rng.choice(len(_GENRES), (count, 3), p=genre_shares / genre_shares.sum())
    genres = np.where(rng.random((count, 3)) < [1, 0.5, 0.2], genres, genres[:, :1])
    words = rng.choice(_WORDS, (count, 4), p=word_shares / word_shares.sum())
    log_price = rng.normal(size=count)
    from_content = (
        genre_tastes[genres].mean(axis=1)
        + 1.1 * word_tastes[words].mean(axis=1)
        + 0.4 * np.tanh(log_price)[:, None] * price_tastes
    )
    liking = np.sqrt(signal) * from_content + np.sqrt(1 - signal) * rng.normal(size=(count, _TASTES))
    fame = 0.4 * genre_appeal[genres].mean(axis=1) + 1.6 * word_appeal[words].mean(axis=1)
    log_popularity = tail * (np.sqrt(signal / 3) * fame + np.sqrt(1 - signal / 3) * rng.normal(size=count))
    n = len(_SYLLABLES)
    vocabulary = [_SYLLABLES[w % n] + _SYLLABLES[(w // n + 7 * w) % n] for w in range(_WORDS)]
    table = {
        "item_id": np.arange(count),
        "title": [" ".join(vocabulary[w] for w in row).capitalize() for row in words.tolist()],
        "genres": ["|".join(_GENRES[g] for g in sorted(set(row))) for row in genres.tolist()],
        "price": np.round(np.exp(2.5 + 0.6 * log_price), 2),
        "released": _START + rng.integers(_DAYS, size=count).astype("timedelta64[D]"),
    }
    share = np.exp(2 * liking)
    return pd.DataFrame(table), (share / share.sum(axis=1, keepdims=True) * np.exp(log_popularity)[:, None]).T


def _pairs(users: int, appeal: np.ndarray, count: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Distinct (user, item) pairs: a user by activity, then one of their tastes, then an item."""
    items = appeal.shape[1]
    activity = np.exp(0.9 * rng.normal(size=users))
    mix = rng.dirichlet(np.full(_TASTES, 0.15), users) * activity[:, None]
    pairs, fresh_share = np.empty(0, np.int64), 1.0
    for _ in range(50):
        if (missing := count - len(pairs)) <= 0:
            break
        draws = int(missing / fresh_share * 1.05) + 10
        per_taste = rng.multinomial(draws, mix.sum(axis=0) / mix.sum())
        drawn = [
            _draw(mix[:, taste], n, rng) * items + rng.permutation(_draw(appeal[taste], n, rng))
            for taste, n in enumerate(per_taste)
        ]
        merged = np.sort(np.concatenate([pairs, *drawn]))
        merged = merged[np.diff(merged, prepend=-1) > 0]
        pairs, fresh_share = merged, max((len(merged) - len(pairs)) / draws, 0.05)
    pairs = np.delete(pairs, rng.choice(len(pairs), max(len(pairs) - count, 0), replace=False))
    return tuple(part.astype(np.int32) for part in np.divmod(pairs, items))


def _draw(weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    return np.repeat(np.arange(len(weights)), rng.multinomial(count, weights / weights.sum()))
