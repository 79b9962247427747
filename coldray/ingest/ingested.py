"""A dataset, with the record of how it was read."""

from dataclasses import dataclass

from coldray.data.dataset import Dataset
from coldray.ingest.settings import DataSettings, FeatureSettings


@dataclass(frozen=True)
class Reading:
    """What reading did, for the user to check. Keys are phrases that are shown as they are."""

    counts: dict[str, int]
    dropped: dict[str, int]
    guessed: dict[str, str]
    warnings: list[str]


@dataclass(frozen=True, eq=False)
class Ingested(Dataset):
    """`settings` has every guess filled in, and `category_settings` says how `categories` were read."""

    settings: DataSettings
    reading: Reading
    category_settings: FeatureSettings | None = None
