"""The best bet among rivals of a baseline, and whether its gain is proven. docs/statistics.md gives the reasons."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

import numpy as np
from scipy import special

from coldray.analysis.stats.intervals import Estimate
from coldray.analysis.stats.significance import ALPHA, correlation, max_t, moderated
from coldray.trials.design import Design

Outcome = Literal["better", "worse", "inconclusive", "not_enough_data"]
Key = TypeVar("Key")
# The sizes that true gains may have, as their SD in standard errors.
_SIZES = np.geomspace(0.3, 100, 30)
_MOST_Z = 20
# An interval errs on the wide side by about this factor. A chance must err on neither side.
_SHARPER = 1.3


@dataclass(frozen=True)
class Bet:
    """What to believe of one rival, given all that were tried. All but `gain` is NaN where it cannot be tested.

    `p` is adjusted for the others. `chance` is that of a true gain above zero, and `loss` what to expect otherwise.
    """

    gain: Estimate
    p: float = np.nan
    chance: float = np.nan
    loss: float = np.nan


@dataclass(frozen=True)
class Decision(Generic[Key]):
    """`leader` is the most promising rival. It is the best bet if it `wins`, and otherwise the baseline is."""

    outcome: Outcome
    bets: dict[Key, Bet]
    leader: Key | None = None
    wins: bool = False

    @property
    def bet(self) -> Bet:
        """The leader's."""
        assert self.leader is not None
        return self.bets[self.leader]


def against_baseline(gains: Mapping[Key, Estimate], design: Design) -> Decision[Key]:
    """Pick the rival with the highest gain, and test all gains two-sided at 5%.

    Where a rival has no result, it earns what the baseline does. So one that ran on a few lucky splits does not lead.
    """
    tested = {key: gain for key, gain in gains.items() if not (design.one_test_set or np.isnan(gain.p))}
    bets = {key: Bet(gain) for key, gain in gains.items() if not np.isnan(gain.mean)}
    if not bets:
        return Decision("not_enough_data", bets)
    if tested:
        numbers = zip(max_t(own := list(tested.values())), *_odds(moderated(own)), strict=True)
        bets |= {key: Bet(tested[key], *map(float, three)) for key, three in zip(tested, numbers, strict=True)}

    def worth(key: Key) -> float:
        mean, share = bets[key].gain.mean, bets[key].gain.splits / max(bet.gain.splits for bet in bets.values())
        # Rounding makes rivals that are equal in theory tie, and the first one listed wins.
        return round(float(min(mean, mean * share)), 7)

    leader = max(tested or bets, key=worth)
    wins = worth(leader) > 0
    if wins and bets[leader].p < ALPHA:
        return Decision("better", bets, leader, wins)
    if not wins and all(bet.p < ALPHA for bet in bets.values()):
        return Decision("worse", bets, leader)
    return Decision("inconclusive" if tested else "not_enough_data", bets, leader, wins)


def _odds(gains: Sequence[Estimate]) -> tuple[np.ndarray, np.ndarray]:
    """Each gain's chance of being truly above zero, and its expected loss if it is not.

    A true gain is normal around zero. Its size is unknown, and near a usual size that all the gains tell of. So the
    highest of many that look like noise gets little credit, and one that stands far out keeps nearly all.
    """
    mean, p = np.array([[gain.mean, gain.p] for gain in gains], np.float64).T
    z = np.sign(mean) * np.minimum(-_SHARPER * special.ndtri(p / 2), _MOST_Z)
    error = np.where(z != 0, mean / np.where(z != 0, z, 1), [np.sqrt(gain.variance) for gain in gains])

    # The axes are (gains, sizes) and (usual sizes, sizes).
    likelihood = np.exp(-0.5 * z[:, None] ** 2 / (1 + _SIZES**2)) / np.sqrt(1 + _SIZES**2)
    near = np.minimum(np.divide.outer(_SIZES, _SIZES), np.divide.outer(1 / _SIZES, 1 / _SIZES)) ** 2
    near /= near.sum(axis=1, keepdims=True)
    evidence = np.log(likelihood @ near.T)
    # Gains that move together tell of the usual size only once.
    counted = evidence / (correlation(gains) ** 2).sum(axis=1, keepdims=True)
    posterior = special.softmax(counted.sum(axis=0) - counted, axis=1) @ near * likelihood
    posterior /= posterior.sum(axis=1, keepdims=True)

    spread = _SIZES / np.sqrt(1 + _SIZES**2)
    above = spread * z[:, None]
    risk = (posterior * special.ndtr(-above)).sum(axis=1)
    shortfall = spread * (np.exp(-0.5 * above**2) / np.sqrt(2 * np.pi) - above * special.ndtr(-above))
    return 1 - risk, error * (posterior * shortfall).sum(axis=1) / risk
