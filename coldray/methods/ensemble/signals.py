"""What `ensemble` knows of each pair of a user and a cold item."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from coldray.core.content import Content
from coldray.core.scores import Scores, row_blocks
from coldray.core.training import Warm
from coldray.core.visits import Visitors
from coldray.linalg.cholesky import solve
from coldray.linalg.neighbour_search import Finder
from coldray.methods.ensemble.listwise import SignalBlocks
from coldray.methods.kernel.residual import LowRankResidual
from coldray.methods.kernel.smoother import Smoother
from coldray.utils.sparse_products import dense_product


@dataclass(frozen=True, eq=False)
class RareMatches:
    """The tags and words of a user's history that a cold item has, each over the number of warm items that have it.

    A cosine counts a shared brand no more than a shared colour, and a low-rank kernel loses the brand altogether.
    """

    interactions: sparse.csr_array
    tokens: sparse.csr_array
    rarity: np.ndarray

    @classmethod
    def of(cls, warm: Warm) -> Self:
        tokens = _tokens(warm.content)
        holders = np.bincount(tokens.indices, minlength=tokens.shape[1]).astype(np.float32)
        return cls(warm.interactions, tokens, 1 / (1 + holders))

    def __call__(self, cold: Content) -> Scores:
        of_cold = sparse.csr_array(_tokens(cold).multiply(self.rarity).T)
        if len(cold) == 1:
            return Scores.product(self.interactions, (self.tokens @ of_cold).toarray())
        shape = self.interactions.shape[0], len(cold)
        return Scores.blockwise(shape, lambda users: dense_product(self.interactions[users] @ self.tokens, of_cold))


def _tokens(content: Content) -> sparse.csr_array:
    own = [sparse.csr_array(block.values) for block in content.blocks if block.kind in ("tags", "category", "text")]
    return sparse.hstack([sparse.csr_array((len(content), 0)), *own], format="csr", dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Signals:
    """Those of `Ensemble`, in its order. `sharp` and `broad` are the kernel's factors at two ridges.

    `broad` may be of only the first landmarks. `donor` and `popularity` are along the kernel's basis, and `by_content`
    is R by distinct content. What is of a user has the shape (users, 1).
    """

    embed: Callable[[Content], np.ndarray]
    sharp: np.ndarray
    broad: np.ndarray
    smoother: Smoother
    donor: Scores
    donor_mean: np.ndarray
    donor_spread: np.ndarray
    find: Finder
    by_content: sparse.csr_array
    popularity: np.ndarray
    activity: np.ndarray
    per_interaction: np.ndarray
    # Only a saved model may lack the seventh signal.
    rare: RareMatches | None
    residual: LowRankResidual | None
    # What other histories need: the coefficients of some warm contents, and the matrix that makes `by_content`.
    reference: np.ndarray | None = None
    pooling: sparse.csr_array | None = None

    def for_visitors(self, visitors: Visitors) -> Self:
        """The same signals of the items, for other histories."""
        assert self.rare and self.reference is not None
        donor, history = self.donor.for_visitors(visitors), visitors.interactions
        return replace(
            self,
            smoother=self.smoother.for_visitors(visitors),
            rare=replace(self.rare, interactions=history),
            **user_signals(history, donor, self.reference, self.pooling),
        )

    def __call__(self, cold: Content) -> SignalBlocks:
        # Neighbours see the rare words that a low-rank kernel loses.
        embedded, near, features, missed = self.embed(cold), self.find(cold), self.smoother.features, None
        sharp, broad = solve(self.sharp, embedded), solve(self.broad, embedded[: len(self.broad)])
        donated, expected = self.donor.mix(sharp.T), self.popularity @ sharp
        if self.residual and features is not None:
            del sharp
            weights, embedded = self.residual(cold, near, features, embedded)
            missed, sharp = Scores.product(self.smoother.targets, weights.T), solve(self.sharp, embedded)
        own, nearby = self.smoother(sharp, broad), Scores.product(self.by_content, near.weights(np.square)[0].T)
        rare = self.rare(cold) if self.rare else None

        def of_users(users: np.ndarray) -> np.ndarray:
            stacked = np.empty((7 if rare else 6, len(users), len(cold)), np.float32)
            scale, (sharp, broad) = self.per_interaction[users], np.hsplit(own.block(users), 2)
            np.multiply(sharp, scale, out=stacked[0])
            if missed:
                stacked[0] += missed.block(users) * scale
            np.multiply(broad, scale, out=stacked[1])
            np.subtract(donated.block(users), self.donor_mean[users], out=stacked[2])
            stacked[2] /= self.donor_spread[users]
            np.multiply(nearby.block(users), scale, out=stacked[3])
            stacked[4] = expected
            stacked[5] = np.log(self.activity[users])
            if rare:
                np.multiply(rare.block(users), scale, out=stacked[6])
            return stacked

        return of_users


def user_signals(
    history: sparse.csr_array, donor: Scores, reference: np.ndarray, pooling: sparse.csr_array
) -> dict[str, Any]:
    """The fields of `Signals` that follow from the users' 0/1 `history` and the donor's scores for them."""
    mean, spread = user_moments(donor.mix(reference.T))
    activity = np.maximum(np.diff(history.indptr), 1).astype(np.float32)[:, None]
    return {
        "donor": donor,
        "donor_mean": mean,
        "donor_spread": spread,
        "by_content": history @ pooling,
        "activity": activity,
        # On this scale, a signal means the same for light and heavy users, and after a refit on more items.
        "per_interaction": history.shape[1] / activity,
    }


def user_moments(scores: Scores) -> tuple[np.ndarray, np.ndarray]:
    """Each user's mean and spread over items, (users, 1). A user whose scores are all alike has infinite spread."""
    users, items = scores.shape
    mean, spread = np.empty((2, users, 1), np.float32)
    for rows in row_blocks(users, 4 * items):
        block = scores.block(rows)
        mean[rows, 0], spread[rows, 0] = block.mean(axis=1), block.std(axis=1)
    return mean, np.where(spread > 1e-5 * np.abs(mean), spread, np.inf)
