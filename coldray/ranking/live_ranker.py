"""The live ranker: a conditional logit over each visit's shortlist, which falls back on the best rule."""

from dataclasses import dataclass

import numpy as np

from coldray.core.scores import Scores
from coldray.core.visits import Visit
from coldray.metrics.short_lists import ideal_gains, list_gains
from coldray.ranking.logit import Choices, fit_logit
from coldray.ranking.replay import Replay
from coldray.ranking.seen_visit import SeenVisit
from coldray.ranking.signals import SIGNALS, shortlist
from coldray.ranking.state import HALF_LIVES

_FEWEST_VISITS = 50
# The weights are kept only if, on visits that they were not learnt from, they beat the rule by so many standard errors.
_STANDARD_ERRORS = 1.0
# All scores on a shortlist are above this, and all others below. Multiples of it keep a rule's order in float32.
_FLOOR = -100.0
_MOST_DOUBLINGS, _MOST_HALVINGS = 32, 1e9
_FARTHEST = 3


@dataclass(frozen=True, eq=False)
class LearntWeights:
    """`matrix` is (1 + context, signals). It applies to signals less `centre`, and to the standardised context."""

    matrix: np.ndarray
    centre: np.ndarray
    context_mean: np.ndarray
    context_spread: np.ndarray

    def of_visit(self, context: np.ndarray) -> np.ndarray:
        """The weight of each signal for one visitor."""
        return self.matrix[0] + _standardised(context, self.context_mean, self.context_spread) @ self.matrix[1:]


@dataclass(frozen=True, eq=False)
class LiveRanker:
    """The shortlist by its `weights`, and then the other candidates by the rule. Without weights it is that rule.

    The rule is `trending` with this `half_life`, or `newest` if that is None. With `cosines` it compares content
    itself.
    """

    cosines: bool
    half_life: float | None = 1.0
    weights: LearntWeights | None = None

    def __call__(self, visit: Visit, scores: np.ndarray, *, whole: bool = False) -> np.ndarray:
        """With `whole`, every candidate is on the shortlist."""
        assert isinstance(visit, SeenVisit)
        if self.half_life is None:
            ranked = _FLOOR * (1 + visit.ages)
        else:
            ranked = visit.log_decayed(self.half_life)
            ranked -= 1 + _MOST_DOUBLINGS
            np.maximum(ranked, -_MOST_HALVINGS, out=ranked)
            ranked *= -_FLOOR
        if self.weights:
            places, signals, _, context = shortlist(visit, scores, cosines=self.cosines, whole=whole)
            ranked[places] = np.maximum((signals - self.weights.centre) @ self.weights.of_visit(context), _FLOOR + 1)
        return ranked

    def is_short_of(self, ranked: np.ndarray, k: int) -> bool:
        """Whether a list of k would reach beyond the shortlist of these scores."""
        return bool(self.weights and np.count_nonzero(ranked > _FLOOR) < min(k, len(ranked)))

    def parts(self, visit: SeenVisit, scores: np.ndarray) -> dict[str, float]:
        """Each signal's part of the score of a visit's only candidate."""
        if not self.weights:
            return {"newest" if self.half_life is None else "trending": float(self(visit, scores)[0])}
        _, signals, _, context = shortlist(visit, scores, cosines=self.cosines)
        parts = (signals[0] - self.weights.centre) * self.weights.of_visit(context)
        return dict(zip(SIGNALS, parts.tolist(), strict=True))


def learn_live_ranker(replay: Replay | None, scores: Scores, *, cosines: bool) -> LiveRanker:
    """The ranker that some earlier visits teach. `scores` are from the fit at the start of their window."""
    if replay is None or not replay.labels.nnz:
        return LiveRanker(cosines)
    lists, hits, relevant, labels = [], [], [], replay.labels
    for row, (visit, own) in enumerate(replay.walk(scores)):
        if len(wanted := replay.items[labels.indices[labels.indptr[row] : labels.indptr[row + 1]]]) and len(own):
            lists.append(one := shortlist(visit, own, cosines=cosines))
            hits.append((visit.items[one.places, None] == wanted).any(axis=1))
            relevant.append(len(wanted))
    if not lists:
        return LiveRanker(cosines)
    is_hit, starts = np.concatenate(hits), np.cumsum([0, *map(len, hits)])
    ideal = ideal_gains(relevant)
    by_rule = [list_gains(order, is_hit, starts) / ideal for order in np.vstack([one.rules for one in lists]).T]
    best = int(np.argmax(np.mean(by_rule, axis=1)))
    rule = LiveRanker(cosines, (None, *HALF_LIVES)[best])
    if (informative := sum(map(np.any, hits))) < _FEWEST_VISITS:
        return rule

    signals, context = np.vstack([one.signals for one in lists]), np.array([one.context for one in lists])
    centre, spread = _moments(signals)
    of_context = _moments(context)
    terms = np.column_stack([np.ones(len(context)), _standardised(context, *of_context)])
    # A hit counts as it does in NDCG, which keeps a few visits with very many labels from deciding for all.
    worth = is_hit / ideal.repeat(np.diff(starts))
    taken = (worth * (informative / worth.sum())).astype(np.float32)
    signals -= centre.astype(np.float32)
    signals /= spread.astype(np.float32)
    matrix, unseen = fit_logit(Choices(signals, taken, starts, terms.astype(np.float32)))
    leads = list_gains(unseen, is_hit, starts) / ideal - by_rule[best]
    if leads.mean() <= _STANDARD_ERRORS * leads.std() / np.sqrt(len(leads)):
        return rule
    return LiveRanker(cosines, rule.half_life, LearntWeights(matrix / spread, centre, *of_context))


def _moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and spread over what is not NaN. A column that never varies has an infinite spread."""
    is_known = ~np.isnan(values)
    count = np.maximum(is_known.sum(axis=0), 1)
    mean = np.where(is_known, values, 0).sum(axis=0, dtype=np.float64) / count
    centred = np.where(is_known, values - mean.astype(values.dtype), 0)
    spread = np.sqrt(np.einsum("ij,ij->j", centred, centred) / count)
    return mean, np.where(spread > 1e-5, spread, np.inf)


def _standardised(context: np.ndarray, mean: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """What is unknown counts as usual, and what is extreme as merely unusual."""
    standard = np.minimum(np.maximum((context - mean) / spread, -_FARTHEST), _FARTHEST)
    return np.where(np.isnan(standard), 0, standard)
