"""Tests of many gains at once. docs/statistics.md gives the reasons."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from coldray.analysis.stats.intervals import LEVEL, Estimate, Series, estimate
from coldray.trials.design import Design
from coldray.utils.seeds import stream

ALPHA = 1 - LEVEL
# These tell an adjusted p-value to about 2% of itself, however small it is.
_DRAWS = 1_024
_MOST_BORROWED = 4


def max_t(gains: Sequence[Estimate]) -> np.ndarray:
    """The p-values of gains on the same splits, adjusted by step-down max-t (Westfall and Young 1993).

    Each is the chance that luck makes any gain as clear, of those that are no clearer than this one. So gains that
    rise and fall together count nearly as one. A gain that cannot be tested has NaN, and does not count.
    """
    own_p, gains = np.array([gain.p for gain in gains], np.float64), moderated(gains)
    p = np.array([gain.p for gain in gains], np.float64)
    order, adjusted = np.argsort(p, kind="stable")[: np.count_nonzero(~np.isnan(p))], np.full(len(p), np.nan)
    if not len(order):
        return adjusted
    together, rng = correlation([gains[place] for place in order]), stream("max-t")
    draws = rng.multivariate_normal(np.zeros(len(order)), together, _DRAWS, method="eigh", check_valid="ignore")
    steps = [_any_as_clear(own, draws[:, step:], together[step:, step:]) for step, own in enumerate(p[order])]
    adjusted[order] = np.minimum(np.maximum.accumulate(steps), 1)
    # No gain is called clear while its own interval holds zero.
    return np.maximum(adjusted, own_p)


def moderated(gains: Sequence[Estimate]) -> list[Estimate]:
    """The gains, each with its variance over splits moved towards what the others' suggest (after Smyth 2004).

    A few splits tell that variance poorly, and among many gains one will seem to have none. The variance over users is
    well known, so the others are brought to this gain's scale by it.
    """
    pooled = [place for place, gain in enumerate(gains) if gain.users > 0 and not np.isnan(gain.p)]
    ratios = {place: (gains[place].over_items + gains[place].over_seeds) / gains[place].users for place in pooled}
    found = list(gains)
    for place in pooled if len(pooled) > 1 else ():
        gain, others = gains[place], [own for other, own in ratios.items() if other != place]
        # The gains share their baseline, so each tells less than it would alone.
        borrowed = min(gain.split_freedom * len(others) / 2, _MOST_BORROWED)
        freedom = gain.split_freedom + borrowed
        variance = gain.users * (gain.split_freedom * ratios[place] + borrowed * np.mean(others)) / freedom
        found[place] = replace(gain, over_items=variance, over_seeds=0.0, split_freedom=freedom)
    return found


def _any_as_clear(p: float, draws: np.ndarray, together: np.ndarray) -> float:
    """The chance that any of some correlated normal scores has a two-sided p-value below `p`.

    In each draw one score is moved beyond the limit, and the others follow it. The draw then counts by the inverse
    of the number that are beyond it (Owen, Maximov and Chertkov 2019).
    """
    rows, tail = np.arange(len(draws)), max(p / 2, 1e-290)
    moved, beyond = rows % len(together), -special.ndtri(tail * (rows + 0.5) / len(rows))
    scores = draws + (beyond - draws[rows, moved])[:, None] * together[moved]
    counts = np.count_nonzero(np.abs(scores) >= -special.ndtri(tail), axis=1)
    return float(p * len(together) * np.mean(1 / np.maximum(counts, 1)))


def correlation(gains: Sequence[Estimate]) -> np.ndarray:
    """The correlation of the errors of some gains, each a standard error nearer to zero than it seems.

    Two folds make any two gains seem one, and believing that would pass lucky ones.
    """
    errors = np.array([gain.errors for gain in gains])
    units = errors / np.maximum(np.linalg.norm(errors, axis=1, keepdims=True), 1e-150)
    seeming, freedom = (units @ units.T).clip(-1 + 1e-12, 1 - 1e-12), np.array([gain.freedom for gain in gains])
    doubt = 1 / np.sqrt(np.maximum(np.minimum.outer(freedom, freedom) - 2, 1e-6))
    sure = np.sign(seeming) * np.tanh(np.maximum(np.arctanh(np.abs(seeming)) - doubt, 0))
    np.fill_diagonal(sure, 1)
    # Shrinking each pair alone can leave a matrix that no errors could have.
    excess = max(-np.linalg.eigvalsh(sure)[0], 0)
    return np.asarray((sure + excess * np.eye(len(sure))) / (1 + excess))


def holm(p: np.ndarray) -> np.ndarray:
    """Holm's step-down adjustment, for tests whose correlation is unknown. Those that are NaN do not count."""
    adjusted = np.full(len(p), np.nan)
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted


def tied_with(best: int, series: Mapping[int, Series], design: Design) -> list[int]:
    """The entries that may truly be the best, though `best` was picked: Gupta's subset, by Bonferroni's bound.

    The truly best entry is left out only if one of its m - 1 rivals seems significantly above it, whichever of
    them is picked. So each test is one-sided at 5% / (m - 1). Stepping down would break that.
    """
    leads = {entry: estimate(series[best] - own, design) for entry, own in series.items() if entry != best}
    return [entry for entry, lead in leads.items() if not (lead.mean > 0 and lead.p / 2 < ALPHA / len(leads))]
