"""The commands that run a study, and show its results."""

import sys
from collections.abc import Callable
from typing import Any

import click

from coldray.cli import completers, next_steps
from coldray.cli.group import main, tell
from coldray.cli.options import (
    FOLDERS,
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

_DEMO_METHODS = ["random", "grouped_most_popular_pers", "knn_score_avg", "linmap", "kernel_ridge"]


def _show(reduction: Any, out: str, steps: Callable[[], list[next_steps.Step]]) -> None:
    """The `steps` are worked out last, so that the results do not wait for them."""
    from coldray.report.terminal import console
    from coldray.storage.locations import inside

    console.print_results(console.open_console(), reduction)
    tell(f"\nReport: {inside(out, 'report.html')}")
    next_steps.suggest(*steps())
    if reduction.status["failed"].any() or (reduction.ablation and reduction.ablation.status["failed"].any()):
        sys.exit(1)


def _run_options(out: str, own: Callable) -> Callable:
    return together(
        click.option(
            "--out",
            default=out,
            show_default=True,
            metavar="DIR",
            shell_complete=completers.folder,
            help="The results folder or URI.",
        ),
        click.option(
            "--add-methods",
            metavar="A,B",
            shell_complete=completers.method,
            help="Run the study that is stored in --out, with these too.",
        ),
        own,
        study_options,
        data_options,
        runner_options,
    )


def _run(inputs: tuple[str, ...], out: str, options: dict[str, Any]) -> None:
    from coldray.api import studies
    from coldray.storage.locations import inside

    if not inputs and (options["add_methods"] is not None or options["ablate"]):
        inputs = (inside(out, "study.yaml"),)
    results = studies.run(as_study(inputs), out=out, **as_settings(options))
    reduction, study = results._reduction, results._study
    assert study
    _show(reduction, out, lambda: next_steps.after_run(reduction, study, inputs, out))


@main.command()
@_run_options(FOLDERS["run"], any_scenario)
def run(inputs: tuple[str, ...], out: str, **options: Any) -> None:
    """Find which method ranks new items best.

    Cells that the results folder holds already do not run again.
    """
    _run(inputs, out, options)


@main.command()
@_run_options(FOLDERS["launch"], launch_options)
def launch(inputs: tuple[str, ...], out: str, **options: Any) -> None:
    """Replay a launch: later items, in one list with the old ones."""
    _run(inputs, out, options | {"scenario": "launch"})


@main.command()
@_run_options(FOLDERS["warmup"], warmup_options)
def warmup(inputs: tuple[str, ...], out: str, **options: Any) -> None:
    """Find after how many interactions the donor should take over."""
    _run(inputs, out, options | {"scenario": "warmup"})


@main.command()
@click.option(
    "--out",
    default="coldray-demo",
    show_default=True,
    metavar="DIR",
    shell_complete=completers.folder,
    help="The results folder or URI.",
)
@study_options
@runner_options
def demo(out: str, **options: Any) -> None:
    """Run a short study on built-in synthetic data."""
    from coldray.api.studies import evaluate
    from coldray.data.synthetic import synthetic

    settings = {"seeds": 2, "methods": _DEMO_METHODS, **as_settings(options)}
    _show(
        evaluate(*synthetic(600, 500, 15_000), out=out, **settings)._reduction,
        out,
        lambda: [next_steps.try_public_data()],
    )


@main.command()
@click.argument("folder", metavar="DIR", shell_complete=completers.folder)
@click.option("--figures", type=click.Choice(["svg", "png"]), help="Also write each figure to DIR/figures.")
def report(folder: str, figures: str | None) -> None:
    """Write the tables and the report again, from the stored cells."""
    from coldray.analysis.reduction import Reduction
    from coldray.report.export.outputs import write_outputs
    from coldray.storage.folder import Folder

    reduction = Reduction(Folder.at(folder))
    write_outputs(Folder.at(folder), reduction, figures)
    _show(reduction, folder, lambda: next_steps.after_report(reduction, folder))


@main.command()
@click.argument("folders", nargs=-1, metavar="DIR DIR...", shell_complete=completers.folder)
@click.option(
    "--metric", metavar="NAME", shell_complete=completers.metric, help="What to compare.  [default: the first study's]"
)
@click.option("--names", metavar="A,B", help="What to call the studies.  [default: their folders]")
@click.option("--paired", is_flag=True, help="Refuse a study that is not on the first one's splits.")
@click.option(
    "--against",
    metavar="NAME",
    shell_complete=completers.method,
    help="The first study's entry that all paired gains are over.",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "csv", "markdown", "latex", "html"], case_sensitive=False),
    default="text",
    show_default=True,
    help="What is printed.",
)
@click.option(
    "--out",
    multiple=True,
    metavar="FILE",
    shell_complete=completers.file,
    help="Also write a .csv, .md, .tex or .html file. It may repeat.",
)
def compare(folders: tuple[str, ...], names: str | None, form: str, out: tuple[str, ...], **options: Any) -> None:
    """Put several studies in one table, with ranks and paired gains."""
    from coldray.api import comparisons
    from coldray.report.terminal import console
    from coldray.report.terminal.comparison import print_comparison

    studies = comparisons.compare(*folders, names=None if names is None else names.split(","), **options)
    studies.save(*out)
    if form == "text":
        print_comparison(console.open_console(), studies._comparing)
    else:
        click.echo(getattr(studies, f"to_{form}")(), nl=False)
    for file in out:
        tell(f"Wrote {file}")
    next_steps.suggest(next_steps.after_compare(folders, out))
