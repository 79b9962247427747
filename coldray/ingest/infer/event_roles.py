"""The candidates for the weight, the quantity, the time and the release date, and what tells them apart."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from coldray.data.dataset import NO_TIME
from coldray.errors import InputError
from coldray.ingest.data_settings import DataSettings
from coldray.ingest.infer.rivals import (
    FITTING_NAME,
    NAMED,
    SAME,
    UNKNOWN_NAME,
    USUAL_NAME,
    Candidate,
    Choice,
    Rivalry,
    by_name,
    determines,
    less_usual,
    repeats,
)
from coldray.ingest.table import values
from coldray.ingest.table.column_names import OTHER_MOMENTS, SPELLINGS, named_as, plain, word_set, words
from coldray.ingest.table.table import Table
from coldray.ingest.table.times import looks_like_date
from coldray.utils.time_units import DAY

# Seconds, or thousandths of them, from 1985 to 2039. Or the digits of a date.
_EPOCH = r"^([5-9]\d{8}|(1\d|2[01])\d{8})(\d{3}){0,3}(\.\d+)?$|^(19|20)\d\d[01]\d[0-3]\d(\d{6})?$"
# A spreadsheet's numbers of the days from 1982 to 2036.
_DAY_NUMBER = r"^[34]\d{4}([.,]\d+)?$"
_VERDICTS = word_set(
    """recommended recommend recommends liked like likes thumb thumbs up voted vote upvote upvoted positive label target
    click clicked feedback sentiment reaction"""
)
_PLAIN_VERDICTS = word_set("recommend liked thumb thumbs upvote upvoted positive")
_AROUND_VERDICTS = word_set("is has was would do does did user flag ind")
_FEWEST_REPEATS = 20
_FARTHEST_ZONE = 14.5 * DAY / 24


def holds_times(table: Table, column: str, *, is_named: bool = False) -> bool:
    """Day numbers count only in a column that `is_named` as a time."""
    sample, numbers = table.sample(column), f"{_EPOCH}|{_DAY_NUMBER}" if is_named else _EPOCH
    return bool(len(sample) and (looks_like_date(sample) | values.matches(sample, numbers)).mean() > 0.9)


def levels_of(table: Table, column: str) -> np.ndarray:
    """The sorted distinct numbers in a sample of a column. A column of anything else has none."""
    with suppress(values.BadCell):
        return np.unique(values.as_numbers(table.sample(column), semicolons=table.separator == ";"))
    return np.empty(0)


def choose_event_roles(settings: DataSettings, log: Table, ids: Mapping[str, str]) -> dict[str, Choice]:
    """The weight, the quantity and the time. `ids` has the columns of the user and the item."""
    free = [column for column in log.columns if column not in ids.values()]
    owners = {role: log.ids(column).codes for role, column in ids.items()} if free else {}
    # What `where` chooses by is the same in all rows that are left.
    unfiltered = [column for column in free if column not in map(log.called, settings.where or ())]
    rivalries: dict[str, tuple] = {
        "weight": (partial(_weights, log, unfiltered, owners), by_name),
        "quantity": (partial(_quantities, log, free), by_name),
        "time": (partial(_times, log, free, owners, settings.time_format), _better_time),
    }
    return {role: _choose(settings, role, log, *rivalry) for role, rivalry in rivalries.items()}


def choose_released(settings: DataSettings, items: Table, id_column: str, first_seen: np.ndarray | None) -> Choice:
    """The release date. The `values` of a candidate are the waits until each item's first row, if the log has times."""
    return _choose(
        settings, "released", items, partial(_releases, items, id_column, settings, first_seen), _sooner_seen
    )


def _choose(
    settings: DataSettings,
    role: str,
    table: Table,
    candidates: Callable[[], Iterable[Candidate]],
    beats: Callable[[Candidate, Candidate], str | None],
) -> Choice:
    if role in settings.model_fields_set:
        return Choice(None if (given := getattr(settings, role)) is None else table.named(given, role), NAMED)
    choice = Rivalry(table.name, role, sorted(candidates(), key=lambda one: one.naming), beats).winner()[1]
    # Reading a column of the usual name then says what is wrong with its cells.
    unread = not (choice.column or choice.rivals or choice.question) and table.find(role)
    return Choice(unread, "its name") if unread and unread not in map(table.called, settings.where or ()) else choice


def _naming(role: str, column: str) -> int:
    return USUAL_NAME if plain(column) in SPELLINGS[role] else FITTING_NAME


def _read(read: Callable[[], np.ndarray], rows: int) -> np.ndarray:
    """A column's numbers, or NaN throughout if some cannot be read. Only the winner's errors matter."""
    with suppress(InputError):
        return np.where((numbers := read()) == NO_TIME, np.nan, numbers)
    return np.full(rows, np.nan)


def _of_owner(numbers: np.ndarray, owners: Mapping[str, np.ndarray]) -> str | None:
    """The flaw of a column that describes users or items, and so no event."""
    if np.isnan(numbers).all() or np.nanmin(numbers) == np.nanmax(numbers):
        return None
    known = {role: np.where(np.isnan(numbers), -1, codes) for role, codes in owners.items()}
    fixed = (role for role, codes in known.items() if repeats(codes) > _FEWEST_REPEATS and _is_fixed(codes, numbers))
    return next((f"is the same in all rows of one {role}" for role in fixed), None)


def _is_fixed(codes: np.ndarray, numbers: np.ndarray) -> bool:
    """Counts that are nearly all 1 agree within any group of rows, so the groups must explain it."""
    return (
        determines(codes, numbers)
        and not determines(np.zeros_like(codes), numbers)
        and not determines(np.roll(codes, len(codes) // 3), numbers)
    )


def _weights(log: Table, columns: list[str], owners: Mapping[str, np.ndarray]) -> Iterator[Candidate]:
    named = named_as("weight", columns)
    for column in [*named, *sorted(set(columns) - set(named))]:
        name, sample = set(words(column)) - _AROUND_VERDICTS, log.sample(column)
        levels = levels_of(log, column) if column in named else np.empty(0)
        if (verdicts := values.as_verdicts(sample)) is not None and not len(levels):
            # Yes and no may answer any question, but like and dislike need no name.
            is_verdict = (
                column in named
                or (name and name <= _VERDICTS)
                or (name & _PLAIN_VERDICTS and not name & {"down", "not"})
                or values.matches(sample, "(?i)like|recommend").all()
            )
            naming = UNKNOWN_NAME if is_verdict and (verdicts == 0).any() else None
        elif _naming("weight", column) == USUAL_NAME:
            naming = USUAL_NAME if len(levels) else None
        else:
            is_rating = 1 < len(levels) <= 101 and levels[0] >= -1 and levels[-1] <= 100
            # Of several ratings, such as of taste and of price, the overall is the weight.
            naming = (USUAL_NAME if "overall" in name else FITTING_NAME) if is_rating else None
        if naming is not None:
            numbers = _read(partial(log.weights, column), log.rows)
            flaw = _of_owner(numbers, {"item": owners["item"]} if naming == USUAL_NAME else owners)
            yield Candidate(column, naming, numbers, flaw)


def _quantities(log: Table, columns: list[str]) -> Iterator[Candidate]:
    for column in named_as("quantity", columns):
        if len(levels_of(log, column)):
            # Only its sign is used.
            yield Candidate(column, _naming("quantity", column), np.sign(_read(partial(log.numbers, column), log.rows)))


def _times(log: Table, columns: list[str], owners: Mapping[str, np.ndarray], layout: str | None) -> list[Candidate]:
    named = named_as("time", columns)
    others = [one for one in sorted(set(columns) - set(named)) if not {"id", "no", "number"} & set(words(one))]
    dated = [column for column in (*named, *others) if holds_times(log, column, is_named=column in named)]
    # Steps that are counted from 0 are times only by their name.
    dated = dated or [
        column for column in named if _naming("time", column) == USUAL_NAME and len(levels_of(log, column))
    ]
    if dated == named[:1]:
        return [Candidate(column, USUAL_NAME, np.empty(0)) for column in dated]
    found = []
    for column in dated:
        times = _read(partial(log.times, column, layout), log.rows)
        is_other = column not in named and OTHER_MOMENTS & set(words(column))
        flaw = "names another moment than the event's" if is_other else None
        if len(dated) > 1 and not flaw and not np.isnan(times).all():
            flaw = "is mostly empty" if np.isnan(times).mean() > 0.5 else None
            flaw = "has one value" if np.nanmin(times) == np.nanmax(times) else flaw
        found.append(Candidate(column, USUAL_NAME if column in named else UNKNOWN_NAME, times, flaw))
    judged = [replace(one, flaw=one.flaw or _of_owner(one.values, owners)) for one in found]
    # Where every user comes once, the event's own time is fixed for each.
    return judged if any(not one.flaw for one in judged) or not named else found


def _better_time(one: Candidate, other: Candidate) -> str | None:
    later = other.values - one.values
    if len(later := later[~np.isnan(later)]):
        is_day, others_is_day = (not np.nanmax(each.values % DAY) for each in (one, other))
        # One moment may be written to the day, or in another time zone.
        is_near = np.mean(np.abs(later) < DAY * (is_day != others_is_day) + _FARTHEST_ZONE) > 0.98
        if is_near and (is_day != others_is_day or np.ptp(later) <= DAY / 24):
            return SAME if is_day == others_is_day else "has only the day" if others_is_day else None
        # What follows from an event, such as its delivery, comes after it.
        if np.mean(later > -DAY * others_is_day - 1) > 0.98:
            return "comes later" if one.naming <= other.naming else None
        if np.mean(later < DAY * is_day + 1) > 0.98:
            return None
    return less_usual(one, other)


def _releases(items: Table, id_column: str, settings: DataSettings, seen: np.ndarray | None) -> Iterator[Candidate]:
    named = named_as("released", items.columns)
    first = np.full(items.rows, np.nan) if seen is None else np.where(seen == NO_TIME, np.nan, seen)
    others = [] if seen is None else sorted(set(items.columns) - {*named, id_column, settings.retired})
    spread = 0 if np.isnan(first).all() else np.nanmedian(np.abs(first - np.nanmedian(first)))
    dated = [one for one in named if holds_times(items, one, is_named=True) or _naming("released", one) == USUAL_NAME]
    for column in [*dated, *(one for one in others if holds_times(items, one))]:
        waits = first - _read(partial(items.times, column, settings.time_format), items.rows)
        known = waits[~np.isnan(waits)]
        is_late = 2 * np.count_nonzero(known < -DAY) > len(known)
        if column in dated:
            flaw = "is after most items' first interaction" if is_late and len(dated) > 1 else None
            yield Candidate(column, _naming("released", column), waits, flaw)
        elif len(known) > _FEWEST_REPEATS and np.mean(known >= -DAY) > 0.95 and 4 * np.median(known) < spread:
            # Under any other name, only a date that the first interactions follow closely.
            yield Candidate(column, UNKNOWN_NAME, waits)


def _sooner_seen(one: Candidate, other: Candidate) -> str | None:
    if not (both := ~np.isnan(one.values + other.values)).any():
        return less_usual(one, other)
    own, others = (np.median(np.abs(each.values[both])) for each in (one, other))
    if np.mean(np.abs(one.values - other.values)[both] <= DAY) > 0.98:
        return SAME
    if one.naming < UNKNOWN_NAME == other.naming and own <= 10 * others + 30 * DAY:
        return "has a less usual name"
    is_closer = 2 * own < others and one.naming < UNKNOWN_NAME
    return "is further from the items' first interactions" if is_closer else None
