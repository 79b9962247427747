"""Donor-free methods that match a user's history against content."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator
from scipy import sparse

from coldray.core.content import Block, Content
from coldray.core.scores import Scores, row_blocks
from coldray.core.training import Grid, Size, Training, Transfer
from coldray.core.visits import interactions_of
from coldray.linalg.cholesky import gram_cholesky, gram_memory, solve
from coldray.linalg.neighbour_search import Neighbours
from coldray.methods.baselines import profiles
from coldray.methods.neighbours import finder
from coldray.methods.steps import ForUsers, once_per_content
from coldray.utils.constraints import Count, Positive


@dataclass(frozen=True)
class ContentKnn:
    """R times cosine similarity: to all warm items, or with k to the k nearest only."""

    k: Count | None = None
    grid: ClassVar[Grid] = {"k": (1, 2, 5, 10, 40, 160, 640, None)}
    needs_donor: ClassVar[bool] = False
    is_simple: ClassVar[bool] = True

    def fit(self, train: Training, rng: Generator) -> Transfer:
        warm = train.warm
        if self.k is None:
            return once_per_content(unit_content, profiles(warm.interactions, unit_content(warm.content)))
        return once_per_content(finder(train, self.k), similarities, ForUsers(warm.interactions, interactions_of))


def similarities(near: Neighbours) -> sparse.csr_array:
    """(cold, warm), with tied neighbours sharing their slots."""
    weights = near.similarity.copy()
    weights.data *= near.share
    return weights


def unit_content(content: Content) -> Content:
    scale = sparse.diags_array(1 / np.where(content.norms > 0, content.norms, 1))
    return Content(tuple(Block(block.name, block.kind, scale @ block.values) for block in content.blocks))


@dataclass(frozen=True)
class EasePrior:
    """R (RᵀR + l2 I)⁻¹ times cosine similarity: the cold columns of EASE with a content prior."""

    l2: Positive = 500.0
    grid: ClassVar[Grid] = {"l2": (50.0, 500.0, 5_000.0, 50_000.0, 500_000.0)}
    needs_donor: ClassVar[bool] = False

    def fit(self, train: Training, rng: Generator) -> Transfer:
        warm = train.warm
        by_user = warm.users < len(warm.content)
        factor = gram_cholesky(sparse.csr_array(warm.interactions.T) if by_user else warm.interactions, self.l2)
        return once_per_content(EaseColumns(warm.interactions, warm.content, factor, by_user))

    def memory(self, size: Size) -> int:
        side = min(size.users, size.warm)
        return 2 * gram_memory(side, size.interactions) + 4 * size.cold * (size.warm + 3 * side)


@dataclass(frozen=True, eq=False)
class EaseColumns:
    """`factor` is that of RᵀR + l2 I or, `by_user`, of R Rᵀ + l2 I: R (RᵀR + l2 I)⁻¹ = (R Rᵀ + l2 I)⁻¹ R."""

    interactions: sparse.csr_array
    warm: Content
    factor: np.ndarray
    by_user: bool

    def __call__(self, cold: Content) -> Scores:
        similarity = cold.cache.once_per_grid(_similarity, self.warm, cold)
        if self.by_user:
            users, right = sparse.eye_array(len(self.factor)), self.interactions @ similarity
        else:
            users, right = self.interactions, similarity
        return Scores.product(users, solve(self.factor, right, lower=False))


def _similarity(warm: Content, cold: Content) -> np.ndarray:
    similarity = np.empty((len(warm), len(cold)), np.float32)
    for rows in row_blocks(len(similarity), 8 * len(cold)):
        similarity[rows] = warm.take(rows).cosine(cold)
    return similarity
