"""The commands that put a method to use."""

from typing import Any

import click
from click.core import ParameterSource

from coldray.cli import completers, next_steps
from coldray.cli.group import main, tell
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
    is_default = options["method"] is None and card.entry == results.verdict.baseline
    kept = f"The verdict is {results.verdict.outcome}, so this is the baseline. --method names another entry."
    console.facts(console.open_console(stderr=True), [*card.facts(), *[("Note", kept)] * is_default])
    tell(f"Wrote {out}.")
    next_steps.suggest(next_steps.after_fit(results._reduction, card, out, options["items"]))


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
        next_steps.suggest(next_steps.after_refit(folder))
        return

    from coldray.serving.model import load_model

    model = load_model(folder, plugins=plugins)
    entry = model.card["entry"]
    _refuse_refitting(entry, {key: options.pop(key) for key in _REFITTING if key in options})
    asked_by = "user" if whole_list or policy else options["by"]
    if whole_list or policy:
        top, by = options.pop("top"), options.pop("by")
        if lists := model.card["whole_lists"]:
            _refuse_other_shape(top, by, lists["length"])
        model.lists(new_items, policy=policy, **options)
    else:
        model.predict(new_items, **options)
    tell(f"Wrote {options['out']}, with {short_name(entry)}.")
    next_steps.suggest(next_steps.after_predict(model._card, folder, new_items, asked_by))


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
    next_steps.suggest(next_steps.after_vectors(folder, new_items))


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
