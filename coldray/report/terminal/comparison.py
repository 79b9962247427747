"""Several studies in a terminal of 80 columns. Their names are seldom short, so the columns are numbered."""

from rich.console import Console

from coldray.report.terminal.console import facts, say, show_texts
from coldray.report.views.comparison import ComparisonView
from coldray.report.views.formats import printable

_SIDE_BY_SIDE = 4


def print_comparison(out: Console, view: ComparisonView) -> None:
    numbered = [(name, f"[{place}]") for place, name in enumerate(view.names, 1)]
    for name, number in numbered:
        say(out, f"{number} {printable(name)}: {view.scope(name)}")
    for start in range(0, len(numbered), _SIDE_BY_SIDE):
        out.print()
        show_texts(out, view.sheet(headings=dict(numbered[start : start + _SIDE_BY_SIDE])))
    say(out, view.key("* is"), "dim")
    for name in view.gains:
        say(out, f"\n{view.gains_title(name)}", "bold")
        show_texts(out, view.gains_sheet(name))
        say(out, view.gains_key(name), "dim")
    if lines := [("Warning", line) for line in view.caveats] + [("Note", line) for line in view.unpaired]:
        out.print()
        facts(out, lines)
    say(out, f"\n{view.headline}", "bold")
