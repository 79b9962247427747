"""The answer: is any entry better than the baseline, and which?"""

import itertools
from dataclasses import dataclass
from typing import Literal

import numpy as np

from coldray.analysis.intervals import LEVEL, estimate, holm
from coldray.analysis.overall import Overall
from coldray.core.words import listed

Outcome = Literal["better", "worse", "inconclusive", "not_enough_data"]
_ALPHA = 1 - LEVEL


@dataclass(frozen=True)
class Verdict:
    """Entries are named `donor/method`. `best` is the baseline unless the outcome is `better`."""

    outcome: Outcome
    best: str
    tied: list[str]
    metric: str
    baseline: str
    sentence: str

    def __str__(self) -> str:
        return self.sentence


def decide(overall: Overall) -> Verdict:
    """Two-sided tests of every entry against the baseline, at 5% with Holm's correction."""
    cells, manifest = overall.cells, overall.cells.manifest
    metric, baseline = manifest.metric, manifest.baseline
    others = [entry for entry in cells.measured if entry != baseline]
    gains = [overall.gain(entry, baseline, metric) for entry in others]
    mean, p = np.array([gain.mean for gain in gains]), holm(np.array([gain.p for gain in gains]))
    base = f"the baseline, {overall.cells.short_name(baseline)}"

    def verdict(outcome: Outcome, sentence: str, best: int = baseline, tied: list[int] | None = None) -> Verdict:
        names = [cells.name(entry) for entry in tied or []]
        return Verdict(outcome, cells.name(best), names, metric, cells.name(baseline), sentence + _caveats(overall))

    def told(place: int) -> str:
        gain = gains[place]
        return f"{gain.mean:+.4f} (95% interval {gain.low:+.4f} to {gain.high:+.4f})"

    if manifest.design.fixed or np.isnan(p).all():
        return verdict("not_enough_data", f"There is not enough data for a verdict: {_lack(overall, others)}")
    if (above := (p < _ALPHA) & (mean > 0)).any():
        # Rounding makes entries that are equal in theory tie, and the first one listed wins.
        place = int(np.argmax(np.where(above, mean.round(7), -np.inf)))
        best = others[place]
        level = estimate(overall.series(best, metric), overall.design).mean
        tied = [entry for entry in _not_separated(overall, best) if entry != baseline]
        sentence = (
            f"Ship {overall.cells.short_name(best)}. Its {metric} is {level:.4f}, which beats {base}, by {told(place)}."
        )
        if rivals := [overall.cells.short_name(entry) for entry in tied]:
            shown = rivals if len(rivals) <= 4 else [*rivals[:3], f"{len(rivals) - 3} others"]
            sentence += f" The data cannot tell it from {listed(shown, 'or')}."
        return verdict("better", sentence, best, tied)
    closest = int(np.argmax(np.where(np.isnan(p), -np.inf, mean)))
    nearest = f"{overall.cells.short_name(others[closest])}, at {told(closest)}"
    if (p < _ALPHA).all():
        return verdict("worse", f"Keep {base}: every other method is worse on {metric}. The closest is {nearest}.")
    return verdict(
        "inconclusive",
        f"Keep {base}, for now: no method is clearly better on {metric}, allowing for the number tried. "
        f"The most promising is {nearest}. This is no proof that they are equal.",
    )


def _not_separated(overall: Overall, best: int) -> list[int]:
    """The entries that do not differ from `best`, corrected over all pairs."""
    pairs = list(itertools.combinations(overall.cells.measured, 2))
    p = holm(np.array([overall.gain(*pair, overall.cells.manifest.metric).p for pair in pairs]))
    return [sum(pair) - best for pair, value in zip(pairs, p, strict=True) if best in pair and not value < _ALPHA]


def _lack(overall: Overall, others: list[int]) -> str:
    cells = overall.cells
    if cells.manifest.baseline not in cells.measured:
        return "the baseline has no result."
    if not others:
        return "no method but the baseline has a result."
    if cells.manifest.design.fixed:
        return "one fixed test set says nothing of other items, so the intervals cover users only."
    return "it takes at least two splits, and several users. Add seeds or data."


def _caveats(overall: Overall) -> str:
    cells, text = overall.cells, ""
    status = cells.frame["status"]
    for word, told in (("failed", "failed"), ("missing", "have not run")):
        if count := int((status == word).sum()):
            text += f" {count:,} of {len(status):,} cells {told}, and are left out of every comparison."
    if tainted := cells.manifest.contaminated:
        text += f" {listed(tainted, 'and')} saw the test items in training, so gains with it are overstated."
    return text + (" The data is synthetic." if cells.manifest.synthetic else "")
