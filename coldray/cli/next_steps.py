"""The command to run next, with the options that were given, and ready to paste."""

import json
import os
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from coldray.cli.group import main, tell, tell_command
from coldray.cli.options import usual_folder
from coldray.errors import without_passwords
from coldray.trials.discovery import DECLARATIONS
from coldray.utils.phrases import plural

if TYPE_CHECKING:
    from coldray.analysis.reduction import Reduction


def suggest(why: str, words: list[str]) -> None:
    """Print a reason, and the command whose `words` follow `coldray`."""
    tell(f"\nNext: {why}")
    tell_command(words)


def command_with_options(command: str, *arguments: str, **changes: Any) -> list[str]:
    """A command with all the options of the running one that it takes too. A change to None takes one away."""
    context = click.get_current_context()
    typed = [name for name in context.params if context.get_parameter_source(name) is ParameterSource.COMMANDLINE]
    given = {name: context.params[name] for name in typed} | changes
    words = [command, *(f"./{one}" if str(one).startswith("-") else _word(one) for one in arguments)]
    for option in main.commands[command].params:
        if isinstance(option, click.Option) and (value := given.get(option.name or "")) is not None:
            words += _spelled(option, value)
    return words


def _spelled(option: click.Option, value: Any) -> list[str]:
    if option.is_flag:
        return option.opts[:1] if value else option.secondary_opts[:1]
    values = value if option.multiple else [",".join(map(str, value)) if isinstance(value, list) else value]
    return [word for one in values for word in (option.opts[0], _word(one))]


def _word(value: Any) -> str:
    return without_passwords(json.dumps(value, ensure_ascii=False)) if isinstance(value, dict) else str(value)


def suggest_after_study(reduction: "Reduction", folder: str, inputs: tuple[str, ...]) -> None:
    """Suggest what would finish or settle a study, else a scenario that invites it, else to fit its choice.

    `inputs` are the study file or the tables of the command to suggest.
    """
    from coldray.report.views.invitations import invitations, overrides_for

    manifest, running = reduction.manifest, click.get_current_context().info_name or "run"
    if unsettled := _unsettled(reduction):
        why, changes = unsettled
        suggest(why, command_with_options("run" if running == "report" else running, *inputs, **changes, out=folder))
    elif manifest.design.at_random and manifest.has_times and (invited := invitations(manifest)):
        scenario, invitation = next(iter(invited.items()))
        changes = overrides_for(scenario, manifest) if len(inputs) == 1 else {}
        out = folder_beside(folder, scenario)
        suggest(
            invitation.advice,
            command_with_options(scenario, *inputs, **changes, add_methods=None, ablate=None, out=out),
        )
    else:
        why = f"refit the choice of {folder} on all the data, and save it as a model."
        suggest(why, ["fit", folder, "--out", folder_beside(folder, "model")])


def _unsettled(reduction: "Reduction") -> tuple[str, dict[str, Any]] | None:
    """The reason to run a study again, if there is one, and the options that change."""
    if lacking := reduction.count("failed") + reduction.count("missing"):
        return f"mend the cause of any failure, and run the {plural(lacking, 'cell')} that the study lacks.", {}
    if more := reduction.verdict.more_seeds:
        seeds = len(reduction.manifest.seeds) + more
        return "add seeds, which may settle it. Only the new ones run.", {"seeds": seeds}
    return None


def folder_beside(folder: str, ending: str) -> str:
    """The name of a folder beside this one: `films` leads to `films-launch`, and that to `films-model`."""
    from coldray.storage.locations import split_query

    if folder in map(usual_folder, DECLARATIONS):
        return f"coldray-{ending}"
    place, query = split_query(folder)
    place = place.rstrip("/")
    place = os.path.abspath(place) if os.path.basename(place) in (".", "..") else place
    for earlier in (*DECLARATIONS, "model"):
        place = place.removesuffix(f"-{earlier}")
    return f"{place}-{ending}{query}"
