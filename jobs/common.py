"""The arguments that all job scripts take, and how they end."""

import argparse
import sys
from typing import Any

import coldray


def parser(description: str | None) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(description=description)
    made.add_argument("study", help="a study file")
    made.add_argument("--data", help="the folder or URI that holds the study's tables")
    made.add_argument("--out", required=True, help="the results folder; in a Ray job, an absolute path or a URI")
    made.add_argument("--seeds", type=int, help="run seeds 0 to N - 1")
    made.add_argument("--methods", type=names, help="methods, separated by commas")
    made.add_argument("--serial", action="store_true", help="run without Ray")
    return made


def names(text: str) -> list[str]:
    return text.split(",")


def run(options: argparse.Namespace, **settings: Any) -> coldray.Results:
    """Run the study and print its results. Bad input ends the job with one message and status 2."""
    given = {"out": options.out, "seeds": options.seeds, "methods": options.methods, **settings}
    given = {key: value for key, value in given.items() if value is not None}
    try:
        results = coldray.run(options.study, data_folder=options.data, serial=options.serial, **given)
    except coldray.InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    print(results, end="\n\n")
    return results


def finish(*results: coldray.Results) -> None:
    """Exit with status 1 if any cell failed."""
    sys.exit(int(any((one.cells()["status"] == "failed").any() for one in results)))
