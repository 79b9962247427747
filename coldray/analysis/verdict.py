"""The answer: which entry is the best bet, and is its gain proven?"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from coldray.analysis.cells import Cells, mean_of_known
from coldray.analysis.overall import Overall, gain_interval
from coldray.analysis.stats.decision import Bet, Decision, Outcome, against_baseline
from coldray.analysis.stats.significance import ALPHA, tied_with
from coldray.analysis.tables.costs import cheapest_of
from coldray.analysis.tables.runs import constant_warning, is_personal, status_table
from coldray.analysis.tables.variance import more_seeds
from coldray.utils.phrases import listed, per_cent, plural

_MOST_NAMED, _MOST_MORE_SEEDS = 4, 100
ONLY_A_REPLAY = "The data has times, so only a launch can say what to ship: new items often do best by their age."


@dataclass(frozen=True)
class Verdict:
    """The best bet, and how sure it is. Entries are named `donor/method`, and `str(verdict)` is the `sentence`.

    - `best`: the entry with the highest expected `metric`. It is the `baseline` only if that is the best bet.
    - `outcome`: whether the gain of `best` over the baseline is proven.
    - `chance`: that `best` truly beats the baseline, allowing for its having been picked. `loss` is what to expect to
      lose of the metric if it does not. Both are None for the baseline itself, and without enough data.
    - `tied`: the entries above the baseline that the data cannot tell from `best`.
    - `cheapest`: of `best` and those, the one that costs least to serve. It is None if none is tied.
    - `simple`: the best method that ran and learns no model, and `gain_over_simple` the gain of `best` over it.
    - `personal`: false if `best` gives all users the same items.
    - `more_seeds`: how many would settle an `inconclusive`, if any would.
    - `leaks`: what the study used though it may give the answer away.
    """

    outcome: Outcome
    best: str
    tied: list[str]
    metric: str
    baseline: str
    sentence: str
    cheapest: str | None = field(default=None, kw_only=True)
    chance: float | None = field(default=None, kw_only=True)
    loss: float | None = field(default=None, kw_only=True)
    simple: str | None = field(default=None, kw_only=True)
    gain_over_simple: float | None = field(default=None, kw_only=True)
    personal: bool = field(default=True, kw_only=True)
    more_seeds: int | None = field(default=None, kw_only=True)
    leaks: list[str] = field(default_factory=list, kw_only=True)

    def __str__(self) -> str:
        return self.sentence


def decide(overall: Overall, advice: str = "", then: Sequence[str] = ()) -> Verdict:
    """The verdict on the study's metric. A scenario may word the `advice` that opens it, and `then` say more."""
    cells, manifest, decision = overall.cells, overall.cells.manifest, overall.decision
    best = decision.leader if decision.wins and decision.leader is not None else manifest.baseline
    tied, simple = _tied(overall, best), _best_simple(overall)
    cheapest, personal = cheapest_of(cells, [best, *tied]), is_personal(cells, best)
    seeds = _settling_seeds(overall)

    advice = advice or ("On hidden items, choose {}." if manifest.needs_replay else "Ship {}.")
    sentences = list(_of_the_bet(overall, best, advice))
    if seeds:
        sentences.append(f"If the gains hold, about {plural(seeds, 'more seed')} would settle it.")
    if simple not in (None, best, manifest.baseline) and decision.wins:
        gain = _gain_in_words(overall, best, simple)
        sentences.append(f"Over the best simple method, {cells.short_name(simple)}, it gains {gain}.")
    if tied:
        sentences.append(f"The data cannot tell it from {_few([cells.short_name(one) for one in tied], 'or')}.")
    if cheapest is not None:
        sentences.append(f"Of these, {cells.short_name(cheapest)} is the cheapest to serve.")
    if not personal:
        sentences.append(f"{cells.short_name(best)} is not personal: all users get the same new items.")
    return Verdict(
        outcome=decision.outcome,
        best=cells.name(best),
        tied=[cells.name(entry) for entry in tied],
        metric=manifest.metric,
        baseline=cells.name(manifest.baseline),
        sentence=" ".join([*sentences, *then, *_caveats(cells, best)]),
        cheapest=None if cheapest is None else cells.name(cheapest),
        chance=known(decision.bet.chance) if decision.wins else None,
        loss=known(decision.bet.loss) if decision.wins else None,
        simple=None if simple is None else cells.name(simple),
        gain_over_simple=None if simple is None else known(overall.gain(best, simple, manifest.metric).mean),
        personal=personal,
        more_seeds=seeds,
        leaks=manifest.leaks,
    )


def known(number: float) -> float | None:
    """A number as JSON can hold it."""
    return None if math.isnan(number) else float(number)


def odds_in_words(decision: Decision, baseline: str, rivals: str) -> Iterator[str]:
    """Sentences on whether the gain of a leader that wins is proven, and on what betting on it risks."""
    bet: Bet = decision.bet
    if decision.outcome == "not_enough_data":
        return
    allowing = f"allowing for the {plural(len(decision.bets), rivals)} tried"
    if decision.outcome == "better":
        yield f"That gain is proven, {allowing}."
    else:
        yield f"That gain is not proven, {allowing}, but it is the best bet."
    yield f"The chance that it truly beats {baseline} is {per_cent(bet.chance)}."
    yield f"If it does not, expect to lose {bet.loss:.4f}."


def _of_the_bet(overall: Overall, best: int, advice: str) -> Iterator[str]:
    cells, manifest, decision = overall.cells, overall.cells.manifest, overall.decision
    base = f"the baseline, {cells.short_name(manifest.baseline)}"
    if decision.leader is not None:
        gain, measure = _gain_in_words(overall, decision.leader, manifest.baseline), f"{manifest.metric} {cells.among}"
        yield advice.format(cells.short_name(best) if decision.wins else base)
        if decision.wins:
            level = mean_of_known(overall.series(best, manifest.metric).values)
            yield f"Its {measure} is {level:.4f}, which is above {base}, by {gain}."
            yield from odds_in_words(decision, "the baseline", "method")
        else:
            others = "Every other method is clearly worse" if decision.outcome == "worse" else "No method is above it"
            yield f"{others} on {measure}. The closest is {cells.short_name(decision.leader)}, at {gain}."
    if decision.outcome == "not_enough_data":
        yield f"There is not enough data to prove a gain: {what_is_lacking(cells)}"
    elif decision.outcome == "inconclusive":
        proven = [cells.short_name(one) for one, bet in decision.bets.items() if bet.p < ALPHA and bet.gain.mean > 0]
        if proven:
            yield f"The smaller gain of {_few(proven, 'and')} is proven."
        elif not decision.wins:
            yield "This is no proof that they are equal."


def _gain_in_words(overall: Overall, entry: int, other: int) -> str:
    metric = overall.cells.manifest.metric
    gain, relative = overall.gain(entry, other, metric), overall.relative_gain(entry, other, metric)
    low, high = gain_interval(gain, overall.bounds(metric))
    words = f"{gain.mean:+.4f}" + ("" if math.isnan(low) else f" (95% interval {low:+.4f} to {high:+.4f})")
    return words + (", which is {} ({})".format(*relative.worded()) if relative else "")


def _tied(overall: Overall, best: int) -> list[int]:
    cells, decision = overall.cells, overall.decision
    if not decision.wins or decision.outcome == "not_enough_data":
        return []
    series = {entry: overall.series(entry, cells.manifest.metric) for entry in cells.measured}
    above = {entry for entry, bet in decision.bets.items() if bet.gain.mean.round(7) > 0}
    return [entry for entry in tied_with(best, series, overall.design) if entry in above]


def _best_simple(overall: Overall) -> int | None:
    cells = overall.cells
    simple = (entry for entry in cells.measured if cells.traits(entry).is_simple)
    means = {entry: mean_of_known(overall.series(entry, cells.manifest.metric).values) for entry in simple}
    return max((entry for entry in means if not math.isnan(means[entry])), key=means.__getitem__, default=None)


def _settling_seeds(overall: Overall) -> int | None:
    """The number of further seeds that would end an `inconclusive`, if the gains and spreads stayed as they are."""
    more = more_seeds(overall) if overall.decision.outcome == "inconclusive" else None
    if not more or more > _MOST_MORE_SEEDS:
        return None
    times = 1 + more / len(overall.cells.manifest.seeds)
    grown = {entry: bet.gain.with_more_seeds(times) for entry, bet in overall.decision.bets.items()}
    return None if against_baseline(grown, overall.design).outcome == "inconclusive" else more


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
    yield from manifest.leaks
    if manifest.needs_replay:
        yield ONLY_A_REPLAY
    yield from manifest.design.caveats
    if manifest.synthetic:
        yield "The data is synthetic."


def _few(words: list[str], last: str, rest: str = "{} others") -> str:
    """A list in words, of which a long one names only its start."""
    named = _MOST_NAMED - 1
    return listed(words if len(words) <= _MOST_NAMED else [*words[:named], rest.format(len(words) - named)], last)
