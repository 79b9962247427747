"""The verdict of a launch: a method by the first task, then what each policy does to the whole list."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from coldray.analysis.overall import Overall
from coldray.analysis.stats.intervals import holm
from coldray.analysis.stats.significance import ALPHA
from coldray.analysis.verdict import Verdict, decide, most_promising
from coldray.ranking.lists import BLEND, CEILING, NONE, RAW, SLOTS
from coldray.scenarios.launch.tables import Served, WholeList

_WINDOWS_FOR_A_TREND = 4


@dataclass(frozen=True)
class LaunchVerdict(Verdict):
    """What to launch, and how. `outcome` and `best` are of new items ranked among themselves.

    - `entry`: the entry whose whole list is judged. It is `best`, or else the most promising one.
    - `donor`: the model whose list the new items join.
    - `policy`: how they join it. It is `none` unless a policy clearly lifts that list.
    """

    entry: str
    donor: str
    policy: str


def decide_launch(overall: Overall, whole: WholeList) -> LaunchVerdict:
    cells = overall.cells
    first = decide(overall, "{} ranks new items best.", "Among new items themselves, keep {}")
    entry = most_promising(overall, first)
    donor = _donor_of(whole, entry)
    paying = _paying(served := whole.served(entry, donor), overall)
    sentences = [first.sentence, *_trend_among(overall, entry)]
    if served:
        rival = whole.served(random_entry(whole), donor)
        sentences += _policies(
            whole,
            cells.short_name(entry),
            donor,
            served,
            paying,
            {} if entry == random_entry(whole) else rival,
            cells.name(entry) == first.best,
        )
        sentences += _stronger_floor(overall, whole, entry, (paying or served[NONE]).level)
    if not cells.manifest.design.moments:
        sentences.append("Without times, random items stood in for later ones, which flatters all of this.")
    facts: dict[str, Any] = vars(first) | {"sentence": " ".join(sentences)}
    return LaunchVerdict(**facts, entry=cells.name(entry), donor=donor, policy=paying.policy if paying else NONE)


def policy_of(overall: Overall, whole: WholeList, entry: int) -> tuple[str, str]:
    """The donor and the policy that the verdict would name for any entry."""
    donor = _donor_of(whole, entry) or whole.cells.donors_of(entry)[0]
    paying = _paying(whole.served(entry, donor), overall)
    return donor, paying.policy if paying else NONE


def _donor_of(whole: WholeList, entry: int) -> str:
    return next((donor for donor in whole.floors() if (entry, donor) in whole.pairings), "")


def random_entry(whole: WholeList) -> int:
    """The rival that every policy is held against."""
    return next(place for place, entry in enumerate(whole.cells.manifest.entries) if entry.name == "random")


def first_tried(served: dict[str, Served]) -> Served:
    return next(one for policy, one in served.items() if policy != NONE)


def seems_to_pay(served: dict[str, Served]) -> bool:
    """Whether some policy lifts the list by over 1%, clearly or not."""
    return any(one.gain.mean > 0.01 * one.floor for policy, one in served.items() if policy != CEILING)


def _paying(served: dict[str, Served], overall: Overall) -> Served | None:
    """The policy with the highest gain, of those that are significantly above `none` with Holm's correction."""
    tried = [one for policy, one in served.items() if policy not in (NONE, CEILING)]
    p = holm(np.array([one.gain.p for one in tried]))
    above = [one for one, own in zip(tried, p, strict=True) if own < ALPHA and one.gain.mean > 0]
    return None if overall.design.one_test_set else max(above, key=lambda one: one.gain.mean, default=None)


def _policies(
    whole: WholeList,
    name: str,
    donor: str,
    served: dict[str, Served],
    paying: Served | None,
    rival: dict[str, Served],
    won: bool,
) -> Iterator[str]:
    """An entry has `won` if it is the one that the first task picked, and not merely the most promising."""
    own_list = f"the whole list of {donor} ({whole.metric} {served[NONE].floor:.4f})"
    told = paying or first_tried(served)
    if paying and not won:
        yield f"Even so, {name} pays under {_spelled(told, whole.k)}, which {_effect(told, own_list)}."
    elif paying:
        yield f"Ship {name} under {_spelled(told, whole.k)}, which {_effect(told, own_list)}."
    else:
        yield f"No policy {'clearly ' * seems_to_pay(served)}pays for itself here."
        yield f"Serving {name} under {_spelled(told, whole.k)} {_effect(told, own_list)}."
    if (other := rival.get(told.policy)) and other.new_share:
        yield f"With random picks that is {other.change[0]:+.1%}{_reaching(other, ', reaching {:.0%}')}."
    yield from (_trend(told.changes, "That change", "+.1%") if whole.cells.manifest.design.moments else ())
    if told.policy != RAW:
        yield f"By raw score, new items would take {_places(served[RAW])}, for {served[RAW].change[0]:+.1%}."
    if told.policy != BLEND and BLEND in served:
        yield f"The cautious blend gives them {_places(served[BLEND])}, for {served[BLEND].change[0]:+.1%}."


def _spelled(served: Served, k: int) -> str:
    _, slots, places = served.policy.partition(SLOTS)
    return f"{served.policy} ({places} of {k} places)" if slots else f"{served.policy} ({_places(served)})"


def _places(served: Served) -> str:
    return f"{served.new_share:.{0 if served.new_share >= 0.095 or not served.new_share else 1}%} of the places"


def _effect(served: Served, own_list: str) -> str:
    change, low, high = served.change
    if np.isnan(change):
        return f"adds {served.gain.mean:.4f} to {own_list}"
    sure = "" if np.isnan(low) else f" (95% interval {low:+.1%} to {high:+.1%})"
    effect = f"costs {own_list} {-change:.1%}" if change < 0 else f"lifts {own_list} by {change:.1%}"
    return effect + sure + _reaching(served, ", and reaches {:.0%} of the users who took a new item")


def _reaching(served: Served, words: str) -> str:
    return "" if np.isnan(served.reach) else words.format(served.reach)


def stronger_donor(whole: WholeList, entry: int, level: float) -> str:
    """Another donor whose list alone is above this level, if there is one."""
    donor, floor = next(iter(whole.floors().items()))
    return "" if donor in whole.cells.donors_of(entry) or floor <= level else donor


def _stronger_floor(overall: Overall, whole: WholeList, entry: int, level: float) -> Iterator[str]:
    if not (donor := stronger_donor(whole, entry, level)):
        return
    method, floor = whole.cells.entries[entry][1], whole.floors()[donor]
    yield f"But {donor} alone makes a better whole list, at {floor:.4f}, so that is the floor to beat."
    if (donor, method) in whole.cells.entries and (
        served := whole.served(whole.cells.find(f"{donor}/{method}"), donor)
    ):
        paying = _paying(served, overall)
        told = paying or first_tried(served)
        pays = "" if paying else ", and no policy clearly pays"
        yield f"There {method} under {told.policy} changes it by {told.change[0]:+.1%}{pays}."


def _trend_among(overall: Overall, entry: int) -> Iterator[str]:
    manifest = overall.cells.manifest
    if manifest.design.moments and entry != manifest.baseline:
        gains = overall.series(entry, manifest.metric) - overall.series(manifest.baseline, manifest.metric)
        yield from _trend(gains.values, "That gain", "+.4f")


def _trend(by_window: np.ndarray, what: str, spec: str) -> Iterator[str]:
    """A sentence, if a straight line through the windows clearly rises or falls."""
    windows = np.flatnonzero(~np.isnan(by_window))
    if len(windows) >= _WINDOWS_FOR_A_TREND and np.ptp(values := by_window[windows]) > 1e-9:
        # It takes a second to import, which only a launch should pay.
        from scipy.stats import linregress

        line = linregress(windows, values)
        if line.pvalue < ALPHA:
            way = "rises" if line.slope > 0 else "falls"
            first, last = format(values[0], spec), format(values[-1], spec)
            yield f"{what} {way} over time, from {first} in the first window to {last} in the last."
