"""From a method's scores of the test items to the numbers that a cell keeps."""

from dataclasses import dataclass

import numpy as np

from coldray.core.scores import Gathered, Scores, same_for_all
from coldray.metrics.names import all_metrics, item_metrics, user_metrics
from coldray.metrics.pooled import gini, pooled_auc
from coldray.metrics.ranking import Ranking, Truth, means, rank, ratio
from coldray.splitting.partition import Hidden
from coldray.splitting.population import USER_GROUPS

# Buckets and categories are many, so they keep fewer user groups, in single precision.
PART_USER_GROUPS = 8


@dataclass(frozen=True, eq=False)
class Layout:
    """What is measured. A part is a bucket or a category, buckets first.

    `bucket`, `category`, `sizes` and `weights` have one value per stratum.
    """

    ks: tuple[int, ...]
    bucket: np.ndarray
    category: np.ndarray
    sizes: np.ndarray
    weights: np.ndarray
    has_categories: bool
    weigh_rivals: bool
    auc_pooled: bool
    calibration: tuple[str, ...]

    @property
    def partitions(self) -> tuple[np.ndarray, ...]:
        """Each stratum's bucket and, if there are any, its category."""
        return (self.bucket, self.category) if self.has_categories else (self.bucket,)

    @property
    def membership(self) -> np.ndarray:
        """0/1 of shape (parts, strata)."""
        return np.vstack([np.eye(parts.max() + 1)[:, parts] for parts in self.partitions])

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The shape of each array of a cell. A width of metrics + 2 is that of `ranking.Sums`."""
        users, items = len(user_metrics(self.ks)), len(item_metrics(self.ks))
        parts, strata = self.membership.shape
        return {
            "values": (len(all_metrics(self.ks)),),
            "held_out_variance": (users + items,),
            "group_sums": (USER_GROUPS, users + 2),
            "part_values": (parts, users),
            "part_group_sums": (parts, PART_USER_GROUPS, users + 2),
            "part_slots": (parts, len(self.ks)),
            "stratum_counts": (strata, 2),
            "stratum_sums": (strata, items + 2),
            "stratum_squares": (strata, items),
            "random_values": (1 + parts, users + items),
        }


@dataclass(frozen=True, eq=False)
class Exam:
    """A split's test items, and what a random order earns on them: overall, then by part."""

    hidden: Hidden
    random_values: np.ndarray


def set_exam(hidden: Hidden, layout: Layout) -> Exam:
    """A constant score ties everything, so it earns exactly the expectation of a random order."""
    users, candidates = hidden.labels.shape
    constant = Gathered(same_for_all(users, np.zeros(1)), np.zeros(candidates, np.int64))
    ranking = rank(constant, Truth(hidden.labels, partitions=_parts(hidden, layout)), layout.ks)
    by_user = means(np.vstack([ranking.whole.users.sum(axis=1), _part_sums(ranking, layout).sum(axis=1)]))
    member = np.vstack([np.ones(candidates), layout.membership[:, hidden.stratum]])
    return Exam(hidden, np.hstack([by_user, means(member @ _item_sums(ranking))]))


def measure(scores: Scores, exam: Exam, layout: Layout) -> dict[str, np.ndarray]:
    """Rank the test items for the exam's users, and reduce the ranks to `layout.shapes`."""
    hidden, stratum = exam.hidden, exam.hidden.stratum
    tested = np.bincount(stratum, minlength=len(layout.sizes))
    rival_weights = layout.sizes[stratum] / tested[stratum] if layout.weigh_rivals else None
    truth = Truth(hidden.labels, hidden.user_groups, _parts(hidden, layout), hidden.item_groups, rival_weights)
    ranking = rank(scores, truth, layout.ks, expose=True)

    def by_stratum(values: np.ndarray) -> np.ndarray:
        return _sum_by(stratum, values, len(tested))

    item_sums, part_sums = _item_sums(ranking), _part_sums(ranking, layout)
    stratum_sums = by_stratum(item_sums)
    slots = layout.membership @ by_stratum(ranking.exposure.T)
    values = [
        ranking.whole.user_means(),
        means(stratum_sums.sum(axis=0)),
        1 - ranking.unseen.mean(axis=1),
        [gini(shown) for shown in ranking.exposure],
        [pooled_auc(scores, hidden.labels) if layout.auc_pooled else np.nan],
    ]
    folded = part_sums.reshape(len(part_sums), -1, PART_USER_GROUPS, part_sums.shape[2]).sum(axis=1)
    return {
        "values": np.concatenate(values),
        "held_out_variance": _held_out_variance(ranking, stratum, layout.weights),
        "group_sums": _grown(ranking.whole.users, (1, USER_GROUPS))[0],
        "part_values": means(part_sums.sum(axis=1)),
        "part_group_sums": folded.astype(np.float32),
        "part_slots": slots / ranking.exposure.sum(axis=1),
        "stratum_counts": np.column_stack([tested, by_stratum(ranking.whole.items[:, -2:-1])]),
        "stratum_sums": stratum_sums,
        "stratum_squares": by_stratum(item_sums[:, :-2] ** 2),
        "random_values": exam.random_values,
    }


def _parts(hidden: Hidden, layout: Layout) -> tuple[np.ndarray, ...]:
    return tuple(parts[hidden.stratum] for parts in layout.partitions)


def _part_sums(ranking: Ranking, layout: Layout) -> np.ndarray:
    pairs = zip(ranking.partitions, layout.partitions, strict=True)
    return np.concatenate([_grown(sums.users, (parts.max() + 1, USER_GROUPS)) for sums, parts in pairs])


def _item_sums(ranking: Ranking) -> np.ndarray:
    """Sums in which each item counts once, however many users it has."""
    return np.hstack([np.nan_to_num(ranking.whole.item_means()), ranking.whole.items[:, -2:] > 0])


def _held_out_variance(ranking: Ranking, stratum: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The jackknife over item groups, of the user metrics and of the weighted item metrics."""
    by_item = ranking.whole.item_means()
    if not ranking.without:
        return np.full(len(ranking.whole.user_means()) + by_item.shape[1], np.nan)
    without = means(np.stack([sums.items for sums in ranking.without], axis=1))
    estimates = [
        means(np.array([sums.users.sum(axis=(0, 1)) for sums in ranking.without])),
        _shifts(by_item, without, stratum, weights),
    ]
    return (len(ranking.without) - 1) * np.hstack(estimates).var(axis=0)


def _shifts(by_item: np.ndarray, without: np.ndarray, stratum: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """How far Σ w_h R_h moves when each group is dropped: as items, and as the others' rivals.

    `by_item` is (items, metrics), `without` (items, groups, metrics), and the result (groups, metrics).
    """

    def stratum_means(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        known = ~np.isnan(values)
        count = _sum_by(stratum, known, len(weights))
        return ratio(_sum_by(stratum, np.where(known, values, 0), len(weights)), count), count

    whole, count = stratum_means(by_item[:, None])
    kept = stratum_means(np.where(np.isnan(without), np.nan, by_item[:, None]))[0]
    as_rivals = stratum_means(without)[0] - kept
    observed = weights[:, None, None] * (count > 0)
    # A stratum with fewer items than groups loses more than its share when one of them goes.
    groups = without.shape[1]
    damping = np.sqrt((1 - 1 / np.clip(count, 1, groups)) / (1 - 1 / groups))
    return ratio(np.nansum(observed * (damping * (kept - whole) + as_rivals), axis=0), observed.sum(axis=0))


def _sum_by(label: np.ndarray, values: np.ndarray, labels: int) -> np.ndarray:
    width = values[0].size
    flat = (label[:, None] * width + np.arange(width)).ravel()
    return np.bincount(flat, values.ravel(), labels * width).reshape(labels, *values.shape[1:])


def _grown(sums: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The sums, with zeros for the last parts and user groups if this split has none of them."""
    grown = np.zeros((*shape, sums.shape[2]))
    grown[: sums.shape[0], : sums.shape[1]] = sums
    return grown
