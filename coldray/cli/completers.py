"""What the shell offers for a word. It asks on every Tab, so nothing here imports NumPy or pandas."""

from collections.abc import Callable, Iterable

import click
from click.shell_completion import CompletionItem

from coldray import donors, methods
from coldray.trials.discovery import DECLARATIONS

Completer = Callable[[click.Context, click.Parameter, str], list[CompletionItem]]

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


def file(context: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    """The shell lists them itself. click.Path would too, but a path here may be a URI."""
    return [CompletionItem(typed, type="file")]


def folder(context: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    return [CompletionItem(typed, type="dir")]


def _names(names: Iterable[str]) -> Completer:
    """Completes the last name of `a,b,c` or of `donor/method`, and offers none twice."""

    def complete(context: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
        start = max(typed.rfind(","), typed.rfind("/")) + 1
        before, last = typed[:start], typed[start:].lower()
        return [CompletionItem(before + one) for one in names if one.startswith(last) and one not in before.split(",")]

    return complete


method, donor, scenario = _names(methods.METHODS), _names(donors.DONORS), _names(DECLARATIONS)
metric, dataset = _names(METRICS), _names(DATASETS)
