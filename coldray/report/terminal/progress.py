"""Progress: a bar in a terminal, and plain lines in a log."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import monotonic

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Column

from coldray.report.terminal.console import open_console, say, text
from coldray.study.cell import Cell, CellKey
from coldray.study.estimates import cell_costs
from coldray.study.plan import Plan
from coldray.study.running_calls import RunningCalls
from coldray.utils.periodic import every

_LINE_SECONDS, _BAR_SECONDS = 10.0, 0.5
_SLOW_SECONDS, _SLOW_NAMED = 30.0, 3
# A split's first cells need no donor, so the pace counts only after so many splits, or this share of the work.
_SPLITS_FOR_A_PACE, _SHARE_FOR_A_PACE = 2, 0.25


@dataclass
class _Tally:
    """`before` counts the cells that earlier runs saved. `costs` weighs the cells of each entry."""

    before: int
    total: int
    running: RunningCalls
    costs: Mapping[tuple[str, str], float]
    cost_left: float
    cost_done: float = 0.0
    arrived: int = 0
    failed: int = 0
    start: float = field(default_factory=monotonic)
    first_at: float = 0.0

    @property
    def left(self) -> int:
        return self.total - self.before - self.arrived

    def add(self, cells: list[Cell]) -> None:
        if not self.arrived:
            # Ray's start says nothing of the pace.
            self.first_at = monotonic()
        self.arrived += len(cells)
        cost = sum(self.costs[cell.key.donor, cell.key.method] for cell in cells)
        self.cost_done, self.cost_left = self.cost_done + cost, max(self.cost_left - cost, 0)
        self.failed += sum(cell.status == "failed" for cell in cells)

    def count(self) -> str:
        return f"{self.before + self.arrived:,}/{self.total:,} cells"

    def trouble(self) -> str:
        return f", {self.failed:,} failed" if self.failed else ""

    def slow(self) -> str:
        if not self.arrived and not self.running.longer_than(0) and monotonic() - self.start > _SLOW_SECONDS:
            return ". Preparing the first splits"
        calls = self.running.longer_than(_SLOW_SECONDS)
        names = [f"{text(call.name).plain} for {seconds:,.0f} s" for call, seconds in calls.items()]
        if len(names) > _SLOW_NAMED:
            names[_SLOW_NAMED:] = [f"and {len(names) - _SLOW_NAMED:,} more"]
        return f". Still running: {', '.join(names)}" if names else ""

    def ahead(self) -> str:
        whole, of_a_split = self.cost_done + self.cost_left, sum(self.costs.values())
        if not self.left or self.cost_done <= min(_SPLITS_FOR_A_PACE * of_a_split, _SHARE_FOR_A_PACE * whole):
            return ""
        return f", about {self.cost_left * (monotonic() - self.first_at) / self.cost_done:,.0f} s left"

    def line(self) -> str:
        return f"{self.count()}{self.trouble()} after {monotonic() - self.start:,.0f} s{self.ahead()}{self.slow()}"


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
    costs = cell_costs(plan)
    whole = sum(costs.values()) * plan.cells / len(costs)
    tally = _Tally(len(done), plan.cells, running, costs, whole - sum(costs[key.donor, key.method] for key in done))
    # A notebook can pass for a terminal, but keeps every redraw.
    with _bar(out, tally) if out.is_terminal and out.file.isatty() else _lines(out, tally):
        yield tally.add


@contextmanager
def _bar(out: Console, tally: _Tally) -> Iterator[None]:
    remarks = TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=False))
    with Progress(BarColumn(), remarks, TimeElapsedColumn(), console=out, transient=True) as bar:
        task = bar.add_task(tally.count(), total=tally.cost_left)

        def update() -> None:
            said = tally.count() + tally.trouble() + tally.ahead() + tally.slow()
            bar.update(task, completed=tally.cost_done, description=said)

        with every(_BAR_SECONDS, update):
            yield


@contextmanager
def _lines(out: Console, tally: _Tally) -> Iterator[None]:
    def show() -> None:
        say(out, tally.line())

    with every(_LINE_SECONDS, show):
        yield
    show()
