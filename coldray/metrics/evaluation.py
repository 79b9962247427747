"""Runs the rank kernel over lazy scores, block by block, and sums the metrics."""

import math
import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from coldray.core.scores import Gathered, Scores, checked_block, row_blocks, user_blocks
from coldray.metrics.full_rank import Auc, ItemAuc
from coldray.metrics.kernel import ITEM_GROUPS, VIEWS, Counts, RowLayout, count_negatives
from coldray.metrics.metric import WITH_NEGATIVE, WITH_POSITIVE, HitMetric, Metric, RankingMetric
from coldray.metrics.places import Hits, Rankings, add_rows, find_places, rank_sums
from coldray.metrics.sums import Sums
from coldray.utils.lanes import LANES

_BLOCK_BYTES, _POSITIVES_AT_ONCE = 4 * 2**20, 32_768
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
    layout = RowLayout.of(columns, truth.item_groups, truth.negative_weights)
    nothing = sparse.csr_array((users, candidates))
    ks, summing = np.array(exposed, np.int64), _Summing(truth, metrics)
    exposure, unseen = np.zeros((len(ks), len(layout.columns))), np.ones((len(ks), len(layout.columns)))
    item_aucs = np.zeros((2, candidates, VIEWS))
    for rows, block in _chunks(source, truth.labels.nnz // users + 1):
        labels = _rows(truth.labels, rows)
        absent = _rows(nothing, rows) if masked is None else _rows(masked[rows], slice(0, len(block)))
        depth = summing.depth * summing.top_only
        summing.add(
            rows, labels, count_negatives(block, layout, *labels, *absent, depth, ks, exposure, unseen, item_aucs)
        )
    whole, *others = summing.tallies(*item_aucs)
    partitions, without = others[: len(truth.partitions)], others[len(truth.partitions) :]
    by_cutoff = (dict(zip(exposed, values[:, layout.slots], strict=True)) for values in (exposure, unseen))
    return Ranked(scores, truth, masked, whole, partitions, without, *by_cutoff)


class _Summing:
    """The running sums of every tally: the whole, each partition, then each item group left out."""

    def __init__(self, truth: Truth, metrics: Sequence[Metric]) -> None:
        users, candidates = truth.labels.shape
        one_part = np.zeros(candidates, np.int64)
        item_groups = one_part if truth.item_groups is None else truth.item_groups
        self._user_groups = np.array(np.zeros(users) if truth.user_groups is None else truth.user_groups, np.int64)
        self._groups = max(truth.groups, int(self._user_groups.max()) + 1)
        self._positives = np.bincount(truth.labels.indices, minlength=candidates)
        self._running = rank_sums(candidates)

        dropped = range(item_groups.max() + 1 if item_groups.any() else 0)
        without = [np.where(item_groups == group, -1, 0) for group in dropped]
        parts = np.array([one_part, *truth.partitions, *without], np.int64)
        self._views = np.array([_COMPLETE] * (1 + len(truth.partitions)) + list(dropped), np.int64)
        self._first_parts = np.concatenate([[0], np.cumsum(np.maximum(parts.max(axis=1), 0) + 1)])
        self._parts = np.where(parts >= 0, parts + self._first_parts[:-1, None], -1)

        self._metrics = [metric for metric in metrics if metric.unit != "split"]
        self._by_cutoff: dict[int, list[HitMetric]] = {}
        for metric in self._metrics:
            if isinstance(metric, HitMetric):
                self._by_cutoff.setdefault(metric.k or candidates, []).append(metric)
        of_hits = [metric for own in self._by_cutoff.values() for metric in own]
        self._of_rankings = [metric for metric in self._metrics if isinstance(metric, RankingMetric)]
        user_slots = self._first_parts[-1] * self._groups
        self._by_user = _Columns([metric for metric in of_hits if metric.unit == "user"], user_slots)
        self._by_item = _Columns([metric for metric in of_hits if metric.unit == "item"], parts.size)
        self._by_ranking = _Columns(self._of_rankings, user_slots)
        self._aucs = np.zeros((user_slots, 3))
        self.depth = max(self._by_cutoff, default=0)
        self.top_only = not without and all(
            isinstance(one, HitMetric) and one.k and one.among == WITH_POSITIVE for one in metrics
        )

    def add(self, users: slice, labels: tuple[np.ndarray, ...], counts: Counts) -> None:
        """Add some users, with their labels as CSR and what `count_negatives` gave for them."""
        by_part = self._views, self._parts, self._first_parts[-1], self._user_groups[users], self._groups
        kinds, hits, firsts = find_places(*labels, counts, *by_part, self.depth, self._aucs)
        kinds = kinds.T.astype(np.int64, order="C")
        for k, metrics in self._by_cutoff.items():
            rows = np.flatnonzero((kinds[0] < k) & (kinds[-1] > 0))
            within = Hits(k, self._running, *kinds[:, rows])
            for metric in metrics:
                (self._by_user if metric.unit == "user" else self._by_item).earn(metric, rows, metric.of_hits(within))
        rankings = Rankings(self._running, *kinds[:3, (rows := np.flatnonzero(kinds[-1] == 0))])
        for other in self._of_rankings:
            self._by_ranking.earn(other, rows, other.of_rankings(rankings))
        self._by_user.add(hits[1], hits[0], kinds.shape[1])
        self._by_item.add(hits[2], hits[0], kinds.shape[1])
        self._by_ranking.add(firsts[1], firsts[0], kinds.shape[1])

    def tallies(self, beaten: np.ndarray, without_negative: np.ndarray) -> list[Tally]:
        """Given each item's sum of shares beaten, and its users without a negative, both (candidates, views)."""
        kept = self._parts >= 0
        positives = self._positives * kept
        item_users = {WITH_POSITIVE: positives, WITH_NEGATIVE: positives - without_negative.T[self._views] * kept}
        totals = self._by_user.sums | self._by_item.sums | self._by_ranking.sums
        totals |= {metric: beaten.T[self._views] * kept for metric in self._metrics if isinstance(metric, ItemAuc)}
        totals |= {metric: self._aucs[:, 2] for metric in self._metrics if isinstance(metric, Auc)}
        totals |= {WITH_POSITIVE: self._aucs[:, 0], WITH_NEGATIVE: self._aucs[:, 1]}
        users = self._sums("user", totals, (self._first_parts[-1], self._groups))
        items = self._sums("item", totals | item_users, kept.shape)
        spans = map(slice, self._first_parts[:-1], self._first_parts[1:])
        return [Tally(users[span], items[row]) for row, span in enumerate(spans)]

    def _sums(self, unit: str, totals: dict[Any, np.ndarray], shape: tuple[int, ...]) -> Sums:
        metrics = [metric for metric in self._metrics if metric.unit == unit]
        sums = Sums(*np.empty((2, *shape, len(metrics))))
        for place, metric in enumerate(metrics):
            sums.totals[..., place] = totals[metric].reshape(shape)
            sums.counts[..., place] = totals[metric.among].reshape(shape)
        return sums


class _Columns:
    """The sums of some metrics by slot, to which each kind of place adds what it earns."""

    def __init__(self, metrics: Sequence[Metric], slots: int) -> None:
        self._columns = {metric: column for column, metric in enumerate(metrics)}
        self._sums = np.zeros((slots, LANES * math.ceil(len(metrics) / LANES)))
        self._earned: list[tuple[int, np.ndarray, np.ndarray]] = []

    def earn(self, metric: Metric, kinds: np.ndarray, values: np.ndarray) -> None:
        """Set what some kinds earn in the next `add`. The others earn nothing."""
        self._earned.append((self._columns[metric], kinds, values))

    def add(self, slots: np.ndarray, kinds: np.ndarray, count: int) -> None:
        """Add places, each of one of `count` kinds, at their slots."""
        table = np.zeros((count, self._sums.shape[1]))
        while self._earned:
            column, rows, values = self._earned.pop()
            table[rows, column] = values
        add_rows(self._sums, np.ascontiguousarray(slots), table, np.ascontiguousarray(kinds))

    @property
    def sums(self) -> dict[Any, np.ndarray]:
        return dict(zip(self._columns, self._sums.T, strict=False))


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
