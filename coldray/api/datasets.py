"""Public datasets by name."""

import copy
import os
from typing import Any

from coldray.ingest.public.fetching import fetched
from coldray.ingest.public.recipes import find_recipe
from coldray.report import terminal
from coldray.report.progress import teller


def fetch(name: str, *, source: str | os.PathLike[str] | None = None, quiet: bool = False) -> dict[str, Any]:
    """The study of a public dataset, for `run`. Its files are downloaded once, and its licence and citation printed.

    `source` is a folder or an archive that was downloaded by hand, or the address of a mirror.
    """
    recipe, log = find_recipe(name), terminal.console(stderr=True)
    log.quiet = quiet
    terminal.facts(log, [("Dataset", recipe.about), ("Licence", recipe.licence), ("Cite", recipe.citation)])
    data = fetched(name, recipe, None if source is None else os.fspath(source), teller(quiet=quiet))
    return {"data": data, **copy.deepcopy(recipe.settings)}
