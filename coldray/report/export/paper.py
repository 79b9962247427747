"""The leaderboard as a LaTeX or Markdown table, with a caption that lets it stand alone."""

import re
from collections.abc import Callable, Sequence

from coldray.report.views.formats import printable
from coldray.report.views.standings import Standings
from coldray.report.views.text_tables import MARKS, TextTable, Value, paper_table

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    # After a line break, LaTeX would read a bracket or a star as its argument.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "`": r"\textasciigrave{}", "\ufffd": "?"}
    | {"−": "$-$", "–": r"\textendash{}", "×": r"$\times$", "↑": r"$\uparrow$", "↓": r"$\downarrow$"}
    | {"†": r"$^\dagger$"}
)
# An underscore inside a word is no markup, and method names are full of them.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|$&~]|(?<![^\W_])_|_(?![^\W_])")


def leaderboard(standings: Standings, metrics: Sequence[str] | None = None) -> tuple[TextTable, str]:
    """A study's table and its caption, for `latex_table` or `markdown_table`."""
    manifest = standings.manifest
    sentences = [
        *standings.caveats,
        f"Item cold-start results on {manifest.title}: {standings.reduction.scope}",
        "Values are means over splits, and the highest is bold. Gains are paired differences from the baseline.",
        f"Intervals cover {standings.covered}.",
        "Nothing is tested for significance." if manifest.design.one_test_set else MARKS,
    ]
    return paper_table(standings, metrics), " ".join(sentences)


def latex_table(table: TextTable, caption: str) -> str:
    """A floating table that needs the booktabs package."""
    marks = {1: r"\rlap{$^\uparrow$}", -1: r"\rlap{$^\downarrow$}", 0: ""}

    def line(texts: Sequence[str]) -> str:
        return "    " + " & ".join(texts) + r" \\"

    lines = [
        r"\begin{table*}",
        r"  \centering\small\setlength{\tabcolsep}{4pt}",
        rf"  \caption{{{_latex(caption)}}}",
        rf"  \begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}",
        r"    \toprule",
        line([_latex(heading) for heading in table.header]),
        r"    \midrule",
        *(line([_set(value, _latex, r"\textbf{{{}}}") + marks[value.side] for value in row]) for row in table.rows),
        r"    \bottomrule",
        r"  \end{tabular}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def markdown_table(table: TextTable, caption: str) -> str:
    """A pipe table, with its caption below."""
    marks = {1: " ↑", -1: " ↓", 0: ""}
    rows = [
        [_markdown(heading) for heading in table.header],
        [":--", *["--:"] * (len(table.header) - 1)],
        *([_set(value, _markdown, "**{}**") + marks[value.side] for value in row] for row in table.rows),
    ]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows) + f"\n{_markdown(caption)}\n"


def _set(value: Value, escape: Callable[[str], str], bold: str) -> str:
    text = escape(f"{value.text} ({value.detail})" if value.detail else value.text)
    return bold.format(text) if value.bold else text


def _latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", printable(text).translate(_LATEX))


def _markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", printable(text))
