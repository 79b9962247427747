"""What could make a study's answer wrong, in plain words and with the gravest first."""

from collections.abc import Iterator

from coldray.analysis.reduction import Reduction
from coldray.analysis.tables.donors import weak_donor_warnings
from coldray.report.formats import shorten
from coldray.report.standings import Standings
from coldray.scenarios.launch.report import Launching
from coldray.utils.phrases import listed, plural

_COLUMNS = 260


def faults(standings: Standings) -> list[str]:
    """Those that are particular to this study."""
    return [shorten(line, _COLUMNS) for line in dict.fromkeys(_faults(standings))]


def _faults(standings: Standings) -> Iterator[str]:
    manifest, reduction = standings.manifest, standings.reduction
    if manifest.synthetic:
        yield "The data is synthetic, so these numbers say nothing about a real catalogue."
    if tainted := manifest.contaminated:
        yield f"{listed(tainted)} saw the test items in training, so gains with it are overstated."
    yield from (f"A column may give the answer away. {suspect}" for suspect in manifest.suspects)
    if lost := reduction.status[["failed", "missing"]].to_numpy().sum():
        yield f"{lost:,} of {plural(reduction.cells.ok.size, 'test run')} failed or did not run, and are left out."
    yield from (_plainer(reduction).get(warning, warning) for warning in reduction.warnings)
    if (launching := Launching.of(reduction)) and (donor := launching.stronger_donor):
        yield (
            f"{donor} alone makes better lists than {launching.donor} does with new items. So that is the list to "
            "beat, and the section on the whole list has the figures beside it."
        )
    if manifest.is_flattered_by_variants:
        yield (
            f"{manifest.near_duplicates:.0%} of the tested items nearly duplicate an existing one, as another size or "
            "colour does. New items without such a twin will do worse."
        )


def _plainer(reduction: Reduction) -> dict[str | None, str]:
    """Other words for the warnings that speak of metrics."""
    weak = "A recommender that methods draw on is no better than showing the most popular items. Another may do more."
    few = (
        f"As few as {reduction.cells.candidates.min():,.0f} new items were ranked at a time. Any order scores well "
        "among so few, so this says little of a larger catalogue."
    )
    return {reduction.too_few: few, **dict.fromkeys(weak_donor_warnings(reduction.donors), weak)}


def blind_spot(standings: Standings) -> str:
    """What no study of this design can see."""
    design = standings.manifest.design
    if standings.reduction.warming:
        return "Only items that went on to be fairly popular were tested. Rarer or later ones may gain less."
    if design.at_random:
        return (
            "Existing items, hidden at random, stood in for new ones. Items that really are new often gain much less, "
            "and the likely range does not allow for that."
        )
    if design.one_test_set:
        return "One fixed set of items was tested. Other new items may behave otherwise."
    return (
        "This replays a past log, which cannot show what users would have done with items that they never saw. "
        "Confirm it with a live test."
    )
