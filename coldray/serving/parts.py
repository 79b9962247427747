"""All that it takes to go from a table of new items to their scores."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from coldray.core.content import Content
from coldray.core.fitting import ITEMS_AT_ONCE
from coldray.core.scores import Scores, as_scores, of_users
from coldray.core.training import Transfer
from coldray.data.dataset import Catalogue, is_present
from coldray.data.encoders import NARROW_WIDTH, Encoders, Labels, labels_of
from coldray.errors import InputError
from coldray.ingest.io.reader import read_table
from coldray.ingest.loaded_dataset import LoadedDataset
from coldray.ingest.new_items import ItemSettings
from coldray.methods.baselines import Noise
from coldray.serving.live_lists import LiveLists
from coldray.serving.migrations.format_1_lists import FrozenLists
from coldray.storage.locations import split_query
from coldray.utils.immutable import read_only
from coldray.utils.phrases import plural

# Some of the new items, by their places, and their scores.
Part = tuple[np.ndarray, Scores]


@dataclass(frozen=True, eq=False)
class Parts:
    """`reading` is an `ItemSettings` as plain data. `usual` names the features that most items had.

    `warm_ids` are those of the items that had interactions.
    """

    reading: dict[str, Any]
    usual: tuple[str, ...]
    user_ids: np.ndarray
    warm_ids: np.ndarray
    encoders: Encoders
    transfer: Transfer
    lister: LiveLists | FrozenLists | None = None

    @classmethod
    def of(cls, dataset: LoadedDataset, encoders: Encoders, transfer: Transfer, lister: LiveLists | None) -> Self:
        reading = ItemSettings.of(dataset).model_dump(mode="json")
        if file := reading["file"]:
            # A model is handed on, and a URI's query can hold a key.
            file["path"] = split_query(file["path"])[0]
        return cls(
            reading=reading,
            usual=tuple(feature.name for feature in dataset.features if is_present(feature).mean() > 0.5),
            user_ids=dataset.user_ids,
            warm_ids=dataset.item_ids[dataset.used],
            encoders=encoders,
            transfer=transfer,
            lister=lister,
        )

    @cached_property
    def settings(self) -> ItemSettings:
        return ItemSettings(**self.reading)

    @cached_property
    def _users(self) -> pd.Index:
        return pd.Index(self.user_ids, object)

    @cached_property
    def _warm(self) -> pd.Index:
        return pd.Index(self.warm_ids, object)

    def rows_of(self, users: Any) -> np.ndarray:
        """The ascending places of some users, given by their ids, or of all."""
        if users is None:
            return np.arange(len(self.user_ids))
        given = [users] if np.ndim(users) == 0 and not isinstance(users, set | frozenset) else list(users)
        if not given:
            raise InputError("The list of users is empty. Leave it out to get all users.")
        ids = pd.DataFrame({"users": pd.Series(given)})
        codes, distinct = read_table(ids, "users").ids("users")
        places = self._users.get_indexer(pd.Index(distinct, object))
        if unknown := [*distinct[places < 0], *[""] * (codes < 0).any().item()]:
            raise InputError(
                f"The model does not know {plural(len(unknown), 'user')}, such as {unknown[0]!r}. It knows those who "
                f"had an interaction when it was fitted, such as {self.user_ids[0]!r}. To add others, fit it again."
            )
        return np.sort(places)

    def is_warm(self, new: Catalogue) -> np.ndarray:
        return self._warm.get_indexer(pd.Index(new.item_ids, object)) >= 0

    def doubts(self, new: Catalogue) -> Iterator[str]:
        """Where the content of new items is unlike what was learnt from."""
        for encoder, feature in zip(self.encoders.features, new.features, strict=True):
            if feature.name in self.usual and not is_present(feature).any():
                yield (
                    f"No new item has the feature {feature.name!r}, so they will be ranked less well than the "
                    "study's were."
                )
            # Among many labels, such as authors, an unseen one is the rule.
            if isinstance(encoder.columns, Labels) and len(known := encoder.columns.vocabulary.places) <= NARROW_WIDTH:
                labels = {label for row in labels_of(feature.values) for label in row}
                if unseen := sorted(labels - known.keys()):
                    yield (
                        f"The feature {feature.name!r} has {plural(len(unseen), 'label')} that no warm item had, such "
                        f"as {unseen[0]!r}. Such a label counts for nothing."
                    )

    def scored(self, content: Content, users: np.ndarray, *, alike_together: bool = False) -> Iterator[Part]:
        """Scores for some ascending users, a bounded number of items at a time.

        Items are in order, unless those that are `alike_together` share a part, so that they tie to the last bit.
        """
        for items in self._batches(content, alike_together):
            some = read_only(content if len(items) == len(content) else content.take(items))
            yield items, of_users(as_scores(self.transfer(some), (len(self.user_ids), len(items)), "the method"), users)

    def _batches(self, content: Content, alike_together: bool) -> list[np.ndarray]:
        # Noise draws an item's scores by its place in the call, so it takes all items at once.
        if (count := len(content)) <= ITEMS_AT_ONCE or isinstance(self.transfer, Noise):
            return [np.arange(count)]
        place = content.distinct()[1] if alike_together else np.arange(count)
        order = np.argsort(place, kind="stable")
        return np.split(order, np.searchsorted(place[order], np.arange(ITEMS_AT_ONCE, place.max() + 1, ITEMS_AT_ONCE)))
