"""What a launch says of its log before anything runs: refusals, warnings, and caveats for the verdict."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from coldray.data.dataset import Dataset
from coldray.errors import InputError
from coldray.ranking.inventory import ItemTimes
from coldray.scenarios.launch.periods import Period
from coldray.scenarios.launch.windows import WIDER
from coldray.trials.split_settings import SplitSettings
from coldray.trials.timeline import show_moment
from coldray.trials.visit_log import VisitLog
from coldray.utils.phrases import listed, plural
from coldray.utils.time_units import DAY

_FEW_ITEMS, _FEW_VISITS, _MOST_NAMED = 10, 50, 3
# With so many items at the lowest count of users, and none below it, the log has been cut there.
_ITEMS_AT_A_CUT = 20
_MOSTLY = 0.8


class WindowFacts(NamedTuple):
    """A window's counts of new items and of visits. `lack` says why it cannot be tested, if it cannot."""

    fold: int
    name: str
    new_items: int
    visits: int
    first_visits: int
    with_label: int
    with_new_label: int
    lack: str

    @classmethod
    def of(cls, fold: int, bounds: Sequence[int], period: Period, lack: str) -> "WindowFacts":
        name = f"Window {fold}" if fold >= 0 else "The validation window"
        name += f" ({show_moment(bounds[0])} to {show_moment(bounds[1])})"
        visits = len(period.log.times), int(np.count_nonzero(period.log.had_counts == 0))
        labelled = len(period.labelled()), len(period.labelled(period.first_new))
        return cls(fold, name, len(period.axes.test), *visits, *labelled, lack)


def check_delay(first_event: int, first_bound: int, delay: int) -> None:
    if first_bound - delay <= first_event:
        raise InputError(
            f"launch.delay: no event has been seen when the first window starts, at {show_moment(first_bound)}. "
            "Shorten the delay, whose unit is days unless it names one, or start later with launch.cutoffs."
        )


def check_windows(windows: Sequence[WindowFacts], log: VisitLog, times: ItemTimes) -> None:
    """Refuse a launch in which no visit takes a new item."""
    if any(window.with_new_label for window in windows[1:]):
        return
    if np.count_nonzero(times.retired <= times.appears) > len(times.retired) / 2:
        advice = "Most items are retired before they appear, so check `retired`."
    elif len(log.times) < len(log.events.time) / 1_000:
        advice = f"All events make only {plural(len(log.times), 'visit')}, so shorten launch.gap."
    else:
        advice = "Set launch.cutoffs to a time in which items appear, check `released`, or use `coldray run`."
    raise InputError(
        f"launch: no visit of the tested windows took a new item that had appeared before it, so there is nothing to "
        f"test. They have {plural(sum(window.new_items for window in windows[1:]), 'new item')}. {advice}"
    )


def caveats(dataset: Dataset, popularity: np.ndarray) -> Iterator[str]:
    """What limits any verdict on this log. `popularity` has each item's users."""
    if dataset.released is None:
        yield (
            "Without release dates an item is a candidate only after its first row, so this cannot judge an item's "
            "very first showing, which `coldray run` can."
        )
    fewest = popularity[popularity > 0].min()
    if fewest > 1 and np.count_nonzero(popularity == fewest) >= _ITEMS_AT_A_CUT:
        yield (
            f"The log seems cut to items with at least {fewest:,} users. It then knows which new items will succeed, "
            "which flatters `newest` and content, so use the uncut log."
        )


def warnings(windows: Sequence[WindowFacts], times: np.ndarray, split: SplitSettings) -> Iterator[str]:
    yield from _of_windows(windows)
    if len(np.unique(times % DAY)) == 1:
        yield (
            "The times are only to the day. So a user's day is one visit, which sees nothing of that day, and an item "
            "is a candidate from its second day. That understates rankers that react within hours."
        )
    first, visits = (
        sum(counts) for counts in zip(*((one.first_visits, one.visits) for one in windows[1:]), strict=True)
    )
    if first > _MOSTLY * visits:
        yield (
            f"{first / visits:.0%} of the visits are a user's first, for whom nothing can be personal. If users do "
            "come back, check that the user column holds users, and not sessions or orders."
        )
    usual, given = SplitSettings().model_dump(), split.model_dump()
    if unused := [f"split.{key}" for key in given if key != "buckets" and given[key] != usual[key]]:
        yield f"A launch cuts by time alone, and tests every new item. It makes no use of {listed(unused, 'or')}."


def _of_windows(windows: Sequence[WindowFacts]) -> Iterator[str]:
    untuned = "any window that follows it directly ranks new items untuned, and without stacks"
    for window in windows:
        if window.lack and window.fold >= 0:
            yield f"{window.name} has {window.lack}, so it is left out, and {untuned}. {WIDER}"
        elif not window.with_new_label:
            among = "it counts for the whole list alone, and " if window.fold >= 0 else ""
            yield f"{window.name} has no visit that took a new item, so {among}{untuned}. {WIDER}"
    thin = [
        one
        for one in windows
        if one.with_new_label and (one.new_items < _FEW_ITEMS or one.with_new_label < _FEW_VISITS)
    ]
    if len(thin) > _MOST_NAMED:
        items, visits = [one.new_items for one in thin], [one.with_new_label for one in thin]
        yield (
            f"Counting the one that validates, {len(thin)} of {len(windows)} windows have only {min(items):,} to "
            f"{max(items):,} new items, taken in {min(visits):,} to {max(visits):,} visits. So their results, and what "
            f"is learnt on them, are noisy. {WIDER}"
        )
        return
    for one in thin:
        yield (
            f"{one.name} has only {plural(one.new_items, 'new item')}, taken in {plural(one.with_new_label, 'visit')}, "
            f"so {'what is learnt on it' if one.fold < 0 else 'its result'} is noisy. {WIDER}"
        )
