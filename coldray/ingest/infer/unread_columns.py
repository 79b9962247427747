"""Warnings about unread columns of the interactions that may say which rows count, or how much."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from coldray.ingest import messages
from coldray.ingest.data_settings import DataSettings
from coldray.ingest.infer.event_roles import holds_times, levels_of
from coldray.ingest.table.column_names import by_words, is_row_number, word_set, words
from coldray.ingest.table.shapes import comparable, distinct_text
from coldray.ingest.table.table import Table
from coldray.ingest.table.values import as_verdicts

_OUTCOMES = word_set("label target outcome click clicked clicks liked like purchased bought converted feedback read")
_EVENTS = word_set("event action behavior behaviour interaction activity status")
_AMOUNTS = word_set(
    """hours minutes seconds duration dur playtime plays playcount played count counts cnt listens views watched watch
    dwell progress pct percent ratio score strength confidence frequency times rating ratings stars"""
)
_BUYING = word_set("purchase purchased purchases buy bought order ordered orders transaction sale sold paid")
_LOOKING = word_set("view viewed views pv pageview click clicked clicks impression cart carts addtocart play skip")
_UNDONE = word_set("cancel cancelled canceled return returned refund refunded failed not no view")
_REGRETS = word_set("disliked dislike down downvoted negative skipped hidden returned refunded cancelled canceled")
_MOST_EVENT_KINDS = 30


def unread_columns(table: Table, settings: DataSettings, roles: dict[str, str | None]) -> Iterator[str]:
    """A warning for each column that may say which rows are interactions, or how strong they are."""
    read = {*roles.values(), *(table.named(name, "where") for name in settings.where or ())}
    unweighed = "weight" not in settings.model_fields_set
    for column in [one for one in table.columns if one not in read and not is_row_number(one)][:100]:
        name = set(words(column)) - {"is", "has", "was"}
        if name & {"id", "text"} or table.rows < 2 or not len(sample := table.sample(column)):
            continue
        kinds = sample.unique().to_pylist()
        is_outcome = name and name <= _OUTCOMES | _EVENTS and {comparable(kind) for kind in kinds} <= {0, 1}
        said = {word for kind in kinds[:_MOST_EVENT_KINDS] for word in words(kind)}
        by_values = max(map(len, kinds)) < 40 and len(said & (_BUYING | _LOOKING)) > 1
        by_name = name & {*_EVENTS, "type"} and name <= _EVENTS | {"type", "name", "kind", "order"}
        if name & _REGRETS and (verdicts := as_verdicts(sample)) is not None and verdicts.any():
            others = [kind for kind in distinct_text(table, column)[1] if as_verdicts(pa.array([kind])) != 1]
            yield (
                f"{table.name}: column {column!r} is not read, so the rows that it marks count as likes. To leave them "
                f"out, {messages.paste(where=(settings.where or {}) | {column: others})}"
            )
        elif (is_outcome and unweighed) or (len(kinds) <= _MOST_EVENT_KINDS and (by_name or by_values)):
            yield from _mixed_events(table, column, settings.where or {})
        elif unweighed and not roles["weight"] and _is_amount(table, column, name):
            yield (
                f"{table.name}: column {column!r} is not read, so every row weighs 1. To weigh rows by it, and drop "
                f"its zeros, {messages.paste(weight=column)}"
            )


def _is_amount(table: Table, column: str, name: set[str]) -> bool:
    named = name & _AMOUNTS or name <= _OUTCOMES or by_words("weight", [column]) or name >= {"play", "time"}
    return bool(named) and len(levels_of(table, column)) > 1 and not holds_times(table, column)


def _mixed_events(table: Table, column: str, where: dict[str, list[str]]) -> Iterator[str]:
    codes, found = distinct_text(table, column)
    counts = dict(sorted(zip(found, np.bincount(codes), strict=True), key=lambda pair: -pair[1]))
    if len(counts) > 1 or comparable(found[0]) == 0:
        mixed = messages.some(f"{kind or 'empty'} ({count:,})" for kind, count in counts.items())
        mend = "To keep only some, list them under `where` and this column's name."
        buying = [kind for kind in counts if _BUYING & set(words(kind)) and not _UNDONE & set(words(kind))]
        if positive := buying or [kind for kind in counts if comparable(kind) == 1 and len(counts) <= 3]:
            mend = f"To keep only {messages.some(positive)}, {messages.paste(where=where | {column: positive})}"
        yield f"{table.name}: column {column!r} is not read, so all of these count alike: {mixed}. {mend}"
