"""The verdict of a launch: what to ship for the whole list, then for new items, and where the gain comes from."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from coldray.analysis.overall import Overall
from coldray.analysis.stats.ab_test import AbTest, ab_test
from coldray.analysis.stats.decision import Decision, Outcome, against_baseline
from coldray.analysis.stats.intervals import Estimate, estimate
from coldray.analysis.stats.relative import relative_gain
from coldray.analysis.stats.significance import ALPHA
from coldray.analysis.tables.runs import is_personal
from coldray.analysis.verdict import Verdict, decide, known, odds_in_words
from coldray.plugins.entries import NO_DONOR
from coldray.ranking.lists import BLEND, CEILING, NONE, RAW
from coldray.scenarios.launch.breakdown import Breakdown
from coldray.scenarios.launch.list_results import ListRow
from coldray.scenarios.launch.tables import WholeList

_WINDOWS_FOR_A_TREND, _VISITS_FOR_A_PART = 4, 30
FROZEN = (
    "Release 0.2.0 made these results, with a protocol that froze each window: it offered items before they existed, "
    "and ignored their first events and all new users. Run the study again to replay it visit by visit."
)


@dataclass(frozen=True)
class LaunchVerdict(Verdict):
    """What to launch. The fields of any verdict are of new items among themselves, and these are of the whole list.

    - `entry`: the entry whose list is the best bet.
    - `donor`: the model whose list the entry joins. For a rule, which needs none, it is the best donor.
    - `policy`: how it joins. `live` has `blend`, a rule has `raw`, and `none` is the donor alone.
    - `list_outcome`, `list_chance`, `list_loss` and `list_personal`: as for `best`, against the best simple list.
    - `ab_test`: the size of the test that would confirm its lead.
    """

    entry: str
    donor: str
    policy: str
    list_outcome: Outcome = "not_enough_data"
    list_chance: float | None = None
    list_loss: float | None = None
    list_personal: bool = True
    ab_test: AbTest | None = None


class Race:
    """The lists that have all the windows, beside the best simple one. `best` is the best entry on new items."""

    def __init__(self, whole: WholeList, best: int) -> None:
        self._whole, self._best, self.simple = whole, best, whole.simple[0]
        rules = {row.entry for row in whole.simple if row.donor == NO_DONOR}
        self.able = [
            row
            for row, own in whole.results.items()
            if own.splits == whole.results[self.simple].splits
            and row.policy not in (NONE, CEILING)
            and not (row.entry in rules and row.policy == RAW)
            # Its scores are on no donor's scale, and `blend` is its own whole list.
            and not (whole.cells.manifest.entries[row.entry].name == "live" and row.policy != BLEND)
        ]
        # Of equal lists, that of the best entry on new items comes first.
        self.able.sort(key=lambda row: (-round(whole.level(row), 7), row.entry != best))
        self.decision = self.against(self.simple, self.able)
        self.closest = self.decision.leader
        self.winner = self.closest if self.closest and self.decision.wins else self.simple

    def against(self, floor: ListRow, rows: list[ListRow]) -> Decision[ListRow]:
        whole = self._whole
        leads = {row: estimate(whole.series(row) - whole.series(floor), whole.design) for row in rows}
        return against_baseline(leads, whole.design)

    @property
    def ab_test(self) -> AbTest | None:
        whole, design = self._whole, self._whole.design
        variance = sum(estimate(whole.series(row), design).users for row in (self.winner, self.simple))
        return ab_test(whole.lead(self.winner).mean, variance, design.scored_users, design.users_per_day)

    @property
    def is_personal(self) -> bool:
        """False if the winner gives all users the same list."""
        entry, donor, policy = self.winner
        if donor == "trending" and policy != BLEND:
            return policy != NONE and is_personal(self._whole.cells, entry)
        return donor != NO_DONOR

    @property
    def told(self) -> ListRow:
        """The winner, under a pair of entry and donor that was tried together."""
        whole, winner = self._whole, self.winner
        if winner.donor == NO_DONOR:
            return winner._replace(donor=next(iter(whole.donors), ""))
        if winner.policy != NONE:
            return winner
        method = whole.cells.entries[self._best][1]
        alike = (row for row in whole.results if row[1:] == winner[1:] and whole.cells.entries[row.entry][1] == method)
        return next(alike, winner)


def decide_launch(overall: Overall, whole: WholeList, breakdown: Breakdown) -> tuple[LaunchVerdict, Race | None]:
    """The verdict, and the race behind it, unless no whole list has a result."""
    cells, advice = overall.cells, "Among new items themselves, ship {}."
    first = decide(overall, advice)
    if not whole.simple:
        return LaunchVerdict(**vars(first), entry=first.best, donor="", policy=NONE), None
    race = Race(whole, cells.find(first.best))
    of_new_items = decide(overall, advice, then=[*_of_content(whole, race), *_who_gains(whole, breakdown, race)])
    sentences = [*_of_whole_list(whole, race), of_new_items.sentence]
    if not whole.design.moments:
        sentences.append("Without times, random items stood in for later ones, which flatters all of this.")
    elif whole.is_frozen:
        sentences.append(FROZEN)
    facts: dict[str, Any] = vars(first) | {"sentence": " ".join(sentences)}
    facts |= {"list_outcome": race.decision.outcome, "list_personal": race.is_personal, "ab_test": race.ab_test}
    if race.decision.wins:
        facts |= {"list_chance": known(race.decision.bet.chance), "list_loss": known(race.decision.bet.loss)}
    entry, donor, policy = race.told
    return LaunchVerdict(**facts, entry=cells.name(entry), donor=donor, policy=policy), race


def random_entry(whole: WholeList) -> int:
    """The entry that shows what a policy earns without content."""
    return next(place for place, entry in enumerate(whole.cells.manifest.entries) if entry.name == "random")


def worth_of_content(whole: WholeList, row: ListRow) -> tuple[ListRow, ListRow] | None:
    """A list that uses content, and the same with random scores in its place, if both have a result."""
    blind = row._replace(entry=random_entry(whole))
    is_fair = row != blind and row.donor != NO_DONOR and blind in whole.results
    return (row, blind) if is_fair else None


def _of_whole_list(whole: WholeList, race: Race) -> Iterator[str]:
    winner, simple = race.winner, whole.name(race.simple)
    level = f"Its {whole.metric} is {whole.level(winner):.4f}"
    if winner == race.simple:
        yield f"Ship {simple} for the whole list: nothing beats it here. {level}."
        if race.closest:
            yield f"The closest is {whole.name(race.closest)}, at {_difference(whole, race.closest, race.simple)}."
    else:
        yield f"Ship {whole.name(winner)} for the whole list."
        lead = _difference(whole, winner, race.simple)
        yield f"{level}, which leads the best list without a cold-start method, {simple}, by {lead}."
        yield from odds_in_words(race.decision, simple, "list")
        if whole.design.moments:
            yield from _trend((whole.series(winner) - whole.series(race.simple)).values)
    if race.ab_test:
        yield str(race.ab_test)
    if not race.is_personal:
        yield f"{whole.name(winner)} is not personal: all users get the same list, less what they have had."


def _difference(whole: WholeList, row: ListRow, other: ListRow) -> str:
    own, base = whole.series(row), whole.series(other)
    words = _with_interval(estimate(own - base, whole.design))
    relative = relative_gain(own, base, whole.design)
    return words + (", which is {} ({})".format(*relative.worded()) if relative else "")


def _with_interval(found: Estimate) -> str:
    low, high = found.interval(-1, 1)
    return f"{found.mean:+.4f}" + ("" if np.isnan(low) else f" (95% interval {low:+.4f} to {high:+.4f})")


def _of_content(whole: WholeList, race: Race) -> Iterator[str]:
    told = race.closest if race.winner == race.simple else race.winner
    if told and (pair := worth_of_content(whole, told)):
        beyond = (
            "ages, first events and the donor" if told.policy == BLEND and whole.design.by_visit else "random picks"
        )
        yield f"Over {beyond}, the content in {whole.name(told)} adds {_difference(whole, *pair)}."


def _who_gains(whole: WholeList, breakdown: Breakdown, race: Race) -> Iterator[str]:
    if race.winner == race.simple:
        return
    leads = {
        part: lead for part, (visits, lead) in breakdown.leads(race.winner).items() if visits >= _VISITS_FOR_A_PART
    }
    youngest = next((part for part in leads if part[0] == "age" and breakdown.has_ages), None)
    told = [f"{_with_interval(leads[youngest])} on the youngest items, of age {youngest[1]}"] if youngest else []
    if (first_visits := ("history", "0")) in leads:
        told.append(f"{_with_interval(leads[first_visits])} for users without a history")
    if told:
        yield f"The lead of {whole.name(race.winner)} in the whole list is {', and '.join(told)}."


def _trend(by_window: np.ndarray) -> Iterator[str]:
    """A sentence, if a straight line through the windows' leads clearly rises or falls."""
    windows = np.flatnonzero(~np.isnan(by_window))
    if len(windows) >= _WINDOWS_FOR_A_TREND and np.ptp(values := by_window[windows]) > 1e-9:
        together, freedom = np.corrcoef(windows, values)[0, 1], len(windows) - 2
        # The two-sided t-test of the slope.
        if special.betainc(freedom / 2, 0.5, max(1 - together**2, 0)) < ALPHA:
            way = "rises" if together > 0 else "falls"
            first, last = values[[0, -1]]
            yield f"That lead {way} over time, from {first:+.4f} in the first window to {last:+.4f} in the last."
