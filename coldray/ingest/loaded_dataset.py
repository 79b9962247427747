"""A dataset, with the record of how it was read."""

from dataclasses import dataclass, field

import pyarrow as pa

from coldray.data.dataset import Dataset
from coldray.ingest.data_settings import DataSettings, FeatureSettings


@dataclass(frozen=True)
class RowCount:
    """A table's rows: how many came in, how many went for each reason, and so how many are used."""

    read: int
    gone: dict[str, int]

    @property
    def used(self) -> int:
        return self.read - sum(self.gone.values())


@dataclass(frozen=True)
class Reading:
    """The report of what reading did, for the user to check. Keys are phrases that are shown as they are."""

    counts: dict[str, int]
    dropped: dict[str, int]
    guessed: dict[str, str]
    warnings: list[str]
    rows: dict[str, RowCount] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class LoadedDataset(Dataset):
    """A dataset as it was read. `settings` has every guess filled in, and `category_settings` those of `categories`.

    `titles` has what a person would call each item, if the items table has such a column.
    """

    settings: DataSettings
    reading: Reading
    category_settings: FeatureSettings | None = None
    titles: pa.Array | pa.ChunkedArray | None = None
