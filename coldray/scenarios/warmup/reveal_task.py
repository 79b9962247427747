"""The second task of a warm-up: the test items ranked by content, by the refitted donor and by their mix."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from coldray.core.scores import Scores, of_items, same_for_all
from coldray.metrics.metric import Metric
from coldray.metrics.names import known_metrics, names_of
from coldray.metrics.spec import USER_GROUPS
from coldray.metrics.statistics import totals_and_counts
from coldray.metrics.sums import Sums
from coldray.ranking.hybrid import WEIGHTS, mixes, sum_rankings
from coldray.ranking.judgments import Judgments
from coldray.trials.trial import Prediction, Shard, Task
from coldray.utils.measures import ArrayKey, AxisLabels, Measures

REVEAL_TASK = "warm-up"
RANKERS = METHOD, DONOR, HYBRID = "method", "donor", "hybrid"
_WITHOUT_VALIDATION = 0.5


def stage_of(revealed: int) -> str:
    return f"reveal-{revealed}"


def reveal_axes(steps: Sequence[int], metrics: Sequence[Metric]) -> AxisLabels:
    return {"ranker": RANKERS, "reveal": [str(step) for step in steps], "metric": names_of(metrics)}


def reveal_keys(labels: AxisLabels, donors: Sequence[str]) -> dict[str, ArrayKey]:
    """What a cell keeps of it. docs/results.md says what they hold."""
    groups = {"user group": [str(group) for group in range(USER_GROUPS)]}
    among = list(dict.fromkeys(metric.among for metric in known_metrics(labels["metric"])))
    axes: dict[str, AxisLabels] = {
        "total": {"donor": donors, **groups, **labels},
        "count": groups | {"among": among},
        "weight": {"donor": donors, "reveal": labels["reveal"]},
    }
    return {statistic: ArrayKey.of(REVEAL_TASK, statistic, own) for statistic, own in axes.items()}


@dataclass(frozen=True, eq=False)
class Refits:
    """All that the methods share of one donor: its scores at each step, and the sums that they earn by themselves."""

    of_test: list[Scores]
    of_validation: list[Scores]
    sums: Sums


@dataclass(frozen=True, eq=False)
class RevealTask(Task):
    """`test` and `validation` hold the labels, with the pools masked. `groups` are those of the test's users.

    `test_columns` and `validation_columns` are those items' among a refitted donor's.
    """

    steps: tuple[int, ...]
    metrics: tuple[Metric, ...]
    objective: Metric
    test: Judgments
    groups: np.ndarray
    validation: Judgments
    test_columns: np.ndarray
    validation_columns: np.ndarray
    users: int

    @property
    def has_labels(self) -> bool:
        return bool(len(self.groups))

    def prepare(self, donor: Mapping[str, Scores], shard: Shard) -> Refits:
        def by_step(columns: np.ndarray) -> list[Scores]:
            # Before any interaction a donor knows nothing of an item.
            constant = same_for_all(self.users, np.zeros(len(columns)))
            return [of_items(donor[stage_of(step)], columns) if step else constant for step in self.steps]

        of_test = by_step(self.test_columns)
        sums = sum_rankings(of_test, lambda *blocks: blocks, self.test, self.groups, self.metrics)
        return Refits(of_test, by_step(self.validation_columns), sums)

    def measure(self, prediction: Prediction) -> Measures:
        labels = dict(reveal_axes(self.steps, self.metrics))
        if not prediction.score_validation:
            # Scores from a file cover no validation item, so no weight can be chosen for them.
            labels["ranker"] = METHOD, DONOR
        found: dict[str, Any] = defaultdict(list)
        for refits in prediction.donors.values():
            weights = self._weights(prediction, refits)
            method, hybrid = self._method_and_hybrid(prediction.scores, refits, weights)
            by_ranker = {METHOD: method, DONOR: refits.sums.totals, HYBRID: hybrid}
            found["total"].append(np.moveaxis(np.stack([by_ranker[one] for one in labels["ranker"]]), 2, 0))
            found["weight"].append(np.array(weights if prediction.score_validation else [np.nan] * len(weights)))
            found["count"] = totals_and_counts("", refits.sums[0], list(self.metrics))["_count"]
        headings = reveal_keys(labels, list(prediction.donors))
        return {headings[statistic]: np.array(values) for statistic, values in found.items()}

    def _method_and_hybrid(self, scores: Scores, refits: Refits, weights: list[float]) -> tuple[np.ndarray, np.ndarray]:
        """The totals of each, (steps, user groups, metrics)."""

        def rankers(method: np.ndarray, *donor: np.ndarray) -> Iterator[np.ndarray]:
            yield method
            for block, weight in zip(donor, weights, strict=True):
                yield from mixes(method, block, [weight])

        totals = sum_rankings([scores, *refits.of_test], rankers, self.test, self.groups, self.metrics).totals
        return np.broadcast_to(totals[0], totals[1:].shape), totals[1:]

    def _weights(self, prediction: Prediction, refits: Refits) -> list[float]:
        """The donor's share at each step: the best on the validation items."""
        later = [scores for step, scores in zip(self.steps, refits.of_validation, strict=True) if step]
        chosen = [_WITHOUT_VALIDATION] * len(later)
        if len(self.validation.users) and (of_validation := prediction.validation_scores):

            def rankers(method: np.ndarray, *donor: np.ndarray) -> Iterator[np.ndarray]:
                return (mix for block in donor for mix in mixes(method, block, WEIGHTS))

            one_group = np.zeros(len(self.validation.users), np.int64)
            sums = sum_rankings([of_validation, *later], rankers, self.validation, one_group, [self.objective])
            chosen = [WEIGHTS[best] for best in sums.totals.sum(axis=(1, 2)).reshape(len(later), -1).argmax(axis=1)]
        return [0.0] * (len(self.steps) - len(later)) + chosen
