"""The other scenarios that a study points to, and the options with which to run them."""

from coldray.methods import DEFAULT_METHODS
from coldray.results.manifest import Manifest
from coldray.study.config.model import Study
from coldray.trials.declaration import Invitation
from coldray.trials.discovery import DECLARATIONS, SCENARIOS


def invitations(manifest: Manifest) -> dict[str, Invitation]:
    """The invitation of each other scenario that has one."""
    return {name: one.invitation for name, one in DECLARATIONS.items() if one.invitation and name != manifest.scenario}


def command_for(scenario: str, manifest: Manifest) -> str:
    """What runs a study in another scenario, from its folder. A study of DataFrames has no file, so it gets a call."""
    if manifest.from_frames:
        return f"coldray.evaluate(..., scenario={scenario!r})"
    options = overrides_for(scenario, manifest) | {"out": scenario}
    return " ".join(["coldray", scenario, "study.yaml", *(f"--{key} {value}" for key, value in options.items())])


def overrides_for(scenario: str, manifest: Manifest) -> dict[str, str | int]:
    """A scenario's own defaults, as the options that override a study file which pins those of `run`."""
    defaults, options = SCENARIOS[scenario].defaults(timed=manifest.has_times), dict[str, str | int]()
    if defaults.get("seeds", len(manifest.seeds)) != len(manifest.seeds):
        options["seeds"] = defaults["seeds"]
    if manifest.entries[manifest.baseline].name == Study.model_fields["baseline"].default and "baseline" in defaults:
        options["baseline"] = defaults["baseline"]
    labels = list(dict.fromkeys(entry.method for entry in manifest.entries))
    if own := [name for name in defaults.get("methods", ()) if name not in (*DEFAULT_METHODS, *labels)]:
        options["methods"] = ",".join(defaults["methods"] if set(labels) == set(DEFAULT_METHODS) else [*labels, *own])
    return options
