"""The names of the metrics, in the order in which they are stored."""

import re
from collections.abc import Sequence

from coldray.errors import InputError, suggest

USER_CUTOFF = ("precision", "recall", "map", "ndcg", "mrr")
ITEM_CUTOFF = ("item_recall", "mdg")
EXPOSURE_CUTOFF = ("coverage", "gini")


def _at(kinds: Sequence[str], ks: Sequence[int]) -> list[str]:
    return [f"{kind}@{k}" for kind in kinds for k in ks]


def user_metrics(ks: Sequence[int]) -> list[str]:
    """Means over users. `auc` comes last: it alone can be undefined for a user with a positive."""
    return [*_at(USER_CUTOFF, ks), "mrr", "auc"]


def item_metrics(ks: Sequence[int]) -> list[str]:
    """Means over test items, `item_auc` last."""
    return [*_at(ITEM_CUTOFF, ks), "item_auc"]


def all_metrics(ks: Sequence[int]) -> list[str]:
    """Everything that a cell holds one value of."""
    return [*user_metrics(ks), *item_metrics(ks), *_at(EXPOSURE_CUTOFF, ks), "auc_pooled"]


def parse_objective(text: str) -> tuple[str, int | None]:
    """The spelling and the cutoff of a metric that can decide a verdict or tune a method."""
    name = re.sub(r"\s", "", text.lower())
    if name in ("mrr", "auc", "item_auc", "auc_pooled"):
        return name, None
    kind, _, k = name.partition("@")
    if kind in USER_CUTOFF + ITEM_CUTOFF and k.isdecimal() and int(k) > 0:
        return f"{kind}@{int(k)}", int(k)
    choices = [*user_metrics([10]), *item_metrics([10]), "auc_pooled"]
    raise InputError(f"{text!r} is not a metric that methods can be judged by. {suggest(name, choices)}")
