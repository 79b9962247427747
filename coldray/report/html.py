"""The report as one offline page, and the summary that a notebook shows."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from coldray.core.words import plural
from coldray.report import audit, paper, scenario_tables, tables
from coldray.report.ablating import Ablating
from coldray.report.launching import Launching
from coldray.report.standings import Standings
from coldray.report.wording import number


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
        "audit": audit,
        "paper": paper,
        "tables": tables,
        "scenario_tables": scenario_tables,
        "Launching": Launching,
        "Ablating": Ablating,
    }
    templates.filters |= {"number": number, "plural": plural}
    return templates


def inline(svg: bytes) -> Markup:
    """Matplotlib has escaped the text. Its groups' ids go, since every figure has the same ones."""
    text = svg.decode()
    return Markup(re.sub(r'(?<=<g) id="[^"]*"|(?<=>)\s+(?=<)', "", text[text.index("<svg") :]))
