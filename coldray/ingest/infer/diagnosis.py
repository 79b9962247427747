"""The reading of both tables and, where that fails, the diagnosis from their values of what the study lacks."""

from contextlib import suppress

import numpy as np

from coldray.errors import InputError
from coldray.ingest import messages
from coldray.ingest.data_settings import DataSettings, Source, TableFile
from coldray.ingest.infer import value_checks
from coldray.ingest.infer.column_roles import Roles, choose_roles, find_items_id, wrong_order
from coldray.ingest.infer.feature_kinds import guess_features
from coldray.ingest.io.files import existing
from coldray.ingest.io.formats.dialect import NoHeader
from coldray.ingest.io.formats.user_lists import first_lists
from coldray.ingest.io.reader import read_table, reading
from coldray.ingest.table.table import Table

_NAMES_OF_KINDS = {"text": ("title", "text"), "tags": ("genres", "tags"), "date": ("date", "date")}


def read_both(settings: DataSettings) -> tuple[Table, Table, Roles]:
    """The interactions, the items, and the columns that join them."""
    tables: dict[str, Table] = {}
    headless: dict[str, Table] = {}
    errors: list[InputError] = []
    for what in ("items", "interactions"):
        try:
            tables[what] = read_table(getattr(settings, what), what)
        except InputError as error:
            errors.append(error)
            if isinstance(error, NoHeader) and (table := _numbered(getattr(settings, what), what, error.width)):
                tables[what] = headless[what] = table
            elif what == "items":
                raise
    if not errors:
        try:
            interactions, roles = choose_roles(settings, tables["interactions"], tables["items"])
            return interactions, tables["items"], roles
        except InputError as error:
            errors.append(error)
            headless = _with_id_as_header(settings, tables)
    raise as_lists(settings, tables["items"]) or _named_columns(settings, tables | headless, headless) or errors[-1]


def as_lists(settings: DataSettings, items: Table) -> InputError | None:
    """The advice for interactions whose lines each hold one user and their items."""
    file, lines = settings.interactions, []
    if not isinstance(file, TableFile) or file.format or file.columns:
        return None
    with suppress(InputError), reading(file.path, "interactions"):
        lines = first_lists(existing(file, "interactions"))
    if len(lines) < 3:
        return None
    counted = all(line[0] == str(len(line) - 1) for line in lines)
    listed = [one for line in lines for one in line[1:]]
    # A column of ratings has few values, and they may well be ids of items too.
    places = zip(*(line[1:] for line in lines), strict=False)
    varied = all(len(set(place)) > min(10, len(lines) / 2) for place in places)
    ragged = len({len(line) for line in lines}) > 2
    one_line_each = counted or len({line[0] for line in lines}) == len(lines)
    if not ((ragged or varied) and one_line_each and len(listed) > 1.5 * len(lines)):
        return None
    if not any(np.mean([one in ids for one in listed]) > 0.9 for ids in _item_ids(settings, items).values()):
        return None
    keys = {"format": "lists"} | ({"starts_with": "count"} if counted else {})
    return InputError(
        f"{file.path} has a user's items on each line:{messages.shown(' '.join(line[:40]) for line in lines[:3])}"
        f"To read it so, {messages.paste_table(file, 'interactions', **keys)}"
    )


def _numbered(source: Source, what: str, width: int) -> Table | None:
    """A file without a header, under the names column1, column2 and so on."""
    if isinstance(source, TableFile):
        with suppress(InputError):
            return read_table(source.model_copy(update={"columns": [f"column{at + 1}" for at in range(width)]}), what)
    return None


def _item_ids(settings: DataSettings, items: Table) -> dict[str, set[str]]:
    with suppress(InputError):
        if column := find_items_id(settings, items, settings.item):
            return value_checks.id_sets(items, [column])
    return value_checks.unique_ids(items)


def _with_id_as_header(settings: DataSettings, tables: dict[str, Table]) -> dict[str, Table]:
    """The files whose first row was taken for a header, though one of its cells is an id in the other table."""
    found = {}
    for what, other in (("interactions", "items"), ("items", "interactions")):
        table = tables[what]
        if table.separator and table.file and not table.file.columns and not table.find("item"):
            ids = value_checks.id_sets(tables[other], tables[other].columns).values()
            named_by_id = any(name in some for name in table.columns for some in ids)
            if named_by_id and (numbered := _numbered(getattr(settings, what), what, len(table.columns))):
                found[what] = numbered
    return found


def _named_columns(settings: DataSettings, tables: dict[str, Table], headless: dict[str, Table]) -> InputError | None:
    """The advice for files without a header. It names a column only where the values show its role."""
    if not headless or "interactions" not in tables:
        return None
    interactions, items = tables["interactions"], tables["items"]
    item = interactions.find("item")
    listed = value_checks.id_sets(interactions, [item] if item else interactions.columns)
    join = value_checks.best_join(listed, _item_ids(settings, items))
    of_items = value_checks.id_sets(items, items.columns)
    backwards = value_checks.best_join(of_items, value_checks.unique_ids(interactions))
    if backwards and items.rows > interactions.rows and not (join and len(listed[join[0]]) < interactions.rows):
        return wrong_order(interactions, items)
    told = "".join(f"{table.name} has no header. Its first rows are:{table.head()}" for table in headless.values())
    names = {
        what: join and (_event_names(table, join[0]) if what == "interactions" else _item_names(table, join[1]))
        for what, table in headless.items()
    }
    if not all(names.values()):
        return InputError(
            f"{told}The values do not show which column is which. Add a header, or list all the `columns` in their "
            "order beside the table's `path`. Call the ids user and item, and any others rating, timestamp or genres."
        )
    lines = {
        what: messages.written(getattr(settings, what), columns=[own.get(one, one) for one in headless[what].columns])
        for what, own in sorted(names.items())
        if own
    }
    return InputError(f"{told}Add a header or, if these names from the values are right, {messages.paste(**lines)}")


def _event_names(table: Table, item: str) -> dict[str, str] | None:
    if not (user := value_checks.likely_user(table, item, ())):
        return None
    names = {user: "user", item: "item"}
    for name, holds in (("rating", value_checks.holds_ratings), ("timestamp", value_checks.holds_times)):
        fitting = [column for column in table.columns if column not in names and holds(table, column)]
        names |= {fitting[0]: name} if len(fitting) == 1 else {}
    return names


def _item_names(table: Table, id_column: str) -> dict[str, str]:
    names = {id_column: "item"}
    features = guess_features(table, id_column, None)[0]
    for column in table.columns:
        if column in features and (usual := _NAMES_OF_KINDS.get(features[column].kind)):
            first, later = usual
            names[column] = first if first not in names.values() else f"{later}_in_{column}"
    return names
