"""The report as one offline page, and the summary that a notebook shows."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from coldray.analysis.tables.examples import best_and_worst, examples_of
from coldray.analysis.verdict import ONLY_A_REPLAY, what_is_lacking
from coldray.report.figures.colours import THEMED
from coldray.report.scenario_report import scenario_report
from coldray.report.views import audit, plain_words, text_tables
from coldray.report.views.ablation import AblationView
from coldray.report.views.formats import number, printable
from coldray.report.views.invitations import command_for, invitations
from coldray.report.views.standings import Standings
from coldray.utils.phrases import per_cent, plural

_VARIABLES = {light: f"var(--{name})" for name, (light, _) in THEMED.items()}


def report_page(standings: Standings, drawings: Mapping[str, bytes], papers: Mapping[str, str]) -> str:
    """`drawings` holds SVG files, and `papers` the leaderboard by format."""
    reduction, scenario = standings.reduction, scenario_report(standings)
    return render(
        "report.html",
        standings=standings,
        reduction=reduction,
        manifest=standings.manifest,
        verdict=reduction.verdict,
        scenario=scenario,
        answer=scenario.answer,
        warnings=list(dict.fromkeys([*scenario.faults(), *reduction.warnings, *standings.manifest.warnings])),
        ablation=AblationView.of(standings),
        examples=examples_of(reduction.cells, standings.chosen, reduction.names),
        drawings={name: inline(svg) for name, svg in drawings.items()},
        papers=papers,
    )


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(**values)


@cache
def _templates() -> Environment:
    loader = ChoiceLoader([PackageLoader("coldray.report.html"), PackageLoader("coldray", "scenarios")])
    templates = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.globals |= {"audit": audit, "tables": text_tables, "best_and_worst": best_and_worst, "themed": THEMED}
    templates.globals |= {"words": plain_words, "invitations": invitations, "command_for": command_for}
    templates.globals |= {"what_is_lacking": what_is_lacking, "only_a_replay": ONLY_A_REPLAY}
    templates.filters |= {
        "number": number,
        "plural": plural,
        "per_cent": per_cent,
        "printable": printable,
        "prose": _prose,
    }
    return templates


def _prose(message: str, names: Iterable[str]) -> Markup:
    """A message with its `settings` set as code. Users' `names` keep any backticks that they have."""
    kept = [re.escape(escape(name)) for name in sorted(names, key=len, reverse=True) if "`" in name]
    pattern = "|".join([*kept, "`([^`]+)`"])
    return Markup(re.sub(pattern, lambda found: f"<code>{found[1]}</code>" if found[1] else found[0], escape(message)))


def inline(svg: bytes) -> Markup:
    """Matplotlib has escaped the text. Its groups' ids go, since every figure has the same ones."""
    text = svg.decode()
    bare = re.sub(r'(?<=<g) id="[^"]*"|(?<=>)\s+(?=<)', "", text[text.index("<svg") :])
    return Markup(re.sub(r"<[^>]*>", lambda tag: _in_theme(tag[0]), bare))


def _in_theme(tag: str) -> str:
    """With the page's variables for its colours, so that it follows dark mode."""
    return re.sub(r"(?<=: )#[0-9a-f]{6}\b", lambda colour: _VARIABLES.get(colour[0], colour[0]), tag)
