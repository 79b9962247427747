"""The types of options' values, which give their parsing, their name in the help and what the shell offers for them.

The shell asks on every Tab, so nothing here imports NumPy or pandas.
"""

from collections.abc import Iterable
from typing import Any

import click
from click.shell_completion import CompletionItem

from coldray import donors, methods
from coldray.trials.discovery import DECLARATIONS

# The homes of these two import NumPy and pandas. A test holds each list to its home.
METRICS = (
    *("precision@10", "recall@10", "map@10", "ndcg@10", "mrr@10", "mrr", "auc"),
    *("item_recall@10", "mdg@10", "item_auc", "auc_pooled"),
)
DATASETS = (
    *("ml-100k", "ml-1m", "ml-10m", "ml-20m", "ml-25m", "ml-32m", "ml-latest-small", "ml-latest"),
    *("movietweetings-10k", "movietweetings-50k", "movietweetings-100k", "movietweetings-200k", "movietweetings"),
    *("online-retail", "citeulike-a", "kion", "amazon-2014-", "amazon-2018-", "amazon-2023-"),
)


class Name(click.ParamType):
    """Any text, for which the `known` names are offered."""

    name = "name"

    def __init__(self, known: Iterable[str] = ()) -> None:
        self.known = known

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> list[CompletionItem]:
        """Complete the last name of `a,b,c` or of `donor/method`, and offer none twice."""
        start = max(incomplete.rfind(","), incomplete.rfind("/")) + 1
        before, last = incomplete[:start], incomplete[start:].lower()
        fitting = [one for one in self.known if one.startswith(last) and one not in before.split(",")]
        return [CompletionItem(before + one) for one in fitting]


class NameList(Name):
    """A list that is typed with commas."""

    name = "a,b"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> list[Any]:
        return [one.strip() for one in value.split(",") if one.strip()]


class WholeNumbers(NameList):
    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> list[int]:
        return [click.INT.convert(one, param, ctx) for one in super().convert(value, param, ctx)]


class TableArgument(click.Path):
    """A table's path, or its mapping as in a study file, such as `{database: shop.sqlite, table: items}`."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not (isinstance(value, str) and value.startswith("{") and value.endswith("}")):
            return super().convert(value, param, ctx)
        from coldray.study.config.file import parse_study

        return parse_study(f"data: {{items: {value}}}".encode(), "A table's mapping")["data"]["items"]


TABLE = TableArgument(readable=False)
# These check only a path that exists here, so a URI passes.
FILE, FOLDER = click.Path(readable=False), click.Path(readable=False, file_okay=False)
METHOD, METHOD_LIST, DONOR_LIST = Name(methods.METHODS), NameList(methods.METHODS), NameList(donors.DONORS)
METRIC, DATASET, SCENARIO = Name(METRICS), Name(DATASETS), Name(DECLARATIONS)
