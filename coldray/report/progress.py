"""Progress: a bar in a terminal, and plain lines in a log."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)

from coldray.study.cell import Cell

_LINE_SECONDS = 10


@contextmanager
def progress(out: Console, done: int, total: int) -> Iterator[Callable[[list[Cell]], None]]:
    """Gives a function to call with the cells that arrive."""
    columns = (BarColumn(), MofNCompleteColumn(), TextColumn("cells{task.description}"), TimeElapsedColumn())
    # A notebook can pass for a terminal, but keeps every redraw.
    live = out.is_terminal and out.file.isatty()
    with Progress(*columns, TimeRemainingColumn(), console=out, transient=True, disable=not live) as bar:
        task, start = bar.add_task("", total=total, completed=done), monotonic()
        arrived, failed, shown_at, first_at = 0, 0, start, start

        def advance(cells: list[Cell]) -> None:
            nonlocal arrived, failed, shown_at, first_at
            if not cells:
                return
            if not arrived:
                # Ray's start says nothing of the pace.
                shown_at = first_at = monotonic()
            arrived += len(cells)
            failed += sum(cell.status == "failed" for cell in cells)
            trouble, now, left = f", {failed:,} failed" * (failed > 0), monotonic(), total - done - arrived
            bar.update(task, advance=len(cells), description=trouble)
            if not live and (now - shown_at >= _LINE_SECONDS or not left):
                ahead = f", about {left * (now - first_at) / arrived:,.0f} s left" * (left > 0)
                out.print(f"{done + arrived:,}/{total:,} cells{trouble} after {now - start:,.0f} s{ahead}")
                shown_at = now

        yield advance
