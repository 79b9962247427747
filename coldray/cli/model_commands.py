"""The commands that put a method to use."""

from typing import Any

import click
from click.core import ParameterSource

from coldray.cli import completers
from coldray.cli.group import main, tell
from coldray.cli.next_steps import carrying, folder_beside, suggest, table_path
from coldray.cli.options import as_settings, together
from coldray.errors import InputError
from coldray.utils.phrases import plural

_REFITTING = ("method", "interactions", "items")
_refit_options = together(
    click.option(
        "--method",
        metavar="NAME",
        shell_complete=completers.method,
        help="The entry to refit.  [default: the verdict's choice]",
    ),
    click.option(
        "--interactions",
        metavar="FILE",
        shell_complete=completers.file,
        help="Refit on this table, in place of the study's.",
    ),
    click.option("--items", metavar="FILE", shell_complete=completers.file, help="Likewise for the items."),
)
_policy = click.option("--policy", metavar="NAME", help="For whole lists: none, slots=M, raw or blend.")
_plugins = click.option(
    "--plugin",
    "plugins",
    multiple=True,
    metavar="FILE.py:CLASS",
    shell_complete=completers.file,
    help="A class of your own that the model may use.",
)


@main.command()
@click.argument("folder", metavar="RESULTS", shell_complete=completers.folder)
@click.option("--out", required=True, metavar="MODEL", shell_complete=completers.folder, help="The model's folder.")
@_refit_options
@_policy
def fit(folder: str, out: str, **options: Any) -> None:
    """Refit the verdict's choice on all data, and save the model."""
    from coldray.api.studies import load
    from coldray.report.terminal import console

    results = load(folder)
    card = results.fit(out=out, **as_settings(options))._card
    facts = card.facts()
    if options["method"] is None and card.entry == results.verdict.baseline:
        kept = f"The verdict is {results.verdict.outcome}, so this is the baseline. --method names another entry."
        facts.append(("Note", kept))
    console.facts(console.open_console(stderr=True), facts)
    tell(f"Wrote {out}.")
    has_lists = card.whole_lists is not None and card.whole_lists.policy != "none"
    shape = {"whole_list": True} if has_lists else {"by": "user", "top": 10}
    table = options["items"] or table_path(results._reduction, "items") or "NEW_ITEMS"
    of_fit = dict.fromkeys(options)
    suggest(
        "rank new items for each user. The study's own items stand in for them here: put your table in their place.",
        carrying("predict", out, table, **of_fit, **shape, plugins=tuple(card.plugins.values()), out="top.csv"),
    )


@main.command()
@click.argument("folder", metavar="MODEL|RESULTS", shell_complete=completers.folder)
@click.argument("new_items", shell_complete=completers.file)
@click.option("--out", required=True, metavar="FILE", shell_complete=completers.file, help="A .csv or .parquet file.")
@click.option("--top", default=100, show_default=True, metavar="N", help="Rows per item, or per user.")
@click.option("--by", type=click.Choice(["item", "user"]), default="item", show_default=True, help="Whose top.")
@click.option("--user", "users", multiple=True, metavar="ID", help="Only this user. Repeat it for several.")
@click.option("--whole-list", is_flag=True, help="Each user's warm and new items, from the model of a launch.")
@_policy
@_plugins
@_refit_options
def predict(folder: str, new_items: str, whole_list: bool, policy: str | None, plugins: tuple, **options: Any) -> None:
    """Rank new items for users, or users for new items.

    It takes a saved model, or refits a study's choice on all data.
    """
    from coldray.plugins.entries import short_name
    from coldray.serving.model_folder import holds_model
    from coldray.storage.folder import Folder

    options = as_settings(options | {"users": options["users"] or None})
    if not holds_model(Folder.at(folder)):
        from coldray.api.studies import load

        results = load(folder)
        if whole_list or policy or plugins:
            raise InputError("--whole-list, --policy and --plugin go with a saved model. `coldray fit` makes one.")
        results.predict(new_items, **options)
        entry = options.get("method", short_name(results.verdict.best))
        tell(f"Wrote {options['out']}, with {entry} refitted on all data.")
        why = "save a model, so that no prediction has to fit it again."
        suggest(why, carrying("fit", folder, out=folder_beside(folder, "model")))
        return

    from coldray.serving.model import load_model

    model = load_model(folder, plugins=plugins)
    entry = model.card["entry"]
    _refuse_refitting(entry, {key: options.pop(key) for key in _REFITTING if key in options})
    if whole_list or policy:
        top, by = options.pop("top"), options.pop("by")
        if lists := model.card["whole_lists"]:
            _refuse_other_shape(top, by, lists["length"])
        model.lists(new_items, policy=policy, **options)
    else:
        model.predict(new_items, **options)
    tell(f"Wrote {options['out']}, with {short_name(entry)}.")
    if model.card["vector_width"]:
        why = "to serve from a vector index, export the vectors."
        suggest(why, carrying("vectors", folder, new_items, out=folder_beside(folder, "vectors")))


@main.command()
@click.argument("folder", metavar="MODEL", shell_complete=completers.folder)
@click.argument("new_items", shell_complete=completers.file)
@click.option(
    "--out",
    required=True,
    metavar="DIR",
    shell_complete=completers.folder,
    help="A folder for the Parquet and .npy files.",
)
@_plugins
def vectors(folder: str, new_items: str, out: str, plugins: tuple) -> None:
    """Export vectors of users and new items, for a vector index."""
    from coldray.serving.model import load_model

    found = load_model(folder, plugins=plugins).vectors(new_items, out=out)
    counts = f"{plural(len(found.users), 'user')} and {plural(len(found.items), 'item')}"
    tell(f"Wrote {out}: {counts}, of {plural(found.users.shape[1], 'number')} each. Search them by inner product.")


def _refuse_refitting(entry: str, given: dict[str, str]) -> None:
    if given.get("method", "").strip().lower() in (entry.lower(), entry.lower().partition("/")[2]):
        del given["method"]
    for key in given:
        raise InputError(f"This model is {entry}, and is fitted already. Give --{key} to `coldray fit`.")


def _refuse_other_shape(top: int, by: str, length: int) -> None:
    source = click.get_current_context().get_parameter_source
    for key, value, only in (("top", top, length), ("by", by, "user")):
        if source(key) is not ParameterSource.DEFAULT and value != only:
            raise InputError(f"A whole list is each user's {length} places, as in the study. Drop --{key}.")
