"""The interactions table as events on a catalogue."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from coldray.data.dataset import DAY, NO_TIME, Events
from coldray.errors import InputError
from coldray.ingest import messages
from coldray.ingest.data_settings import DataSettings
from coldray.ingest.table.table import Ids, Table

_LIKE_NO_USER = frozenset(("NA", "N/A", "NULL", "NaN", "None", "\\N", "nan", "null"))


@dataclass(frozen=True, eq=False)
class Joined:
    """The usable rows as events. `first_seen` is the time of each item's first row of any kind, or NO_TIME."""

    user_ids: np.ndarray
    events: Events
    first_seen: np.ndarray | None
    dropped: dict[str, int]
    warnings: list[str]


def read_events(table: Table, settings: DataSettings, item_ids: np.ndarray, items: str, timed: bool) -> Joined:
    """Join the rows of `table` to `item_ids`, from the table called `items`. `settings` is complete."""
    assert settings.user and settings.item
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        users, listed_items = pool.submit(table.ids, settings.user), pool.submit(table.ids, settings.item)
        weights = pool.submit(_weights, table, settings.weight, settings.min_weight) if settings.weight else None
        returns = pool.submit(_is_return, table, settings.quantity) if settings.quantity else None
        times = pool.submit(table.times, settings.time, settings.time_format) if timed and settings.time else None
    user, listed, time = users.result(), listed_items.result(), times.result() if times else None
    item = _join(listed, item_ids, table.name, items)

    keep = np.ones(table.rows, dtype=bool)
    dropped = {}

    def drop(reason: str, bad: np.ndarray) -> None:
        if count := int(np.count_nonzero(bad & keep)):
            dropped[reason] = count
            keep[bad] = False

    drop("rows with no user", user.codes < 0)
    drop("rows with no item", listed.codes < 0)
    if returns:
        drop("rows with a quantity of zero or less", returns.result())
    drop("rows whose item is not in the items table", item < 0)
    weight = np.ones(table.rows, np.float32)
    if weights:
        weight, light = weights.result()
        drop("rows with an empty weight", np.isnan(weight))
        drop("rows with a weight of zero or less", weight <= 0)
        drop("rows with a weight below min_weight", light)
    if time is not None:
        drop("rows with no time", time == NO_TIME)
    if not keep.any():
        reasons = "; ".join(f"{count:,} {reason}" for reason, count in dropped.items())
        raise InputError(f"{table.name} has no usable row: {reasons}. Check the columns and `min_weight`.")

    kept = keep if dropped else slice(None)
    user_ids, user_codes = _without_unused(user.distinct, user.codes[kept])
    events = Events(user_codes, item[kept], weight[kept], None if time is None else time[kept])
    first_seen = None if time is None else _first_seen(item, time, len(item_ids))
    warnings = _odd_ids(user_ids, listed.distinct, item_ids, table.name)
    unrated = dropped.get("rows with an empty weight", 0) + dropped.get("rows with a weight of zero or less", 0)
    # Zeros are meant to go where the study has a least weight, or a weight of 0 or 1.
    if 100 * unrated >= table.rows and settings.min_weight is None and (np.nanmin(weight) != 0 or np.ptp(weight[kept])):
        levels = messages.some((f"{level:g}".replace("nan", "empty") for level in np.unique(weight[~(weight > 0)])), 3)
        warnings.append(
            f"{table.name}: {unrated:,} rows ({unrated / table.rows:.0%}) are dropped, because their "
            f"{settings.weight!r} is {levels}. That may mean seen but not rated. To keep them, and weigh every row "
            f"alike, {messages.paste(weight=None)}"
        )
    if time is not None and (zeros := np.count_nonzero(time == 0)) and time.max() > 3_650 * DAY:
        warnings.append(
            f"{table.name}: {zeros:,} rows are dated 1970-01-01, which makes their items old. "
            "If that means no time, empty those cells."
        )
    return Joined(user_ids, events, first_seen, dropped, warnings)


def _is_return(table: Table, column: str) -> np.ndarray:
    return table.numbers(column) <= 0


def _weights(table: Table, column: str, minimum: float | None) -> tuple[np.ndarray, np.ndarray]:
    """The float32 weights, and the mask of those below `minimum`."""
    numbers = table.numbers(column)
    with np.errstate(over="ignore"):
        weights = numbers.astype(np.float32)
        # In float32, a stored 0.7 is not below a `min_weight` of 0.7.
        light = weights < np.float32(minimum or 0)
    if (huge := np.isinf(weights)).any():
        raise table.cell_error(column, int(huge.argmax()), "is too large for a weight. Scale the column down")
    return weights, light


def _join(listed: Ids, item_ids: np.ndarray, interactions: str, items: str) -> np.ndarray:
    """Each row's position in `item_ids`, or -1."""
    positions = pd.Index(item_ids, dtype=object).get_indexer(pd.Index(listed.distinct, dtype=object))
    unknown = listed.distinct[positions < 0]
    if 2 * len(unknown) > len(listed.distinct):
        raise InputError(
            f"{len(unknown):,} of the {len(listed.distinct):,} items in {interactions} are not in {items}. "
            f"The first has ids such as {_sample(unknown)}, and the second {_sample(item_ids)}. Check that "
            "`item` and `items_id` name the right columns, and that both spell ids alike, leading zeros too."
        )
    return np.append(positions, -1).astype(np.int32)[listed.codes]


def _odd_ids(user_ids: np.ndarray, listed: np.ndarray, item_ids: np.ndarray, interactions: str) -> list[str]:
    """Warnings about ids that, taken as text, may not mean what their author did."""
    warnings = [
        f"{interactions}: {name!r} is read as one user's id. If it means no user, empty those cells."
        for name in sorted(_LIKE_NO_USER.intersection(user_ids))
    ]
    if unknown := sorted(set(listed).difference(item_ids)):
        loosely = {one.lstrip("0").casefold(): one for one in sorted(set(item_ids).difference(listed))}
        if near := [one for one in unknown if one.lstrip("0").casefold() in loosely]:
            warnings.append(
                f"{interactions}: {len(near):,} item id(s) differ from the items table's only in case or "
                f"leading zeros, such as {near[0]!r} and {loosely[near[0].lstrip('0').casefold()]!r}, and "
                "their rows are dropped. If they are the same items, spell them alike."
            )
    return warnings


def _sample(ids: np.ndarray) -> str:
    return ", ".join(repr(one[:40]) for one in ids[:3])


def _without_unused(ids: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    used = np.zeros(len(ids), dtype=bool)
    used[codes] = True
    return (ids, codes) if used.all() else (ids[used], (np.cumsum(used, dtype=np.int32) - 1)[codes])


def _first_seen(item: np.ndarray, time: np.ndarray, items: int) -> np.ndarray:
    never = np.iinfo(np.int64).max
    if not (timed := time != NO_TIME).all():
        item, time = item[timed], time[timed]
    # The extra slot takes the rows of unknown items, whose index is -1.
    first = np.full(items + 1, never)
    np.minimum.at(first, item, time)
    return np.where(first == never, NO_TIME, first)[:-1]
