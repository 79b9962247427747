"""A study's donors and methods, as checked entries."""

from collections.abc import Mapping

from coldray.components.entries import Entry, find_entry, pair_up
from coldray.components.resolving import Kind, plugin_name, resolve
from coldray.components.settings import ComponentSettings
from coldray.donors import DONORS
from coldray.methods import METHODS
from coldray.outside import OUTSIDE_DONORS, OUTSIDE_METHODS
from coldray.study.settings import Study

BUILT_IN: dict[Kind, Mapping[str, type]] = {"donor": DONORS | OUTSIDE_DONORS, "method": METHODS | OUTSIDE_METHODS}


def list_plugins(study: Study) -> list[str]:
    """The code of the user's that a study runs, by name. Nothing is imported."""
    names = [plugin_name(settings, BUILT_IN["donor"]) for settings in study.donors]
    names += [plugin_name(settings, BUILT_IN["method"]) for settings in study.methods]
    return list(dict.fromkeys(filter(None, names)))


def list_entries(study: Study) -> tuple[list[Entry], Entry]:
    """Every entry of a study, and its baseline, which is added if the methods lack it."""
    objective = study.objective if study.tune else None
    donors = [resolve(settings, "donor", BUILT_IN["donor"], objective) for settings in study.donors]
    methods = [resolve(settings, "method", BUILT_IN["method"], objective) for settings in study.methods]
    name = study.baseline.rpartition("/")[2].lower()
    if name in METHODS and name not in [method.label.lower() for method in methods]:
        methods.insert(0, resolve(ComponentSettings(name=name), "method", METHODS, objective))
    entries = pair_up(donors, methods)
    return entries, entries[find_entry(study.baseline, [entry.key for entry in entries], "baseline")]
