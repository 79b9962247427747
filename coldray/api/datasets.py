"""Public datasets by name."""

import copy
import os
from typing import Any

from coldray.ingest.public.downloads import fetched
from coldray.ingest.public.recipes import find_recipe
from coldray.report.terminal import console
from coldray.report.terminal.progress import teller


def fetch(name: str, *, source: str | os.PathLike[str] | None = None, quiet: bool = False) -> dict[str, Any]:
    """Download a public dataset once, and return a study of it for `run`. It prints the licence and citation.

    - `name`: one of those in docs/study.md, such as "ml-1m".
    - `source`: a folder or an archive that you downloaded yourself, or the address of a mirror.
    - `quiet`: print nothing.
    """
    recipe, log = find_recipe(name), console.open_console(stderr=True)
    log.quiet = quiet
    console.facts(log, [("Dataset", recipe.about), ("Licence", recipe.licence), ("Cite", recipe.citation)])
    data = fetched(name, recipe, None if source is None else os.fspath(source), teller(quiet=quiet))
    return {"data": data, **copy.deepcopy(recipe.settings)}
