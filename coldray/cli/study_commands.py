"""The commands that run a study, and show its results."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from coldray.cli.group import main, tell
from coldray.cli.next_steps import suggest, suggest_after_study
from coldray.cli.options import (
    any_scenario,
    as_settings,
    as_study,
    data_options,
    runner_options,
    scenario_options,
    study_options,
    usual_folder,
)
from coldray.cli.word_types import (
    FILE,
    FOLDER,
    METHOD,
    METHOD_LIST,
    METRIC,
    SCENARIO,
    NameList,
)
from coldray.trials.discovery import DECLARATIONS, DEFAULT_SCENARIO, command_of

if TYPE_CHECKING:
    from coldray.analysis.reduction import Reduction

_DEMO: dict[str, Any] = {"seeds": 2, "methods": ["linmap", "kernel_ridge"]}
_DEMO_LAUNCH = {
    "windows": 2,
    "visits": 500,
    "methods": ["linmap", "live"],
    "tune_donors": False,
    "weigh_features": False,
}
_TRY_REAL_DATA = "try real data.\nFor tables of your own, start with `coldray check INTERACTIONS ITEMS`."


def _show(reduction: "Reduction", out: str, inputs: tuple[str, ...]) -> None:
    """Print a study's results and the next step, for which it is run again from `inputs`, if it has any."""
    from coldray.report.terminal import console
    from coldray.storage.locations import inside

    console.print_results(console.open_console(), reduction)
    tell(f"\nReport: {inside(out, 'report.html')}")
    if inputs:
        suggest_after_study(reduction, out, inputs)
    else:
        suggest(_TRY_REAL_DATA, ["fetch", "ml-latest-small"])
    if reduction.count("failed"):
        sys.exit(1)


def _out_option(default: str) -> Callable:
    return click.option("--out", default=default, show_default=True, type=FOLDER, help="The results folder or URI.")


def _add_command(scenario: str) -> None:
    """Add a scenario's command. That of the default scenario, `run`, takes any."""
    is_any = scenario == DEFAULT_SCENARIO
    resumes = "Cells that the results folder holds already do not run again."

    @main.command(command_of(scenario), help=f"{DECLARATIONS[scenario].purpose}\n\n{resumes}")
    @_out_option(usual_folder(scenario))
    @click.option("--add-methods", type=METHOD_LIST, help="Run the study that is stored in --out, with these too.")
    @(any_scenario if is_any else scenario_options(scenario))
    @study_options
    @data_options
    @runner_options
    def run(inputs: tuple[str, ...], out: str, **options: Any) -> None:
        from coldray.api import studies
        from coldray.storage.locations import inside

        stored, adds = (inside(out, "study.yaml"),), options["add_methods"] is not None
        given = inputs or (stored if adds or options["ablate"] else ())
        settings = as_settings(options if is_any else options | {"scenario": scenario})
        _show(studies.run(as_study(given), out=out, **settings)._reduction, out, stored if adds else given)


for _scenario in DECLARATIONS:
    _add_command(_scenario)


@main.command()
@_out_option("coldray-demo")
@click.option("--scenario", type=SCENARIO, default="launch", show_default=True, help="What to show.")
@study_options
@runner_options
def demo(out: str, **options: Any) -> None:
    """Replay a short launch on built-in synthetic data."""
    from coldray.api.studies import evaluate
    from coldray.data.synthetic import synthetic

    settings = (_DEMO_LAUNCH if options["scenario"] == "launch" else _DEMO) | as_settings(options)
    _show(evaluate(*synthetic(400, 300, 8_000), out=out, **settings)._reduction, out, ())


@main.command()
@click.argument("folder", metavar="DIR", type=FOLDER)
@click.option("--figures", type=click.Choice(["svg", "png"]), help="Also write each figure to DIR/figures.")
def report(folder: str, figures: str | None) -> None:
    """Write the tables and the report again, from the stored cells."""
    from coldray.analysis.reduction import Reduction
    from coldray.report.export.outputs import write_outputs
    from coldray.storage.folder import Folder

    reduction = Reduction(Folder.at(folder))
    write_outputs(Folder.at(folder), reduction, figures)
    _show(reduction, folder, () if reduction.manifest.from_frames else (Folder.at(folder).address("study.yaml"),))


@main.command()
@click.argument("folders", nargs=-1, metavar="DIR DIR...", type=FOLDER)
@click.option("--metric", type=METRIC, help="What to compare.  [default: the first study's]")
@click.option("--names", type=NameList(), help="What to call the studies.  [default: their folders]")
@click.option("--paired", is_flag=True, help="Refuse a study that is not on the first one's splits.")
@click.option("--against", type=METHOD, help="The first study's entry that all paired gains are over.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "csv", "markdown", "latex", "html"], case_sensitive=False),
    default="text",
    show_default=True,
    help="What is printed.",
)
@click.option("--out", multiple=True, type=FILE, help="Also write a .csv, .md, .tex or .html file. It may repeat.")
def compare(folders: tuple[str, ...], form: str, out: tuple[str, ...], **options: Any) -> None:
    """Put several studies in one table, with ranks and paired gains."""
    from coldray.api import comparisons
    from coldray.report.terminal import console
    from coldray.report.terminal.comparison import print_comparison

    studies = comparisons.compare(*folders, **options)
    studies.save(*out)
    if form == "text":
        print_comparison(console.open_console(), studies._view)
    else:
        click.echo(getattr(studies, f"to_{form}")(), nl=False)
    for file in out:
        tell(f"Wrote {file}")
