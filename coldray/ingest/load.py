"""The loader that makes a dataset from a study's `data` section."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from coldray.data.dataset import NO_TIME, Feature, is_present
from coldray.data.leak_suspects import leak_suspects
from coldray.errors import InputError
from coldray.ingest import messages
from coldray.ingest.data_settings import DataSettings, FeatureSettings, GroupSettings
from coldray.ingest.embedding.texts import Tell, silent
from coldray.ingest.event_rules import EventRules
from coldray.ingest.infer.event_roles import choose_event_roles, choose_released
from coldray.ingest.infer.feature_kinds import guess_features
from coldray.ingest.infer.id_roles import choose_item, choose_user, order_column
from coldray.ingest.infer.rivals import NAMED, Choice, settled
from coldray.ingest.infer.unread_columns import unread_columns
from coldray.ingest.infer.variants import choose_parent, with_products_cells
from coldray.ingest.interaction_table import Joined, read_events
from coldray.ingest.io.npy import vectors_for
from coldray.ingest.io.reader import read_table
from coldray.ingest.item_table import (
    ItemRows,
    category_settings,
    columns_of,
    complete_feature,
    read_catalogue,
    read_groups,
)
from coldray.ingest.joins import join_advice
from coldray.ingest.joins import joined as joined_table
from coldray.ingest.loaded_dataset import ColumnRole, LoadedDataset, Reading
from coldray.ingest.table.column_names import by_words
from coldray.ingest.table.feature_values import read_dates
from coldray.ingest.table.shapes import chosen_rows, collapsed, exploded
from coldray.ingest.table.table import Table
from coldray.ingest.table.times import settled_format
from coldray.ingest.table.values import Column, decimal_mark
from coldray.limits import check_limit
from coldray.utils.time_units import DAY, iso

Roles = dict[str, str | None]


def load_dataset(
    settings: DataSettings,
    *,
    need_time: bool | str,
    want_time: bool = False,
    group: GroupSettings | None = None,
    until: int | None = None,
    tell: Tell = silent,
) -> LoadedDataset:
    """Read and join both tables, guessing what `settings` leaves out.

    Times are read where they are needed, or wanted and present. As text, `need_time` says what needs them. Rows
    from `until` on are left out.
    """
    need_time = "`duplicates: last`" if settings.duplicates == "last" else need_time
    listed = read_table(settings.items, "items")
    log, choices, settings = _read_log(settings, listed)
    timed = bool(need_time or want_time)
    _check_roles(choices, settings, log, need_time, timed)
    timed &= bool(choices["time"].column)
    interactions = chosen_rows(log, settings.where) if settings.where else log
    choices["parent"] = choose_parent(settings, listed)
    roles = {key: choice.column for key, choice in choices.items()}

    rows, gone = _item_rows(settings, listed, str(roles["items_id"]), roles["parent"])
    items = rows.unique
    rules = EventRules.of(settings.model_copy(update=roles))
    joined = read_events(interactions, rules, rows.ids, items.name, timed, until)
    choices["released"] = choose_released(settings, items, rows.id_column, joined.first_seen)
    roles["released"] = (settled(choices["released"]) if timed else choices["released"]).column
    roles["retired"] = settings.retired and items.named(settings.retired, "retired")
    usual = column if (column := items.find("category")) and any(items.text(column)) else None
    roles["category"] = settings.category if "category" in settings.model_fields_set else usual
    features, unused, left_out = _features(settings, rows, roles)
    if "features" not in settings.model_fields_set:
        # When an item is retired is not known as it arrives.
        features = {name: one for name, one in features.items() if (one.column or name) != roles["retired"]}
    check_limit("features", len(features), items.name)
    # Sums are rounded by the order of their terms, so that order must not be the study's.
    features = {name: complete_feature(items, name, feature) for name, feature in sorted(features.items())}
    if not {"category", "features"} & settings.model_fields_set and not roles["category"]:
        labels = [name for name, feature in features.items() if feature.kind in ("tags", "category")]
        roles["category"] = next(iter(by_words("category", labels)), None)
    if roles["category"] and roles["category"] not in features:
        roles["category"] = items.named(roles["category"], "category")
    category = category_settings(items, roles["category"], features) if roles["category"] else None
    used = columns_of(items, features) + columns_of(items, {"category": category} if category else {})
    dated_by = {key: column for key in ("released", "retired") if timed and (column := roles[key])}
    used += filter(None, [*dated_by.values(), items.called(group.column) if group else None])
    gone = rows.merge(used) | {reason: count for reason, count in gone.items() if count}
    catalogue = read_catalogue(items, rows.ids, features, category, settings.time_format, tell)

    suspects = leak_suspects(catalogue.features, joined.events)
    leaks = {name: one for name, one in suspects.items() if one.is_plain}
    if leaks and "features" not in settings.model_fields_set:
        left_out += [one.left_out for one in leaks.values()]
        features = {name: feature for name, feature in features.items() if name not in leaks}
        if not features:
            raise InputError(f"{items.name} has no usable feature. {' '.join(left_out)}")
        catalogue = replace(catalogue, features=tuple(one for one in catalogue.features if one.name in features))
        if roles["category"] in leaks and "category" not in settings.model_fields_set:
            roles["category"], category, catalogue = None, None, replace(catalogue, categories=None)

    guessed = _guesses(settings, roles, choices, features, unused)
    unread = list(unread_columns(interactions, settings, roles))
    shown = _shown_roles(settings, roles, choices, interactions, items)
    settings = DataSettings(**{**dict(settings), **roles, "features": features})
    dates = {key: read_dates(items, column, settings.time_format) for key, column in dated_by.items()}
    first_rows = _first_rows(joined, dates.get("released"))
    appeared, doubts = _appearances(first_rows, dates.get("released"), rows.ids, settings)
    warnings = [*log.notes, *items.notes, *unread, *left_out, *_check_content(catalogue.features, items), *doubts]
    warnings += [*joined.warnings, *(choice.question for choice in choices.values() if choice.question)]

    used_suspects = [one.flag for name, one in suspects.items() if name in features]
    unchosen = {"malformed rows": log.skipped, "rows that `where` leaves out": log.rows - interactions.rows}
    reasons = {
        "interaction rows": unchosen | joined.dropped,
        "item rows": {"malformed item rows": listed.skipped} | gone,
    }
    counts = {"interaction rows": log.rows + log.skipped, "item rows": listed.rows + listed.skipped}
    counts |= {"users": len(joined.user_ids), "items": len(rows.ids), "events": len(joined.events.user)}
    return LoadedDataset(
        user_ids=joined.user_ids,
        item_ids=rows.ids,
        events=joined.events,
        features=catalogue.features,
        categories=catalogue.categories,
        appeared=appeared,
        first_rows=first_rows,
        undated=joined.undated,
        passed=joined.passed,
        released=dates.get("released"),
        retired=dates.get("retired"),
        duplicates=settings.duplicates,
        groups=read_groups(items, rows.ids, group.column, group.extract) if group else None,
        settings=settings,
        reading=Reading(counts, reasons, guessed, list(dict.fromkeys(warnings)), used_suspects, shown),
        category_settings=category,
        rules=joined.rules,
        items_time_format=settings.time_format or _settled(settled_format, items, features, "date", *dated_by.values()),
        items_decimal=_settled(decimal_mark, items, features, "number"),
        titles=_titles(items, features),
    )


def _settled(
    find: Callable[[Column], str | None], items: Table, features: dict[str, FeatureSettings], kind: str, *more: str
) -> str | None:
    """The first spelling that the features of a kind, or some more columns, show."""
    columns = [*(one.column for one in features.values() if one.kind == kind and one.column and not one.extract), *more]
    return next(filter(None, (find(items.sample(column)) for column in columns)), None)


def _titles(items: Table, features: dict[str, FeatureSettings]) -> Column | None:
    texts = (feature.column for feature in features.values() if feature.kind in ("text", "embedding"))
    column = items.find("title") or next(texts, None)
    return None if column is None else items.cells(column)


def _read_log(settings: DataSettings, items: Table) -> tuple[Table, dict[str, Choice], DataSettings]:
    """The interactions with one item in each row, the roles of their columns, and the settings with the join's key."""
    log = read_table(settings.interactions, "interactions")
    if settings.join is not None:
        log, key = joined_table(log, settings.join, settings.join_on)
        settings = settings.model_copy(update={"join_on": key})
    user = choose_user(settings, log, items)
    item, items_id = choose_item(settings, log, items, str(user.column))
    if user.column == item.column:
        raise InputError(f"{log.name}: `user` and `item` are both column {user.column!r}. Change one.")
    log = exploded(log, str(item.column))
    events = choose_event_roles(settings, log, {"user": str(user.column), "item": str(item.column)})
    return log, {"user": user, "item": item, "items_id": items_id, **events}, settings


def _check_roles(
    choices: dict[str, Choice], settings: DataSettings, log: Table, need_time: bool | str, timed: bool
) -> None:
    for key in ("weight", "quantity", *["time"] * timed):
        settled(choices[key])
    among = f"Its columns are {messages.some(log.columns, 30)}."
    if settings.min_weight is not None and not choices["weight"].column:
        raise InputError(f"`min_weight` needs a weight column in {log.name}. Name one with `weight`. {among}")
    if need_time and not choices["time"].column:
        needs = need_time if isinstance(need_time, str) else "A temporal split"
        mend = f"Name one with `time`. {among}"
        if rivals := choices["time"].rivals:
            mend += "".join(f" {name!r} {flaw}." for name, flaw in rivals.items())
            mend += f" To use it all the same, {messages.paste_one('time', rivals)}"
        elif settings.join is None and (order := order_column(log)):
            mend += f" {join_advice(settings.interactions, order, 'time')}"
        raise InputError(f"{needs} needs a time column in {log.name}. {mend}")


def _item_rows(
    settings: DataSettings, items: Table, id_column: str, parent: str | None
) -> tuple[ItemRows, dict[str, int]]:
    """The items table in its usual shape, with a column for each file of vectors, and the rows that `long` took."""
    items, gone = collapsed(items, id_column, settings.items_shape) if settings.items_shape else (items, {})
    items, gone = with_products_cells(items, parent, id_column) if parent else (items, gone)
    files = {name: feature for name, feature in (settings.features or {}).items() if feature.path}
    vectors = {name: vectors_for(items, id_column, str(feature.path), feature.ids) for name, feature in files.items()}
    return ItemRows.of(items.having(vectors), id_column), gone


def _features(
    settings: DataSettings, rows: ItemRows, roles: Roles
) -> tuple[dict[str, FeatureSettings], list[str], list[str]]:
    """The listed or guessed features, the columns that were guessed to hold no content, and warnings."""
    if "features" in settings.model_fields_set:
        if not settings.features:
            raise InputError("`features` is empty. List at least one, or remove the key to have them guessed.")
        return settings.features, [], []
    event_columns = [column for key in ("user", "weight", "quantity", "time") if (column := roles[key])]
    features, unused, warnings = guess_features(rows.unique, rows.id_column, settings.time_format, event_columns)
    features.pop(roles["parent"] or "", None)
    rows.merge(rows.hidden_by_order())
    if not features:
        passed = f" Ids, links and constant columns are not content: {messages.some(unused)}." if unused else ""
        mend = "Add a column such as a title, tags or a category, or name one, or a .npy file, under `features`."
        raise InputError(" ".join([f"{rows.table.name} has no usable feature.{passed}", *warnings, mend]))
    return features, unused, warnings


def _guesses(
    settings: DataSettings,
    roles: Roles,
    choices: dict[str, Choice],
    features: dict[str, FeatureSettings],
    unused: list[str],
) -> dict:
    guessed = {key: name for key, name in roles.items() if name and key not in settings.model_fields_set}
    if roles["items_id"] == roles["item"]:
        guessed.pop("items_id", None)
    for key, choice in choices.items():
        if rivals := [f"{name}, which {loss}" for name, loss in choice.rivals.items()]:
            guessed[f"not {key}"] = messages.some(rivals, 3, 120)
    if "features" not in settings.model_fields_set:
        guessed["features"] = ", ".join(f"{name} ({feature.kind})" for name, feature in features.items())
    return guessed | ({"no features": messages.some(unused, 30)} if unused else {})


def _shown_roles(
    settings: DataSettings, roles: Roles, choices: dict[str, Choice], log: Table, items: Table
) -> list[ColumnRole]:
    """Each role with a few of its values, as they were read."""
    shown = []
    for key, column in roles.items():
        table = log if key in ("user", "item", "weight", "quantity", "time") else items
        choice = choices.get(key) or Choice(column, NAMED if key in settings.model_fields_set else "its name")
        if column is None or not table.called(column):
            shown += [ColumnRole(key, column, choice.why, [], choice.rivals)] * bool(column or choice.rivals)
            continue
        some = table.take(np.unique(np.linspace(0, table.rows - 1, 12, dtype=np.int64)))
        cells = some.text(column).tolist()
        with suppress(InputError):
            if key in ("time", "released", "retired"):
                layout = settings.time_format or settled_format(table.sample(column))
                cells = [
                    iso(time)[:16].replace("T", " ").removesuffix(" 00:00")
                    for time in some.times(column, layout)
                    if time != NO_TIME
                ]
            elif key in ("weight", "quantity"):
                cells = [f"{number:g}" for number in some.weights(column)]
        shown.append(ColumnRole(key, column, choice.why, list(filter(None, dict.fromkeys(cells)))[:3], choice.rivals))
    return shown


def _first_rows(joined: Joined, released: np.ndarray | None) -> np.ndarray | None:
    """Rows of unknown time date an item only if nothing else does."""
    if (seen := joined.first_seen) is None:
        return None
    is_unknown = (seen == NO_TIME) & (np.bincount(joined.events.item, minlength=len(seen)) > 0)
    return np.where(is_unknown & (released is None or released == NO_TIME), joined.undated, seen)


def _appearances(
    seen: np.ndarray | None, released: np.ndarray | None, ids: np.ndarray, settings: DataSettings
) -> tuple[np.ndarray | None, list[str]]:
    """The time at which each item appeared, and warnings."""
    if seen is None or released is None:
        return seen, []
    dated, warnings = (released != NO_TIME) & (seen != NO_TIME), []
    by_first_rows = f"To date each item by its first interaction instead, {messages.paste(released=None)}"
    if len(early := ids[dated & (seen + DAY < released)]):
        warnings.append(
            f"{len(early):,} items, such as {early[0]!r}, have interactions over a day before their "
            f"{settings.released!r}. A temporal split goes by that date, and a launch by the earlier. {by_first_rows}"
        )
    if 2 * (old := np.count_nonzero(released[dated] < seen[seen != NO_TIME].min() - 365 * DAY)) > dated.sum():
        warnings.append(
            f"By their {settings.released!r}, {old:,} of {dated.sum():,} items were released over a year before the "
            f"log begins, so they are not new at any cutoff. {by_first_rows}"
        )
    return np.where(released == NO_TIME, seen, released), warnings


def _check_content(features: tuple[Feature, ...], items: Table) -> list[str]:
    warnings = [
        f"{items.name}: feature {feature.name!r} is empty for every item. Check its `column` and `extract`."
        for feature in features
        if not is_present(feature).any()
    ]
    if len(warnings) == len(features):
        raise InputError(f"There is no usable feature. {' '.join(warnings)}")
    texts = [is_present(feature) for feature in features if feature.kind == "text"]
    if texts and items.rows > (blank := np.count_nonzero(~np.any(texts, axis=0))) > items.rows / 3:
        warnings.append(
            f"{items.name}: {blank:,} of {items.rows:,} items have no text. If they are variants whose product has it "
            "in its first row, name the column that they share as `parent`."
        )
    return warnings
