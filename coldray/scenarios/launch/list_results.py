"""The lists of a launch as its cells hold them: a result for each entry, donor and policy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from coldray.analysis.cells import Cells, over_repeats
from coldray.analysis.stats.intervals import Series, over_users
from coldray.metrics.sums import Sums, ratio
from coldray.plugins.entries import NO_DONOR
from coldray.ranking.lists import BLEND, SCOPES
from coldray.scenarios.launch.list_sums import WHOLE_LIST, list_keys
from coldray.study.cell import winner_key

# The place of the policy among the axes of each statistic that has one. The donor is first.
_POLICY_AXIS = {"total": 2, "reached": 2, "new_share": 1, "shown": 1, "part_total": 1}


class ListRow(NamedTuple):
    """An entry's list beside a donor, under a policy. A rule over all candidates has no donor."""

    entry: int
    donor: str
    policy: str


@dataclass(frozen=True, eq=False)
class ListResult:
    """`series` is (splits, scopes, metrics), and `parts` (splits, parts, metrics). The others have a value per split.

    `part_visits` counts the visits with a label in each part, `reach` is the share of those with a new label whose list
    holds one, and `shown` is the share of the new items that any list holds.
    """

    series: Series
    parts: Series
    part_visits: np.ndarray
    new_share: np.ndarray
    reach: np.ndarray
    shown: np.ndarray

    @property
    def splits(self) -> int:
        return int(np.count_nonzero(~np.isnan(self.new_share)))


def read_lists(cells: Cells, task: str, k: int, policies: Sequence[str]) -> dict[ListRow, ListResult]:
    """Every list of a task that has a result. The `blend` of a donor's best method comes from its contest's cell."""
    manifest, found = cells.manifest, {}
    contests = (
        Cells(manifest.model_copy(update={"entries": manifest.contests}), cells.stored, cells.task)
        if manifest.contests
        else None
    )

    def stored(source: Cells, entry: int, donor: str, policy: str) -> dict[str, np.ndarray]:
        """Each statistic as (splits, repeats, ...), without the axes of donor and policy."""
        keys = list_keys(task, cells.spec, k, [donor], [policy])
        arrays = {statistic: source.gather(key, entry) for statistic, key in keys.items()}
        return {
            name: own.squeeze((2, 2 + _POLICY_AXIS[name])) if name in _POLICY_AXIS else own
            for name, own in arrays.items()
        }

    for entry, (_, method) in enumerate(cells.entries):
        for donor in (*cells.donors_of(entry), NO_DONOR) if task == WHOLE_LIST else (NO_DONOR,):
            for policy in policies:
                own = stored(cells, entry, donor, policy)
                for contest, record in enumerate(manifest.contests if policy == BLEND else ()):
                    assert contests
                    if (
                        record.donor == donor
                        and (won := contests.gather(winner_key([method]), contest)[..., 0] == 1).any()
                    ):
                        for name, values in stored(contests, contest, donor, policy).items():
                            own[name][won] = values[won]
                if not np.isnan(own["new_share"]).all():
                    found[ListRow(entry, donor, policy)] = _result(own)
    return found


def _result(stored: dict[str, np.ndarray]) -> ListResult:
    def series(totals: np.ndarray, counts: np.ndarray) -> Series:
        sums = Sums(totals, np.where(np.isnan(totals), np.nan, counts[..., None])).apply(over_repeats)
        return over_users(sums.sum(axis=1).means, sums)

    took_new = stored["count"][..., SCOPES.index("new")].sum(axis=2)
    return ListResult(
        series=series(stored["total"], stored["count"]),
        parts=series(stored["part_total"].astype(np.float64), stored["part_count"]),
        part_visits=over_repeats(stored["part_count"].sum(axis=2)),
        new_share=over_repeats(stored["new_share"]),
        reach=over_repeats(ratio(stored["reached"].sum(axis=2), took_new)),
        shown=over_repeats(stored["shown"]),
    )
