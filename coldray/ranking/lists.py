"""The whole list: warm and new items merged under a policy, and what it earns over all orders of tied candidates."""

from dataclasses import dataclass

import numpy as np

from coldray.metrics.places import rank_sums
from coldray.ranking.top_places import TopPlaces
from coldray.utils.jit import njit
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


@dataclass(frozen=True, eq=False)
class Lists:
    """Expectations for each user's list of `k` places. `hits` and `gains`, their discounted sum, are (users, 2): of
    warm labels and of new ones. `reached` is the chance of at least one new label.
    """

    k: int
    hits: np.ndarray
    gains: np.ndarray
    new_places: np.ndarray
    reached: np.ndarray

    def values(self, relevant: np.ndarray) -> np.ndarray:
        """(users, SCOPES, list_metrics), given `labels_by_scope`. It is 0 where a user has no label in a scope."""
        hits, gains = labels_by_scope(*self.hits.T), labels_by_scope(*self.gains.T)
        relevant = np.maximum(relevant, 1)
        return np.stack([gains / ideal_gains(relevant, self.k), hits / relevant, hits / self.k], axis=-1)


def labels_by_scope(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """From each user's count on either side, to (users, SCOPES)."""
    return np.column_stack([old + new, new, old])


def ideal_gains(relevant: np.ndarray, k: int) -> np.ndarray:
    """The discounted hits of a list that starts with all of so many labels."""
    return rank_sums(k).discounts[np.minimum(relevant, k)]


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


def slot_priorities(k: int, slots: int) -> Priorities:
    """The best k - slots warm items come first, then the best new ones. More warm items fill what new ones cannot."""
    places = np.arange(k)
    return np.where(places < k - slots, 2.0, 0.0), np.where(places < slots, 1.0, -np.inf)


def with_slots(old: TopPlaces, new: TopPlaces, slots: int) -> Lists:
    """The lists that keep so many slots for new items."""
    return by_priority(old, new, *slot_priorities(old.scores.shape[1], slots))


def by_priority(old: TopPlaces, new: TopPlaces, of_old: np.ndarray, of_new: np.ndarray) -> Lists:
    """The lists that are merged by a priority for each place, which never rises down a side."""
    return _expected(old, new, (of_old, of_new), pooled=False)


def by_score(old: TopPlaces, new: TopPlaces) -> Lists:
    """The lists that are merged by raw score. Warm and new items of one score are pooled into one tie."""
    return _expected(old, new, (old.scores, new.scores), pooled=True)


def _expected(old: TopPlaces, new: TopPlaces, priorities: Priorities, *, pooled: bool) -> Lists:
    order = merge(old.scores, new.scores, priorities)
    sides = np.stack([old.scores, new.scores]), np.stack([old.tied, new.tied]), np.stack([old.labelled, new.labelled])
    return Lists(order.shape[1], *_expectations(order, *sides, pooled))


@njit(cache=True, nogil=True, error_model="numpy")
def _expectations(
    order: np.ndarray, scores: np.ndarray, tied: np.ndarray, labelled: np.ndarray, pooled: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The arrays of `Lists`, from those of `TopPlaces` as (sides, users, k). A place draws from its tie at random."""
    users, k = order.shape
    hits, gains, new_places, missed = np.zeros((users, 2)), np.zeros((users, 2)), np.zeros(users), np.ones(users)
    discounts, sizes, labels = 1 / np.log2(np.arange(2, k + 2)), np.zeros(2), np.zeros(2)
    for user in range(users):
        # `drawn` counts the places that the tie of new items at `level` has filled, since no item is drawn twice.
        level, drawn = np.inf, 0
        for place in range(k):
            if order[user, place] < 0:
                break
            own = _OLD if order[user, place] < k else _NEW
            score = scores[own, user, order[user, place] - own * k]
            for side in (_OLD, _NEW):
                rank = order[user, place] - own * k if side == own else 0
                while pooled and rank < k - 1 and scores[side, user, rank] > score:
                    rank += 1
                is_in_tie = side == own or (pooled and scores[side, user, rank] == score)
                sizes[side], labels[side] = (
                    (tied[side, user, rank], labelled[side, user, rank]) if is_in_tie else (0, 0)
                )
            size = sizes[_OLD] + sizes[_NEW]
            for side in (_OLD, _NEW):
                hits[user, side] += labels[side] / size
                gains[user, side] += discounts[place] * labels[side] / size
            if sizes[_NEW]:
                new_places[user] += sizes[_NEW] / size
                level, drawn = score, drawn + 1 if score == level else 0
                missed[user] *= max(size - labels[_NEW] - drawn, 0) / (size - drawn)
    return hits, gains, new_places, 1 - missed
