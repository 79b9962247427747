"""Runs the rank kernel over lazy scores, block by block."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from coldray.core.scores import Gathered, Scores, checked_block, row_blocks
from coldray.metrics.expectation import add_metrics, rank_sums
from coldray.metrics.kernel import ITEM_GROUPS, count_rivals
from coldray.metrics.names import item_metrics, user_metrics

_BLOCK_BYTES, _POSITIVES_AT_ONCE = 4 * 2**20, 4_096


@dataclass(frozen=True, eq=False)
class Truth:
    """What scores are measured against. Only `labels`, 0/1 of shape (users, candidates), is required.

    Sums are kept by `user_groups`. Each of `partitions` numbers the candidates' parts (their buckets, say).
    Each of `item_groups`, which are below ITEM_GROUPS, is dropped in turn.
    `rival_weights` weigh the negatives of `item_auc`.
    """

    labels: sparse.csr_array
    user_groups: np.ndarray | None = None
    partitions: tuple[np.ndarray, ...] = ()
    item_groups: np.ndarray | None = None
    rival_weights: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Sums:
    """Sums of metrics: `users` is (parts, user groups, metrics + 2) and `items` (candidates, metrics + 2).

    The last two columns count the values summed: for every metric but the last, and for the last, AUC.
    """

    users: np.ndarray
    items: np.ndarray

    def user_means(self) -> np.ndarray:
        """Each user metric's mean over all users."""
        return means(self.users.sum(axis=(0, 1)))

    def item_means(self) -> np.ndarray:
        """Each candidate's item metrics, NaN for one without a relevant user."""
        return means(self.items)


@dataclass(frozen=True, eq=False)
class Ranking:
    """Sums over all candidates, per partition, and without each item group.

    `exposure` and `unseen`, (ks, candidates), are the sum over users of the chance p of being shown,
    and the product of 1 - p.
    """

    whole: Sums
    partitions: list[Sums] = field(default_factory=list)
    without: list[Sums] = field(default_factory=list)
    exposure: np.ndarray = field(default_factory=lambda: np.empty(0))
    unseen: np.ndarray = field(default_factory=lambda: np.empty(0))


def counts(sums: np.ndarray) -> np.ndarray:
    """The count behind each metric of (..., metrics + 2) sums."""
    return np.repeat(sums[..., -2:], [sums.shape[-1] - 3, 1], axis=-1)


def means(sums: np.ndarray) -> np.ndarray:
    """The means of (..., metrics + 2) sums, NaN where nothing was summed."""
    return ratio(sums[..., :-2], counts(sums))


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """`top / bottom`, NaN where `bottom` is zero."""
    return top / np.where(bottom > 0, bottom, np.nan)


def rank(scores: Scores, truth: Truth, ks: tuple[int, ...], *, expose: bool = False) -> Ranking:
    """Rank every user's candidates and sum all metrics. `ks` is ascending."""
    users, candidates = truth.labels.shape
    zeros = np.zeros(candidates, np.int64)
    item_groups = np.array(zeros if truth.item_groups is None else truth.item_groups, np.uint32)
    user_groups = np.array(np.zeros(users) if truth.user_groups is None else truth.user_groups, np.int64)
    weights = np.array(() if truth.rival_weights is None else truth.rival_weights, np.float64)
    groups, (source, columns) = int(item_groups.max()) + 1, _distinct(scores)
    cutoffs, running = np.array(ks, np.int64), rank_sums(candidates)
    exposure, unseen = np.zeros((len(ks), candidates)), np.ones((len(ks), candidates))
    item_aucs = np.zeros((2, candidates, ITEM_GROUPS + 1))

    views = [(ITEM_GROUPS, np.array(parts, np.int64)) for parts in (zeros, *truth.partitions)]
    views += [(g, np.where(item_groups == g, -1, 0)) for g in range(groups if groups > 1 else 0)]
    sums = [
        Sums(
            np.zeros((parts.max() + 1, user_groups.max() + 1, len(user_metrics(ks)) + 2)),
            np.zeros((candidates, len(item_metrics(ks)) + 2)),
        )
        for _, parts in views
    ]

    for rows, block in _pieces(source, truth.labels.nnz // users + 1):
        span = truth.labels.indptr[rows.start : rows.stop + 1].astype(np.int64)
        labels = span - span[0], truth.labels.indices[span[0] : span[-1]].astype(np.uint32)
        levels, *counted = count_rivals(
            block, columns, item_groups, weights, *labels, cutoffs[: len(ks) * expose], exposure, unseen, item_aucs
        )
        for (view, parts), into in zip(views, sums, strict=True):
            own = (*(values[:, view] for values in counted), parts.take(labels[1]))
            add_metrics(*labels, levels, *own, user_groups[rows], cutoffs, running, into.users, into.items)

    relevant = np.bincount(truth.labels.indices, minlength=candidates)
    for (view, parts), into in zip(views, sums, strict=True):
        total, undefined = item_aucs[:, :, view]
        into.items[:, -3:] = np.column_stack([total, relevant, relevant - undefined]) * (parts >= 0)[:, None]
    cut = 1 + len(truth.partitions)
    return Ranking(sums[0], sums[1:cut], sums[cut:], exposure, unseen)


def compile_kernel() -> None:
    """Fill numba's cache, so that workers load the kernel and do not each compile it."""
    rank(Scores.product(np.ones((1, 1)), np.ones((1, 2))), Truth(sparse.csr_array([[1, 0]])), (1,))


def _pieces(scores: Scores, positives: int) -> Iterator[tuple[slice, np.ndarray]]:
    """Users and their scores, in pieces whose counts stay in the processor's cache at so many positives per user.

    The blocks that are scored do not depend on that, since BLAS rounds differently by shape.
    """
    for rows in row_blocks(scores.shape[0], 4 * scores.shape[1], _BLOCK_BYTES):
        block = np.require(checked_block(scores, rows), requirements=["C", "W"])
        for piece in row_blocks(len(block), positives, _POSITIVES_AT_ONCE):
            yield slice(rows.start + piece.start, rows.start + piece.stop), block[piece]


def _distinct(scores: Scores) -> tuple[Scores, np.ndarray]:
    if isinstance(scores, Gathered):
        return scores.distinct, scores.columns.astype(np.uint32)
    return scores, np.arange(scores.shape[1], dtype=np.uint32)
