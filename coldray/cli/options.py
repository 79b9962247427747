"""The options that several commands take, and the study that they stand for."""

from collections.abc import Callable
from typing import Any

import click

from coldray.cli import completers
from coldray.errors import InputError

_LISTS = ("methods", "add_methods", "donors", "cutoffs")
FOLDERS = {"run": "coldray-out", "launch": "coldray-launch", "warmup": "coldray-warmup"}
NULLABLE = ("weight", "quantity", "time", "released", "category")


def together(*options: Callable) -> Callable:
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


launch_options = together(
    click.option("--windows", type=int, metavar="N", help="Tested windows of a launch.  [default: 6]"),
    click.option("--cutoffs", metavar="T,T,T", help="Or times, with a window between each two. The first validates."),
    click.option("--slots", callback=_whole_numbers, metavar="M,M", help="Places for new items.  [default: 1,2]"),
)
warmup_options = click.option(
    "--reveal", callback=_whole_numbers, metavar="N,N", help="The steps of a warm-up.  [default: 0,1,2,5,10,20]"
)
any_scenario = together(
    click.option(
        "--scenario",
        metavar="NAME",
        shell_complete=completers.scenario,
        help="cold, launch or warmup.  [default: cold]",
    ),
    launch_options,
    warmup_options,
)
study_options = together(
    click.option("--seeds", type=int, metavar="N", help="Run seeds 0 to N - 1.  [default: 3 in cold, else 1]"),
    click.option("--folds", type=int, metavar="K", help="Folds per seed.  [default: 5]"),
    click.option("--repeats", type=int, metavar="N", help="Training seeds per split.  [default: 1]"),
    click.option("--min-interactions", type=int, metavar="N", help="Test only items with N users or more."),
    click.option("--methods", metavar="A,B", shell_complete=completers.method, help="The methods; see `coldray list`."),
    click.option(
        "--donors",
        metavar="A,B",
        shell_complete=completers.donor,
        help="The donors.  [default: als, and trending in a launch]",
    ),
    click.option(
        "--metric",
        metavar="NAME",
        shell_complete=completers.metric,
        help="What the verdict and tuning go by.  [default: ndcg@10]",
    ),
    click.option(
        "--baseline",
        metavar="NAME",
        shell_complete=completers.method,
        help="The method to beat.  [default: grouped_most_popular_pers]",
    ),
    click.option("--tune/--no-tune", default=None, help="Tune on validation items, or keep the defaults."),
    click.option("--tune-donors/--no-tune-donors", default=None, help="The same for donors.  [default: as --tune]"),
    click.option("--ablate/--no-ablate", default=None, help="Also run every method without each feature in turn."),
)
data_options = together(
    click.argument("inputs", nargs=-1, metavar="STUDY.yaml | INTERACTIONS ITEMS", shell_complete=completers.file),
    click.option(
        "--data",
        "data_folder",
        metavar="DIR",
        shell_complete=completers.folder,
        help="Where a study file's tables are.  [default: beside it]",
    ),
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
runner_options = together(
    click.option("--address", help="A running Ray cluster.  [default: RAY_ADDRESS, else an embedded Ray]"),
    click.option("--cpus", type=int, metavar="N", help="Use at most N CPUs."),
    click.option("--cell-timeout", type=float, metavar="SECONDS", help="Fail a cell or donor that takes longer."),
    click.option("--serial", is_flag=True, help="Run in this process, without Ray, for debugging."),
)


def as_settings(options: dict[str, Any]) -> dict[str, Any]:
    """The options that were given, as a study's keys."""
    given = {key: value for key, value in options.items() if value is not None}
    given |= {key: [name.strip() for name in given[key].split(",") if name.strip()] for key in given.keys() & _LISTS}
    return given | {key: None for key in given.keys() & NULLABLE if given[key].lower() in ("none", "null")}


def as_study(inputs: tuple[str, ...]) -> Any:
    if len(inputs) not in (1, 2) or (
        len(inputs) == 1 and inputs[0].lower().endswith((".csv", ".tsv", ".gz", ".parquet", ".dat", ".jsonl", ".inter"))
    ):
        raise InputError("Give one study file, or two tables: the interactions, then the items.")
    return inputs[0] if len(inputs) == 1 else {"data": {"interactions": inputs[0], "items": inputs[1]}}
