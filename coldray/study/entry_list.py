"""A study's donors and methods, as checked entries."""

from dataclasses import replace

from coldray.errors import InputError
from coldray.methods import METHODS
from coldray.plugins.component import Component
from coldray.plugins.component_settings import ComponentSettings
from coldray.plugins.entries import Entry, find_entry, pair_up
from coldray.plugins.resolver import plugin_name, resolve
from coldray.study.config.model import Study
from coldray.trials.discovery import SCENARIOS
from coldray.tuning.feature_weights import WEIGHTS_VERSION
from coldray.utils.default_metric import DEFAULT_METRIC
from coldray.utils.seeds import digest


def list_plugins(study: Study) -> list[str]:
    """The code of the user's that a study runs, by name. Nothing is imported."""
    names = [plugin_name(settings.name, "donor") for settings in study.donors]
    names += [plugin_name(settings.name, "method") for settings in study.methods]
    return list(dict.fromkeys(filter(None, names)))


def list_entries(study: Study, *, timed: bool = False) -> tuple[list[Entry], list[Entry]]:
    """Every entry of a study, and those of which the best is its baseline.

    The baseline and the methods that the scenario requires, for data that is `timed` or not, are added.
    """
    objective = study.objective if study.tune else None
    scenario, of_donors = SCENARIOS[study.scenario], DEFAULT_METRIC if study.tunes_donors else None
    donors = [replace(resolve(settings, "donor", of_donors), shown=scenario.partnered) for settings in study.donors]
    methods = [resolve(settings, "method", objective) for settings in study.methods]
    name = study.baseline.rpartition("/")[2].lower()
    baseline_set = scenario.baseline_sets.get(name, ())
    if name in METHODS and name not in [method.label.lower() for method in methods]:
        methods.insert(0, resolve(ComponentSettings(name=name), "method", objective))
    for required in (*scenario.required_methods(timed=timed), *baseline_set):
        if required not in [method.written["name"] for method in methods]:
            methods.insert(0, resolve(ComponentSettings(name=required), "method", objective))
    for method in methods:
        if method.traits.needs_visits and not scenario.replays_visits:
            raise InputError(f"methods: {method.label} ranks visits, so it runs only in `coldray launch`, with times.")
    methods = [_weighed(method) for method in methods] if study.weighs_features else methods
    entries = pair_up(donors, methods, partnered=scenario.partnered)
    if baseline_set:
        return entries, [entry for entry in entries if entry.method.written["name"] in baseline_set]
    return entries, [entries[find_entry(study.baseline, [entry.key for entry in entries], "baseline")]]


def needing_time(entries: list[Entry]) -> str:
    """The label of a donor or method that reads the times, if one does."""
    return next((one.label for entry in entries for one in entry.components if one.traits.needs_time), "")


def _weighed(method: Component) -> Component:
    """Built-in methods take the feature weights unless they say not to, and plug-ins if they ask for them."""
    asked = method.traits.weigh_features
    if not (method.written["name"] in METHODS if asked is None else asked):
        return method
    return replace(method, weighed=True, fingerprint=digest(method.fingerprint, "weighed", WEIGHTS_VERSION))
