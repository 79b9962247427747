"""What a reader needs in order to trust a study: the checks that ran, and the cells that have no result."""

from dataclasses import dataclass

from coldray.report.views.formats import shorten
from coldray.report.views.standings import Standings
from coldray.results.manifest import Manifest
from coldray.utils.phrases import plural

_MOST_REASONS, _REASON_COLUMNS = 20, 600
_TWINS = (("linmap", "linmap_emb"), ("attention_knn", "attention_emb"))


@dataclass(frozen=True)
class Gap:
    """Cells that have no result for one reason. `entries` holds the number of them by entry's name."""

    status: str
    reason: str
    entries: dict[str, int]


def checks(standings: Standings) -> list[str]:
    """The leakage checks that passed. A split that fails its own check has no cell with a result."""
    frame = standings.reduction.cells.frame
    passed = len(frame.loc[frame["status"] == "ok", ["seed", "fold"]].drop_duplicates())
    in_task = (
        f"Every split with a result ({plural(passed, 'split')}) was checked as it was made: no item has two roles, "
        "and the warm matrix holds exactly the warm items' history."
    )
    return standings.manifest.checks + [in_task] * (passed > 0)


def gaps(standings: Standings) -> list[Gap]:
    """Failed, missing and skipped cells by reason. Past the commonest reasons of each, the rest are joined."""
    frame, found = standings.reduction.cells.frame, []
    names = dict(zip(standings.reduction.cells.entries, standings.names, strict=True))
    for status in ("failed", "missing", "skipped"):
        rows = frame[frame["status"] == status]
        common = rows["reason"].isin(rows["reason"].value_counts().index[:_MOST_REASONS])
        for reason, own in rows.groupby(rows["reason"].where(common, "other reasons"), sort=False):
            counts = own.groupby(["donor", "method"], sort=False).size()
            entries = {names[key]: count for key, count in counts.items()}
            found.append(Gap(status, shorten(reason, _REASON_COLUMNS), entries))
    return found


def twins(standings: Standings) -> list[tuple[str, str]]:
    """The pairs of methods that are one method under two names, given a donor with factors."""
    ran = {(record.donor, record.name) for record in map(standings.manifest.entries.__getitem__, standings.ranked)}
    return [(one, other) for one, other in _TWINS if any((donor, one) in ran for donor, name in ran if name == other)]


def near_duplicates(manifest: Manifest) -> str:
    """How many test items are nearly the same as a warm one. Empty where the content cannot tell."""
    if manifest.near_duplicates is None:
        return ""
    return f"{manifest.near_duplicates:.0%} of the first split's test items have a near duplicate among the warm items"
