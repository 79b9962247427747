"""What is measured of a ranking task, and the labels under which a cell keeps it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from coldray.metrics.metric import Metric, Unit
from coldray.metrics.names import names_of
from coldray.utils.measures import AxisLabels

USER_GROUPS = 32
# Buckets and categories are many, so they keep fewer user groups, in single precision.
PART_USER_GROUPS = 8
SIZES = ("candidates", "users", "users_without_positive", "users_without_history")


@dataclass(frozen=True, eq=False)
class MetricSpec:
    """`bucket`, `category`, `sizes` and `weights` have one value per stratum. A part is a bucket or a category.

    With `weigh_rivals`, strata are not tested in proportion to their sizes, and `item_auc` makes up for that.
    Where visits are ranked, each group of users is kept apart in so many `blocks` of time.
    """

    metrics: tuple[Metric, ...]
    bucket_names: tuple[str, ...]
    category_names: tuple[str, ...]
    bucket: np.ndarray
    category: np.ndarray
    sizes: np.ndarray
    weights: np.ndarray
    weigh_rivals: bool = False
    blocks: int = 1

    def group_names(self, per_block: int = USER_GROUPS) -> list[str]:
        """The labels of an axis of user groups, block by block."""
        return [str(group) for group in range(self.blocks * per_block)]

    def by_fewer_groups(self, sums: np.ndarray, axis: int) -> np.ndarray:
        """Sums by all the user groups along an axis, as float32 by PART_USER_GROUPS in each block."""
        before, after = sums.shape[:axis], sums.shape[axis + 1 :]
        fewer = sums.reshape(*before, self.blocks, -1, PART_USER_GROUPS, *after).sum(axis=axis + 1)
        return fewer.reshape(*before, -1, *after).astype(np.float32)

    def of_unit(self, *units: Unit) -> list[Metric]:
        return [metric for metric in self.metrics if metric.unit in units]

    @property
    def ks(self) -> list[int]:
        return sorted({metric.k for metric in self.metrics if metric.k})

    @property
    def slot_shares(self) -> list[str]:
        """The names of a part's shares of the top-k slots."""
        return [f"slot_share@{k}" for k in self.ks]

    @property
    def partitions(self) -> tuple[np.ndarray, ...]:
        """Each stratum's bucket and, if there are any, its category."""
        return (self.bucket, self.category) if self.category_names else (self.bucket,)

    @cached_property
    def membership(self) -> np.ndarray:
        """0/1 of shape (parts, strata), buckets first."""
        return np.vstack([np.eye(parts.max() + 1)[:, parts] for parts in self.partitions])

    @cached_property
    def statistics(self) -> dict[str, AxisLabels]:
        """The axes of each array of a cell. docs/results.md says what they hold.

        A `_total` goes with a `_count`, whose axis `among` says whom it counts.
        """
        users, items = self.of_unit("user"), self.of_unit("item")
        parts = [f"bucket {name}" for name in self.bucket_names] + [f"category {name}" for name in self.category_names]
        strata = [", ".join(parts[part] for part in np.flatnonzero(own)) for own in self.membership.T]
        groups = self.group_names()
        by_part_and_group = {"part": parts, "user group": self.group_names(PART_USER_GROUPS)}
        return {
            "size": {"of": SIZES},
            "value": {"metric": names_of(self.metrics)},
            "random_value": {"metric": names_of(users + items)},
            "held_out_variance": {"metric": names_of(users + items)},
            "group_total": {"user group": groups, "metric": names_of(users)},
            "group_count": {"user group": groups, "among": _among(users)},
            "part_value": {"part": parts, "metric": names_of(users) + self.slot_shares},
            "part_random_value": {"part": parts, "metric": names_of(users + items)},
            "part_group_total": by_part_and_group | {"metric": names_of(users)},
            "part_group_count": by_part_and_group | {"among": _among(users)},
            "stratum_size": {"stratum": strata, "of": ("tested", "positives")},
            "stratum_total": {"stratum": strata, "metric": names_of(items)},
            "stratum_count": {"stratum": strata, "among": _among(items)},
            "stratum_square": {"stratum": strata, "metric": names_of(items)},
        }


def _among(metrics: list[Metric]) -> list[str]:
    return list(dict.fromkeys(metric.among for metric in metrics))
