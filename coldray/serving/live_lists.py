"""The rankers that a launch replayed, with the state that its log has led to."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from coldray.core.content import Content
from coldray.core.scores import Scores, as_scores, checked_block, row_blocks
from coldray.core.training import Transfer
from coldray.linalg.top_k import TopK
from coldray.ranking.inventory import Inventory, ItemTimes
from coldray.ranking.lists import BLEND, merged
from coldray.ranking.replay import Replay, Timeline, Visits
from coldray.ranking.state import Feed, LiveState

_VISITS_AT_ONCE = 5_000


@dataclass(frozen=True, eq=False)
class LiveLists:
    """The `inventory` of the items `item_ids`, and the `pairs` that make its state. Users are the model's.

    `new` ranks new items among themselves. Under its `whole_policy`, `whole` ranks all candidates. Under any other,
    the new items that `joining` ranks join the list of the `donor`.
    """

    item_ids: np.ndarray
    inventory: Inventory
    pairs: Feed
    duplicates: str
    has_times: bool
    donor: Scores
    joining: Transfer
    new: Transfer
    whole: Transfer | None
    whole_policy: str

    @property
    def has_blend(self) -> bool:
        return self.whole is not None and self.whole_policy == BLEND

    def lists(
        self, user_ids: np.ndarray, users: np.ndarray, new_ids: np.ndarray, new: Content | None, policy: str, k: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The items in some users' lists just after the log's end, and their scores, both (users, k).

        The candidates are the warm items, and then the `new` ones. Where a list has ended, the score is -inf.
        """
        moment, fitted = int(self.pairs.time[-1]) + 1, self.inventory.fitted
        timeline = self._timeline(user_ids, new_ids[: len(new) if new else 0], new, moment)
        had, inventory = np.diff(timeline.had.indptr), timeline.inventory

        def scores_of(transfer: Transfer, content: Content) -> Scores:
            return as_scores(transfer(content), (len(user_ids), len(content)), "the method")

        whole = scores_of(self.whole, inventory.content) if self.whole and policy == self.whole_policy else None
        joining = scores_of(self.joining, new) if new and whole is None else None
        found = []
        for rows in row_blocks(len(users), 1, _VISITS_AT_ONCE):
            own = users[rows]
            visits = Visits(
                timeline, own, np.full(len(own), moment), had[own], sparse.csr_array((len(own), len(inventory)))
            )
            if whole:
                found.append(_top(visits.facing(), whole, k))
                continue
            (old_items, old), (new_items, young) = (
                _top(visits.facing(0, fitted), self.donor, k),
                _top(visits.facing(fitted), joining, k),
            )
            order = merged(old, young, policy)
            items, scores = (
                np.take_along_axis(np.hstack(both), order, axis=1)
                for both in ((old_items, fitted + new_items), (old, young))
            )
            found.append((np.where(order < 0, 0, items), np.where(order < 0, -np.inf, scores)))
        return np.vstack([items for items, _ in found]), np.vstack([scores for _, scores in found])

    def _timeline(self, user_ids: np.ndarray, new_ids: np.ndarray, new: Content | None, moment: int) -> Timeline:
        """A new item has just been released, unless the fit knew of an earlier release."""
        own, fitted = self.inventory, self.inventory.fitted
        released = ItemTimes.all_at_once(len(new_ids), moment - 1)
        places = pd.Index(self.item_ids, object).get_indexer(pd.Index(new_ids, object))
        released.released[places >= 0] = np.minimum(own.times.appears[places[places >= 0]], moment - 1)
        times = ItemTimes(
            *(np.concatenate([old[:fitted], young]) for old, young in zip(own.times, released, strict=True))
        )
        warm = own.content.take(slice(fitted))
        item_keys = pd.util.hash_array(np.concatenate([self.item_ids[:fitted], new_ids]))
        state = LiveState(pd.util.hash_array(user_ids), item_keys, self.duplicates)
        state.add(self.pairs)
        shape = len(user_ids), len(item_keys)
        had = sparse.csr_array((np.ones(len(self.pairs.user), bool), (self.pairs.user, self.pairs.item)), shape)
        inventory = Inventory(warm.followed_by(new) if new else warm, times, fitted)
        return Timeline(inventory, state, self.pairs.take(slice(0)), 0, np.arange(len(user_ids)), had, self.has_times)


def _top(replay: Replay, fitted: Scores | None, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Each visit's best k candidates and their scores.

    Here ties fall one way, where a study takes their expectation.
    """
    top = TopK(len(replay.visits), len(replay.items), k)
    if fitted:
        scores = replay.scores(fitted)
        for rows in row_blocks(scores.shape[0], 8 * scores.shape[1]):
            top.offer(rows, slice(None), np.where(replay.is_barred(rows), -np.inf, checked_block(scores, rows)))
    return top.best()
