"""The interactions table as events on a catalogue."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from coldray.data.dataset import NO_TIME, Events
from coldray.errors import InputError
from coldray.ingest import messages
from coldray.ingest.data_settings import DataSettings
from coldray.ingest.table.table import Ids, Table
from coldray.utils.time_units import DAY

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
    user, listed = table.ids(settings.user), table.ids(settings.item)
    time = table.times(settings.time, settings.time_format) if timed and settings.time else None
    item = _join(listed, item_ids, table.name, items)

    keep = np.ones(table.rows, dtype=bool)
    dropped = {}

    def drop(reason: str, bad: np.ndarray) -> None:
        if count := int(np.count_nonzero(bad & keep)):
            dropped[reason] = count
            keep[bad] = False

    drop("rows with no user", user.codes < 0)
    drop("rows with no item", listed.codes < 0)
    if settings.quantity:
        drop("rows with a quantity of zero or less", table.numbers(settings.quantity) <= 0)
    drop("rows whose item is not in the items table", item < 0)
    weight = np.ones(table.rows, np.float32)
    if settings.weight:
        weight = _as_float32(table.numbers(settings.weight))
        if (huge := np.isinf(weight)).any():
            raise table.cell_error(settings.weight, int(huge.argmax()), "is too large for a weight. Scale them down")
        drop("rows with an empty weight", np.isnan(weight))
        drop("rows with a weight of zero or less", weight <= 0)
        # In float32, a stored 0.7 is not below a `min_weight` of 0.7.
        drop("rows with a weight below min_weight", weight < _as_float32(settings.min_weight or 0))
    if time is not None:
        drop("rows with no time", time == NO_TIME)
    if not keep.any():
        reasons = "; ".join(f"{count:,} {reason}" for reason, count in dropped.items())
        raise InputError(f"{table.name} has no usable row: {reasons}. Check the columns and `min_weight`.")

    kept = keep if dropped else slice(None)
    used = np.bincount(user.codes[kept], minlength=len(user.distinct)) > 0
    user_ids, user_codes = user.distinct[used], (np.cumsum(used, dtype=np.int32) - 1)[user.codes[kept]]
    events = Events(user_codes, item[kept], weight[kept], None if time is None else time[kept])
    first_seen = None if time is None else _first_seen(item, time, len(item_ids))
    warnings = [
        f"{table.name}: {name!r} is read as one user's id. If it means no user, empty those cells."
        for name in sorted(_LIKE_NO_USER.intersection(user_ids))
    ]
    unrated = dropped.get("rows with an empty weight", 0) + dropped.get("rows with a weight of zero or less", 0)
    # Zeros are meant to go where the study has a least weight, or a weight of 0 or 1.
    if 100 * unrated >= table.rows and settings.min_weight is None and (np.nanmin(weight) != 0 or np.ptp(weight[kept])):
        warnings.append(
            f"{table.name}: {unrated:,} rows ({unrated / table.rows:.0%}) are dropped, because their "
            f"{settings.weight!r} is empty, zero or less. That may mean seen but not rated. To keep them, and weigh "
            f"every row alike, {messages.paste(weight=None)}"
        )
    if time is not None and (zeros := np.count_nonzero(time == 0)) and time.max() > 3_650 * DAY:
        warnings.append(
            f"{table.name}: {zeros:,} rows are dated 1970-01-01, which makes their items old. "
            "If that means no time, empty those cells."
        )
    return Joined(user_ids, events, first_seen, dropped, warnings)


@np.errstate(over="ignore")
def _as_float32(numbers: np.ndarray | float) -> np.ndarray:
    return np.asarray(numbers, np.float32)


def _join(listed: Ids, item_ids: np.ndarray, interactions: str, items: str) -> np.ndarray:
    """Each row's position in `item_ids`, or -1."""
    positions = pd.Index(item_ids, dtype=object).get_indexer(pd.Index(listed.distinct, dtype=object))
    unknown = listed.distinct[positions < 0]
    if 2 * len(unknown) > len(listed.distinct):
        ours, theirs = (messages.some(map(repr, ids[:3])) for ids in (unknown, item_ids))
        raise InputError(
            f"{len(unknown):,} of the {len(listed.distinct):,} items in {interactions} are not in {items}. "
            f"The first has ids such as {ours}, and the second {theirs}. Check that "
            "`item` and `items_id` name the right columns, and that both spell ids alike, leading zeros too."
        )
    return np.append(positions, -1).astype(np.int32)[listed.codes]


def _first_seen(item: np.ndarray, time: np.ndarray, items: int) -> np.ndarray:
    never = np.iinfo(np.int64).max
    # The extra slot takes the rows of unknown items, whose index is -1.
    first = np.full(items + 1, never)
    np.minimum.at(first, item, np.where(time == NO_TIME, never, time))
    return np.where(first == never, NO_TIME, first)[:-1]
