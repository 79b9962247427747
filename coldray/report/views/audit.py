"""What a reader needs in order to trust a study: its faults, the cells without a result, and the items with twins."""

from collections.abc import Iterator

from coldray.analysis.tables.donors import weak_donor_warnings
from coldray.analysis.tables.runs import constant_warning
from coldray.report.views.standings import Standings
from coldray.results.manifest import Manifest
from coldray.utils.phrases import plural


def faults(standings: Standings) -> Iterator[str]:
    """The warnings that bear on the verdict, the gravest first. One about an entry that lost does not."""
    reduction, cells = standings.reduction, standings.reduction.cells
    yield from standings.disclaimers
    if lost := reduction.status[["failed", "missing"]].to_numpy().sum():
        yield f"{lost:,} of {plural(cells.ok.size, 'test run')} failed or did not run, and are left out."
    deciding = {standings.chosen, standings.best, standings.baseline}
    is_used = reduction.donors["donor"].isin([cells.entries[entry][0] for entry in deciding])
    of_losers = {constant_warning(cells, entry) for entry in cells.measured if entry not in deciding}
    of_losers.update(weak_donor_warnings(reduction.donors[~is_used]))
    yield from (warning for warning in reduction.warnings if warning not in of_losers)
    yield from reversed(standings.manifest.design.caveats)


def gaps(standings: Standings) -> list[tuple[str, str]]:
    """A word for the margin and a line, for each entry that lacks cells, ablated or not."""
    reduction, found = standings.reduction, []
    named = list(zip(standings.names, reduction.status.itertuples(), strict=True))
    if reduction.ablation:
        # An entry without any result has none when ablated either, which would say nothing new.
        ablated = reduction.ablation.status.query("of in @standings.ranked")
        named += [(f"{standings.names[row.of]} without {row.feature}", row) for row in ablated.itertuples()]
    for name, row in named:
        if count := row.failed or row.skipped:
            cells = row.ok + row.skipped + row.failed + row.missing
            found.append(("Failed" if row.failed else "Skipped", f"{name}, {count} of {cells} cells: {row.reason}"))
    if missing := reduction.count("missing"):
        found.append(("Warning", f"{plural(missing, 'cell')} did not run. Run the study again."))
    return found


def near_duplicates(manifest: Manifest) -> str:
    """How many test items are nearly the same as a warm one. Empty where the content cannot tell."""
    if manifest.near_duplicates is None:
        return ""
    return f"{manifest.near_duplicates:.0%} of the first split's test items have a near duplicate among the warm items"
