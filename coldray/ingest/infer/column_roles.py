"""The columns' roles: as the study says, else by their names and their values."""

from collections.abc import Callable
from functools import partial

from coldray.errors import InputError
from coldray.ingest.data_settings import DataSettings
from coldray.ingest.infer import value_checks
from coldray.ingest.table.column_names import SPELLINGS, by_words, is_row_number
from coldray.ingest.table.shapes import exploded
from coldray.ingest.table.table import Table

ITEMS_ID = (*SPELLINGS["item"], *SPELLINGS["id"])
Roles = dict[str, str | None]
# A name whose words fit a role gets it only with such values.
_FITS: dict[str, Callable[[Table, str], bool]] = {
    "weight": partial(value_checks.holds_ratings, top=100),
    "quantity": lambda table, column: len(value_checks.numbers_in(table, column)) > 0,
    "time": value_checks.holds_times,
    "released": value_checks.holds_times,
}


def choose_roles(settings: DataSettings, interactions: Table, items: Table) -> tuple[Table, Roles]:
    """The interactions with one item in each row, and the column of each role."""

    def choose(key: str, table: Table) -> str | None:
        if key in settings.model_fields_set:
            return None if getattr(settings, key) is None else table.named(getattr(settings, key), key)
        return table.find(key) or _by_words_and_values(key, table)

    _refuse_wrong_order(settings, interactions, items)
    user = choose("user", interactions)
    item = choose("item", interactions) or _shared_column(interactions, items, user)
    items_id = find_items_id(settings, items, item)
    if not item or not items_id:
        listed = value_checks.id_sets(interactions, [item] if item else set(interactions.columns) - {user})
        known = value_checks.id_sets(items, [items_id]) if items_id else value_checks.unique_ids(items)
        item, items_id = value_checks.best_join(listed, known) or (item, items_id)
    interactions = exploded(interactions, item) if item else interactions
    events = {key: choose(key, interactions) for key in ("weight", "quantity", "time")}
    if not user:
        likely = item and value_checks.likely_user(interactions, item, events.values())
        raise interactions.lacking("user", "user", likely)
    if not item:
        raise interactions.lacking("item", "item")
    if not items_id:
        raise items.lacking("item", "items_id")
    if user == item:
        raise InputError(f"{interactions.name}: `user` and `item` are both column {user!r}. Change one.")
    return interactions, {"user": user, "item": item, "items_id": items_id, **events}


def choose_item_roles(settings: DataSettings, items: Table) -> Roles:
    """The roles of an items table that has one row for each item."""
    roles: Roles = {}
    for key in ("released", "category"):
        if key not in settings.model_fields_set:
            roles[key] = items.find(key) or _by_words_and_values(key, items)
        elif (given := getattr(settings, key)) is None or (key == "category" and _may_be_feature(settings, items)):
            roles[key] = given
        else:
            roles[key] = items.named(given, key)
    if "category" not in settings.model_fields_set and roles["category"] and not any(items.text(roles["category"])):
        roles["category"] = None
    return roles


def find_items_id(settings: DataSettings, items: Table, item: str | None) -> str | None:
    if settings.items_id is not None:
        return items.named(settings.items_id, "items_id")
    return items.find([*filter(None, [item]), *ITEMS_ID]) or items.find("item")


def wrong_order(interactions: Table, items: Table) -> InputError:
    return InputError(
        f"The two tables are in the wrong order. Give the interactions first, {items.name}, and then the items, "
        f"{interactions.name}."
    )


def _may_be_feature(settings: DataSettings, items: Table) -> bool:
    guessed = "features" not in settings.model_fields_set and not items.called(str(settings.category))
    return guessed or settings.category in (settings.features or {})


def _by_words_and_values(role: str, table: Table) -> str | None:
    if role not in _FITS:
        return None
    fitting = [column for column in by_words(role, table.columns) if _FITS[role](table, column)]
    # Of several ratings, such as of taste and of price, none is the weight unless one is the overall.
    if role == "weight" and len(fitting) > 1:
        fitting = [column for column in fitting if "overall" in column.lower()]
    return next(iter(fitting), None)


def _shared_column(interactions: Table, items: Table, user: str | None) -> str | None:
    """The one column that both tables have. An `id` in each is more likely to number their own rows."""
    others = (name for name in interactions.columns if name != user and not is_row_number(name))
    shared = [name for name in others if items.find([name]) and name != interactions.find("id")]
    return shared[0] if len(shared) == 1 else None


def _refuse_wrong_order(settings: DataSettings, interactions: Table, items: Table) -> None:
    """Refuse swapped tables: the one with users, in which items repeat, holds the interactions."""
    user, item = ([given] if (given := getattr(settings, role)) else role for role in ("user", "item"))
    if not items.find(user) or (interactions.find(user) and interactions.rows >= items.rows):
        return
    listed, known = items.find(item), interactions.find(item) or interactions.find("id")
    if listed and known:
        repeated = len(exploded(items, listed).ids(listed).distinct) < 0.8 * items.rows
        once = len(exploded(interactions, known).ids(known).distinct) == interactions.rows
        if (repeated and once and not settings.items_shape) or (not interactions.find(user) and (repeated or once)):
            raise wrong_order(interactions, items)
