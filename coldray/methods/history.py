"""Donor-free methods that match a user's history against content."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator
from scipy import linalg, sparse

from coldray.core.content import Block, Content
from coldray.core.gram import gram_cholesky, gram_memory
from coldray.core.parameters import Count, Positive
from coldray.core.scores import Scores, row_blocks
from coldray.core.training import Grid, Size, Training, Transfer, Warm
from coldray.methods.baselines import profiles
from coldray.methods.distinct import once_per_content
from coldray.methods.search import search


@dataclass(frozen=True)
class ContentKnn:
    """R times cosine similarity: to all warm items, or with k to the k nearest only."""

    k: Count | None = None
    grid: ClassVar[Grid] = {"k": (1, 2, 5, 10, 40, 160, 640, None)}
    needs_donor: ClassVar[bool] = False

    def fit(self, train: Training, rng: Generator) -> Transfer:
        warm = train.warm
        if (k := self.k) is None:
            match = profiles(warm.interactions, _unit(warm.content))
            return once_per_content(train, lambda cold: match(_unit(cold)))
        depth = max(value or 0 for value in (k, *train.shared.grid.get("k", ())))

        def transfer(cold: Content) -> Scores:
            near = train.shared.once(search, warm.content, cold, depth).nearest(k)
            weights = near.similarity.copy()
            weights.data *= near.share
            return Scores.product(warm.interactions, weights.T)

        return once_per_content(train, transfer)


def _unit(content: Content) -> Content:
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
        if warm.users < len(warm.content):
            # R (RᵀR + l2 I)⁻¹ = (R Rᵀ + l2 I)⁻¹ R, and there are fewer users than items.
            factor = gram_cholesky(sparse.csr_array(warm.interactions.T), self.l2)

            def transfer(cold: Content) -> Scores:
                solved = _solve(factor, warm.interactions @ train.shared.once(_similarity, warm, cold))
                return Scores.product(sparse.eye_array(warm.users), solved)

        else:
            factor = gram_cholesky(warm.interactions, self.l2)

            def transfer(cold: Content) -> Scores:
                solved = _solve(factor, train.shared.once(_similarity, warm, cold))
                return Scores.product(warm.interactions, solved)

        return once_per_content(train, transfer)

    def memory(self, size: Size) -> int:
        side = min(size.users, size.warm)
        return 2 * gram_memory(side, size.interactions) + 4 * size.cold * (size.warm + 3 * side)


def _similarity(warm: Warm, cold: Content) -> np.ndarray:
    similarity = np.empty((len(warm.content), len(cold)), np.float32)
    for rows in row_blocks(len(similarity), 8 * len(cold)):
        similarity[rows] = warm.content.take(rows).cosine(cold)
    return similarity


def _solve(factor: np.ndarray, right: np.ndarray) -> np.ndarray:
    return linalg.cho_solve((factor, False), right, check_finite=False)
