"""The commands that run a study, and show its results."""

import shlex
import sys
from collections.abc import Callable
from typing import Any

import click

from coldray.cli.group import main, tell
from coldray.cli.options import (
    NULLABLE,
    any_scenario,
    as_settings,
    as_study,
    data_options,
    launch_options,
    runner_options,
    study_options,
    together,
    warmup_options,
)

# The options of a run that the launch which it suggests needs too.
_CARRIED = ("data_folder", "user", "item", "items_id", *NULLABLE, "min_weight", "methods", "donors", "metric")
_FLAGS = {"data_folder": "data"}
_DEMO_METHODS = ["random", "grouped_most_popular_pers", "knn_score_avg", "linmap", "kernel_ridge"]


def _show(reduction: Any, out: str, advice: str = "") -> None:
    from coldray.ingest.locations import inside
    from coldray.report import terminal

    terminal.print_results(terminal.console(), reduction)
    tell(f"\nReport: {inside(out, 'report.html')}")
    if advice:
        tell(f"\n{advice}")
    if reduction.status["failed"].any() or (reduction.ablation and reduction.ablation.status["failed"].any()):
        sys.exit(1)


def _run_options(out: str, own: Callable) -> Callable:
    return together(
        click.option("--out", default=out, show_default=True, metavar="DIR", help="The results folder or URI."),
        click.option("--add-methods", metavar="A,B", help="Run the study that is stored in --out, with these too."),
        own,
        study_options,
        data_options,
        runner_options,
    )


def _run(inputs: tuple[str, ...], out: str, options: dict[str, Any]) -> None:
    from coldray.api import studies
    from coldray.ingest.locations import inside

    if not inputs and (options["add_methods"] is not None or options["ablate"]):
        inputs = (inside(out, "study.yaml"),)
    results = studies.run(as_study(inputs), out=out, **as_settings(options))
    manifest, advice = results._reduction.manifest, ""
    if results._study and results._study.data.time and manifest.design.at_random and not manifest.comparisons:
        carried = [(f"--{_FLAGS.get(key, key)}".replace("_", "-"), options[key]) for key in _CARRIED]
        baseline = manifest.entries[manifest.baseline]
        # A launch may add a donor, and a method's name alone would then stand for two entries.
        in_full = f"{baseline.donor}/{baseline.method}" if baseline.donor in manifest.donors else options["baseline"]
        carried.append(("--baseline", in_full))
        words = [str(word) for flag, value in carried if value is not None for word in (flag, value)]
        advice = (
            "These items were hidden at random, and ranked among themselves. The data has times, so you can see what "
            f"later items do in the whole list:\n  {shlex.join(['coldray', 'launch', *inputs, *words])}"
        )
    _show(results._reduction, out, advice)


@main.command()
@_run_options("coldray-out", any_scenario)
def run(inputs: tuple[str, ...], out: str, **options: Any) -> None:
    """Run a study. Cells that the folder holds already do not run again."""
    _run(inputs, out, options)


@main.command()
@_run_options("coldray-launch", launch_options)
def launch(inputs: tuple[str, ...], out: str, **options: Any) -> None:
    """Replay a launch: later items, in one list with the old ones."""
    _run(inputs, out, options | {"scenario": "launch"})


@main.command()
@_run_options("coldray-warmup", warmup_options)
def warmup(inputs: tuple[str, ...], out: str, **options: Any) -> None:
    """Find after how many interactions the donor should take over."""
    _run(inputs, out, options | {"scenario": "warmup"})


@main.command()
@click.option("--out", default="coldray-demo", show_default=True, metavar="DIR", help="The results folder or URI.")
@study_options
@runner_options
def demo(out: str, **options: Any) -> None:
    """Run a short study on built-in synthetic data."""
    from coldray.api.studies import evaluate
    from coldray.data.synthetic import synthetic

    settings = {"seeds": 2, "methods": _DEMO_METHODS, **as_settings(options)}
    _show(evaluate(*synthetic(600, 500, 15_000), out=out, **settings)._reduction, out)


@main.command()
@click.argument("folder", metavar="DIR")
@click.option("--figures", type=click.Choice(["svg", "png"]), help="Also write each figure to DIR/figures.")
def report(folder: str, figures: str | None) -> None:
    """Write the tables and the report again, from the stored cells."""
    from coldray.analysis.reduction import Reduction
    from coldray.report.files import write_outputs
    from coldray.results.folder import Folder

    reduction = Reduction(Folder.at(folder))
    write_outputs(Folder.at(folder), reduction, figures)
    _show(reduction, folder)


@main.command()
@click.argument("folders", nargs=-1, metavar="DIR DIR...")
@click.option("--metric", metavar="NAME", help="What to compare.  [default: the first study's]")
@click.option("--names", metavar="A,B", help="What to call the studies.  [default: their folders]")
@click.option("--paired", is_flag=True, help="Refuse a study that is not on the first one's splits.")
@click.option("--against", metavar="NAME", help="The first study's entry that all paired gains are over.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "csv", "markdown", "latex", "html"], case_sensitive=False),
    default="text",
    show_default=True,
    help="What is printed.",
)
@click.option("--out", multiple=True, metavar="FILE", help="Also write a .csv, .md, .tex or .html file. It may repeat.")
def compare(folders: tuple[str, ...], names: str | None, form: str, out: tuple[str, ...], **options: Any) -> None:
    """Put several results folders in one table, with ranks and paired gains."""
    from coldray.api import comparing
    from coldray.report import terminal
    from coldray.report.comparison_text import print_comparison

    studies = comparing.compare(*folders, names=None if names is None else names.split(","), **options)
    studies.save(*out)
    if form == "text":
        print_comparison(terminal.console(), studies._comparing)
    else:
        click.echo(getattr(studies, f"to_{form}")(), nl=False)
    for file in out:
        tell(f"Wrote {file}")
