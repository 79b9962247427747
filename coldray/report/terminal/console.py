"""What a run prints. Users' text is never read as markup, and never reaches the terminal as control codes."""

import re
from collections.abc import Callable, Iterator

import pandas as pd
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from coldray.analysis.reduction import Reduction
from coldray.analysis.tables.donors import point_text
from coldray.analysis.tables.runs import mostly_at_edge
from coldray.ingest.loaded_dataset import Reading
from coldray.plugins.entries import short_name
from coldray.report.scenario_report import scenario_report
from coldray.report.views.ablation import AblationView
from coldray.report.views.audit import gaps
from coldray.report.views.formats import p_value
from coldray.report.views.standings import Standings
from coldray.report.views.text_tables import TextTable
from coldray.results.manifest import Manifest
from coldray.utils.phrases import visible
from coldray.utils.text_layout import WIDTH, after_word, wrapped

_LEAST_MARGIN, _LEAST_TEXT = 8, 12
_SIDES = {1: "↑ ", -1: "↓ ", 0: ""}


def open_console(*, stderr: bool = False, plain: bool = False) -> Console:
    """At most 80 columns wide, and exactly that in a log. A `plain` one has no colour."""
    out = Console(
        stderr=stderr,
        force_terminal=False if plain else None,
        force_jupyter=False,
        markup=False,
        highlight=False,
        emoji=False,
    )
    out.width = min(out.width, WIDTH) if out.is_terminal else WIDTH
    return out


def text(content: object, style: str = "") -> Text:
    return Text(visible(str(content)), style)


def say(out: Console, message: str, style: str = "") -> None:
    out.print(Text("\n".join(wrapped(message, out.width)), style), soft_wrap=True)


def facts(out: Console, rows: list[tuple[str, str]]) -> None:
    """Lines with a word in the margin."""
    margin = max([_LEAST_MARGIN, *(len(word) for word, _ in rows)]) + 2
    for word, message in rows:
        style = "yellow" if word in ("Warning", "Leak?", "Failed") else "dim"
        out.print(Text.assemble((word, style), after_word(word, message, margin, out.width)), soft_wrap=True)


def show(out: Console, made: Table) -> None:
    """A table, in which only text folds. In a terminal too narrow for its numbers it overflows, and cuts none."""
    widths = [
        max(cell_len(line) for cell in (one.header, *one.cells) for line in str(cell).split("\n"))
        for one in made.columns
    ]
    least = sum(
        2 + (own if one.no_wrap else min(own, _LEAST_TEXT)) for one, own in zip(made.columns, widths, strict=True)
    )
    for line in out.render_lines(made, out.options.update_width(max(out.width, least - 2)), pad=False):
        shown = Text.assemble(*((part.text, part.style or "") for part in line))
        shown.rstrip()
        out.print(shown, soft_wrap=True)


def table(*headers: str, left: int = 1) -> Table:
    """A plain table whose first `left` columns hold text, and the others numbers."""
    made = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for place, header in enumerate(headers):
        made.add_column(
            text(header), justify="left" if place < left else "right", overflow="fold", no_wrap=place >= left
        )
    return made


def show_texts(out: Console, texts: TextTable) -> None:
    """A table of text, in which a star stands for bold. Only a row's name has room for its detail."""
    made = table(*texts.header)
    for name, *values in texts.rows:
        numbers = [("*" if one.bold else "") + _SIDES[one.side] + one.text.replace("−", "-") for one in values]
        made.add_row(text(f"{name.text}\n  {name.detail}" if name.detail else name.text), *map(text, numbers))
    show(out, made)


def captured(printing: Callable[[Console], None]) -> str:
    """What a function prints, as plain text."""
    out = open_console(plain=True)
    with out.capture() as capture:
        printing(out)
    return "\n".join(line.rstrip() for line in capture.get().strip().splitlines())


def counted(counts: dict[str, int]) -> str:
    return "; ".join(f"{count:,} {what}" for what, count in counts.items())


def data_facts(manifest: Manifest) -> list[tuple[str, str]]:
    return reading_facts(manifest.title, manifest)


def reading_facts(title: str, reading: Manifest | Reading) -> list[tuple[str, str]]:
    """What was read, guessed and dropped, and what to beware of."""
    rows = [
        ("Read", f"{title}: {counted(reading.counts)}"),
        ("Guessed", "; ".join(f"{key}: {value}" for key, value in reading.guessed.items())),
        ("Dropped", counted({what: count for what, count in reading.dropped.items() if count})),
        *(("Warning", warning) for warning in reading.warnings),
        *(("Leak?", suspect) for suspect in reading.suspects),
    ]
    return [row for row in rows if row[1]]


def print_results(out: Console, reduction: Reduction) -> None:
    """The leaderboard, what was skipped or failed, and the verdict."""
    standings = Standings(reduction)
    out.print()
    say(out, reduction.scope)
    if not reduction.summary.empty:
        out.print()
        _print_leaderboard(out, standings)
    scenario = scenario_report(standings)
    for title, own, key in scenario.terminal_tables():
        say(out, f"\n{title}", "bold")
        show_texts(out, own)
        say(out, key, "dim")
    out.print()
    facts(out, list(_result_facts(standings)))
    out.print()
    answer, *reasons = re.split(r"(?<=\.) ", reduction.verdict.sentence)
    say(out, f"Verdict: {'. '.join(filter(None, [scenario.outcome, answer]))}", "bold")
    for reason in reasons:
        say(out, f"  {reason}")


def _result_facts(standings: Standings) -> Iterator[tuple[str, str]]:
    """What was learnt, what is missing, and what to beware of."""
    reduction = standings.reduction
    for row in reduction.donors.itertuples():
        quality = f"{row.metric} {row.mean:.4f} on held-out warm interactions, popularity {row.popularity:.4f}"
        yield "Donor", f"{row.donor}: {quality}" + (f"; mostly {point_text(row.params)}" if row.params else "")
    if weights := [f"{row.feature} {row.weight:.0%}" for row in reduction.feature_weights.itertuples()]:
        yield "Weights", ", ".join(weights)
    if ablation := AblationView.of(standings):
        yield "Ablation", ablation.fact()
    yield from gaps(standings)
    yield from (("Warning", warning) for warning in reduction.warnings)
    if at_edge := [
        f"{row.parameter} = {row.value} for {short_name(f'{row.donor}/{row.method}')} ({row.share:.0%} of cells)"
        for row in mostly_at_edge(reduction.tuning).itertuples()
    ]:
        yield "Note", f"Tuning chose a grid's edge, so a wider grid may do better: {'; '.join(at_edge)}."
    yield from (("Note", note) for note in reduction.notes)


def _print_leaderboard(out: Console, standings: Standings) -> None:
    """There is room for one interval, and the gain's is the one that decides."""
    second = "auc" if standings.metric != "auc" else f"ndcg@{standings.k}"
    board = table("donor/method", standings.metric, "gain", "95% interval", "p", second)
    for row in standings.summary().assign(second=standings.summary(second)["mean"]).itertuples():
        name, splits = standings.names[row.Index], standings.partial(row.splits)
        span = "" if pd.isna(row.gain_low) else f"{row.gain_low:+.3f} to {row.gain_high:+.3f}"
        gain = [_number(row.gain, "+.4f"), span, "" if pd.isna(row.p_adjusted) else p_value(row.p_adjusted)]
        if row.Index == standings.baseline:
            gain = ["baseline", "", ""]
        cells = [f"{name}\n({splits})" if splits else name, _number(row.mean), *gain, _number(row.second)]
        board.add_row(*map(text, cells), style="bold" if row.Index == standings.best else "")
    show(out, board)
    key = (
        f"Ranked {standings.reduction.cells.among}. Higher is better. The gain is over the baseline, and its interval "
        "is for new items and users like these. p allows for the number tried: below 0.05, the difference is clear."
    )
    say(out, key, "dim")


def _number(value: float, spec: str = ".4f") -> str:
    return "" if pd.isna(value) else format(value, spec)
