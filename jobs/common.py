"""The arguments that all job scripts take, and how they end."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd

import coldray
from coldray.api.studies import read_study
from coldray.study.config.model import Study

# The options that are keys of a study. A script may lack some of them.
_KEYS = ("out", "seeds", "methods", "scenario", "windows", "cutoffs", "slots", "gap", "delay", "visits", "reveal")


def parser(description: str | None, *, cuts_time: bool = False, scenario: str = "") -> argparse.ArgumentParser:
    """A script that `cuts_time` itself gets no options for windows, and one of a fixed `scenario` none for others."""
    made = argparse.ArgumentParser(description=description)
    made.add_argument("study", help="a study file")
    made.add_argument("--data", help="the folder or URI that holds the study's tables")
    made.add_argument("--out", required=True, help="the results folder; in a Ray job, an absolute path or a URI")
    made.add_argument("--seeds", type=int, help="run seeds 0 to N - 1")
    made.add_argument("--methods", type=names, help="methods, separated by commas")
    made.add_argument("--serial", action="store_true", help="run without Ray")
    if scenario:
        made.set_defaults(scenario=scenario)
    else:
        made.add_argument("--scenario", help="cold, launch or warmup; by default the study's")
        made.add_argument("--reveal", type=numbers, help="the steps of a warm-up, separated by commas")
    if not cuts_time:
        made.add_argument("--windows", type=int, help="the tested windows of a launch")
        made.add_argument("--cutoffs", type=names, help="or times, with a window between each two; the first validates")
    made.add_argument("--slots", type=numbers, help="a launch's places for new items, separated by commas")
    made.add_argument("--gap", help="the pause that ends a launch's visit")
    made.add_argument("--delay", help="how long an event takes to reach a launch's rankers")
    made.add_argument("--visits", help="a launch's visits for each window and list, or `all`")
    return made


def names(text: str) -> list[str]:
    return text.split(",")


def numbers(text: str) -> list[int]:
    return [int(one) for one in names(text)]


@contextmanager
def bad_input_ends() -> Iterator[None]:
    """Bad input ends the job with one message and status 2."""
    try:
        yield
    except coldray.InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)


@bad_input_ends()
def study_of(options: argparse.Namespace) -> Study:
    """The study file's settings, under the scenario that is to run. No table is read."""
    return read_study(options.study, options.data, **({"scenario": options.scenario} if options.scenario else {}))


@bad_input_ends()
def run(options: argparse.Namespace, **settings: Any) -> coldray.Results:
    """Run the study and print its results. `settings` override the options, and None takes one away."""
    given = {key: getattr(options, key, None) for key in _KEYS} | settings
    given = {key: value for key, value in given.items() if value is not None}
    results = coldray.run(options.study, data_folder=options.data, serial=options.serial, **given)
    print(results, end="\n\n")
    return results


def judged(table: pd.DataFrame, results: coldray.Results) -> pd.DataFrame:
    """The rows of a launch's or a warm-up's table that its verdict goes by."""
    metrics = list(table["metric"].unique())
    usable = [one for one in metrics if one == results.verdict.metric] or [one for one in metrics if "ndcg" in one]
    rows = table[table["metric"].isin(usable[-1:])]
    return rows.query("scope == 'all'") if "policy" in rows else rows


def show(title: str, table: pd.DataFrame) -> None:
    print(title, table.round(4).to_string(na_rep=""), sep="\n", end="\n\n")


def finish(*results: coldray.Results) -> None:
    """Exit with status 1 if any cell failed."""
    sys.exit(int(any((one.cells()["status"] == "failed").any() for one in results)))
