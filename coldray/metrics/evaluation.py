"""Runs the rank kernel over lazy scores, block by block, and sums the metrics."""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from coldray.core.scores import Gathered, Scores, checked_block, row_blocks, user_blocks
from coldray.metrics.full_rank import ItemAuc
from coldray.metrics.kernel import ITEM_GROUPS, count_negatives, count_top_negatives
from coldray.metrics.metric import WITH_NEGATIVE, WITH_POSITIVE, HitMetric, Metric, RankingMetric
from coldray.metrics.names import study_metrics
from coldray.metrics.places import Hits, Rankings, find_places, rank_sums
from coldray.metrics.sums import Sums

_BLOCK_BYTES, _POSITIVES_AT_ONCE = 4 * 2**20, 4_096
_COMPLETE = ITEM_GROUPS


@dataclass(frozen=True, eq=False)
class Truth:
    """What scores are measured against. Only `labels`, 0/1 of shape (users, candidates), is required.

    Sums are kept by `user_groups`, of which there are at least `groups`. Each of `partitions` numbers the candidates'
    parts (their buckets, say). Each of `item_groups`, which are below ITEM_GROUPS, is dropped in turn.
    `negative_weights` weigh the negatives of `item_auc`.
    """

    labels: sparse.csr_array
    user_groups: np.ndarray | None = None
    partitions: tuple[np.ndarray, ...] = ()
    item_groups: np.ndarray | None = None
    negative_weights: np.ndarray | None = None
    groups: int = 1

    def of_rows(self, rows: slice) -> "Truth":
        """The truth about some of the users."""
        groups = None if self.user_groups is None else self.user_groups[rows]
        return replace(self, labels=self.labels[rows], user_groups=groups)


@dataclass(frozen=True, eq=False)
class Tally:
    """The sums of the user metrics, (parts, user groups, metrics), and of the item metrics, (candidates, metrics)."""

    users: Sums
    items: Sums

    def user_means(self) -> np.ndarray:
        """Each user metric's mean over all users."""
        return self.users.sum(axis=(0, 1)).means

    def item_means(self) -> np.ndarray:
        """Each candidate's item metrics, NaN for one without a relevant user."""
        return self.items.means

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.users + other.users, self.items + other.items)


@dataclass(frozen=True, eq=False)
class Ranked:
    """What ranking by `scores` gave: over all candidates, by each partition's parts, and without each item group.

    `exposure` and `unseen` are by cutoff. For each candidate they hold the sum over users of its chance p of being
    shown, and the product of 1 - p.
    """

    scores: Scores
    truth: Truth
    masked: sparse.csr_array | None
    whole: Tally
    partitions: list[Tally]
    without: list[Tally]
    exposure: dict[int, np.ndarray]
    unseen: dict[int, np.ndarray]

    def __add__(self, other: "Ranked") -> "Ranked":
        """The sums over both sets of users, with the scores and the truth of the first."""
        return replace(
            self,
            whole=self.whole + other.whole,
            partitions=list(map(operator.add, self.partitions, other.partitions)),
            without=list(map(operator.add, self.without, other.without)),
            exposure={k: own + other.exposure[k] for k, own in self.exposure.items()},
            unseen={k: own * other.unseen[k] for k, own in self.unseen.items()},
        )


def rank_candidates(
    scores: Scores,
    truth: Truth,
    metrics: Sequence[Metric],
    *,
    masked: sparse.csr_array | None = None,
    exposed: Sequence[int] = (),
) -> Ranked:
    """Rank every user's candidates but the `masked`, and sum the user and item metrics, in the order given.

    `masked` need only give a CSR matrix for a slice of rows. No positive may be masked. Exposure is counted at the
    cutoffs `exposed`, which ascend.
    """
    users, candidates = truth.labels.shape
    source, columns = _distinct(scores)
    weights = np.array(() if truth.negative_weights is None else truth.negative_weights, np.float64)
    nothing = sparse.csr_array((users, candidates))
    ks, summing = np.array(exposed, np.int64), _Summing(truth, metrics)
    exposure, unseen = np.zeros((len(ks), candidates)), np.ones((len(ks), candidates))
    item_aucs = np.zeros((2, candidates, ITEM_GROUPS + 1))
    for rows, block in _chunks(source, truth.labels.nnz // users + 1):
        labels = _rows(truth.labels, rows)
        absent = _rows(nothing, rows) if masked is None else _rows(masked[rows], slice(0, len(block)))
        if summing.top_only and not exposed:
            negatives = count_top_negatives(block, columns, *labels, *absent, summing.depth)
        else:
            negatives = count_negatives(
                block, columns, summing.item_groups, weights, *labels, *absent, ks, exposure, unseen, item_aucs
            )
        summing.add(rows, labels, negatives)
    whole, *others = summing.tallies(*item_aucs)
    partitions, without = others[: len(truth.partitions)], others[len(truth.partitions) :]
    by_cutoff = (dict(zip(exposed, values, strict=True)) for values in (exposure, unseen))
    return Ranked(scores, truth, masked, whole, partitions, without, *by_cutoff)


def compile_kernel() -> None:
    """Fill numba's cache, so that workers load the kernel and do not each compile it."""
    rank_candidates(
        Scores.product(np.ones((1, 1)), np.ones((1, 2))), Truth(sparse.csr_array([[1, 0]])), study_metrics([1])
    )


class _Summing:
    """The running sums of every tally: the whole, each partition, then each item group left out."""

    def __init__(self, truth: Truth, metrics: Sequence[Metric]) -> None:
        users, candidates = truth.labels.shape
        one_part = np.zeros(candidates, np.int64)
        self.item_groups = np.array(one_part if truth.item_groups is None else truth.item_groups, np.uint32)
        self._user_groups = np.array(np.zeros(users) if truth.user_groups is None else truth.user_groups, np.int64)
        self._groups = max(truth.groups, int(self._user_groups.max()) + 1)
        self._positives = np.bincount(truth.labels.indices, minlength=candidates)
        self._running = rank_sums(candidates)

        dropped = range(self.item_groups.max() + 1 if self.item_groups.any() else 0)
        without = [np.where(self.item_groups == group, -1, 0) for group in dropped]
        parts = np.array([one_part, *truth.partitions, *without], np.int64)
        self._views = np.array([_COMPLETE] * (1 + len(truth.partitions)) + list(dropped), np.int64)
        self._first_parts = np.concatenate([[0], np.cumsum(parts.max(axis=1) + 1)])
        self._parts = np.where(parts >= 0, parts + self._first_parts[:-1, None], -1)

        self._metrics = [metric for metric in metrics if metric.unit != "split"]
        slots = {"user": self._first_parts[-1] * self._groups, "item": parts.size}
        self._totals = {metric: np.zeros(slots[metric.unit]) for metric in self._metrics}
        self._users = {among: np.zeros(slots["user"]) for among in (WITH_POSITIVE, WITH_NEGATIVE)}
        self._by_cutoff: dict[int, list[HitMetric]] = {}
        for metric in self._metrics:
            if isinstance(metric, HitMetric):
                self._by_cutoff.setdefault(metric.k or candidates, []).append(metric)
        self.depth = max(self._by_cutoff, default=0)
        self.top_only = not without and all(
            isinstance(one, HitMetric) and one.k and one.among == WITH_POSITIVE for one in metrics
        )

    def add(self, users: slice, labels: tuple[np.ndarray, ...], negatives: tuple[np.ndarray, ...]) -> None:
        """Add some users, with their labels as CSR and what `count_negatives` gave for them."""
        places, beaten, firsts = find_places(
            *labels, *negatives, self._views, self._parts, self._user_groups[users], self._groups, self.depth
        )
        for k in sorted(self._by_cutoff, reverse=True):
            places = places if k == self.depth else places.take(np.flatnonzero(places[0] < k), axis=1)
            hits = Hits(k, self._running, *places)
            for metric in self._by_cutoff[k]:
                slots = hits.user_slot if metric.unit == "user" else hits.item_slot
                np.add.at(self._totals[metric], slots, metric.of_hits(hits))
        rankings = Rankings(self._running, beaten, *firsts)
        for other in self._metrics:
            if isinstance(other, RankingMetric):
                np.add.at(self._totals[other], rankings.user_slot, np.nan_to_num(other.of_rankings(rankings)))
        np.add.at(self._users[WITH_POSITIVE], rankings.user_slot, 1.0)
        np.add.at(self._users[WITH_NEGATIVE], rankings.user_slot[np.isfinite(beaten)], 1.0)

    def tallies(self, beaten: np.ndarray, without_negative: np.ndarray) -> list[Tally]:
        """Given each item's sum of shares beaten, and its users without a negative, both (candidates, views)."""
        kept = self._parts >= 0
        positives = self._positives * kept
        item_users = {WITH_POSITIVE: positives, WITH_NEGATIVE: positives - without_negative.T[self._views] * kept}
        for metric in self._metrics:
            if isinstance(metric, ItemAuc):
                self._totals[metric] = beaten.T[self._views] * kept
        users = self._sums("user", self._users, (self._first_parts[-1], self._groups))
        items = self._sums("item", item_users, kept.shape)
        spans = map(slice, self._first_parts[:-1], self._first_parts[1:])
        return [Tally(users[span], items[row]) for row, span in enumerate(spans)]

    def _sums(self, unit: str, counts: dict[str, np.ndarray], shape: tuple[int, ...]) -> Sums:
        metrics = [metric for metric in self._metrics if metric.unit == unit]
        sums = Sums(*np.empty((2, *shape, len(metrics))))
        for place, metric in enumerate(metrics):
            sums.totals[..., place] = self._totals[metric].reshape(shape)
            sums.counts[..., place] = counts[metric.among].reshape(shape)
        return sums


def _rows(matrix: sparse.csr_array, rows: slice) -> tuple[np.ndarray, np.ndarray]:
    """Copies of the CSR index of some rows, in the kernel's types."""
    span = matrix.indptr[rows.start : rows.stop + 1].astype(np.int64)
    return span - span[0], matrix.indices[span[0] : span[-1]].astype(np.uint32)


def _chunks(scores: Scores, positives: int) -> Iterator[tuple[slice, np.ndarray]]:
    """Users and their scores, in pieces whose counts stay in the processor's cache at so many positives per user.

    The blocks that are scored do not depend on that, since BLAS rounds differently by shape.
    """
    for rows in user_blocks(*scores.shape, _BLOCK_BYTES):
        block = np.require(checked_block(scores, rows), requirements=["C", "W"])
        for chunk in row_blocks(len(block), positives, _POSITIVES_AT_ONCE):
            yield slice(rows.start + chunk.start, rows.start + chunk.stop), block[chunk]


def _distinct(scores: Scores) -> tuple[Scores, np.ndarray]:
    if isinstance(scores, Gathered):
        return scores.distinct, scores.columns.astype(np.uint32)
    return scores, np.arange(scores.shape[1], dtype=np.uint32)
