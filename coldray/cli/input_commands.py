"""The commands that show or write a study's inputs, and run nothing."""

import math
from typing import Any

import click

from coldray.cli.group import main
from coldray.cli.next_steps import command_with_options, suggest
from coldray.cli.options import any_scenario, as_settings, as_study, data_options, study_options
from coldray.cli.word_types import (
    DATASET,
    FILE,
    FOLDER,
)
from coldray.errors import InputError
from coldray.trials.discovery import command_of


@main.command()
@click.option("--full", is_flag=True, help="Also show the counts, the splits and a study file.")
@click.option("--save", type=FILE, help="Write the study file to start from.")
@click.option("--cpus", type=click.IntRange(1, 100_000), metavar="N", help="Estimate for so many cores.")
@click.option("--serial", is_flag=True, help="Estimate for a run in one process.")
@click.option("--memory", type=click.FloatRange(0.1), metavar="GIB", help="That of the machine that will run it.")
@any_scenario
@study_options
@data_options
def check(
    inputs: tuple[str, ...], full: bool, save: str | None, cpus: int | None, memory: float | None, **options: Any
) -> None:
    """Show what is read and guessed, and what a run would take."""
    import psutil

    from coldray.api.studies import announced_plan, read_study
    from coldray.report.terminal import checkup, console
    from coldray.results.manifest import describe_plan
    from coldray.results.study_copy import study_text
    from coldray.storage.folder import Folder
    from coldray.study.demands import Capacity, unmet_need
    from coldray.study.plan import read_external_files
    from coldray.utils.threads import usable_cpus

    cpus = 1 if options.pop("serial") else cpus
    folder, name = Folder.holding(save or "")
    if save and folder.has(name):
        raise InputError(f"{save} exists already. Remove it, or choose another name.")
    plan = read_external_files(
        announced_plan(read_study(as_study(inputs), **as_settings(options)), console.open_console())
    )
    checkup.print_checkup(out := console.open_console(), plan, manifest := describe_plan(plan), cpus or usable_cpus())
    if full:
        checkup.print_details(out, plan, manifest)
    else:
        console.facts(out, [("More", "--full shows the counts, the splits and a study file.")])
    if save:
        folder.create()
        folder.write(name, study_text(plan))
    machine = Capacity(math.inf, math.inf, memory * 2**30 if memory else psutil.virtual_memory().total)
    if unmet := unmet_need(plan, [machine], "that machine" if memory else "this machine"):
        raise InputError(f"{unmet} To check it for another machine, give that one's --memory.")
    # A saved study holds all the options but the machine's.
    inputs, dropped = ((save,), dict.fromkeys(options)) if save else (inputs, {})
    why = "if that is your data as you know it, run the study."
    suggest(why, command_with_options(command_of(plan.study.scenario), *inputs, **dropped))


@main.command()
@click.option("--out", required=True, type=FOLDER, help="Where the splits go.")
@click.option("--final", is_flag=True, help="Also write all the data, as seed-all-fold-all, for `predict`.")
@any_scenario
@study_options
@data_options
def splits(inputs: tuple[str, ...], out: str, final: bool, **options: Any) -> None:
    """Write each split's warm data, to train your own model on."""
    from coldray.api.export import export_splits
    from coldray.api.studies import announced_plan, read_study
    from coldray.report.terminal import console
    from coldray.storage.folder import Folder, check_output

    check_output(out)
    plan = announced_plan(read_study(as_study(inputs), **as_settings(options)), console.open_console(stderr=True))
    index = export_splits(plan, folder := Folder.at(out), final=final)
    console.say(console.open_console(), f"Wrote {len(index):,} splits. {folder.address('splits.csv')} lists them.")


@main.command()
@click.argument("name", required=False, type=DATASET)
@click.option(
    "--from", "source", metavar="DIR | URL", type=FILE, help="Files that you downloaded, or a mirror that has them."
)
@click.option("--save", type=FILE, help="Where the study file goes.  [default: NAME.yaml]")
def fetch(name: str | None, source: str | None, save: str | None) -> None:
    """Download a public dataset, and write a study of it. Without a name, list them."""
    import yaml

    from coldray.api import datasets
    from coldray.ingest.public.recipes import catalogue, find_recipe
    from coldray.report.terminal import console
    from coldray.storage.folder import Folder

    if name is None:
        console.facts(console.open_console(), list(catalogue().items()))
        return
    recipe, save = find_recipe(name), save or f"{name}.yaml"
    study = yaml.safe_dump(datasets.fetch(name, source=source), sort_keys=False, default_flow_style=None, width=110)
    written = f"# {recipe.about}\n# Licence: {recipe.licence}\n# Cite: {recipe.citation}\n{study}"
    folder, file = Folder.holding(save)
    if folder.has(file) and folder.read(file) != written.encode():
        raise InputError(f"{save} exists already. Remove it, or choose another name with --save.")
    folder.create()
    folder.write(file, written)
    console.say(console.open_console(), f"Wrote {save}.")
    suggest("see what is read, and what a run would take.", ["check", save])


@main.command(name="list")
def list_built_ins() -> None:
    """List the donors and methods, with their parameters."""
    from coldray.report.terminal import checkup, console

    checkup.print_catalogue(console.open_console())
