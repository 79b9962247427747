"""The commands that put a method to use."""

import json
from typing import Any

import click
from click.core import ParameterSource

from coldray.cli.group import main, tell
from coldray.cli.next_steps import command_with_options, suggest
from coldray.cli.options import as_settings, together
from coldray.cli.word_types import (
    FILE,
    FOLDER,
    METHOD,
    TABLE,
)
from coldray.errors import InputError
from coldray.utils.phrases import plural

_REFITTING = ("method", "interactions", "items")
_refit_options = together(
    click.option("--method", type=METHOD, help="The entry to refit.  [default: the verdict's choice]"),
    click.option("--interactions", type=TABLE, help="Refit on this table, in place of the study's."),
    click.option("--items", type=TABLE, help="Likewise for the items."),
)
_policy = click.option("--policy", metavar="NAME", help="For whole lists: none, slots=M, raw or blend.")
_plugins = click.option(
    "--plugin",
    "plugins",
    multiple=True,
    metavar="FILE.py:CLASS",
    type=FILE,
    help="A class of your own that the model may use.",
)


@main.command()
@click.argument("folder", metavar="RESULTS", type=FOLDER)
@click.option("--out", required=True, metavar="MODEL", type=FOLDER, help="The model's folder.")
@_refit_options
@_policy
@click.option("--until", metavar="TIME", help="Fit on the events before this time, to replay the rest.")
@click.option("--force", is_flag=True, help="Fit even on data that has collapsed against the study's.")
def fit(folder: str, out: str, **options: Any) -> None:
    """Refit the verdict's choice on all data, and save the model."""
    from coldray.api.studies import load
    from coldray.report.terminal import console

    results = load(folder)
    card = results.fit(out=out, **as_settings(options))._card
    facts = card.facts()
    if options["method"] is None and card.entry == results.verdict.baseline and not card.whole_lists:
        kept = "The baseline is the best bet of this study. --method names another entry."
        facts.append(("Note", kept))
    console.facts(console.open_console(stderr=True), facts)
    tell(f"Wrote {out}.")
    if card.whole_lists:
        suggest("serve it over HTTP.", command_with_options("serve", out, plugins=tuple(card.plugins.values())))
        return
    why = "rank new items for each user. Put your table of them in place of NEW_ITEMS."
    changes = {**dict.fromkeys(options), "plugins": tuple(card.plugins.values())}
    suggest(why, command_with_options("predict", out, "NEW_ITEMS", **changes, by="user", top=10, out="top.csv"))


@main.command()
@click.argument("folder", metavar="MODEL|RESULTS", type=FOLDER)
@click.argument("new_items", type=TABLE, required=False)
@click.option("--out", required=True, type=FILE, help="A .csv or .parquet file.")
@click.option("--top", default=100, show_default=True, metavar="N", help="Rows per item, or per user.")
@click.option("--by", type=click.Choice(["item", "user"]), default="item", show_default=True, help="Whose top.")
@click.option("--user", "users", multiple=True, metavar="ID", help="Only this user. Repeat it for several.")
@click.option("--whole-list", is_flag=True, help="Each user's warm and new items, from the model of a launch.")
@_policy
@_plugins
@_refit_options
def predict(
    folder: str, new_items: str | None, whole_list: bool, policy: str | None, plugins: tuple, **options: Any
) -> None:
    """Rank new items for users, or users for new items.

    It takes a saved model, or refits a study's choice on all data.
    """
    from coldray.plugins.entries import short_name
    from coldray.serving.model_folder import holds_model
    from coldray.storage.folder import Folder

    if new_items is None and not (whole_list or policy):
        raise click.UsageError("Missing argument 'NEW_ITEMS'. Only --whole-list can do without.")
    options = as_settings(options | {"users": options["users"] or None})
    if not holds_model(Folder.at(folder)):
        from coldray.api.studies import load

        results = load(folder)
        if whole_list or policy or plugins:
            raise InputError("--whole-list, --policy and --plugin go with a saved model. `coldray fit` makes one.")
        results.predict(new_items, **options)
        reduction = results._reduction
        entry = options.get("method") or reduction.cells.short_name(reduction.findings.entry_to_predict())
        tell(f"Wrote {options['out']}, with {entry} refitted on all data.")
        return

    from coldray.serving.model import load_model

    model = load_model(folder, plugins=plugins)
    entry = model.card["entry"]
    _refuse_refitting(entry, {key: options.pop(key) for key in _REFITTING if key in options})
    if whole_list or policy:
        for key in ("top", "by"):
            if click.get_current_context().get_parameter_source(key) is not ParameterSource.DEFAULT:
                raise InputError(f"A whole list is for each user, and as long as in the study. Drop --{key}.")
            del options[key]
        model.lists(new_items, policy=policy, **options)
    else:
        model.predict(new_items, **options)
    tell(f"Wrote {options['out']}, with {short_name(entry)}.")


@main.command()
@click.argument("folder", metavar="MODEL", type=FOLDER)
@click.argument("new_items", type=TABLE)
@click.option("--out", required=True, type=FOLDER, help="A folder for the Parquet and .npy files.")
@_plugins
def vectors(folder: str, new_items: str, out: str, plugins: tuple) -> None:
    """Export vectors of users and new items, for a vector index."""
    from coldray.serving.model import load_model

    found = load_model(folder, plugins=plugins).vectors(new_items, out=out)
    counts = f"{plural(len(found.users), 'user')} and {plural(len(found.items), 'item')}"
    tell(f"Wrote {out}: {counts}, of {plural(found.users.shape[1], 'number')} each. Search them by inner product.")


@main.command()
@click.argument("models", metavar="MODEL...", nargs=-1, required=True, type=FOLDER)
@click.option("--interactions", required=True, type=TABLE, help="The log, with events after the models' fits.")
@click.option("--items", type=TABLE, help="Items that have come since.")
@click.option("--visits", default="2000", show_default=True, metavar="N|all", help="The size of a seeded sample.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of text.")
@click.option("--out", type=FILE, help="A .csv or .parquet file, for a row per visit.")
@_plugins
def replay(models: tuple[str, ...], visits: str, as_json: bool, out: str | None, **options: Any) -> None:
    """Test a saved model on later events, against its rivals.

    Exit status: 0 passed; 1 the first model is clearly worse than another, or than the best rule; 2 bad input, or too
    few visits to tell.
    """
    from coldray.api import replays
    from coldray.report.terminal import console
    from coldray.report.terminal.replay import print_replay
    from coldray.serving.output import check_out, deliver

    check_out(out, [options["interactions"], options["items"]])
    sample: Any = int(visits) if visits.isdecimal() else visits.lower()
    result = replays.replay(*models, visits=sample, **options)
    if out:
        deliver(iter([result.visits]), out, [result.visits["user_id"]])
    if as_json:
        click.echo(json.dumps(result.to_dict(), indent=1))
    else:
        print_replay(console.open_console(), result.scope, result.table, result.sentence)
    click.get_current_context().exit(0 if result.passed else 1)


@main.command()
@click.argument("folder", metavar="MODEL", type=FOLDER)
@click.option("--host", default="127.0.0.1", show_default=True, help="Any but loopback needs COLDRAY_TOKEN.")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65_535), help="0 takes a free one.")
@click.option("--store", type=FILE, help="Where updates are kept.  [default: MODEL.store.sqlite]")
@_plugins
def serve(folder: str, host: str, port: int, store: str | None, plugins: tuple) -> None:
    """Serve a saved model over HTTP, and take up each refit of it."""
    from coldray.utils.extras import require_extra

    require_extra("serve", "`coldray serve`")
    from coldray.server.running import run_server

    run_server(folder, host, port, store, plugins, tell)


def _refuse_refitting(entry: str, given: dict[str, str]) -> None:
    if given.get("method", "").strip().lower() in (entry.lower(), entry.lower().partition("/")[2]):
        del given["method"]
    for key in given:
        raise InputError(f"This model is {entry}, and is fitted already. Give --{key} to `coldray fit`.")
