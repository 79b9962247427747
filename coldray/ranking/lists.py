"""The whole list: warm and new items merged under a policy, and what it earns over all orders of tied candidates."""

from dataclasses import dataclass

import numpy as np

from coldray.metrics.places import rank_sums
from coldray.ranking.top_places import TopPlaces
from coldray.utils.jit import njit

NONE, RAW, BLEND, CEILING = "none", "raw", "blend", "ceiling"
SLOTS = "slots="
SCOPES = ("all", "new", "old")
_OLD, _NEW = 0, 1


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


def with_slots(old: TopPlaces, new: TopPlaces, slots: int) -> Lists:
    """The best k - slots warm items, then the best new ones. More warm items fill what new ones cannot."""
    return by_priority(old, new, *slot_priorities(old.scores.shape[1], slots))


def slot_priorities(k: int, slots: int) -> tuple[np.ndarray, np.ndarray]:
    places = np.arange(k)
    return np.where(places < k - slots, 2, 0), np.where(places < slots, 1, -np.inf)


def by_priority(old: TopPlaces, new: TopPlaces, of_old: np.ndarray, of_new: np.ndarray) -> Lists:
    """Merged by a priority for each place, which never rises down a side. Warm items win a tie, and -inf stays out."""
    return _merged(old, new, np.where(old.filled, of_old, -np.inf), np.where(new.filled, of_new, -np.inf), pooled=False)


def by_score(old: TopPlaces, new: TopPlaces) -> Lists:
    """Merged by raw score. Warm and new items of one score fall in a random order, like any tie."""
    return _merged(old, new, old.scores, new.scores, pooled=True)


def _merged(old: TopPlaces, new: TopPlaces, of_old: np.ndarray, of_new: np.ndarray, *, pooled: bool) -> Lists:
    users, k = old.scores.shape
    lists = Lists(k, np.zeros((users, 2)), np.zeros((users, 2)), np.zeros(users), np.zeros(users))
    sides = np.stack([old.tied, new.tied]), np.stack([old.labelled, new.labelled])
    priorities, scores = np.stack([of_old, of_new], dtype=np.float64), np.array(new.scores)
    _merge(priorities, *sides, scores, pooled, lists.hits, lists.gains, lists.new_places, lists.reached)
    return lists


@njit(cache=True, nogil=True, error_model="numpy")
def _merge(
    priorities: np.ndarray,
    tied: np.ndarray,
    labelled: np.ndarray,
    new_scores: np.ndarray,
    pooled: bool,
    hits: np.ndarray,
    gains: np.ndarray,
    new_places: np.ndarray,
    reached: np.ndarray,
) -> None:
    """The first three arrays are (sides, users, k). Each step draws places from one tie, without replacement."""
    k = priorities.shape[2]
    for user in range(priorities.shape[1]):
        i = j = drawn = 0
        missed = 1.0
        while i + j < k and max(priorities[_OLD, user, i], priorities[_NEW, user, j]) > -np.inf:
            of_old, of_new = priorities[_OLD, user, i], priorities[_NEW, user, j]
            from_old, from_new = of_old >= of_new, of_new > of_old or (pooled and of_new == of_old)
            olds, news = tied[_OLD, user, i] * from_old, tied[_NEW, user, j] * from_new
            old_labels, new_labels = labelled[_OLD, user, i] * from_old, labelled[_NEW, user, j] * from_new
            size, both = olds + news, from_old and from_new
            if from_new and (j == 0 or new_scores[user, j] != new_scores[user, j - 1]):
                drawn = 0
            for place in range(i + j, min(i + j + size, k) if both else i + j + 1):
                discount = 1 / np.log2(place + 2)
                hits[user, _OLD] += old_labels / size
                hits[user, _NEW] += new_labels / size
                gains[user, _OLD] += discount * old_labels / size
                gains[user, _NEW] += discount * new_labels / size
                new_places[user] += news / size
                if from_new:
                    missed *= max(size - new_labels - drawn, 0) / (size - drawn)
                    drawn += 1
            i += olds if both else from_old
            j += news if both else from_new
        reached[user] = 1 - missed
