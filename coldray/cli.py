"""The command line. Each command imports what it needs when it runs, so that --help is instant."""

import shlex
import signal
import sys
import warnings
from collections.abc import Callable
from typing import Any

import click

from coldray.core.words import visible
from coldray.errors import InputError

_LISTS = ("methods", "add_methods", "donors", "cutoffs")
_NULLABLE = ("weight", "quantity", "time", "released", "category")
# The options of a run that the launch which it suggests needs too.
_CARRIED = ("data_folder", "user", "item", "items_id", *_NULLABLE, "min_weight", "methods", "donors", "metric")
_FLAGS = {"data_folder": "data"}
_DEMO_METHODS = ["random", "grouped_most_popular_pers", "knn_score_avg", "linmap", "kernel_ridge"]


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        """Bad input ends in one message and status 2. Ctrl-C and SIGTERM end in status 130."""
        before = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *args, **kwargs: _tell(f"Warning: {message}")
                return super().invoke(ctx)
        except InputError as error:
            _tell(f"Error: {error}")
            ctx.exit(2)
        except KeyboardInterrupt:
            _tell("Stopped.")
            if ctx.invoked_subcommand in ("run", "launch", "warmup", "demo"):
                _tell(f"The finished cells are saved. To resume, run again: {shlex.join(['coldray', *sys.argv[1:]])}")
            ctx.exit(130)
        finally:
            signal.signal(signal.SIGTERM, before)


def _tell(message: str) -> None:
    click.echo(visible(message), err=True)


def _options(*options: Callable) -> Callable:
    def apply(command: Callable) -> Callable:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


def _whole_numbers(ctx: click.Context, option: click.Parameter, given: str | None) -> list[int] | None:
    try:
        return None if given is None else [int(one) for one in given.split(",") if one.strip()]
    except ValueError:
        raise click.BadParameter(f"{given!r} is no list of whole numbers, such as 1,2.") from None


_launch_options = _options(
    click.option("--windows", type=int, metavar="N", help="Tested windows of a launch.  [default: 6]"),
    click.option("--cutoffs", metavar="T,T,T", help="Or times, with a window between each two. The first validates."),
    click.option("--slots", callback=_whole_numbers, metavar="M,M", help="Places for new items.  [default: 1,2]"),
)
_warmup_options = click.option(
    "--reveal", callback=_whole_numbers, metavar="N,N", help="The steps of a warm-up.  [default: 0,1,2,5,10,20]"
)
_any_scenario = _options(
    click.option("--scenario", metavar="NAME", help="cold, launch or warmup.  [default: cold]"),
    _launch_options,
    _warmup_options,
)
_study_options = _options(
    click.option("--seeds", type=int, metavar="N", help="Run seeds 0 to N - 1.  [default: 3 in cold, else 1]"),
    click.option("--folds", type=int, metavar="K", help="Folds per seed.  [default: 5]"),
    click.option("--repeats", type=int, metavar="N", help="Training seeds per split.  [default: 1]"),
    click.option("--min-interactions", type=int, metavar="N", help="Test only items with N users or more."),
    click.option("--methods", metavar="A,B", help="The methods; see `coldray list`."),
    click.option("--donors", metavar="A,B", help="The donors.  [default: als, and trending in a launch]"),
    click.option("--metric", metavar="NAME", help="What the verdict and tuning go by.  [default: ndcg@10]"),
    click.option("--baseline", metavar="NAME", help="The method to beat.  [default: grouped_most_popular_pers]"),
    click.option("--tune/--no-tune", default=None, help="Tune on validation items, or keep the defaults."),
    click.option("--tune-donors/--no-tune-donors", default=None, help="The same for donors.  [default: as --tune]"),
)
_data_options = _options(
    click.argument("inputs", nargs=-1, metavar="STUDY.yaml | INTERACTIONS ITEMS"),
    click.option("--data", "data_folder", metavar="DIR", help="Where a study file's tables are.  [default: beside it]"),
    click.option("--user", metavar="COLUMN", help="User ids. Columns that are not named are guessed."),
    click.option("--item", metavar="COLUMN", help="Item ids."),
    click.option("--items-id", metavar="COLUMN", help="Item ids in the items table, if named otherwise."),
    click.option("--weight", metavar="COLUMN", help="Weights, or `none`."),
    click.option("--quantity", metavar="COLUMN", help="Quantities, by which returns are dropped, or `none`."),
    click.option("--time", metavar="COLUMN", help="Times of interactions, or `none`."),
    click.option("--released", metavar="COLUMN", help="Release dates of items, or `none`."),
    click.option("--category", metavar="COLUMN", help="Categories of items, or `none`."),
    click.option("--min-weight", type=float, help="Rows with a lower weight are no interactions."),
)
_runner_options = _options(
    click.option("--address", help="A running Ray cluster.  [default: RAY_ADDRESS, else an embedded Ray]"),
    click.option("--cpus", type=int, metavar="N", help="Use at most N CPUs."),
    click.option("--cell-timeout", type=float, metavar="SECONDS", help="Fail a cell or donor that takes longer."),
    click.option("--serial", is_flag=True, help="Run in this process, without Ray, for debugging."),
)


def _settings(options: dict[str, Any]) -> dict[str, Any]:
    """The options that were given, as a study's keys."""
    given = {key: value for key, value in options.items() if value is not None}
    given |= {key: [name.strip() for name in given[key].split(",") if name.strip()] for key in given.keys() & _LISTS}
    return given | {key: None for key in given.keys() & _NULLABLE if given[key].lower() in ("none", "null")}


def _study(inputs: tuple[str, ...]) -> Any:
    if len(inputs) not in (1, 2) or (
        len(inputs) == 1 and inputs[0].lower().endswith((".csv", ".gz", ".parquet", ".dat"))
    ):
        raise InputError("Give one study file, or two tables: the interactions, then the items.")
    return inputs[0] if len(inputs) == 1 else {"data": {"interactions": inputs[0], "items": inputs[1]}}


def _show(reduction: Any, out: str, advice: str = "") -> None:
    from coldray.report import terminal

    terminal.print_results(terminal.console(), reduction)
    _tell(f"\nReport: {out.rstrip('/')}/report.html")
    if advice:
        _tell(f"\n{advice}")
    if (reduction.cells.frame["status"] == "failed").any():
        sys.exit(1)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="coldray")
def main() -> None:
    """Which item cold-start method to ship, and how sure that is.

    Exit status: 0 done; 1 some cells failed, and the rest is saved; 2 bad input; 130 stopped.
    """


def _run_options(out: str, own: Callable) -> Callable:
    return _options(
        click.option("--out", default=out, show_default=True, metavar="DIR", help="The results folder or URI."),
        click.option("--add-methods", metavar="A,B", help="Run the study that is stored in --out, with these too."),
        own,
        _study_options,
        _data_options,
        _runner_options,
    )


def _run(inputs: tuple[str, ...], out: str, options: dict[str, Any]) -> None:
    from coldray.api import studies

    if not inputs and options["add_methods"] is not None:
        inputs = (f"{out.rstrip('/')}/study.yaml",)
    results = studies.run(_study(inputs), out=out, **_settings(options))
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
@_run_options("coldray-out", _any_scenario)
def run(inputs: tuple[str, ...], out: str, **options: Any) -> None:
    """Run a study. Cells that the folder holds already do not run again."""
    _run(inputs, out, options)


@main.command()
@_run_options("coldray-launch", _launch_options)
def launch(inputs: tuple[str, ...], out: str, **options: Any) -> None:
    """Replay a launch: later items, in one list with the old ones."""
    _run(inputs, out, options | {"scenario": "launch"})


@main.command()
@_run_options("coldray-warmup", _warmup_options)
def warmup(inputs: tuple[str, ...], out: str, **options: Any) -> None:
    """Find after how many interactions the donor should take over."""
    _run(inputs, out, options | {"scenario": "warmup"})


@main.command()
@click.option("--out", default="coldray-demo", show_default=True, metavar="DIR", help="The results folder or URI.")
@_study_options
@_runner_options
def demo(out: str, **options: Any) -> None:
    """Run a short study on built-in synthetic data."""
    from coldray.api.studies import evaluate
    from coldray.data.synthetic import synthetic

    settings = {"seeds": 2, "methods": _DEMO_METHODS, **_settings(options)}
    _show(evaluate(*synthetic(600, 500, 15_000), out=out, **settings)._reduction, out)


@main.command()
@click.option("--save", metavar="FILE", help="Write the study file to start from.")
@_any_scenario
@_study_options
@_data_options
def check(inputs: tuple[str, ...], save: str | None, **options: Any) -> None:
    """Show what is read, guessed and dropped, and the plan, without running it."""
    from coldray.api.studies import announced_plan, read_study
    from coldray.report import checkup, terminal
    from coldray.results.folder import Folder
    from coldray.results.manifest import describe_plan
    from coldray.results.study_copy import study_text
    from coldray.study.plan import read_outside_files

    folder, name = Folder.holding(save or "")
    if save and folder.has(name):
        raise InputError(f"{save} exists already. Remove it, or choose another name.")
    plan = read_outside_files(announced_plan(read_study(_study(inputs), **_settings(options)), terminal.console()))
    checkup.print_checkup(terminal.console(), plan, describe_plan(plan))
    if save:
        folder.create()
        folder.write(name, study_text(plan))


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
@click.option("--out", required=True, metavar="DIR", help="Where the splits go.")
@click.option("--final", is_flag=True, help="Also write all the data, as seed-all-fold-all, for `predict`.")
@_any_scenario
@_study_options
@_data_options
def splits(inputs: tuple[str, ...], out: str, final: bool, **options: Any) -> None:
    """Write each split's warm data and roles, to train your own model on."""
    from coldray.api.export import export_splits
    from coldray.api.studies import announced_plan, read_study
    from coldray.report import terminal
    from coldray.results.folder import Folder, check_output

    check_output(out)
    plan = announced_plan(read_study(_study(inputs), **_settings(options)), terminal.console(stderr=True))
    index = export_splits(plan, Folder.at(out), final=final)
    click.echo(visible(f"Wrote {len(index):,} splits. {out.rstrip('/')}/splits.csv lists them."))


@main.command()
@click.argument("folder", metavar="DIR")
@click.argument("new_items")
@click.option("--out", required=True, metavar="FILE", help="A .csv or .parquet file.")
@click.option("--method", metavar="NAME", help="The entry to refit.  [default: the verdict's choice]")
@click.option("--top", default=100, show_default=True, metavar="N", help="Rows per item, or per user.")
@click.option("--by", type=click.Choice(["item", "user"]), default="item", show_default=True, help="Whose top.")
@click.option("--interactions", metavar="FILE", help="Refit on this table, in place of the study's.")
@click.option("--items", metavar="FILE", help="Likewise for the items.")
def predict(folder: str, new_items: str, out: str, **options: Any) -> None:
    """Refit the verdict's choice on all data, and rank for new items."""
    from coldray.api.studies import load

    results = load(folder)
    results.predict(new_items, out=out, **_settings(options))
    _tell(f"Wrote {out}, with {options['method'] or results.verdict.best} refitted on all data.")


@main.command(name="list")
def list_built_ins() -> None:
    """List the donors and methods, with their parameters."""
    from coldray.report import checkup, terminal

    checkup.print_catalogue(terminal.console())
