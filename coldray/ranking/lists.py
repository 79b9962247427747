"""The whole list: warm and new items merged under a policy, and what it earns over all orders of tied candidates."""

from typing import NamedTuple

import numpy as np

from coldray.errors import InputError
from coldray.metrics.places import rank_sums
from coldray.ranking.top_places import TopPlaces
from coldray.utils.seeds import stream

NONE, RAW, BLEND, CEILING = "none", "raw", "blend", "ceiling"
SLOTS = "slots="
SCOPES = ("all", "new", "old")
_OLD, _NEW = 0, 1
# A priority for each of the warm side's top k places, and one for each of the new side's: (k,) or (users, k).
Priorities = tuple[np.ndarray, np.ndarray]


def slots_policy(places: int) -> str:
    return f"{SLOTS}{places}"


def list_metrics(k: int) -> list[str]:
    return [f"ndcg@{k}", f"recall@{k}", f"precision@{k}"]


def checked_policy(policy: str, k: int) -> str:
    if (spelled := policy.lower().replace(" ", "")) not in (NONE, RAW, BLEND, *map(slots_policy, range(1, k + 1))):
        raise InputError(f"There is no policy {policy!r}. Choose none, raw, blend, or slots=1 up to slots={k}.")
    return spelled


class Lists(NamedTuple):
    """Expectations for some visits' lists.

    Each label, the warm ones first, has its chance of a place in `hits`, and its discount in `gains`. Each visit has
    its number of `new_places`, and in `reached` the chance of a new label among them. `shown` are the new items listed.
    """

    hits: np.ndarray
    gains: np.ndarray
    new_places: np.ndarray
    reached: np.ndarray
    shown: np.ndarray


class LabelParts:
    """Ways to part the labels of some visits. In a part, a visit counts only if it has a label there, and only those.

    `visits` has each label's visit, and each row of `parts` numbers its part, below `shape[1]`. `groups` has each
    visit's group, below `shape[0]`.
    """

    def __init__(
        self, visits: np.ndarray, parts: np.ndarray, groups: np.ndarray, shape: tuple[int, int], k: int
    ) -> None:
        pairs, self._pair_of, self._relevant = np.unique(
            (visits * shape[1] + parts).ravel(), return_inverse=True, return_counts=True
        )
        self._cell_of = groups[pairs // shape[1]] * shape[1] + pairs % shape[1]
        self._ways, self._shape, self._k = len(parts), shape, k
        self.counts = self._by_cell(np.ones(len(pairs)))

    def totals(self, lists: Lists) -> np.ndarray:
        """The sums over visits of the `list_metrics`, (groups, parts, metrics)."""
        hits, gains = (np.bincount(self._pair_of, np.tile(own, self._ways)) for own in (lists.hits, lists.gains))
        ideal = rank_sums(self._k).discounts[np.minimum(self._relevant, self._k)]
        return np.stack([*map(self._by_cell, (gains / ideal, hits / self._relevant, hits / self._k))], axis=-1)

    def _by_cell(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self._cell_of, values, self._shape[0] * self._shape[1]).reshape(self._shape)


def merge(old: np.ndarray, new: np.ndarray, priorities: Priorities, *, shuffle_ties: bool = False) -> np.ndarray:
    """Decide which side fills each place of each user's list, for a study and for a served model alike.

    `old` and `new` are the scores of each side's top k, (users, k). The result has that shape too. It numbers the warm
    places from 0 and the new ones from k, and is -1 where a list has ended. Places are taken by priority, and one
    whose priority or score is -inf stays out. Warm items win a tie, unless ties are shuffled.
    """
    k = old.shape[1]
    priority = np.hstack([np.where(old > -np.inf, priorities[0], old), np.where(new > -np.inf, priorities[1], new)])
    places = np.argsort(stream("ties").permutation(2 * k)) if shuffle_ties else np.arange(2 * k)
    order = places[np.argsort(-priority.take(places, axis=1), axis=1, kind="stable")[:, :k]]
    return np.where(np.take_along_axis(priority, order, axis=1) > -np.inf, order, -1)


def merged(old: np.ndarray, new: np.ndarray, policy: str) -> np.ndarray:
    """`merge` under a policy: by score for `raw`, and otherwise with the policy's slots.

    With slots, the best warm items come first, then the best new ones. More warm items fill what new ones cannot.
    """
    if policy == RAW:
        return merge(old, new, (old, new), shuffle_ties=True)
    k, slots = old.shape[1], 0 if policy == NONE else int(policy.removeprefix(SLOTS))
    places = np.arange(k)
    return merge(old, new, (np.where(places < k - slots, 2.0, 0.0), np.where(places < slots, 1.0, -np.inf)))


def expected_lists(old: TopPlaces, new: TopPlaces, policy: str) -> Lists:
    """What the lists under a policy earn. A place draws from its tie at random, and `raw` pools both sides' ties."""
    order, k = merged(old.scores, new.scores, policy), old.scores.shape[1]
    is_new, is_filled = order >= k, order >= 0
    scores, tied, items = (
        np.take_along_axis(np.hstack(both), order, axis=1) for both in zip(old[:3], new[:3], strict=True)
    )
    sizes = [np.where(is_filled & own, tied, 0) for own in (~is_new, is_new)]
    if policy == RAW:
        sizes = [np.where(is_filled, _tied_at(side, scores), 0) for side in (old, new)]
    size = np.maximum(sizes[_OLD] + sizes[_NEW], 1)
    in_tie = [
        (scores[side.label_visits] == side.label_scores[:, None]) & (own[side.label_visits] > 0)
        for side, own in zip((old, new), sizes, strict=True)
    ]
    chances = np.vstack([own / size[side.label_visits] for side, own in zip((old, new), in_tie, strict=True)])

    # No item is drawn twice, so a place draws from what the earlier places of its tie have left.
    has_new, labelled = sizes[_NEW] > 0, np.zeros(order.shape)
    np.add.at(labelled, new.label_visits, in_tie[_NEW])
    begins_tie = np.ones(order.shape, bool)
    begins_tie[:, 1:] = (scores[:, 1:] != scores[:, :-1]) | ~has_new[:, :-1]
    left = np.maximum(size - (np.arange(k) - np.maximum.accumulate(begins_tie * np.arange(k), axis=1)), 1)
    missed = np.prod(np.maximum(left - labelled, 0) / left, axis=1, where=has_new)
    gains = chances @ np.diff(rank_sums(k).discounts)
    return Lists(chances.sum(axis=1), gains, (sizes[_NEW] / size).sum(axis=1), 1 - missed, np.unique(items[is_new]))


def _tied_at(side: TopPlaces, scores: np.ndarray) -> np.ndarray:
    """The size of a side's tie at each of some scores, (visits, k), and 0 where it has none."""
    sizes = np.zeros(scores.shape, side.tied.dtype)
    for place in range(side.scores.shape[1]):
        np.copyto(sizes, side.tied[:, [place]], where=scores == side.scores[:, [place]])
    return sizes
