"""From the names of metrics to the metrics."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import cache

from coldray.errors import InputError, suggest
from coldray.metrics import METRICS
from coldray.metrics.metric import Metric, Unit
from coldray.utils.default_metric import DEFAULT_CUTOFF

_UNITS: tuple[Unit, ...] = ("user", "item", "split")


@cache
def find_metric(name: str) -> Metric | None:
    """The metric that is spelled exactly so, if this version has one."""
    stem, at, k = name.partition("@")
    if at and not (k.isdecimal() and int(k) > 0):
        return None
    listed = f"{stem}@k" if at else stem
    return METRICS[listed](f"{stem}@{int(k)}" if at else stem) if listed in METRICS else None


def known_metrics(names: Iterable[str]) -> tuple[Metric, ...]:
    """The metrics of these names, those of users first. A name that this version does not know is skipped."""
    found = [metric for name in names if (metric := find_metric(name))]
    return tuple(sorted(found, key=lambda metric: _UNITS.index(metric.unit)))


def study_metrics(ks: Sequence[int], requested: Collection[str] = ()) -> tuple[Metric, ...]:
    """All that a study with these cutoffs measures."""
    metrics = known_metrics(name for listed in METRICS for name in _at_cutoffs(listed, ks))
    return tuple(metric for metric in metrics if not metric.on_request or metric.name in requested)


def names_of(metrics: Iterable[Metric]) -> list[str]:
    return [metric.name for metric in metrics]


def find_objective(text: str) -> Metric:
    """A metric that can decide a verdict or tune a method, however it is typed."""
    name = re.sub(r"\s", "", text.lower())
    if (metric := find_metric(name)) and metric.decides:
        return metric
    choices = names_of(metric for metric in study_metrics([DEFAULT_CUTOFF], METRICS) if metric.decides)
    raise InputError(f"{text!r} is not a metric that methods can be judged by. {suggest(name, choices)}")


def _at_cutoffs(listed: str, ks: Sequence[int]) -> list[str]:
    return [listed.replace("@k", f"@{k}") for k in ks] if listed.endswith("@k") else [listed]
