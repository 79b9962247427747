"""All that it takes to go from a table of new items to their scores."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from coldray.core.content import Content
from coldray.core.fitting import ITEMS_AT_ONCE
from coldray.core.scores import Scores, as_fitted, as_scores, of_users
from coldray.core.training import Transfer
from coldray.data.dataset import Catalogue, is_present
from coldray.data.encoders import NARROW_WIDTH, Encoders, Labels, labels_of
from coldray.ingest.event_rules import EventRules
from coldray.ingest.new_items import ItemSettings
from coldray.methods.baselines import Noise
from coldray.metrics.calibration import Calibrator
from coldray.ranking.inventory import ItemTimes
from coldray.ranking.state import Feed
from coldray.serving.migrations.format_1_lists import FrozenLists
from coldray.serving.rankers import Rankers
from coldray.serving.saved_state import SavedState
from coldray.utils.immutable import read_only
from coldray.utils.phrases import plural
from coldray.utils.time_units import NEVER

# Some of the new items, by their places, and their scores.
Part = tuple[np.ndarray, Scores]


@dataclass(frozen=True, eq=False)
class Parts:
    """`reading` is an `ItemSettings` as plain data, and `rules` an `EventRules`. Most items had the `usual` features.

    `warm_ids` are those of the items that had interactions. `transfer` scores items by their content alone, and a
    `calibrator` turns its scores into chances. A model of format 1 lacks the fields after its `rankers`.
    """

    reading: dict[str, Any]
    usual: tuple[str, ...]
    user_ids: np.ndarray
    warm_ids: np.ndarray
    encoders: Encoders
    transfer: Transfer
    rankers: Rankers | FrozenLists | None = None
    state: SavedState | None = None
    rules: dict[str, Any] = field(default_factory=dict)
    calibrator: Calibrator | None = None

    @cached_property
    def settings(self) -> ItemSettings:
        return ItemSettings(**self.reading)

    @cached_property
    def event_rules(self) -> EventRules:
        return EventRules(**self.rules)

    @cached_property
    def served(self) -> tuple[Rankers, SavedState]:
        """The rankers and the state, which a model of format 1 has in another form or not at all."""
        if isinstance(self.rankers, Rankers) and self.state:
            return self.rankers, self.state
        rankers = Rankers(self.transfer, self.transfer, can_fold=False)
        if not isinstance(self.rankers, FrozenLists):
            return rankers, SavedState(ItemTimes.all_at_once(len(self.warm_ids), NEVER))
        had = self.rankers.history.tocoo()
        pairs = Feed(
            had.row.astype(np.int32),
            had.col.astype(np.int32),
            np.zeros(had.nnz, np.int64),
            np.ones(had.nnz, np.float32),
        )
        rankers = replace(rankers, donor=self.rankers.donor, chances=self.rankers.chances())
        return rankers, SavedState(ItemTimes.all_at_once(len(self.warm_ids)), pairs=pairs)

    @cached_property
    def _users(self) -> pd.Index:
        return pd.Index(self.user_ids, object)

    @cached_property
    def _warm(self) -> pd.Index:
        return pd.Index(self.warm_ids, object)

    def rows_of(self, ids: np.ndarray) -> np.ndarray:
        """Each user's row in the fit, or -1."""
        return np.arange(len(ids)) if ids is self.user_ids else self._users.get_indexer(pd.Index(ids, object))

    def is_warm(self, new: Catalogue) -> np.ndarray:
        return self._warm.get_indexer(pd.Index(new.item_ids, object)) >= 0

    def doubts(self, new: Catalogue, content: Content) -> Iterator[str]:
        """Where the content of new items is unlike what was learnt from."""
        tells = []
        for encoder, feature, block in zip(self.encoders.features, new.features, content.blocks, strict=True):
            # A missing number has a column of its own, and an unknown word has none.
            tells.append(is_present(feature) & (abs(block.values).sum(axis=1) > 0))
            # Among many labels, such as authors, an unseen one is the rule.
            is_read = tells[-1] if feature.kind == "text" else is_present(feature)
            if feature.name in self.usual and 2 * (silent := int(np.count_nonzero(~is_read))) >= len(is_read):
                yield (
                    f"The feature {feature.name!r} says nothing of {silent:,} of {plural(len(is_read), 'new item')}: "
                    "it is empty, or has no word that a warm item had. They will be ranked less well than the "
                    "study's were."
                )
            if isinstance(encoder.columns, Labels) and len(known := encoder.columns.vocabulary.places) <= NARROW_WIDTH:
                labels = {label for row in labels_of(feature.values) for label in row}
                if unseen := sorted(labels - known.keys()):
                    yield (
                        f"The feature {feature.name!r} has {plural(len(unseen), 'label')} that no warm item had, such "
                        f"as {unseen[0]!r}. Such a label counts for nothing."
                    )
        if len(blank := new.item_ids[~np.any(tells, axis=0)]):
            found = f"The model knows nothing of {plural(len(blank), 'new item')}, such as {blank[0]!r}"
            why = "each feature is empty, or has only words and labels that no warm item had"
            yield f"{found}: {why}. Such an item's scores say nothing of it."

    def scored(self, content: Content, users: np.ndarray, *, alike_together: bool = False) -> Iterator[Part]:
        """Scores for some rows of the fit, a bounded number of items at a time. The row -1 is the mean of all.

        Items are in order, unless those that are `alike_together` share a part, so that they tie to the last bit.
        """
        for items in self._batches(content, alike_together):
            some = read_only(content if len(items) == len(content) else content.take(items))
            scores = as_scores(self.transfer(some), (len(self.user_ids), len(items)), "the method")
            is_ascending = users[0] >= 0 and (np.diff(users) > 0).all()
            yield items, of_users(scores, users) if is_ascending else as_fitted(scores, users)

    def _batches(self, content: Content, alike_together: bool) -> list[np.ndarray]:
        # Noise draws an item's scores by its place in the call, so it takes all items at once.
        if (count := len(content)) <= ITEMS_AT_ONCE or isinstance(self.transfer, Noise):
            return [np.arange(count)]
        place = content.distinct()[1] if alike_together else np.arange(count)
        order = np.argsort(place, kind="stable")
        return np.split(order, np.searchsorted(place[order], np.arange(ITEMS_AT_ONCE, place.max() + 1, ITEMS_AT_ONCE)))
