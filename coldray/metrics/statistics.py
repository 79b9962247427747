"""From a method's scores of the test items to the numbers that a cell keeps."""

from functools import partial

import numpy as np
from scipy import sparse

from coldray.core.scores import Gathered, Scores, same_for_all
from coldray.metrics.evaluation import Ranked, Truth, rank_candidates
from coldray.metrics.metric import Metric
from coldray.metrics.spec import MetricSpec
from coldray.metrics.split_metrics import SplitMetric
from coldray.metrics.sums import Sums, ratio

# Arrays by the names, and with the axes, of `MetricSpec.statistics`.
Statistics = dict[str, np.ndarray]


def stratified_truth(
    labels: sparse.csr_array, user_groups: np.ndarray, item_groups: np.ndarray, stratum: np.ndarray, spec: MetricSpec
) -> Truth:
    """The truth about candidates of these strata."""
    tested = np.bincount(stratum, minlength=len(spec.sizes))
    negative_weights = spec.sizes[stratum] / tested[stratum] if spec.weigh_rivals else None
    partitions = tuple(parts[stratum] for parts in spec.partitions)
    return Truth(labels, user_groups, partitions, item_groups, negative_weights, len(spec.group_names()))


def random_order(
    truth: Truth, stratum: np.ndarray, spec: MetricSpec, masked: sparse.csr_array | None = None
) -> Statistics:
    """A constant score ties everything, so it earns exactly the expectation of a random order."""
    users, candidates = truth.labels.shape
    constant = Gathered(same_for_all(users, np.zeros(1)), np.zeros(candidates, np.int64))
    ranked = rank_candidates(constant, Truth(truth.labels, partitions=truth.partitions), spec.metrics, masked=masked)
    items, member = _item_sums(ranked), spec.membership[:, stratum]
    return {
        "random_value": np.concatenate([ranked.whole.user_means(), items.sum(axis=0).means]),
        "part_random_value": np.hstack([_part_sums(ranked, spec).sum(axis=1).means, items.apply(member.dot).means]),
    }


def measure(
    scores: Scores, truth: Truth, stratum: np.ndarray, spec: MetricSpec, masked: sparse.csr_array | None = None
) -> Statistics:
    """Rank the candidates for every user, and reduce the ranks to what the reducer needs."""
    return statistics_of(rank_candidates(scores, truth, spec.metrics, masked=masked, exposed=spec.ks), stratum, spec)


def statistics_of(ranked: Ranked, stratum: np.ndarray, spec: MetricSpec) -> Statistics:
    """What the reducer needs of a ranking."""

    def by_stratum(values: np.ndarray) -> np.ndarray:
        return _sum_by(stratum, values, len(spec.sizes))

    items, parts = _item_sums(ranked), _part_sums(ranked, spec)
    strata = items.apply(by_stratum)
    of_split = [metric.of_split(ranked) for metric in spec.metrics if isinstance(metric, SplitMetric)]
    exposure = np.array(list(ranked.exposure.values()))
    slot_shares = spec.membership @ by_stratum(exposure.T) / exposure.sum(axis=1)
    positives = np.bincount(ranked.truth.labels.indices, minlength=len(stratum))
    by_user, by_item = spec.of_unit("user"), spec.of_unit("item")
    return {
        "value": np.concatenate([ranked.whole.user_means(), strata.sum(axis=0).means, of_split]),
        "held_out_variance": _held_out_variance(ranked, stratum, spec.weights),
        "part_value": np.hstack([parts.sum(axis=1).means, slot_shares]),
        "stratum_size": by_stratum(np.column_stack([np.ones(len(stratum)), positives])),
        "stratum_square": by_stratum(items.totals**2),
        **totals_and_counts("group", _grown(ranked.whole.users, 1, spec)[0], by_user),
        **totals_and_counts("part_group", parts.apply(partial(spec.by_fewer_groups, axis=1)), by_user),
        **totals_and_counts("stratum", strata, by_item),
    }


def totals_and_counts(name: str, sums: Sums, metrics: list[Metric]) -> Statistics:
    """Sums as a cell keeps them. Metrics that are means among the same users or items share one count."""
    column_of = {metric.among: place for place, metric in enumerate(metrics)}
    return {f"{name}_total": sums.totals, f"{name}_count": sums.counts[..., list(column_of.values())]}


def _part_sums(ranked: Ranked, spec: MetricSpec) -> Sums:
    """(parts, user groups, metrics)."""
    pairs = zip(ranked.partitions, spec.partitions, strict=True)
    grown = [_grown(tally.users, parts.max() + 1, spec) for tally, parts in pairs]
    return Sums(np.concatenate([sums.totals for sums in grown]), np.concatenate([sums.counts for sums in grown]))


def _item_sums(ranked: Ranked) -> Sums:
    """Sums in which each item counts once, however many users it has."""
    items = ranked.whole.items
    return Sums(np.nan_to_num(items.means), (items.counts > 0).astype(np.float64))


def _held_out_variance(ranked: Ranked, stratum: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The jackknife over item groups, of the user metrics and of the weighted item metrics."""
    by_item = ranked.whole.item_means()
    if not ranked.without:
        return np.full(len(ranked.whole.user_means()) + by_item.shape[1], np.nan)
    without = np.stack([tally.item_means() for tally in ranked.without], axis=1)
    estimates = [
        np.array([tally.user_means() for tally in ranked.without]),
        _shifts(by_item, without, stratum, weights),
    ]
    return (len(ranked.without) - 1) * np.hstack(estimates).var(axis=0)


def _shifts(by_item: np.ndarray, without: np.ndarray, stratum: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """How far Σ w_h R_h moves when each group is dropped: as items, and as the others' negatives.

    `by_item` is (items, metrics), `without` (items, groups, metrics), and the result (groups, metrics).
    """

    def stratum_means(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        known = ~np.isnan(values)
        count = _sum_by(stratum, known, len(weights))
        return ratio(_sum_by(stratum, np.where(known, values, 0), len(weights)), count), count

    whole, count = stratum_means(by_item[:, None])
    kept = stratum_means(np.where(np.isnan(without), np.nan, by_item[:, None]))[0]
    as_negatives = stratum_means(without)[0] - kept
    observed = weights[:, None, None] * (count > 0)
    # A stratum with fewer items than groups loses more than its share when one of them goes.
    groups = without.shape[1]
    damping = np.sqrt((1 - 1 / np.clip(count, 1, groups)) / (1 - 1 / groups))
    return ratio(np.nansum(observed * (damping * (kept - whole) + as_negatives), axis=0), observed.sum(axis=0))


def _sum_by(label: np.ndarray, values: np.ndarray, labels: int) -> np.ndarray:
    width = values[0].size
    flat = (label[:, None] * width + np.arange(width)).ravel()
    return np.bincount(flat, values.ravel(), labels * width).reshape(labels, *values.shape[1:])


def _grown(sums: Sums, parts: int, spec: MetricSpec) -> Sums:
    """The sums, with zeros for the last parts and user groups if this split has none of them."""
    held_parts, held_groups, metrics = sums.totals.shape
    grown = Sums(*np.zeros((2, parts, len(spec.group_names()), metrics)))
    grown.totals[:held_parts, :held_groups], grown.counts[:held_parts, :held_groups] = sums.totals, sums.counts
    return grown
