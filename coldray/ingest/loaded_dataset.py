"""A dataset, with the record of how it was read."""

from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa

from coldray.data.dataset import Dataset
from coldray.ingest.data_settings import DataSettings, FeatureSettings
from coldray.ingest.event_rules import EventRules


class ColumnRole(NamedTuple):
    """A role's column, the reason for it, a few `values` as they were read, and the reason against each rival."""

    role: str
    column: str | None
    why: str
    values: list[str]
    rivals: dict[str, str]


@dataclass(frozen=True)
class Reading:
    """The report of what reading did, for the user to check. Keys are phrases that are shown as they are.

    `gone` has, for each table's rows among the `counts`, how many of them went for each reason. `suspects` has a
    sentence for each feature that is used, though it may come from interactions.
    """

    counts: dict[str, int]
    gone: dict[str, dict[str, int]]
    guessed: dict[str, str]
    warnings: list[str]
    suspects: list[str]
    roles: list[ColumnRole]

    @property
    def dropped(self) -> dict[str, int]:
        return {reason: count for reasons in self.gone.values() for reason, count in reasons.items() if count}


@dataclass(frozen=True, eq=False)
class LoadedDataset(Dataset):
    """A dataset as it was read. `settings` has every guess filled in, and `category_settings` those of `categories`.

    `titles` has what a person would call each item, if the items table has such a column. `rules`, `items_time_format`
    and `items_decimal` hold what the tables settled, which a few further rows might not.
    """

    settings: DataSettings
    reading: Reading
    rules: EventRules
    items_time_format: str | None
    items_decimal: str | None
    category_settings: FeatureSettings | None = None
    titles: pa.Array | pa.ChunkedArray | None = None
