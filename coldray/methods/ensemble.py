"""Our best stack: a learnt kernel carries interactions, donor scores and popularity over, and a network ranks."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from numpy.random import Generator, default_rng
from scipy import sparse

from coldray.core.content import Content
from coldray.core.fitting import Chosen
from coldray.core.parameters import Count, NonNegative, Positive, Width
from coldray.core.scores import Scores, row_blocks
from coldray.core.training import Size, Training, Transfer, Warm
from coldray.methods.distinct import once_per_content
from coldray.methods.feature_kernel import learn_kernel
from coldray.methods.ranker import Ranker, SignalBlocks, learn_ranker
from coldray.methods.search import search
from coldray.methods.smoother import basis, basis_memory, cholesky, pool, solve

# The signals, in order, and their weights before any validation label is seen.
_PRIOR = {"sharp": 1.0, "broad": 0.0, "donor": 0.35, "neighbours": 0.15, "popularity": 0.0, "activity": 0.0}
# Where the blend is learnt, it starts from these. A seventh signal follows the six.
_START = _PRIOR | {"donor": 0.3, "neighbours": 0.5, "popularity": 0.2, "rare": 0.4}
# A blend that has seen the labels too deserves more trust beside the network than a fixed one.
_TRUST_IN_LEARNT = 4
_BROADER = 10
_REFERENCE_ITEMS = 256
_ACTIVITY_WEIGHT = 0.75
_MOST_VALIDATION_ITEMS = 2_000
_SIGNAL_BYTES = 64 * 2**20


@dataclass(frozen=True)
class Ensemble:
    """A blend of seven signals and a listwise network on them, both learnt on validation labels.

    With H(alpha) = (K + alpha I)⁻¹ K(warm, cold) and K learnt on warm items, they are R H(alpha), R H(10 alpha),
    S H(alpha), R summed over the k nearest contents, popularity H(alpha), the user's activity, and the rare tags and
    words that the item shares with the user's history. With `blend="fixed"` the last is left out.
    """

    alpha: Positive = 1.5
    k: Count = 20
    landmarks: Width = 2_000
    caution: NonNegative = 25.0
    blend: Literal["learnt", "fixed"] = "learnt"

    # Stored cells from before a parameter existed are those of this value.
    added: ClassVar[dict[str, str]] = {"blend": "fixed"}

    def fit(self, train: Training, rng: Generator) -> Transfer:
        validation = train.validation
        if len(validation.content) > _MOST_VALIDATION_ITEMS:
            labelled_first = np.argsort(validation.labels[validation.users].sum(axis=0) == 0, kind="stable")
            validation = validation.take(labelled_first[:_MOST_VALIDATION_ITEMS])
        seed = int(rng.integers(2**63))
        # The labels are the network's alone: a member that had seen them would look better than it is.
        signals = self._signals(train.with_validation(None), seed)
        learnt = self.blend == "learnt"
        prior, caution = (_START, _TRUST_IN_LEARNT * self.caution) if learnt else (_PRIOR, self.caution)
        ranker = learn_ranker(
            signals(validation.content), validation, np.array([*prior.values()]), caution, rng, learnt
        )
        usual = _user_moments(_ranked(ranker, signals, validation.content.take(slice(_REFERENCE_ITEMS)), train))[0]

        def ranking(signals: Callable[[Content], SignalBlocks], warm: Warm) -> Transfer:
            lift = _ACTIVITY_WEIGHT * np.log(_activity(warm))

            def transfer(cold: Content) -> Scores:
                # The network orders each user's items. This keeps that order, and makes users comparable too.
                own = _ranked(ranker, signals, cold, train)
                return Scores.blockwise(own.shape, lambda rows: np.arcsinh(own.block(rows) - usual[rows]) + lift[rows])

            return once_per_content(train, transfer)

        if train.final is None:
            return ranking(signals, train.warm)
        return Chosen(ranking(self._signals(train.final, seed), train.final.warm), before=ranking(signals, train.warm))

    def _signals(self, train: Training, seed: int) -> Callable[[Content], SignalBlocks]:
        warm, rng = train.warm, default_rng(seed)
        items = pool(warm, seed)
        space = basis(items, learn_kernel(warm, rng), self.landmarks)
        sharp, broad = cholesky(space.gram, self.alpha), cholesky(space.gram, _BROADER * self.alpha)

        # On these scales, a signal means the same for light and heavy users, and after a refit on more items.
        activity = _activity(warm)
        per_interaction = len(warm.content) / activity
        popularity = (warm.popularity / warm.popularity.mean()).astype(np.float32) @ space.features
        by_content = warm.interactions @ items.spread(1 / items.counts)
        donor = train.scores.mix(space.features.T)
        reference = items.content.take(rng.permutation(len(items.content))[:_REFERENCE_ITEMS])
        donor_mean, donor_spread = _user_moments(donor.mix(solve(sharp, space.embed(reference)).T))

        def signals(cold: Content) -> SignalBlocks:
            embedded = space.embed(cold)
            coefficients = solve(sharp, embedded)
            own = space.smooth(warm.interactions, np.hstack([coefficients, solve(broad, embedded)]))
            donated, expected = donor.mix(coefficients.T), popularity @ coefficients
            # Neighbours see the rare words that a low-rank kernel loses.
            near = search(items.content, cold, self.k).nearest(self.k).weights(np.square)[0]
            nearby = Scores.product(by_content, near.T)
            rare = _rare_matches(warm, cold) if self.blend == "learnt" else None

            def of_users(users: np.ndarray) -> np.ndarray:
                stacked = np.empty((len(_START if rare else _PRIOR), len(users), len(cold)), np.float32)
                stacked[:2] = np.hsplit(own.block(users) * per_interaction[users], 2)
                stacked[2] = (donated.block(users) - donor_mean[users]) / donor_spread[users]
                stacked[3] = nearby.block(users) * per_interaction[users]
                stacked[4] = expected
                stacked[5] = np.log(activity[users])
                if rare:
                    stacked[6] = rare.block(users) * per_interaction[users]
                return stacked

            return of_users

        return signals

    def memory(self, size: Size) -> int:
        # The donor's scores are mixed through a copy of the basis. Without factors, they stay as wide as R.
        mixed = 0 if size.factors else 4 * size.warm * (2 * self.landmarks + size.cold)
        return (
            (3 + size.refitted) * basis_memory(size, self.landmarks)
            + mixed
            + 24 * size.interactions
            + 6 * _SIGNAL_BYTES
        )


def _ranked(ranker: Ranker, signals: Callable[[Content], SignalBlocks], cold: Content, train: Training) -> Scores:
    of_users = signals(cold)

    def block(users: np.ndarray) -> np.ndarray:
        scores = np.empty((len(users), len(cold)), np.float32)
        for rows in row_blocks(len(users), 4 * len(ranker.direct) * len(cold), _SIGNAL_BYTES):
            scores[rows] = ranker(of_users(users[rows]))
        return scores

    return Scores.blockwise((train.warm.users, len(cold)), block)


def _rare_matches(warm: Warm, cold: Content) -> Scores:
    """The tags and words of a user's history that a cold item has, each over the number of warm items that have it.

    A cosine counts a shared brand no more than a shared colour, and a low-rank kernel loses the brand altogether.
    """

    def tokens(content: Content) -> sparse.csr_array:
        own = [sparse.csr_array(block.values) for block in content.blocks if block.kind in ("tags", "category", "text")]
        return sparse.hstack([sparse.csr_array((len(content), 0)), *own], format="csr", dtype=np.float32)

    of_warm = tokens(warm.content)
    rarity = 1 / (1 + np.bincount(of_warm.indices, minlength=of_warm.shape[1]).astype(np.float32))
    of_cold = sparse.csr_array(tokens(cold).multiply(rarity).T)
    return Scores.blockwise((warm.users, len(cold)), lambda users: warm.interactions[users] @ of_warm @ of_cold)


def _activity(warm: Warm) -> np.ndarray:
    return np.maximum(np.diff(warm.interactions.indptr), 1).astype(np.float32)[:, None]


def _user_moments(scores: Scores) -> tuple[np.ndarray, np.ndarray]:
    """Each user's mean and spread over items, (users, 1). A user whose scores are all alike has infinite spread."""
    users, items = scores.shape
    mean, spread = np.empty((2, users, 1), np.float32)
    for rows in row_blocks(users, 4 * items):
        block = scores.block(rows)
        mean[rows, 0], spread[rows, 0] = block.mean(axis=1), block.std(axis=1)
    return mean, np.where(spread > 1e-5 * np.abs(mean), spread, np.inf)
