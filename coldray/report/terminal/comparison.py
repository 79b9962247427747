"""Several studies in a terminal of 80 columns. Their names are seldom short, so the columns are numbered."""

from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from coldray.report.terminal import console
from coldray.report.terminal.console import say, show, text
from coldray.report.views.comparison import ComparisonView
from coldray.report.views.formats import printable
from coldray.report.views.text_tables import TextTable, Value

_NAME_WIDTH, _STUDY_WIDTH, _TOTALS_WIDTH = 30, 9, 12
_SIDES = {1: " ↑", -1: " ↓", 0: "  "}


def print_comparison(out: Console, comparing: ComparisonView) -> None:
    names = comparing.names
    for place, name in enumerate(names, 1):
        say(out, f"[{place}] {printable(name)}: {comparing.scope(name)}")
    for block in _blocks(comparing.sheet(), len(names), out.width):
        out.print()
        show(out, block)
    say(out, comparing.key("* is"), "dim")
    for name in comparing.gains:
        say(out, f"\n{comparing.gains_title(name)}", "bold")
        show(out, _gains(comparing.gains_sheet(name)))
        say(out, comparing.gains_key(name), "dim")
    notes = [("Note", line) for line in comparing.notes + comparing.unpaired]
    if lines := [("Warning", line) for line in comparing.caveats] + notes:
        out.print()
        console.facts(out, lines)
    say(out, f"\n{comparing.headline}", "bold")


def _blocks(sheet: TextTable, studies: int, width: int) -> list[Table]:
    """As many studies as fit side by side. Each block ends with the mean ranks and wins, which are over all."""
    named = min(_NAME_WIDTH, max(cell_len(row[0].text) for row in sheet.rows))
    each, blocks = max(1, (width - named - _TOTALS_WIDTH) // _STUDY_WIDTH), []
    totals = ["mean\nrank", "wins"][: len(sheet.header) - 1 - studies]
    for start in range(1, studies + 1, each):
        shown = range(start, min(start + each, studies + 1))
        blocks.append(block := console.table("entry", *(f"[{place}]" for place in shown), *totals))
        for row in sheet.rows:
            block.add_row(*(_cell(value) for value in [row[0], *(row[at] for at in shown), *row[studies + 1 :]]))
    return blocks


def _gains(sheet: TextTable) -> Table:
    made = console.table("entry", "gain  ", "95% interval", "p", "splits")
    for entry, gain, *others in sheet.rows:
        numbers = [gain.text + _SIDES[gain.side], *(value.text for value in others)]
        name = entry.text + f"\n  {entry.detail}" * bool(entry.detail)
        made.add_row(text(name), *(text(one.replace("−", "-")) for one in numbers))
    return made


def _cell(value: Value) -> Text:
    return text("*" * value.bold + value.text, "bold" if value.bold else "")
