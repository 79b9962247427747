"""Amounts and methods in words that need no background."""

from coldray.plugins.entries import NO_DONOR
from coldray.report.views.formats import shorten
from coldray.results.manifest import Manifest

_TIMES = {"hours": 3_600, "minutes": 60, "seconds": 1, "milliseconds": 1e-3, "microseconds": 1e-6}
_SIZES = {"GB": 1e9, "MB": 1e6, "kB": 1e3}
_DOINGS = {
    "random": "puts new items in a random order",
    "most_popular": "ties all new items, since none is popular yet",
    "grouped_most_popular": "favours new items whose {groups} are popular",
    "grouped_most_popular_pers": "favours new items whose {groups} the user has taken most",
    "newest": "is a rule that shows the latest items first",
    "trending": "is a rule that shows what was taken most of late",
    "live": "learns to weigh an item's age, its first clicks and its content",
}


def doing(manifest: Manifest, entry: int) -> str:
    """What an entry did in this study, to follow its name in a sentence."""
    own, groups = manifest.entries[entry], "categories" if manifest.strata.category_names else "features"
    words = _DOINGS.get(own.name, "scores a new item for each user from its content").format(groups=groups)
    return words if own.donor == NO_DONOR else f"{words}, and draws on {donor(own.donor)}"


def donor(name: str) -> str:
    return f"{shorten(name)}, a recommender of existing items"


def duration(seconds: float) -> str:
    return _rounded(seconds, _TIMES)


def size(size_bytes: float) -> str:
    return _rounded(size_bytes, _SIZES)


def share(value: float) -> str:
    """A per cent, with a decimal where it is small."""
    return format(value, ".1%" if 0 < value < 0.095 else ".0%")


def _rounded(amount: float, units: dict[str, float]) -> str:
    """To two digits, in the largest unit of which it is more than one."""
    unit = next((unit for unit, one in units.items() if amount >= 1.05 * one), list(units)[-1])
    return f"{float(f'{amount / units[unit]:.2g}'):,.6f}".rstrip("0").rstrip(".") + f" {unit}"
