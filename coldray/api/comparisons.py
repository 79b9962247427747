"""Several studies' results in one table."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import starmap
from pathlib import PurePath
from typing import Any

import pandas as pd

from coldray.analysis.cross_study import TABLE, CrossStudy
from coldray.analysis.reduction import Reduction
from coldray.api.results import Results
from coldray.errors import InputError
from coldray.report.export.paper import latex_table, markdown_table
from coldray.report.html import page
from coldray.report.terminal import console
from coldray.report.terminal.comparison import print_comparison
from coldray.report.views.comparison import ComparisonView
from coldray.storage.csv import to_csv
from coldray.storage.folder import Folder, check_output
from coldray.storage.guards import refuse_other_table, refuse_unsigned, signed

Source = str | os.PathLike[str] | Results
# Each suffix's format, and how it spells a comment.
_SUFFIXES = {
    ".csv": ("csv", ""),
    ".md": ("markdown", "<!-- {} -->"),
    ".tex": ("latex", "% {}"),
    ".html": ("html", "<!-- {} -->"),
}


class Studies:
    """Several studies side by side, as `compare` returns them.

    Every table is a fresh DataFrame, and docs/howto-research.md lists their columns.
    """

    def __init__(self, across: CrossStudy) -> None:
        self._across, self._view = across, ComparisonView(across)

    def table(self) -> pd.DataFrame:
        """A row for each study and entry: its mean, its rank and, where the study is paired, its gain."""
        return self._across.table.copy()

    def ranks(self) -> pd.DataFrame:
        """The mean rank and the wins of each entry that all the studies have, from the best down."""
        return self._across.ranks.copy()

    def gains(self) -> pd.DataFrame:
        """The gains of each study over an earlier one on the same splits. Without any such, it raises InputError."""
        if not self._across.references:
            self._across.refuse_unpaired()
        return self._across.gains.copy()

    def to_csv(self) -> str:
        """The rows of `table`, as the text of a CSV file."""
        return to_csv(self._across.table)

    def to_markdown(self) -> str:
        """The comparison as Markdown tables, each with its caption."""
        return "\n".join(starmap(markdown_table, self._view.captioned_tables()))

    def to_latex(self) -> str:
        """The comparison as floating LaTeX tables. They need the booktabs package."""
        return "\n".join(starmap(latex_table, self._view.captioned_tables()))

    def to_html(self) -> str:
        """The comparison as one offline page, with figures."""
        from coldray.report.html.comparison_page import comparison_page

        return comparison_page(self._view)

    def save(self, *files: str | os.PathLike[str]) -> None:
        """Write .csv, .md, .tex or .html files. If one would replace what `save` did not write, none is written."""
        checked = [_checked(os.fspath(file)) for file in files]
        for folder, name, form, comment in checked:
            content = getattr(self, f"to_{form}")()
            folder.create()
            folder.write(name, signed(content, comment) if comment else content)

    def __repr__(self) -> str:
        return console.captured(lambda out: print_comparison(out, self._view))

    def _repr_html_(self) -> str:
        return page.render("comparison_notebook.html", view=self._view)


def compare(
    *studies: Source | Sequence[Source] | Mapping[str, Source],
    names: Sequence[str] | None = None,
    metric: str | None = None,
    paired: bool = False,
    against: str | None = None,
) -> Studies:
    """Put two or more studies in one table, with ranks. Studies on the same splits also get paired gains.

    - `studies`: results folders or `Results`. Give them one by one, as a list, or as a mapping from their names.
    - `names`: what to call them. The default is their folders' names.
    - `metric`: what to compare. The default is the first study's metric.
    - `paired`: raise `InputError` if a study is not on the first one's splits.
    - `against`: an entry of the first study, over which all gains are taken. It implies `paired`.
    """
    given: Any = studies[0] if len(studies) == 1 and isinstance(studies[0], Mapping | list | tuple) else studies
    if isinstance(given, Mapping):
        given, names = list(given.values()), list(given) if names is None else names
    if len(given) < 2:
        raise InputError("Give two results folders or more. `coldray report` shows one, and its entries' gains.")
    reductions = [_opened(one) for one in given]
    named = _own_names(given) if names is None else [str(name).strip() for name in names]
    if isinstance(names, str) or len(named) != len(given) or len(set(named) - {""}) != len(given):
        raise InputError(f"names: give each of the {len(given)} studies a name of its own, not {names!r}.")
    across = CrossStudy(dict(zip(named, reductions, strict=True)), metric, against)
    if paired or against is not None:
        across.refuse_unpaired()
    return Studies(across)


def _opened(study: Any) -> Reduction:
    if isinstance(study, Results):
        return study._reduction
    if not isinstance(study, str | os.PathLike):
        raise InputError(f"A study to compare is a results folder or a Results, not a {type(study).__name__}.")
    return Reduction(Folder.at(study))


def _own_names(studies: Sequence[Source]) -> list[str]:
    """The folders' names, or their paths where two have one name. Results in memory are numbered."""
    folders = {place: Folder.at(one) for place, one in enumerate(studies) if not isinstance(one, Results)}
    places = Counter(os.path.realpath(one.path) if one.local else one.name for one in folders.values())
    for path in (path for path, count in places.items() if count > 1):
        raise InputError(f"{path} is given twice, and would count twice in the ranks.")
    short = {place: os.path.basename(os.path.abspath(folder.path)) for place, folder in folders.items()}
    names = short if len(set(short.values())) == len(short) else {place: one.name for place, one in folders.items()}
    return [names.get(place, f"study {place + 1}") for place in range(len(studies))]


def _checked(file: str) -> tuple[Folder, str, str, str]:
    check_output(file)
    if (suffix := PurePath(file).suffix.lower()) not in _SUFFIXES:
        raise InputError(f"{file}: its suffix names the format, and is one of {', '.join(_SUFFIXES)}.")
    (folder, name), (form, comment) = Folder.holding(file), _SUFFIXES[suffix]
    if comment:
        refuse_unsigned(folder, name, comment)
    else:
        refuse_other_table(folder, name, [tuple(TABLE)])
    return folder, name, form, comment
