"""From a study's `data` section to a dataset."""

import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from coldray.data.dataset import DAY, NO_TIME, Catalogue, Feature, is_present
from coldray.errors import InputError
from coldray.ingest.embedding.texts import Tell, silent
from coldray.ingest.events import read_events
from coldray.ingest.guessing import guess_features
from coldray.ingest.ingested import Ingested, Reading
from coldray.ingest.items import category_settings, complete_feature, one_row_per_item, read_catalogue, read_groups
from coldray.ingest.names import SPELLINGS, is_row_number, words
from coldray.ingest.reading import read_table
from coldray.ingest.settings import DataSettings, FeatureSettings, GroupSettings, TableFile
from coldray.ingest.tables import Table
from coldray.limits import check_limit

_ITEMS_ID = (*SPELLINGS["item"], *SPELLINGS["id"])
_OUTCOMES = frozenset(
    """label target outcome click clicked clicks liked purchased converted stars score feedback
    event action behavior behaviour""".split()  # noqa: SIM905
)
_TOTALS = frozenset(("Total", "TOTAL", "Totals", "Grand Total", "Sum"))


def load_dataset(
    settings: DataSettings,
    *,
    need_time: bool | str,
    want_time: bool = False,
    group: GroupSettings | None = None,
    tell: Tell = silent,
) -> Ingested:
    """Read and join both tables, guessing what `settings` leaves out.

    Times are read where they are needed, or wanted and present. As text, `need_time` says what needs them.
    """
    need_time = "`duplicates: last`" if settings.duplicates == "last" else need_time
    items = read_table(settings.items, "items")
    interactions = read_table(settings.interactions, "interactions")
    columns = _choose_columns(settings, interactions, items)
    _check_columns(columns, settings, interactions, need_time)
    timed = bool(columns["time"] and (need_time or want_time))
    guessed = {key: name for key, name in columns.items() if name and key not in settings.model_fields_set}
    if "category" in guessed and not any(items.text(guessed["category"])):
        columns["category"] = None
        del guessed["category"]
    if columns["items_id"] == columns["item"]:
        guessed.pop("items_id", None)
    counts = {"interaction rows": interactions.rows, "item rows": items.rows}
    warnings = interactions.notes + items.notes

    id_column = str(columns["items_id"])
    items, item_ids, dropped_items = one_row_per_item(items, id_column)
    event_columns = [name for key in ("user", "weight", "quantity", "time") if (name := columns[key])]
    features, unused, left_out = _choose_features(settings, items, id_column, event_columns)
    if "features" not in settings.model_fields_set:
        guessed["features"] = ", ".join(f"{name} ({feature.kind})" for name, feature in features.items())
    if unused:
        guessed["no features"] = ", ".join(unused)
    if "weight" not in settings.model_fields_set:
        warnings += _unread_outcomes(interactions, columns.values())
    category = category_settings(items, columns["category"], features) if columns["category"] else None
    catalogue = read_catalogue(items, item_ids, features, category, settings.time_format, settings.whole_words, tell)
    warnings += left_out + _check_content(catalogue.features, items)

    settings = DataSettings(**{**dict(settings), **columns, "features": features})
    joined = read_events(interactions, settings, item_ids, items.name, timed)
    appeared = joined.first_seen
    if appeared is not None and settings.released:
        released = items.times(settings.released, settings.time_format)
        if len(early := item_ids[(released != NO_TIME) & (appeared != NO_TIME) & (appeared + DAY < released)]):
            warnings.append(
                f"{len(early):,} items, such as {early[0]!r}, have interactions over a day before their "
                f"{settings.released!r}, which still decides whether they are new. If wrong, set `released: null`."
            )
        appeared = np.where(released == NO_TIME, appeared, released)

    warnings += joined.warnings + [
        f"{items.name}: {name!r} is read as an item. If it is a row of totals, remove it."
        for name in sorted(_TOTALS.intersection(item_ids))
    ]
    counts |= {"users": len(joined.user_ids), "items": len(item_ids), "events": len(joined.events.user)}
    dropped = joined.dropped | {reason: count for reason, count in dropped_items.items() if count}
    return Ingested(
        user_ids=joined.user_ids,
        item_ids=item_ids,
        events=joined.events,
        features=catalogue.features,
        categories=catalogue.categories,
        appeared=appeared,
        duplicates=settings.duplicates,
        groups=read_groups(items, item_ids, group.column, group.extract) if group else None,
        settings=settings,
        reading=Reading(counts, dropped, guessed, warnings),
        category_settings=category,
    )


def read_new_items(
    dataset: Ingested, source: str | os.PathLike[str] | TableFile | pd.DataFrame, tell: Tell = silent
) -> Catalogue:
    """Other items, with their content read just as that of `dataset` was."""
    settings = dataset.settings
    if not isinstance(source, TableFile | pd.DataFrame):
        source = _file_like(os.fspath(source), settings.items)
    table = read_table(source, "new items")
    known = [name for name in (settings.items_id, settings.item) if name]
    id_column = table.require([*known, *_ITEMS_ID])
    table, ids, dropped = one_row_per_item(table, id_column)
    if count := dropped["item rows with no id"]:
        raise InputError(f"{table.name}: column {id_column!r} is empty in {count:,} row(s). Give each an id.")
    if dataset.category_settings:
        table.named(str(dataset.category_settings.column), "category")
    new = read_catalogue(
        table, ids, settings.features or {}, dataset.category_settings, settings.time_format, tell=tell
    )
    pairs = zip(new.features, dataset.features, strict=True)
    return replace(new, features=tuple(_as_wide_as(known, feature, table) for feature, known in pairs))


def _choose_columns(settings: DataSettings, interactions: Table, items: Table) -> dict[str, str | None]:
    def choose(key: str, table: Table) -> str | None:
        if key not in settings.model_fields_set:
            return table.find(key)
        return None if getattr(settings, key) is None else table.named(getattr(settings, key), key)

    user = choose("user", interactions) or interactions.require("user", "user")
    item = choose("item", interactions) or _shared_column(interactions, items, user)
    item = item or interactions.require("item", "item")
    if settings.items_id is not None:
        items_id = items.named(settings.items_id, "items_id")
    else:
        items_id = items.find([item, *_ITEMS_ID]) or items.require("item", "items_id")
    is_feature = settings.category in (settings.features or {})
    return {
        "user": user,
        "item": item,
        "items_id": items_id,
        **{key: choose(key, interactions) for key in ("weight", "quantity", "time")},
        "released": choose("released", items),
        "category": settings.category if is_feature else choose("category", items),
    }


def _shared_column(interactions: Table, items: Table, user: str) -> str | None:
    """The one column that both tables have. An `id` in each is more likely to number their own rows."""
    others = (name for name in interactions.columns if name != user and not is_row_number(name))
    shared = [name for name in others if items.find([name]) and name != interactions.find("id")]
    return shared[0] if len(shared) == 1 else None


def _check_columns(columns: dict[str, str | None], settings: DataSettings, table: Table, need_time: bool | str) -> None:
    if columns["user"] == columns["item"]:
        raise InputError(f"{table.name}: `user` and `item` are both column {columns['user']!r}. Change one.")
    among = f"Its columns are {', '.join(table.columns[:30])}."
    if settings.min_weight is not None and not columns["weight"]:
        raise InputError(f"`min_weight` needs a weight column in {table.name}. Name one with `weight`. {among}")
    if need_time and not columns["time"]:
        needs = need_time if isinstance(need_time, str) else "A temporal split"
        raise InputError(f"{needs} needs a time column in {table.name}. Name one with `time`. {among}")


def _unread_outcomes(interactions: Table, read: Collection[str | None]) -> list[str]:
    """In a log of impressions, most rows are no interactions, and only such a column tells."""
    return [
        f"{interactions.name}: column {column!r} is not read, so rows count as interactions whatever it says. If it is "
        "an outcome, name it as `weight`, which drops its zeros, or keep only the rows that count."
        for column in interactions.columns
        if column not in read and set(words(column)) - {"is", "type"} in ({name} for name in _OUTCOMES)
    ]


def _choose_features(
    settings: DataSettings, items: Table, id_column: str, event_columns: list[str]
) -> tuple[dict[str, FeatureSettings], list[str], list[str]]:
    """The features, the columns that were guessed to hold no content, and warnings."""
    if "features" in settings.model_fields_set:
        features, unused, warnings = settings.features or {}, list[str](), list[str]()
        problem = "`features` is empty. List at least one, or remove the key to have them guessed."
    else:
        features, unused, warnings = guess_features(items, id_column, settings.time_format, event_columns)
        passed = f" Ids, links and constant columns are not content: {', '.join(unused)}." if unused else ""
        advice = "Add a column such as a title, tags or a category, or name one under `features`."
        problem = " ".join([f"{items.name} has no usable feature.{passed}", *warnings, advice])
    if not features:
        raise InputError(problem)
    check_limit("features", len(features), items.name)
    return {name: complete_feature(items, name, feature) for name, feature in features.items()}, unused, warnings


def _check_content(features: tuple[Feature, ...], items: Table) -> list[str]:
    warnings = [
        f"{items.name}: feature {feature.name!r} is empty for every item. Check its `column` and `extract`."
        for feature in features
        if not is_present(feature).any()
    ]
    if len(warnings) == len(features):
        raise InputError(f"There is no usable feature. {' '.join(warnings)}")
    return warnings


def _file_like(path: str, items: TableFile | pd.DataFrame) -> TableFile:
    """A file with the suffix of a headerless items file is taken to be laid out like it."""
    if isinstance(items, TableFile) and items.columns:
        suffixes = {PurePosixPath(one.lower().removesuffix(".gz")).suffix for one in (path, items.path)}
        if len(suffixes) == 1:
            return items.model_copy(update={"path": path})
    return TableFile(path=path)


def _as_wide_as(known: Feature, new: Feature, table: Table) -> Feature:
    if new.kind != "vector" or new.values.shape[1] == known.values.shape[1]:
        return new
    if new.values.shape[1]:
        raise InputError(
            f"{table.name}: the vectors of feature {new.name!r} have {new.values.shape[1]} numbers, and "
            f"the study's have {known.values.shape[1]}. Make both with the same model."
        )
    return replace(new, values=np.zeros((table.rows, known.values.shape[1])))
