"""The `blend` policy: each place's chance of a label, learnt for warm and for new items on the window before.

A new item takes a place only where its chance is above the warm item's by two standard errors. With little evidence
the list therefore stays that of `none`.
"""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np

from coldray.ranking.top_places import Judgments, TopPlaces

_STANDARD_ERRORS = 2.0
# Keeps the estimate finite on a side without a hit.
_PRIOR_HITS = 0.5


@dataclass(frozen=True, eq=False)
class Chances:
    """For each user's places, (users, k): the log of the chance of a label, and the variance of that estimate."""

    log: np.ndarray
    variance: np.ndarray


@dataclass(frozen=True, eq=False)
class ChanceModel:
    """log chance = `coefficients` · (1, the score's quantile, log rank), by Poisson regression.

    A refit changes the scale of the scores, and not their quantiles. `covariances` holds the model's own covariance,
    and one that allows for a user's places being alike. The larger counts.
    """

    coefficients: np.ndarray
    covariances: np.ndarray

    @classmethod
    def learn(cls, leaders: TopPlaces, worth: np.ndarray) -> Self | None:
        """`worth` is what a hit earns each user. It keeps a few users with very many labels from deciding for all."""
        users = np.nonzero(leaders.filled)[0]
        if not len(users):
            return None
        # scikit-learn takes over a second to import, which only a launch should pay.
        from sklearn.linear_model import PoissonRegressor

        x, y = _signals(leaders, leaders)[leaders.filled], (leaders.chances * worth[:, None])[leaders.filled]
        y = y + _PRIOR_HITS / len(y)
        # The penalty is a standard normal prior on the two slopes.
        with warnings.catch_warnings():
            # Where a Newton step gains nothing, it goes on with L-BFGS, which is no concern of the user's.
            warnings.filterwarnings("ignore", "Line search of Newton solver")
            fitted = PoissonRegressor(alpha=1 / len(y), solver="newton-cholesky", tol=1e-8).fit(x[:, 1:], y)
        expected = fitted.predict(x[:, 1:])
        own = np.linalg.inv((x.T * expected) @ x + np.diag([0, 1, 1]))
        by_user = np.column_stack([np.bincount(users, column * (y - expected)) for column in x.T])
        return cls(np.r_[fitted.intercept_, fitted.coef_], np.stack([own, own @ by_user.T @ by_user @ own]))

    def chances(self, leaders: TopPlaces, reference: TopPlaces) -> Chances:
        """Of these places. Quantiles are taken among the `reference` users' leaders, under the same scores."""
        x = _signals(leaders, reference)
        return Chances(x @ self.coefficients, np.einsum("uki,cij,ukj->cuk", x, self.covariances, x).max(axis=0))


def item_variance(side: Judgments, worth: np.ndarray) -> float:
    """What the luck of a few new items adds to the variance of a log chance: 1 / the number that count."""
    by_item = worth @ side.labels
    return float(by_item @ by_item / by_item.sum() ** 2) if by_item.any() else np.inf


def priorities(old: Chances, new: Chances, of_items: float) -> tuple[np.ndarray, np.ndarray]:
    """For `by_priority`. Each side keeps its own order, and a new item competes for the last warm place first."""
    doubt = _STANDARD_ERRORS * np.sqrt(new.variance + old.variance[:, -1:] + of_items)
    return np.minimum.accumulate(old.log, axis=1), np.minimum.accumulate(new.log - doubt, axis=1)


def _signals(leaders: TopPlaces, reference: TopPlaces) -> np.ndarray:
    """(users, k, 3)."""
    known = np.sort(reference.scores[reference.filled])
    places = sum(np.searchsorted(known, leaders.scores, side) for side in ("left", "right")) / 2
    quantiles = places / len(known) - 0.5 if len(known) else np.zeros(leaders.scores.shape)
    ranks = np.log(np.arange(1, leaders.scores.shape[1] + 1))
    return np.stack(np.broadcast_arrays(1.0, quantiles, ranks - ranks.mean()), axis=-1)
