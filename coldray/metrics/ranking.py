"""Runs the rank kernel over lazy scores, block by block."""

from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from coldray.core.scores import Gathered, Scores, checked_block, row_blocks
from coldray.metrics.expectation import add_metrics, rank_sums
from coldray.metrics.kernel import count_rivals
from coldray.metrics.names import item_metrics, user_metrics

_LANES = 32


@dataclass(frozen=True, eq=False)
class Truth:
    """What scores are measured against. Only `labels`, 0/1 of shape (users, candidates), is required.

    Sums are kept by `user_groups`. Each of `partitions` numbers the candidates' parts (their buckets, say).
    Each of `item_groups` is dropped in turn. `rival_weights` weigh the negatives of `item_auc`.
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
    item_groups = zeros if truth.item_groups is None else truth.item_groups
    user_groups = np.array(np.zeros(users) if truth.user_groups is None else truth.user_groups, np.int64)
    slots, sizes, width = _lay_out(item_groups)
    groups = len(sizes)

    def by_slot(values: np.ndarray, fill: int, dtype: type) -> np.ndarray:
        placed: np.ndarray = np.full(groups * width, fill, dtype)
        placed[slots] = values
        return placed

    source, columns = _distinct(scores)
    columns = by_slot(columns, 0, np.uint32).reshape(groups, width)
    weights = by_slot(zeros + 1 if truth.rival_weights is None else truth.rival_weights, 0, np.float64)
    rivals = weights.reshape(groups, width)[: 0 if truth.rival_weights is None else groups]
    cutoffs, running = np.array(ks, np.int64), rank_sums(candidates)
    exposure, unseen = np.zeros((len(ks), len(weights))), np.ones((len(ks), len(weights)))

    dropped = range(groups if groups > 1 else 0)
    views = [(groups, parts) for parts in (zeros, *truth.partitions)]
    views += [(g, np.where(item_groups == g, -1, 0)) for g in dropped]
    passes = [
        (
            row,
            by_slot(parts, -1, np.int64),
            np.zeros((parts.max() + 1, user_groups.max() + 1, len(user_metrics(ks)) + 2)),
            np.zeros((len(weights), len(item_metrics(ks)) + 2)),
        )
        for row, parts in views
    ]

    for rows in row_blocks(users, 4 * source.shape[1]):
        block = np.require(checked_block(source, rows), requirements=["C", "W"])
        span = truth.labels.indptr[rows.start : rows.stop + 1].astype(np.int64)
        positives, indptr = slots[truth.labels.indices[span[0] : span[-1]]], span - span[0]
        above, tied, mass = count_rivals(
            block, columns, sizes, rivals, indptr, positives, cutoffs[: len(ks) * expose], exposure, unseen
        )
        for row, parts, user_sums, item_sums in passes:
            counted = (above[row], tied[row], mass[row])
            shared = (weights, user_groups[rows], cutoffs, running)
            add_metrics(indptr, positives, *counted, parts, *shared, user_sums, item_sums)

    whole, *rest = (Sums(user_sums, item_sums[slots]) for _, _, user_sums, item_sums in passes)
    cut = len(truth.partitions)
    return Ranking(whole, rest[:cut], rest[cut:], exposure[:, slots], unseen[:, slots])


def compile_kernel() -> None:
    """Fill numba's cache, so that workers load the kernel and do not each compile it."""
    rank(Scores.product(np.ones((1, 1)), np.ones((1, 2))), Truth(sparse.csr_array([[1, 0]])), (1,))


def _distinct(scores: Scores) -> tuple[Scores, np.ndarray]:
    if isinstance(scores, Gathered):
        return scores.distinct, scores.columns
    return scores, np.arange(scores.shape[1])


def _lay_out(item_groups: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """Each candidate's slot, each group's size, and a group's width in whole vector registers."""
    sizes = np.bincount(item_groups)
    width = -(-int(sizes.max()) // _LANES) * _LANES
    slots = np.empty(len(item_groups), np.uint32)
    for group, size in enumerate(sizes):
        slots[item_groups == group] = group * width + np.arange(size)
    return slots, sizes, width
