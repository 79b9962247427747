"""The report as one offline page, and the summary that a notebook shows."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from coldray.analysis.examples import best_and_worst, examples_of
from coldray.core.words import plural
from coldray.report import answers, audit, paper, plain, risks, scenario_tables, tables
from coldray.report.ablating import Ablating
from coldray.report.briefing import Briefing
from coldray.report.colours import THEMED
from coldray.report.launching import Launching
from coldray.report.standings import Standings
from coldray.report.wording import number, printable

_VARIABLES = {light: f"var(--{name})" for name, (light, _) in THEMED.items()}


def report_page(standings: Standings, drawings: Mapping[str, bytes], absent: Mapping[str, str]) -> str:
    """`drawings` holds each figure as an SVG file, and `absent` the reason for each that there is not."""
    reduction = standings.reduction
    return (
        _templates()
        .get_template("report.html")
        .render(
            standings=standings,
            reduction=reduction,
            manifest=standings.manifest,
            verdict=reduction.verdict,
            briefing=Briefing(standings),
            examples=examples_of(reduction.cells, standings.subject, reduction.names),
            drawings={name: inline(svg) for name, svg in drawings.items()},
            absent=absent,
        )
    )


def notebook_summary(standings: Standings) -> str:
    return _templates().get_template("notebook.html").render(standings=standings, reduction=standings.reduction)


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(**values)


@cache
def _templates() -> Environment:
    loader = PackageLoader("coldray.report")
    templates = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.globals |= {
        "answers": answers,
        "audit": audit,
        "best_and_worst": best_and_worst,
        "plain": plain,
        "risks": risks,
        "themed": THEMED,
        "paper": paper,
        "tables": tables,
        "scenario_tables": scenario_tables,
        "Launching": Launching,
        "Ablating": Ablating,
    }
    templates.filters |= {"number": number, "plural": plural, "printable": printable}
    return templates


def inline(svg: bytes) -> Markup:
    """Matplotlib has escaped the text. Its groups' ids go, since every figure has the same ones."""
    text = svg.decode()
    bare = re.sub(r'(?<=<g) id="[^"]*"|(?<=>)\s+(?=<)', "", text[text.index("<svg") :])
    return Markup(re.sub(r"<[^>]*>", lambda tag: _in_theme(tag[0]), bare))


def _in_theme(tag: str) -> str:
    """With the page's variables for its colours, so that it follows dark mode."""
    return re.sub(r"(?<=: )#[0-9a-f]{6}\b", lambda colour: _VARIABLES.get(colour[0], colour[0]), tag)
