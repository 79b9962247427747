"""What a run prints. Users' text is never read as markup, and never reaches the terminal as control codes."""

import re

import pandas as pd
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from coldray.analysis.reduction import Reduction
from coldray.analysis.tables.donors import point_text
from coldray.analysis.tables.runs import mostly_at_edge
from coldray.plugins.entries import short_name
from coldray.report.scenario_report import scenario_report
from coldray.report.views.ablation import AblationView
from coldray.report.views.standings import Standings
from coldray.results.manifest import Manifest
from coldray.utils.phrases import visible
from coldray.utils.text_layout import WIDTH, after_word, wrapped

_LEAST_MARGIN, _LEAST_TEXT = 8, 12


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


def counted(counts: dict[str, int]) -> str:
    return "; ".join(f"{count:,} {what}" for what, count in counts.items())


def data_facts(manifest: Manifest) -> list[tuple[str, str]]:
    """What was read, guessed and dropped, and what to beware of."""
    rows = [
        ("Read", f"{manifest.title}: {counted(manifest.counts)}"),
        ("Guessed", "; ".join(f"{key}: {value}" for key, value in manifest.guessed.items())),
        ("Dropped", counted({what: count for what, count in manifest.dropped.items() if count})),
        *(("Warning", warning) for warning in manifest.warnings),
        *(("Leak?", suspect) for suspect in manifest.suspects),
    ]
    return [row for row in rows if row[1]]


def print_results(out: Console, reduction: Reduction) -> None:
    """The leaderboard, what was skipped or failed, and the verdict."""
    standings = Standings(reduction)
    out.print()
    say(out, reduction.scope)
    if not reduction.summary.empty:
        out.print()
        show(out, _leaderboard(standings))
        say(out, _leaderboard_key(standings), "dim")
    for title, own, key in scenario_report(standings).terminal_tables():
        made = table(*own.header)
        for row in own.rows:
            made.add_row(*(text(value.text.replace("−", "-")) for value in row))
        say(out, f"\n{title}", "bold")
        show(out, made)
        say(out, key, "dim")
    out.print()
    problems = []
    for row in reduction.status.itertuples():
        name, cells = short_name(f"{row.donor}/{row.method}"), row.ok + row.skipped + row.failed + row.missing
        if count := row.failed or row.skipped:
            problems.append(("Failed" if row.failed else "Skipped", f"{name}, {count} of {cells} cells: {row.reason}"))
    warnings = [("Warning", warning.text) for warning in reduction.warnings]
    notes = [("Note", note) for note in _grid_edges(reduction) + reduction.notes]
    weights = ", ".join(f"{row.feature} {row.weight:.0%}" for row in reduction.feature_weights.itertuples())
    if ablating := AblationView.of(standings):
        problems = ablating.facts() + problems
    learnt = [*_donor_facts(reduction), ("Weights", weights)] if weights else _donor_facts(reduction)
    facts(out, learnt + problems + warnings + notes)
    out.print()
    answer, *reasons = re.split(r"(?<=\.) ", reduction.verdict.sentence)
    say(out, f"Verdict: {reduction.verdict.outcome}. {answer}", "bold")
    for reason in reasons:
        say(out, f"  {reason}")


def _donor_facts(reduction: Reduction) -> list[tuple[str, str]]:
    lines = [
        f"{row.donor}: {row.metric} {row.mean:.4f} on held-out warm interactions, popularity {row.popularity:.4f}"
        + (f"; mostly {point_text(row.params)}" if row.params else "")
        for row in reduction.donors.itertuples()
    ]
    return [("Donor", line) for line in lines]


def _grid_edges(reduction: Reduction) -> list[str]:
    """One note on all the tuned values that mostly sit at their grid's edge."""
    choices = [
        f"{row.parameter} = {row.value} for {short_name(f'{row.donor}/{row.method}')} ({row.share:.0%} of cells)"
        for row in mostly_at_edge(reduction.tuning).itertuples()
    ]
    return [f"Tuning chose a grid's edge, so a wider grid may do better: {'; '.join(choices)}."] if choices else []


def _leaderboard(standings: Standings) -> Table:
    """There is room for one interval, and the gain's is the one that decides."""
    second = _second_metric(standings)
    others = standings.summary(second)["mean"]
    board = table("donor/method", standings.metric, "gain", "95% interval", "p", second)
    for place in standings.leaderboard:
        name = f"{place.name}\n({place.splits})" if place.splits else place.name
        gain = [_number(place.gain, "+.4f"), _range(*place.gain_interval, "+.3f"), place.p]
        cells = [
            name,
            _number(place.mean, ".4f"),
            *(["baseline", "", ""] if place.is_baseline else gain),
            _number(others[place.entry], ".4f"),
        ]
        board.add_row(*map(text, cells), style="bold" if place.is_best else "")
    return board


def _second_metric(standings: Standings) -> str:
    return "auc" if standings.metric != "auc" else f"ndcg@{standings.k}"


def _leaderboard_key(standings: Standings) -> str:
    return (
        f"Ranked {standings.reduction.cells.among}. Higher is better. The gain is over the baseline, and its interval "
        "is for new items and users like these. p is Holm-adjusted: below 0.05, the difference is clear."
    )


def _number(value: float, spec: str) -> str:
    return "" if pd.isna(value) else format(value, spec)


def _range(low: float, high: float, spec: str) -> str:
    return "" if pd.isna(low) else f"{low:{spec}} to {high:{spec}}"
