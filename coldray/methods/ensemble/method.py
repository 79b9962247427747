"""Our best stack: a learnt kernel carries interactions, donor scores and popularity over, and a network ranks."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator, default_rng

from coldray.core.content import Content
from coldray.core.fitting import Chosen
from coldray.core.scores import Foldable, Product, Scores, factors, row_blocks
from coldray.core.training import Size, Training, Transfer, Validation
from coldray.core.visits import Visitors
from coldray.linalg.cholesky import cholesky, solve
from coldray.linalg.neighbour_search import Finder
from coldray.methods.ensemble.listwise import Ranker, learn_ranker
from coldray.methods.ensemble.signals import RareMatches, Signals, user_moments, user_signals
from coldray.methods.kernel.feature_kernel import learn_kernel
from coldray.methods.kernel.features import Features, along
from coldray.methods.kernel.residual import LowRankResidual
from coldray.methods.kernel.smoother import basis, basis_memory, pool, transfer_memory
from coldray.methods.steps import once_per_content
from coldray.utils.constraints import Count, NonNegative, Positive, Width

# The signals, in order, and their weights before any validation label is seen.
_PRIOR = {"sharp": 1.0, "broad": 0.0, "donor": 0.3, "neighbours": 0.5, "popularity": 0.2, "activity": 0.0, "rare": 0.4}
# Beside the network, the blend counts as so many validation items for each unit of `caution`.
_ITEMS_PER_CAUTION = 4
_BROADER = 10
# So strong a ridge leaves little detail, and a share of the landmarks can carry it.
_BROAD_SHARE = 0.25
_REFERENCE_ITEMS, _USUAL_ITEMS = 256, 64
_ACTIVITY_WEIGHT = 0.75
_MOST_VALIDATION_ITEMS = 2_000
_SIGNAL_BYTES = 64 * 2**20


@dataclass(frozen=True)
class Ensemble:
    """A blend of seven signals and a listwise network on them, both learnt on validation labels.

    With H(alpha) = (K + alpha I)⁻¹ K(warm, cold) and K learnt on warm items, they are R H(alpha), R H(10 alpha),
    S H(alpha), R summed over the k nearest contents, popularity H(alpha), the user's activity, and the rare tags and
    words that the item shares with the user's history.
    """

    alpha: Positive = 1.5
    k: Count = 20
    landmarks: Width = 1_000
    caution: NonNegative = 25.0

    refits: ClassVar[bool] = True
    version: ClassVar[int] = 4

    def fit(self, train: Training, rng: Generator) -> Transfer:
        validation = train.validation.at_most(_MOST_VALIDATION_ITEMS)
        seed = int(rng.integers(2**63))
        # The labels are the network's alone: a member that had seen them would look better than it is.
        signals = self._signals(train.with_validation(None), seed)
        prior, caution = np.array([*_PRIOR.values()]), _ITEMS_PER_CAUTION * self.caution
        judges, labelled = signals, validation
        if visits := validation.visits:
            # It will rank for visits, many of them by users who have no history yet.
            judges, rows = signals.for_visitors(visits.visitors), np.flatnonzero(np.diff(visits.labels.indptr))
            labelled = Validation(validation.content, visits.labels, rows)
        ranker = learn_ranker(judges(validation.content), labelled, prior, caution, rng)
        usual = user_moments(_ranked(ranker, signals, validation.content.take(slice(_USUAL_ITEMS))))[0]

        def ranking(signals: Signals) -> Transfer:
            return once_per_content(Ranking(ranker, signals, usual, _ACTIVITY_WEIGHT * np.log(signals.activity)))

        if train.final is None:
            return ranking(signals)
        return Chosen(ranking(self._signals(train.final, seed)), before=ranking(signals))

    def _signals(self, train: Training, seed: int) -> Signals:
        warm, rng = train.warm, default_rng(seed)
        items, kernel = pool(warm, seed), learn_kernel(warm, rng)
        space = basis(items, kernel, self.landmarks)
        # The first features of a low-rank basis are the basis of its first landmarks.
        first = slice(None if space.exact else math.ceil(_BROAD_SHARE * self.landmarks))
        sharp, broad = cholesky(space.gram, self.alpha), cholesky(space.gram[first, first], _BROADER * self.alpha)
        reference = items.content.take(rng.permutation(len(items.content))[:_REFERENCE_ITEMS])
        find = Finder(items.content, self.k, self.k, train.exact_up_to)
        diagonal = self.alpha + float(kernel.scales.sum())
        coefficients, pooling = solve(sharp, space.embed(reference)), items.spread(1 / items.counts)
        return Signals(
            embed=space.embed,
            sharp=sharp,
            broad=broad,
            smoother=space.smoother(warm),
            find=find,
            popularity=along(space.features, (warm.popularity / warm.popularity.mean()).astype(np.float32)),
            rare=RareMatches.of(warm),
            residual=None if space.exact else LowRankResidual.of(items, find, kernel, diagonal),
            reference=coefficients,
            pooling=pooling,
            **user_signals(warm.interactions, _along_basis(train.scores, space.features), coefficients, pooling),
        )

    def memory(self, size: Size) -> int:
        # The donor's scores are mixed through a copy of the basis. Without factors, they stay as wide as R.
        mixed = 0 if size.factors else 4 * size.warm * (2 * self.landmarks + size.cold)
        kernel = (2 if size.refitted else 1) * basis_memory(size, self.landmarks) + transfer_memory(
            size, self.landmarks
        )
        return kernel + mixed + 24 * size.interactions + 6 * _SIGNAL_BYTES


def _along_basis(donor: Scores, features: Features) -> Scores:
    """The donor's scores, with a column for each feature."""
    if isinstance(donor, Product) and factors(donor):
        return donor.with_items(along(features, donor.items))
    return donor.mix(features[:].T)


def _arcsinh(values: np.ndarray) -> np.ndarray:
    """NumPy's takes one number at a time, and ten times as long."""
    return np.copysign(np.log(np.abs(values) + np.sqrt(values * values + 1)), values)


@dataclass(frozen=True, eq=False)
class Ranking:
    """The network orders each user's items. `usual` and `lift` keep that order, and make users comparable."""

    ranker: Ranker
    signals: Signals
    usual: np.ndarray
    lift: np.ndarray

    def __call__(self, cold: Content) -> Scores:
        def scores(signals: Signals, usual: np.ndarray, lift: np.ndarray) -> Scores:
            own = _ranked(self.ranker, signals, cold)
            return Scores.blockwise(own.shape, lambda rows: _arcsinh(own.block(rows) - usual[rows]) + lift[rows])

        def refold(visitors: Visitors) -> Scores:
            signals = self.signals.for_visitors(visitors)
            usual = np.where(visitors.rows[:, None] >= 0, self.usual[visitors.rows], self.usual.mean())
            return scores(signals, usual, _ACTIVITY_WEIGHT * np.log(signals.activity))

        return Foldable(scores(self.signals, self.usual, self.lift), refold)


def _ranked(ranker: Ranker, signals: Signals, cold: Content) -> Scores:
    of_users = signals(cold)

    def block(users: np.ndarray) -> np.ndarray:
        scores = np.empty((len(users), len(cold)), np.float32)
        for rows in row_blocks(len(users), 4 * len(ranker.direct) * len(cold), _SIGNAL_BYTES):
            scores[rows] = ranker(of_users(users[rows]))
        return scores

    return Scores.blockwise((len(signals.activity), len(cold)), block)
