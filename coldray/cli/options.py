"""The options that several commands take, and the study that they stand for."""

from collections.abc import Callable
from typing import Any

import click

from coldray.cli.word_types import (
    DONOR_LIST,
    FOLDER,
    METHOD,
    METHOD_LIST,
    METRIC,
    SCENARIO,
    TABLE,
    NameList,
    WholeNumbers,
)
from coldray.errors import InputError
from coldray.trials.discovery import DECLARATIONS, DEFAULT_SCENARIO
from coldray.utils.default_metric import DEFAULT_METRIC
from coldray.utils.phrases import listed

_NULLABLE = ("weight", "quantity", "time", "released", "retired", "category")


def together(*options: Callable) -> Callable:
    def apply(command: Callable) -> Callable:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


def usual_folder(scenario: str) -> str:
    """The results folder of a scenario's command, unless another is given."""
    return "coldray-out" if scenario == DEFAULT_SCENARIO else f"coldray-{scenario}"


_TYPES = {"number": click.INT, "numbers": WholeNumbers(), "text": click.STRING, "texts": NameList()}


def scenario_options(*scenarios: str) -> Callable:
    """The options that these scenarios declare."""
    declared = [option for name in scenarios for option in DECLARATIONS[name].options]
    flags = {one: f"--{one.name.replace('_', '-')}" for one in declared}
    return together(
        *(click.option(flags[one], type=_TYPES[one.kind], metavar=one.metavar, help=one.help) for one in declared)
    )


any_scenario = together(
    click.option(
        "--scenario", type=SCENARIO, help=f"{listed(list(DECLARATIONS), 'or')}.  [default: {DEFAULT_SCENARIO}]"
    ),
    scenario_options(*DECLARATIONS),
)
study_options = together(
    click.option("--seeds", type=int, metavar="N", help="Run seeds 0 to N - 1.  [default: 3 in cold, else 1]"),
    click.option("--folds", type=int, metavar="K", help="Folds per seed.  [default: 5]"),
    click.option("--repeats", type=int, metavar="N", help="Training seeds per split.  [default: 1]"),
    click.option("--min-interactions", type=int, metavar="N", help="Test only items with N users or more."),
    click.option("--methods", type=METHOD_LIST, help="The methods; see `coldray list`."),
    click.option("--donors", type=DONOR_LIST, help="The donors.  [default: als]"),
    click.option("--metric", type=METRIC, help=f"What the verdict and tuning go by.  [default: {DEFAULT_METRIC}]"),
    click.option("--baseline", type=METHOD, help="The method to beat.  [default: a rule that suits the scenario]"),
    click.option("--tune/--no-tune", default=None, help="Tune on validation items, or keep the defaults."),
    click.option("--tune-donors/--no-tune-donors", default=None, help="The same for donors.  [default: as --tune]"),
    click.option("--ablate/--no-ablate", default=None, help="Also run every method without each feature in turn."),
)
data_options = together(
    click.argument("inputs", nargs=-1, metavar="STUDY.yaml | INTERACTIONS ITEMS", type=TABLE),
    click.option("--data", "data_folder", type=FOLDER, help="Where a study file's tables are.  [default: beside it]"),
    click.option("--join", type=TABLE, help="A table with more columns for the interactions, such as their orders."),
    click.option("--user", metavar="COLUMN", help="User ids. Columns that are not named are guessed."),
    click.option("--item", metavar="COLUMN", help="Item ids."),
    click.option("--items-id", metavar="COLUMN", help="Item ids in the items table, if named otherwise."),
    click.option("--weight", metavar="COLUMN", help="Weights, or `none`."),
    click.option("--quantity", metavar="COLUMN", help="Quantities, by which returns are dropped, or `none`."),
    click.option("--time", metavar="COLUMN", help="Times of interactions, or `none`."),
    click.option("--released", metavar="COLUMN", help="Release dates of items, or `none`."),
    click.option("--retired", metavar="COLUMN", help="Times from which items are no longer offered, for a launch."),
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
    return given | {key: None for key in given.keys() & _NULLABLE if given[key].lower() in ("none", "null")}


def as_study(inputs: tuple[str, ...]) -> Any:
    if len(inputs) not in (1, 2) or (
        len(inputs) == 1
        and (
            isinstance(inputs[0], dict)
            or inputs[0].lower().endswith((".csv", ".tsv", ".gz", ".parquet", ".dat", ".jsonl", ".inter"))
        )
    ):
        raise InputError("Give one study file, or two tables: the interactions, then the items.")
    return inputs[0] if len(inputs) == 1 else {"data": {"interactions": inputs[0], "items": inputs[1]}}
