"""The tables that only a launch or a warm-up has, as text for the terminal and the page."""

import numpy as np

from coldray.analysis.cells import mean_of_known
from coldray.ranking.lists import NONE
from coldray.report.formats import interval, number
from coldray.report.standings import Standings
from coldray.report.text_tables import TextTable, Value
from coldray.scenarios.launch.report import Launching
from coldray.scenarios.launch.tables import Served
from coldray.scenarios.warmup.reveal_task import RANKERS


def policies(launching: Launching) -> TextTable:
    """What each policy does with the verdict's entry, and with random picks."""
    rows = []
    for policy, served in launching.served.items():
        change, low, high = served.change
        effect = ["", ""] if policy == NONE else [number(change, "+.1%"), interval(low, high, "+.1%")]
        rival = launching.rival.get(policy) if policy not in (NONE, "ceiling") else None
        shares = [number(served.new_share, ".1%"), number(served.reach, ".1%")]
        rows.append([policy, number(served.level), *effect, *shares, number(rival.change[0], "+.1%") if rival else ""])
    return _sheet(["policy", launching.whole.metric, "change", "interval", "new", "reach", "random"], rows)


def windows(standings: Standings, launching: Launching) -> TextTable:
    """In time order: the entry and the baseline on new items, and then the whole list."""
    overall, starts = standings.reduction.overall, standings.manifest.design.moments[:-1]
    among = [overall.series(entry, standings.metric).values for entry in (launching.entry, standings.baseline)]
    tried = [served for policy, served in launching.served.items() if policy != NONE]
    shown = tried[:1] + tried[1:][-2:]
    by_day = len({start[:10] for start in starts}) == len(starts)
    rows = [
        [start[:10] if by_day else start[:16], *(number(values[window]) for values in among)]
        + [number(served.changes[window], "+.1%") for served in shown]
        for window, start in enumerate(starts)
    ]
    return _sheet(["window from", "method", "baseline", *(served.policy for served in shown)], rows)


def pairings(standings: Standings, launching: Launching) -> TextTable:
    """The change in the whole list, for every entry beside every donor."""
    whole, rows = launching.whole, []
    for entry, donor in whole.pairings:
        served = whole.served(entry, donor)
        changes = [_change(served.get(policy)) for policy in whole.policies if policy != NONE]
        rows.append([Value(f"{donor}/{whole.cells.entries[entry][1]}"), Value(number(served[NONE].floor)), *changes])
    return TextTable(["donor/method", *whole.policies], sorted(rows, key=lambda row: row[0].text))


def steps(standings: Standings) -> TextTable | None:
    """The verdict's entry, its refitted donor and their mix at each step of a warm-up."""
    warming, donor = standings.reduction.warming, getattr(standings.reduction.verdict, "donor", "")
    if not (warming and donor):
        return None
    curves = [mean_of_known(warming.curve(standings.told, donor, ranker).values) for ranker in RANKERS]
    by_step = zip(warming.steps, *curves, warming.weights(standings.told, donor), strict=True)
    rows = [[str(step), *map(number, values), number(weight, ".0%")] for step, *values, weight in by_step]
    return _sheet(["interactions", *RANKERS, "donor's share"], rows)


def _change(served: Served | None) -> Value:
    change, low, high = served.change if served else (np.nan,) * 3
    return Value(number(change, "+.1%"), detail="" if np.isnan(low) else interval(low, high, "+.1%"))


def _sheet(header: list[str], rows: list[list[str]]) -> TextTable:
    return TextTable(header, [list(map(Value, row)) for row in rows])
