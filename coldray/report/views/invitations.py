"""The other scenarios that a study points to, and the options with which to run them."""

from coldray.plugins.entries import NO_DONOR
from coldray.results.manifest import Manifest
from coldray.trials.declaration import Invitation
from coldray.trials.discovery import DECLARATIONS, SCENARIOS


def invitations(manifest: Manifest) -> dict[str, Invitation]:
    """The invitation of each other scenario that has one."""
    return {name: one.invitation for name, one in DECLARATIONS.items() if one.invitation and name != manifest.scenario}


def overrides_for(scenario: str, manifest: Manifest) -> dict[str, str | int]:
    """A scenario's own defaults, as the options that override a study file which pins those of `run`."""
    defaults, options = SCENARIOS[scenario].defaults(timed=manifest.has_times), dict[str, str | int]()
    if defaults.get("seeds", len(manifest.seeds)) != len(manifest.seeds):
        options["seeds"] = defaults["seeds"]
    # With a second donor, a baseline that draws on one would stand for two entries.
    is_usual = manifest.donors == ["als"] and manifest.entries[manifest.baseline].donor == NO_DONOR
    if is_usual and (donors := defaults.get("donors", manifest.donors)) != manifest.donors:
        options["donors"] = ",".join(donors)
    return options
