"""The rules by which a study reads its log. A model keeps them, to read further events alike."""

from typing import Self

from coldray.data.dataset import Duplicates
from coldray.ingest.data_settings import DataSettings
from coldray.ingest.table_sources import DatabaseTable, StoredTable, TableFile
from coldray.utils.base_settings import Settings


class EventRules(Settings):
    """The keys are those of `data`, with the `time_format` and `decimal` that the log settled.

    `bots` are the users that it set aside, and `file` says how it was written. A model of format 1 has the defaults.
    """

    user: str = "user_id"
    item: str = "item_id"
    weight: str | None = None
    quantity: str | None = None
    time: str | None = None
    time_format: str | None = None
    min_weight: float | None = None
    keep_users: list[str] | None = None
    duplicates: Duplicates = "max"
    where: dict[str, list[str]] | None = None
    decimal: str | None = None
    bots: list[str] = []
    file: TableFile | None = None
    join: StoredTable | None = None
    join_on: str | dict[str, str] | None = None

    @classmethod
    def of(cls, settings: DataSettings) -> Self:
        """From settings in which every role is filled in."""
        shared = {key: value for key, value in settings if key in cls.model_fields}
        shared["join"] = settings.join if isinstance(settings.join, TableFile | DatabaseTable) else None
        return cls(**shared, file=settings.interactions if isinstance(settings.interactions, TableFile) else None)
