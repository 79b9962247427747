"""The candidates for the ids of users and of items, and what tells them apart."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd

from coldray.errors import InputError
from coldray.ingest import messages
from coldray.ingest.data_settings import DataSettings
from coldray.ingest.infer.event_roles import holds_times
from coldray.ingest.infer.rivals import (
    FITTING_NAME,
    NAMED,
    SAME,
    UNKNOWN_NAME,
    USUAL_NAME,
    Candidate,
    Choice,
    Rivalry,
    determines,
    repeats,
    settled,
)
from coldray.ingest.joins import join_advice
from coldray.ingest.table.column_names import ID_WORDS, is_row_number, named_as, noun_of_id, plain, word_set, words
from coldray.ingest.table.shapes import exploded
from coldray.ingest.table.table import Ids, Table
from coldray.ingest.table.times import is_continuous
from coldray.ingest.table.values import NO_USER

_MOST_COLUMNS = 40
# A column with no more values than this may be ratings or kinds of event.
_FEW = 21
_MANY_USERS = 6
_DEVICES = word_set("anonymous anon device cookie browser distinct pseudo")
_ORDERS = word_set("order orders invoice basket cart receipt transaction checkout")
_VISITS = _ORDERS | word_set("session visit impression request")


def choose_user(settings: DataSettings, log: Table, items: Table) -> Choice:
    if settings.user is not None:
        return Choice(log.named(settings.user, "user"), NAMED)
    named = [column for column in named_as("user", log.columns) if not _is_of(_VISITS, column)]
    devices = [column for column in sorted(log.columns) if _is_of(_DEVICES, column) and column not in named]
    found = _ids_of(log, [*named, *devices])
    candidates = [
        _as_user(column, USUAL_NAME if column in named else FITTING_NAME, ids) for column, ids in found.items()
    ]
    if not candidates:
        raise _no_user(settings, log, items)
    if all((one.values < 0).mean() > 0.5 for one in candidates):
        others = [_as_user(column, UNKNOWN_NAME, ids) for column, ids in _unnamed_ids(log, found).items()]
        # A cookie belongs to one person, where a country or a page has many.
        candidates += [one for one in others if _is_within(one, candidates[0]) and not _is_of(_VISITS, one.column)]
    if all(one.flaw for one in candidates):
        candidates = [replace(one, flaw=None) for one in candidates]
    return settled(Rivalry(log.name, "user", candidates, _better_user, can_be_null=False).winner()[1])


def _is_of(nouns: frozenset[str], column: str) -> bool:
    """Whether a name is that of the id of one of these nouns."""
    name = words(column.rpartition(".")[2])
    joined = {noun + suffix for noun in nouns for suffix in ("", "id", "no")}
    return plain(column) in joined or bool(nouns & set(name) and name[-1] in ID_WORDS)


def _ids_of(table: Table, columns: Iterable[str]) -> dict[str, Ids]:
    """The columns that can be read as ids. The error of a sole one is the user's to see."""
    found, columns = {}, list(columns)[:_MOST_COLUMNS]
    for column in columns:
        with suppress(*[InputError] * (len(columns) > 1)):
            found[column] = exploded(table, column).ids(column)
    return found


def _as_user(column: str, naming: int, ids: Ids) -> Candidate:
    # Among many users, an id with a third of the rows stands for all who are not signed in, as 0 or "guest" do.
    is_shared = (3 * np.bincount(ids.codes + 1)[1:] > len(ids.codes)) & (len(ids.distinct) >= _MANY_USERS)
    is_nobody = np.append(pd.Index(ids.distinct, object).isin(NO_USER) | is_shared, True)
    codes = np.where(is_nobody[ids.codes], -1, ids.codes)
    flaw = "has one value" if (~is_nobody).sum() < 2 else None if repeats(codes) else "has one row for each id"
    return Candidate(column, naming, codes, flaw)


def _is_within(one: Candidate, other: Candidate) -> bool:
    """Whether each id of `one` belongs to one id of the `other`."""
    shared = np.where(other.values >= 0, one.values, -1) if len(one.values) == len(other.values) else np.empty(0, int)
    return repeats(shared) > 0 and determines(shared, other.values)


def _better_user(one: Candidate, other: Candidate) -> str | None:
    own, others = (float(np.mean(each.values >= 0)) for each in (one, other))
    if 2 * others < own and one.naming != UNKNOWN_NAME:
        return f"is empty in {1 - others:.0%} of the rows"
    finer, coarser = _is_within(one, other), _is_within(other, one)
    if finer and coarser and (own >= 0.9 * others or one.naming == UNKNOWN_NAME):
        return SAME if others >= 0.9 * own else f"is empty in {1 - others:.0%} of the rows" if own > others else None
    if own < 0.9 * others or finer == coarser:
        return None
    nouns = [noun_of_id(each.column, "user") for each in (one, other)]
    is_better_named = named_as("user", [one.column, other.column])[:1] == [one.column]
    if coarser and (nouns[0] == nouns[1] or is_better_named):
        return "gives one person several ids"
    return "groups several users" if finer and nouns[0] == "user" != nouns[1] and other.naming == USUAL_NAME else None


def _unnamed_ids(log: Table, known: Iterable[str] = ()) -> dict[str, Ids]:
    """The columns of no known role whose values repeat as users' do."""
    taken = {*known, *(column for role in ("item", "weight", "quantity") for column in named_as(role, log.columns))}
    columns = [one for one in sorted(log.columns) if one not in taken and not is_row_number(one)]
    columns = [one for one in columns if not is_continuous(log.sample(one)) and not holds_times(log, one)]
    found: dict[str, Ids] = {}
    with suppress(InputError):
        found = _ids_of(log, columns)
    return {
        column: ids
        for column, ids in found.items()
        if len(ids.distinct) > min(_FEW, log.rows / 20) and repeats(ids.codes)
    }


def order_column(log: Table) -> str | None:
    """The column of the orders or baskets that the rows are lines of."""
    return min((column for column in log.columns if _is_of(_ORDERS, column)), key=len, default=None)


def _no_user(settings: DataSettings, log: Table, items: Table) -> InputError:
    if order := order_column(log):
        return InputError(
            f"{log.name} has no user column, and {order!r} is an order, which is no person. "
            + join_advice(settings.interactions, order, "user")
        )
    swapped = f"{items.name} has one, so the tables may be in the wrong order: the interactions come first. "
    error = log.lacking("user", f"{swapped if items.find('user') else ''}Name it with the `user` setting.")
    known = set().union(*(ids.distinct for ids in _ids_of(items, _id_columns(items)).values()))
    fitting = [column for column, ids in _unnamed_ids(log).items() if not known.issuperset(ids.distinct)]
    offer = (
        f"\nGoing by the values, {messages.paste_one('user', fitting)}" if fitting and not items.find("user") else ""
    )
    return InputError(f"{error}{offer}")


def _id_columns(table: Table) -> list[str]:
    return list(dict.fromkeys([*named_as("item", table.columns), *named_as("id", table.columns)]))


def choose_item(settings: DataSettings, log: Table, items: Table, user: str) -> tuple[Choice, Choice]:
    """The columns of the interactions and of the items that hold the same ids."""
    ours = [log.named(settings.item, "item")] if settings.item else named_as("item", log.columns)
    ours = [column for column in ours if column != user] or ours
    if settings.items_id:
        theirs = [items.named(settings.items_id, "items_id")]
    else:
        theirs = list(dict.fromkeys([*filter(None, (items.find([column]) for column in ours)), *_id_columns(items)]))
    whys = [NAMED if given else "it holds the ids of the other table" for given in (settings.item, settings.items_id)]
    if settings.item and settings.items_id:
        return Choice(ours[0], whys[0]), Choice(theirs[0], whys[1])
    listed, known = _ids_of(log, ours), _ids_of(items, theirs)
    if not settings.items_id:
        others = [one for one in sorted(items.columns) if one not in theirs and _may_be_key(items, one)]
        with suppress(InputError):
            known |= _ids_of(items, others)
    pairs = [_as_item(*one, *other, ours, theirs) for one, other in product(listed.items(), known.items())]
    if not settings.item and all(pair.flaw for pair in pairs):
        others = [one for one in sorted(log.columns) if one not in (user, *ours) and not is_row_number(one)]
        with suppress(InputError):
            listed = _ids_of(log, [one for one in others if one != log.find("id") or len(log.columns) == 2])
        shared = [column for one in listed if (column := items.find([one])) and column not in known]
        known |= _ids_of(items, shared)
        pairs += [_as_item(*one, *other, ours, theirs) for one, other in product(listed.items(), known.items())]
    # Of the pairs that do not match, only those with fitting names are worth a word.
    pairs = [pair for pair in pairs if not pair.flaw or (pair.column in ours and pair.partner in theirs)]
    rivalry = Rivalry(log.name, "item", sorted(pairs, key=lambda pair: pair.naming), _better_item, can_be_null=False)
    best, choice = rivalry.winner()
    if best is None and not settled(choice).column and not (ours and theirs):
        raise (items if ours else log).lacking("item", f"Name it with the `{'items_id' if ours else 'item'}` setting.")
    if best is None:
        # The join then shows ids from both sides.
        return Choice(ours[0], "its name"), Choice(theirs[0], "its name")
    _refuse_chance(best, rivalry)
    return choice._replace(why=whys[0]), Choice(best.partner, whys[1])


def _may_be_key(items: Table, column: str) -> bool:
    sample = items.sample(column)
    is_short = len(sample) and max(map(len, sample[:50].to_pylist())) < 200
    return bool(is_short) and not is_row_number(column) and len(sample.unique()) > 0.9 * len(sample)


@dataclass(frozen=True, eq=False)
class _KeyPair(Candidate):
    """Two columns to join on. The `values` are each interaction's row among the items.

    `share` is that of the log's ids that are known, `used` that of the known ids that the log has, and `distinct` that
    of the items' rows that have an id of their own.
    """

    share: float = 0
    used: float = 0
    distinct: float = 0
    counts_rows: bool = False


def _as_item(column: str, listed: Ids, partner: str, known: Ids, ours: list[str], theirs: list[str]) -> _KeyPair:
    places = listed.places_among(known.distinct)
    share, found = float(np.mean(places >= 0)) if len(places) else 0.0, np.count_nonzero(places >= 0)
    one, other = words(column) or [""], words(partner) or [""]
    if plain(column) == plain(partner):
        naming = USUAL_NAME - (column in ours)
    elif column in ours and partner in theirs:
        # `sku` goes with `product_sku`, and `product_id` with `id` or `product_code`.
        naming = USUAL_NAME if set(one) & set(other) else FITTING_NAME
    else:
        naming = UNKNOWN_NAME + (column not in ours and partner not in theirs)
    # Ratings are all among the ids of items that are counted from 1.
    is_enough = (
        share >= 0.5 if naming < UNKNOWN_NAME else share >= 0.8 and (found > _FEW or 2 * found > len(known.distinct))
    )
    counts_rows = all(one.isdecimal() and int(one[:20]) <= len(known.codes) for one in known.distinct)
    share *= float(np.mean(listed.codes >= 0))
    used, distinct = found / max(len(known.distinct), 1), len(known.distinct) / len(known.codes)
    flaw = None if is_enough else f"matches only {share:.0%} of the ids"
    return _KeyPair(column, naming, listed.rows_in(known), flaw, partner, share, used, distinct, counts_rows)


def _better_item(one: _KeyPair, other: _KeyPair) -> str | None:
    if np.array_equal(one.values, other.values):
        return SAME
    if min(one.distinct, other.distinct) < 0.9 * max(one.distinct, other.distinct) and one.column != other.column:
        return "is shared by several items" if one.distinct > other.distinct and 2 * one.share >= other.share else None
    # Any small numbers are among those that count the rows.
    if one.share > other.share + 0.02 and (one.naming <= other.naming or other.counts_rows) and not one.counts_rows:
        return f"matches only {other.share:.0%} of the ids"
    if one.naming < other.naming and (one.share >= other.share - 0.02 or other.counts_rows):
        return "fits the name less well"
    is_whole = one.naming == other.naming >= UNKNOWN_NAME and one.used >= max(0.9, 1.1 * other.used)
    return f"leaves {1 - other.used:.0%} of the items unused" if is_whole else None


def _refuse_chance(best: _KeyPair, rivalry: Rivalry[_KeyPair]) -> None:
    """Numbers that count the rows match by chance, so they do not stand in for a better name that does not match."""
    for named in (one for one in rivalry.candidates if one.flaw and one.naming < best.naming and best.counts_rows):
        if named.column == best.column:
            raise InputError(
                f"{rivalry.table}: {named.partner!r} of the items {named.flaw} in {best.column!r}. Check that both "
                f"spell ids alike, leading zeros too. {best.partner!r} matches, but it counts the rows, so that may be "
                f"chance. If it is right, {messages.paste(items_id=best.partner)}"
            )
