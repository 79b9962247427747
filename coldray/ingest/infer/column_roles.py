"""The columns' roles: as the study says, else by their names and their values."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import product

import numpy as np

from coldray.errors import InputError
from coldray.ingest.data_settings import DataSettings
from coldray.ingest.table import values
from coldray.ingest.table.column_names import SPELLINGS, by_words, is_row_number
from coldray.ingest.table.shapes import exploded
from coldray.ingest.table.table import Table
from coldray.ingest.table.times import looks_like_date

ITEMS_ID = (*SPELLINGS["item"], *SPELLINGS["id"])
Roles = dict[str, str | None]
_MOST_COLUMNS = 40
_MOST_RATINGS = 21
# Seconds, or thousandths of them, from 1985 to 2039. Or the digits of a date.
_EPOCH = r"^([5-9]\d{8}|(1\d|2[01])\d{8})(\d{3}){0,3}(\.\d+)?$|^(19|20)\d\d[01]\d[0-3]\d(\d{6})?$"


def choose_roles(settings: DataSettings, interactions: Table, items: Table) -> tuple[Table, Roles]:
    """The interactions with one item in each row, and the column of each role."""
    if not (user := _choose(settings, "user", interactions)):
        swapped = f"{items.name} has one, so the tables may be in the wrong order: the interactions come first. "
        raise interactions.lacking("user", f"{swapped if items.find('user') else ''}Name it with the `user` setting.")
    item = _choose(settings, "item", interactions) or _shared_column(interactions, items, user)
    if settings.items_id is None:
        items_id = items.find([*filter(None, [item]), *ITEMS_ID]) or items.find("item")
    else:
        items_id = items.named(settings.items_id, "items_id")
    if not item or not items_id:
        listed = _id_sets(interactions, [item] if item else set(interactions.columns) - {user})
        known = _id_sets(items, [items_id]) if items_id else _id_sets(items, items.columns, 0.9 * items.rows)
        item, items_id = _best_join(listed, known) or (item, items_id)
    if not item:
        raise interactions.lacking("item", "Name it with the `item` setting.")
    if not items_id:
        raise items.lacking("item", "Name it with the `items_id` setting.")
    if user == item:
        raise InputError(f"{interactions.name}: `user` and `item` are both column {user!r}. Change one.")
    interactions = exploded(interactions, item)
    events = {key: _choose(settings, key, interactions) for key in ("weight", "quantity", "time")}
    return interactions, {"user": user, "item": item, "items_id": items_id, **events}


def choose_item_roles(settings: DataSettings, items: Table) -> Roles:
    """The roles of an items table that has one row for each item. A `category` that is given may name a feature."""
    if "category" in settings.model_fields_set:
        category = settings.category
    else:
        category = column if (column := items.find("category")) and any(items.text(column)) else None
    retired = items.named(settings.retired, "retired") if settings.retired else None
    return {"released": _choose(settings, "released", items), "retired": retired, "category": category}


def _choose(settings: DataSettings, role: str, table: Table) -> str | None:
    """The column that the study names, else one with a usual name, else one whose words and values fit the role."""
    if role in settings.model_fields_set:
        return None if (given := getattr(settings, role)) is None else table.named(given, role)
    if usual := table.find(role):
        return usual
    fitting = [column for column in by_words(role, table.columns) if _values_fit(role, table, column)]
    # Of several ratings, such as of taste and of price, none is the weight unless one is the overall.
    if role == "weight" and len(fitting) > 1:
        fitting = [column for column in fitting if "overall" in column.lower()]
    return next(iter(fitting), None)


def _values_fit(role: str, table: Table, column: str) -> bool:
    if role == "quantity":
        return len(levels_of(table, column)) > 0
    if role == "weight":
        levels = levels_of(table, column)
        return bool(1 < len(levels) <= 101 and levels[0] >= -1 and levels[-1] <= 100)
    return holds_times(table, column)


def holds_times(table: Table, column: str) -> bool:
    sample = table.sample(column)
    return bool(len(sample) and (looks_like_date(sample) | values.matches(sample, _EPOCH)).mean() > 0.9)


def levels_of(table: Table, column: str) -> np.ndarray:
    """The sorted distinct numbers in a sample of a column. A column of anything else has none."""
    with suppress(values.BadCell):
        return np.unique(values.as_numbers(table.sample(column), semicolons=table.separator == ";"))
    return np.empty(0)


def _shared_column(interactions: Table, items: Table, user: str) -> str | None:
    """The one column that both tables have. An `id` in each is more likely to number their own rows."""
    others = (name for name in interactions.columns if name != user and not is_row_number(name))
    shared = [name for name in others if items.find([name]) and name != interactions.find("id")]
    return shared[0] if len(shared) == 1 else None


def _id_sets(table: Table, columns: Iterable[str], more_than: float = 0) -> dict[str, set[str]]:
    """The distinct values of each of these columns that could hold that many ids."""
    found = {}
    for column in [column for column in columns if not is_row_number(column)][:_MOST_COLUMNS]:
        with suppress(InputError):
            found[column] = set(exploded(table, column).ids(column).distinct)
    return {column: ids for column, ids in found.items() if len(ids) > more_than}


def _best_join(listed: dict[str, set[str]], known: dict[str, set[str]]) -> tuple[str, str] | None:
    """The one pair of columns, of the interactions and of the items, that hold the same ids.

    Users and items that are both counted from 1 overlap too, so among several, one must match almost exactly.
    """
    overlaps = {}
    for (column, ids), (other, all_ids) in product(listed.items(), known.items()):
        shared = len(ids & all_ids)
        overlap = shared / (len(ids) + len(all_ids) - shared)
        if shared >= 0.8 * len(ids) and (shared > _MOST_RATINGS or overlap > 0.5):
            overlaps[column, other] = overlap
    ranked = sorted(overlaps, key=overlaps.__getitem__, reverse=True)
    if len(ranked) > 1 and (overlaps[ranked[0]] < 0.9 or overlaps[ranked[0]] < 1.1 * overlaps[ranked[1]]):
        return None
    return ranked[0] if ranked else None
