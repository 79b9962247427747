"""The answer: is any entry better than the baseline, and which?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from coldray.analysis.cells import Cells
from coldray.analysis.overall import Overall, gain_interval
from coldray.analysis.stats.intervals import Estimate, estimate
from coldray.analysis.stats.significance import Outcome, against_baseline, tied_with
from coldray.analysis.tables.costs import cheapest_of
from coldray.analysis.tables.runs import constant_warning, status_table
from coldray.analysis.tables.variance import more_seeds
from coldray.utils.phrases import listed, plural

_MOST_NAMED, _MOST_MORE_SEEDS = 4, 100


@dataclass(frozen=True)
class Verdict:
    """Which entry to ship. Entries are named `donor/method`, and `str(verdict)` is the `sentence`.

    - `outcome`: whether the data shows any entry to be better than the `baseline`, on this `metric`.
    - `best`: the entry to ship. It is the baseline unless the outcome is `better`.
    - `tied`: the entries that the data cannot tell from `best`.
    - `cheapest`: of `best` and those, the one that costs least to serve. It is None if none is tied.
    """

    outcome: Outcome
    best: str
    tied: list[str]
    metric: str
    baseline: str
    sentence: str
    cheapest: str | None = field(default=None, kw_only=True)

    def __str__(self) -> str:
        return self.sentence


def decide(overall: Overall, praise: str = "Ship {}.", keep: str = "Keep {}", then: Sequence[str] = ()) -> Verdict:
    """The ruling on the study's metric, in words. A scenario may word its start otherwise, and `then` say more."""
    cells, manifest = overall.cells, overall.cells.manifest
    metric, baseline, gains = manifest.metric, manifest.baseline, _gains(overall)
    ruling = against_baseline({} if manifest.design.one_test_set else gains)
    if (leader := ruling.leader) is None:
        lack = f"There is not enough data for a verdict: {what_is_lacking(cells)}"
        return _verdict(cells, ruling.outcome, [lack, *then], baseline, [])

    low, high = gain_interval(gains[leader], overall.bounds(metric))
    gain = f"{gains[leader].mean:+.4f} (95% interval {low:+.4f} to {high:+.4f})"
    if relative := overall.relative_gain(leader, baseline, metric):
        gain += ", which is {} ({})".format(*relative.worded())
    name, base = cells.short_name(leader), f"the baseline, {cells.short_name(baseline)}"
    measure = f"{metric} {cells.among}"
    if ruling.outcome == "better":
        series = {entry: overall.series(entry, metric) for entry in cells.measured}
        level = estimate(series[leader], overall.design).mean
        sentences = [f"{praise.format(name)} Its {measure} is {level:.4f}, which beats {base}, by {gain}."]
        if tied := [entry for entry in tied_with(leader, series, overall.design) if entry != baseline]:
            sentences.append(f"The data cannot tell it from {_few([cells.short_name(one) for one in tied], 'or')}.")
        if (cheapest := cheapest_of(cells, [leader, *tied])) is not None:
            sentences.append(f"Of these, {cells.short_name(cheapest)} is the cheapest to serve.")
        return _verdict(cells, "better", [*sentences, *then], leader, tied, cheapest)

    if ruling.outcome == "worse":
        sentences = [
            f"{keep.format(base)}: every other method is worse on {measure}. The closest is {name}, at {gain}."
        ]
    else:
        sentences = [
            f"{keep.format(base)}, for now: no method is clearly better on {measure}, allowing for the number tried.",
            f"The most promising is {name}, at {gain}. This is no proof that they are equal.",
        ]
        if more := settling_seeds(overall):
            sentences.append(f"If the gains hold, about {plural(more, 'more seed')} would settle it.")
    return _verdict(cells, ruling.outcome, [*sentences, *then], baseline, [])


def _gains(overall: Overall) -> dict[int, Estimate]:
    manifest = overall.cells.manifest
    others = [entry for entry in overall.cells.measured if entry != manifest.baseline]
    return {entry: overall.gain(entry, manifest.baseline, manifest.metric) for entry in others}


def settling_seeds(overall: Overall) -> int | None:
    """The number of further seeds that would end an `inconclusive`, if the gains and spreads stayed as they are."""
    gains, more = _gains(overall), more_seeds(overall)
    if not more or more > _MOST_MORE_SEEDS or against_baseline(gains).outcome != "inconclusive":
        return None
    times = 1 + more / len(overall.cells.manifest.seeds)
    grown = {entry: gain.with_more_seeds(times) for entry, gain in gains.items()}
    return None if against_baseline(grown).outcome == "inconclusive" else more


def most_promising(overall: Overall, verdict: Verdict) -> int:
    """The verdict's entry or, where it is inconclusive, the one with the highest gain if that is above zero."""
    cells, best = overall.cells, overall.cells.find(verdict.best)
    if verdict.outcome not in ("inconclusive", "not_enough_data"):
        return best
    gains = {entry: overall.gain(entry, best, verdict.metric).mean.round(7) for entry in cells.measured}
    return max((entry for entry in gains if gains[entry] > 0), key=gains.__getitem__, default=best)


def _verdict(
    cells: Cells, outcome: Outcome, sentences: list[str], best: int, tied: list[int], cheapest: int | None = None
) -> Verdict:
    return Verdict(
        outcome=outcome,
        best=cells.name(best),
        tied=[cells.name(entry) for entry in tied],
        metric=cells.manifest.metric,
        baseline=cells.name(cells.manifest.baseline),
        sentence=" ".join([*sentences, *_caveats(cells, best)]),
        cheapest=None if cheapest is None else cells.name(cheapest),
    )


def what_is_lacking(cells: Cells) -> str:
    if cells.manifest.baseline not in cells.measured:
        return "the baseline has no result."
    if len(cells.measured) == 1:
        return "no method but the baseline has a result."
    if cells.manifest.design.one_test_set:
        return "one fixed test set says nothing of other items, so the intervals cover users only."
    if not cells.manifest.design.seeds_draw:
        return "it takes at least two windows in which several users took new items."
    return "it takes at least two splits, and several users. Add seeds or data."


def _caveats(cells: Cells, best: int) -> Iterator[str]:
    manifest, status = cells.manifest, status_table(cells)
    deciding = list(dict.fromkeys([best, manifest.baseline]))
    for word, told in (("failed", "failed"), ("missing", "have not run"), ("skipped", "were skipped")):
        counts = status[word]
        # The entries that the verdict rests on come first, so that they are always named.
        short = [entry for entry in dict.fromkeys([*deciding, *status.index]) if counts[entry]]
        shares = [f"{counts[entry]:,} of {cells.ok[entry].size:,} for {cells.short_name(entry)}" for entry in short]
        if shares:
            whose = _few(shares, "and", "some for {} others")
            yield f"{counts.sum():,} of {cells.ok.size:,} cells {told}, and are left out of every comparison: {whose}."
    yield from filter(None, (constant_warning(cells, entry) for entry in deciding))
    if tainted := manifest.contaminated:
        yield f"{listed(tainted, 'and')} saw the test items in training, so gains with it are overstated."
    yield from manifest.design.caveats
    if manifest.synthetic:
        yield "The data is synthetic."


def _few(words: list[str], last: str, rest: str = "{} others") -> str:
    """A list in words, of which a long one names only its start."""
    named = _MOST_NAMED - 1
    return listed(words if len(words) <= _MOST_NAMED else [*words[:named], rest.format(len(words) - named)], last)
