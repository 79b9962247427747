"""What a cell keeps of some visits' lists: sums by group of visits, and by scope and part of the labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from coldray.metrics.spec import PART_USER_GROUPS, MetricSpec
from coldray.ranking.lists import SCOPES, LabelParts, Lists, list_metrics
from coldray.ranking.replay import Visits
from coldray.trials.trial import Shard
from coldray.utils.measures import ArrayKey, AxisLabels, Measures
from coldray.utils.time_units import DAY

WHOLE_LIST, NEW_LIST = "whole list", "list of new items"
WARM_BUCKET = "warm"
# Each breakdown's parts, with the least value of each.
BREAKDOWNS: dict[str, dict[str, float]] = {
    "age": {
        "under 1 hour": 0,
        "1 hour to 1 day": DAY / 24,
        "1 to 7 days": DAY,
        "7 to 30 days": 7 * DAY,
        "30 to 365 days": 30 * DAY,
        "over a year": 365 * DAY,
    },
    "events": {"0": 0, "1 to 2": 1, "3 to 9": 3, "10 or more": 10},
    "history": {"0": 0, "1 to 4": 1, "5 or more": 5},
}
# A list's donor and policy.
ListKey = tuple[str, str]


def parts_of(spec: MetricSpec) -> list[tuple[str, str]]:
    """Each part of the labels, after the name of its breakdown."""
    buckets = [("bucket", name) for name in (*spec.bucket_names, WARM_BUCKET)]
    return [*((by, part) for by, parts in BREAKDOWNS.items() for part in parts), *buckets]


def list_keys(
    task: str, spec: MetricSpec, k: int, donors: Sequence[str], policies: Sequence[str]
) -> dict[str, ArrayKey]:
    """The key of each statistic. docs/results.md says what they hold."""
    groups, metrics = spec.group_names(), list_metrics(k)
    by_group: dict[str, Sequence[str]] = {"donor": donors, "user group": groups, "policy": policies}
    by_part: dict[str, Sequence[str]] = {
        "user group": spec.group_names(PART_USER_GROUPS),
        "part": list(map(" ".join, parts_of(spec))),
    }
    by_list = {"donor": donors, "policy": policies}
    axes: dict[str, AxisLabels] = {
        "total": by_group | {"scope": SCOPES, "metric": metrics},
        "count": {"user group": groups, "scope": SCOPES},
        "reached": by_group,
        "new_share": by_list,
        "shown": by_list,
        "part_total": by_list | by_part | {"metric": metrics},
        "part_count": by_part,
    }
    return {statistic: ArrayKey.of(task, statistic, own) for statistic, own in axes.items()}


@dataclass(frozen=True, eq=False)
class ListSums:
    """The sums of one list over some visits. `totals` is (groups, scopes and then parts, metrics)."""

    totals: np.ndarray
    counts: np.ndarray
    reached: np.ndarray
    new_places: float
    shown: np.ndarray

    def __add__(self, other: "ListSums") -> "ListSums":
        return ListSums(
            self.totals + other.totals,
            self.counts + other.counts,
            self.reached + other.reached,
            self.new_places + other.new_places,
            np.union1d(self.shown, other.shown),
        )


@dataclass(frozen=True, eq=False)
class VisitSample:
    """The visits on which lists of `k` places are scored, with the group of each.

    The new items are those from `first_new` on, and `buckets` has the popularity bucket of each.
    """

    visits: Visits
    groups: np.ndarray
    first_new: int
    buckets: np.ndarray
    spec: MetricSpec
    k: int

    def of_shard(self, shard: Shard) -> "VisitSample":
        rows = shard.rows(len(self.visits))
        return replace(self, visits=self.visits.take(rows), groups=self.groups[rows])

    def sums(self, lists: Mapping[ListKey, Lists]) -> dict[ListKey, ListSums]:
        parts, groups = self._label_parts(), len(self.spec.group_names())
        return {
            key: ListSums(
                parts.totals(own),
                parts.counts,
                np.bincount(self.groups, own.reached, groups),
                own.new_places.sum(),
                own.shown,
            )
            for key, own in lists.items()
        }

    def measures(self, task: str, shards: Sequence[Mapping[ListKey, ListSums]]) -> Measures:
        """What a cell keeps, from the sums of each shard that has any. A list that was not made has NaN."""
        if not (shards := [shard for shard in shards if shard]):
            return {}
        donors, policies = (list(dict.fromkeys(own)) for own in zip(*shards[0], strict=True))
        keys, scopes = list_keys(task, self.spec, self.k, donors, policies), len(SCOPES)
        found = {statistic: np.full(key.shape, np.nan) for statistic, key in keys.items()}
        for donor, policy in shards[0]:
            sums = sum((shard[donor, policy] for shard in shards[1:]), shards[0][donor, policy])
            at = d, p = donors.index(donor), policies.index(policy)
            found["total"][d, :, p], found["count"] = sums.totals[:, :scopes], sums.counts[:, :scopes]
            found["reached"][d, :, p] = sums.reached
            found["new_share"][at] = sums.new_places / (len(self.visits) * self.k)
            found["shown"][at] = len(sums.shown) / max(len(self.buckets), 1)
            found["part_total"][at] = self.spec.by_fewer_groups(sums.totals[:, scopes:], axis=0)
            found["part_count"] = self.spec.by_fewer_groups(sums.counts[:, scopes:], axis=0)
        found["part_total"] = found["part_total"].astype(np.float32)
        return {keys[statistic]: values for statistic, values in found.items()}

    def _label_parts(self) -> LabelParts:
        visits, seen = self.visits, self.visits.seen
        order = np.argsort(visits.labels.indices >= self.first_new, kind="stable")
        visit, item = np.arange(len(visits)).repeat(np.diff(visits.labels.indptr))[order], visits.labels.indices[order]
        is_new = item >= self.first_new
        values = {
            "age": visits.times[visit] - visits.timeline.inventory.times.appears[item],
            "events": seen.label_events[order],
            "history": seen.history_lengths[visit],
        }
        ways, first = (
            [np.zeros(len(item), int), np.where(is_new, SCOPES.index("new"), SCOPES.index("old"))],
            len(SCOPES),
        )
        for by, parts in BREAKDOWNS.items():
            ways.append(first + np.searchsorted(list(parts.values()), values[by], "right") - 1)
            first += len(parts)
        of_warm = len(self.spec.bucket_names)
        ways.append(first + np.append(np.full(self.first_new, of_warm), self.buckets)[item])
        return LabelParts(
            visit, np.array(ways), self.groups, (len(self.spec.group_names()), first + of_warm + 1), self.k
        )
