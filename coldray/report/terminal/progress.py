"""Progress: a bar in a terminal, and plain lines in a log."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from time import monotonic

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn
from rich.table import Column

from coldray.report.terminal.console import open_console, say
from coldray.study.cell import Cell, CellKey
from coldray.study.estimates import cell_costs
from coldray.study.plan import Plan
from coldray.study.running_calls import RunningCalls
from coldray.utils.periodic import every
from coldray.utils.phrases import visible

_LINE_SECONDS, _BAR_SECONDS = 10.0, 0.5
_SLOW_SECONDS, _SLOW_NAMED = 30.0, 3
# A split's first cells need no donor, so the pace counts only after so many splits, or this share of the work.
_SPLITS_FOR_A_PACE, _SHARE_FOR_A_PACE = 2, 0.25


class _CellCounter:
    """The cells that are `done`, by this run or an earlier one, and the cost of this run's."""

    def __init__(self, plan: Plan, done: Collection[CellKey], running: RunningCalls) -> None:
        self.total, self.done, self.failed, self.running = plan.cells, len(done), 0, running
        self.costs, self.cost_done = cell_costs(plan), 0.0
        self.whole_cost = sum(self.costs.values()) * plan.cells / len(self.costs) - self._cost_of(done)
        self.start = self.first_at = monotonic()

    def _cost_of(self, keys: Iterable[CellKey]) -> float:
        return sum(self.costs[key.donor, key.method] for key in keys)

    def add(self, cells: list[Cell]) -> None:
        if not self.cost_done:
            # Ray's start says nothing of the pace.
            self.first_at = monotonic()
        self.done += len(cells)
        self.cost_done += self._cost_of(cell.key for cell in cells)
        self.failed += sum(cell.status == "failed" for cell in cells)

    def line(self) -> str:
        now, failed = monotonic(), f", {self.failed:,} failed" if self.failed else ""
        line = f"{self.done:,}/{self.total:,} cells{failed} after {now - self.start:,.0f} s"
        for_a_pace = min(_SPLITS_FOR_A_PACE * sum(self.costs.values()), _SHARE_FOR_A_PACE * self.whole_cost)
        if self.done < self.total and self.cost_done > for_a_pace:
            line += f", about {(self.whole_cost / self.cost_done - 1) * (now - self.first_at):,.0f} s left"
        calls = self.running.longer_than(_SLOW_SECONDS)
        slow = [f"{visible(call.name)} for {seconds:,.0f} s" for call, seconds in calls.items()]
        if len(slow) > _SLOW_NAMED:
            slow[_SLOW_NAMED:] = [f"and {len(slow) - _SLOW_NAMED:,} more"]
        return f"{line}. Still running: {', '.join(slow)}" if slow else line


def teller(*, quiet: bool) -> Callable[[str], None]:
    """Gives a function that writes a line of progress to stderr."""
    out = open_console(stderr=True)
    out.quiet = quiet
    return lambda line: say(out, line)


@contextmanager
def progress(
    out: Console, plan: Plan, done: Collection[CellKey], running: RunningCalls
) -> Iterator[Callable[[list[Cell]], None]]:
    """Gives a function to call with the cells that arrive. Progress is shown even while none does."""
    tally = _CellCounter(plan, done, running)
    # A notebook can pass for a terminal, but keeps every redraw.
    if out.is_terminal and out.file.isatty():
        remarks = TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=False))
        with Progress(BarColumn(), remarks, console=out, transient=True) as bar:
            task = bar.add_task(tally.line(), total=tally.whole_cost)
            with every(_BAR_SECONDS, lambda: bar.update(task, completed=tally.cost_done, description=tally.line())):
                yield tally.add
    else:
        with every(_LINE_SECONDS, lambda: say(out, tally.line())):
            yield tally.add
        say(out, tally.line())
