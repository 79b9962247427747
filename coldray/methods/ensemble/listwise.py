"""The small network that `ensemble` learns on validation labels, to order each user's items."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from coldray.core.training import Validation
from coldray.linalg.adam import adam
from coldray.linalg.top_k import top_columns
from coldray.metrics.short_lists import ideal_gains, list_gains
from coldray.utils.jit import njit

# From user indices to their signals, float32 (signals, users, items).
SignalBlocks = Callable[[np.ndarray], np.ndarray]
_HIDDEN = 8
_STEPS = 150
_USERS_PER_STEP = 16
_DECAY = 3e-3
_LIFT = 8.0
_ROUNDS, _SHARE = 8, 0.25
_NEAR_TOP = 100
# So few that the layers stay in the processor's cache.
_PAIRS_AT_ONCE = 512


@dataclass(frozen=True, eq=False)
class Ranker:
    """direct · x + outer · relu(inner x + bias), where x is a pair's signals, standardised."""

    centre: np.ndarray
    spread: np.ndarray
    direct: np.ndarray
    inner: np.ndarray
    bias: np.ndarray
    outer: np.ndarray

    def __call__(self, signals: np.ndarray) -> np.ndarray:
        """From (signals, users, items) to (users, items)."""
        scores, scale = np.empty(signals.shape[1:], np.float32), 1 / self.spread
        parts = self.centre.ravel(), scale.ravel(), self.direct, self.inner, self.bias.ravel(), self.outer
        _network(signals.reshape(len(signals), -1), *(np.array(part, np.float32) for part in parts), scores.ravel())
        return scores


@njit(cache=True, nogil=True, fastmath={"contract"})
def _network(
    pairs: np.ndarray,
    centre: np.ndarray,
    scale: np.ndarray,
    direct: np.ndarray,
    inner: np.ndarray,
    bias: np.ndarray,
    outer: np.ndarray,
    out: np.ndarray,
) -> None:
    x, hidden = np.empty((len(pairs), _PAIRS_AT_ONCE), np.float32), np.empty(_PAIRS_AT_ONCE, np.float32)
    for start in range(0, len(out), _PAIRS_AT_ONCE):
        scores = out[start : start + _PAIRS_AT_ONCE]
        scores[:] = 0
        for signal in range(len(pairs)):
            own = pairs[signal, start:]
            for at in range(len(scores)):
                x[signal, at] = (own[at] - centre[signal]) * scale[signal]
                scores[at] += direct[signal] * x[signal, at]
        for unit in range(len(outer)):
            hidden[:] = bias[unit]
            for signal in range(len(pairs)):
                weight = inner[unit, signal]
                for at in range(len(scores)):
                    hidden[at] += weight * x[signal, at]
            for at in range(len(scores)):
                scores[at] += outer[unit] * max(hidden[at], np.float32(0))


def learn_ranker(
    signals: SignalBlocks, validation: Validation, prior: np.ndarray, caution: float, rng: Generator
) -> Ranker:
    """Learn a network that starts as a blend of the signals, and average it with that blend.

    The blend moves from `prior` to the signals that rank the labels best. Its weights are per unit of each signal's
    spread within a user's list. Where a few popular items hold most labels, a free network learns their luck. So in
    the average, the network counts as Kish's effective number of validation items, and the blend as `caution` items,
    or as more if that ranks the labels better.
    """
    # Between counting each user once, as NDCG does, and counting each label once.
    chances = np.sqrt(np.diff(validation.labels.indptr)[validation.users])
    drawn = rng.choice(validation.users, _STEPS * _USERS_PER_STEP, p=chances / chances.sum())
    users, lists = np.unique(drawn, return_inverse=True)
    raw, labels = signals(users), validation.labels[users].toarray().astype(np.float32)
    labels /= labels.sum(axis=1, keepdims=True)

    centre = raw.mean(axis=(1, 2), dtype=np.float64).astype(np.float32)[:, None]
    spread = np.array([[signal.std()] for signal in raw])
    spread[spread <= 1e-5 * np.abs(centre)] = np.inf
    x = raw - centre[..., None]
    x /= spread[..., None]
    units = np.array([_within_lists(signal) for signal in x])
    blend = (forward_selection(x, units, labels > 0, prior) / units).astype(np.float32)
    blend /= _within_lists(np.tensordot(blend, x, 1))

    batches = iter(lists.reshape(_STEPS, -1))

    def gradients(*weights: np.ndarray) -> list[np.ndarray]:
        batch = next(batches)
        return loss_gradients(np.take(x, batch, axis=1), labels[batch], *weights)

    inner = rng.standard_normal((_HIDDEN, len(x)), np.float32) / len(x) ** 0.5
    start = [blend, inner, rng.standard_normal((_HIDDEN, 1), np.float32) / 2, np.zeros(_HIDDEN, np.float32)]
    direct, inner, bias, outer = adam(start, gradients, _STEPS, 0.04)
    counts = np.bincount(validation.labels[validation.users].indices).astype(np.float64)
    effective = float(counts.sum() ** 2 / (counts @ counts))
    learnt, blended = Ranker(centre, spread, direct, inner, bias, outer)(raw), np.tensordot(blend, x, 1)
    unit, most, relevant = _within_lists(learnt), effective / (effective + caution), np.count_nonzero(labels, axis=1)
    # The loss is not NDCG. Among thousands of candidates with few labels, lowering it can spoil the top.
    trust = max((most, most / 3, 0), key=lambda t: _ndcg(t / unit * learnt + (1 - t) * blended, labels > 0, relevant))
    scale = trust / unit
    return Ranker(centre, spread, scale * direct + (1 - trust) * blend, inner, bias, scale * outer)


def forward_selection(x: np.ndarray, units: np.ndarray, labels: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Weights per unit of each signal, by forward selection on NDCG (Caruana et al. 2004). `labels` is (users, items).

    Each round gives a share of the blend to the one signal that gains most by it, so few labels cannot lead it far.
    """
    # Only the items that some signal puts near the top can decide, so the rounds need look at no other.
    highest = np.full(labels.shape, -np.inf, np.float32)
    for signal, unit in zip(x, units, strict=True):
        np.maximum(highest, (signal - signal.mean(axis=1, keepdims=True)) / np.float32(unit), out=highest)
    near_top = top_columns(highest, _NEAR_TOP)
    signals, hits = np.take_along_axis(x, near_top[None], axis=2), np.take_along_axis(labels, near_top, axis=1)
    relevant = labels.sum(axis=1)

    def ndcg(weights: np.ndarray) -> float:
        return _ndcg(np.tensordot((weights / units).astype(np.float32), signals, 1), hits, relevant)

    weights = start / start.sum()
    ranking = [place for place, signal in enumerate(signals) if np.ptp(signal, axis=1).any()]
    for _ in range(_ROUNDS):
        moves = [(1 - _SHARE) * weights + _SHARE * np.eye(len(weights))[place] for place in ranking]
        if (best := max([weights, *moves], key=ndcg)) is weights:
            break
        weights = best
    return weights


def _ndcg(scores: np.ndarray, hits: np.ndarray, relevant: np.ndarray) -> float:
    """The mean over users, who have so many `relevant` items."""
    starts = np.arange(len(scores) + 1) * scores.shape[1]
    return float((list_gains(scores.ravel(), hits.ravel(), starts) / ideal_gains(np.maximum(relevant, 1))).mean())


def loss_gradients(
    x: np.ndarray, labels: np.ndarray, direct: np.ndarray, inner: np.ndarray, bias: np.ndarray, outer: np.ndarray
) -> list[np.ndarray]:
    """The gradients of the users' mean of -Σ label × log(p + _LIFT / items), plus weight decay.

    p is the softmax over a user's list. The floor gives up on labels far from the top, which the plain
    likelihood would chase at the top's expense. `x` is (signals, users, items), and `labels` (users, items).
    """
    pairs = x.reshape(len(x), -1)
    hidden = np.maximum(inner @ pairs + bias, 0)
    scores = (direct @ pairs + outer @ hidden).reshape(labels.shape)
    # The bound keeps subnormal numbers out.
    p = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -30))
    p /= p.sum(axis=1, keepdims=True)
    pull = labels * p / (p + _LIFT / labels.shape[1])
    by_score = (p * pull.sum(axis=1, keepdims=True) - pull).ravel() / len(labels)
    by_hidden = (hidden > 0) * by_score * outer[:, None]
    return [
        pairs @ by_score,
        by_hidden @ pairs.T + _DECAY * inner,
        by_hidden.sum(axis=1, keepdims=True),
        hidden @ by_score + _DECAY * outer,
    ]


def _within_lists(scores: np.ndarray) -> float:
    """The mean spread of a user's scores, or 1 where there is none to speak of."""
    spread = float(scores.std(axis=1).mean())
    return spread if spread > 1e-4 else 1.0
