"""The scenarios that are installed: one for each folder in `coldray/scenarios`."""

import pkgutil
from importlib import import_module
from typing import Any

from coldray.trials.declaration import Declaration
from coldray.utils.registry import Registry

_PACKAGE = "coldray.scenarios"
DEFAULT_SCENARIO = "cold"
DECLARATIONS: dict[str, Declaration] = {
    folder.name: import_module(f"{_PACKAGE}.{folder.name}").DECLARATION
    for folder in pkgutil.iter_modules(import_module(_PACKAGE).__path__)
    if folder.ispkg
}

# Each layer imports only its own class, and only when a study needs it.
SCENARIOS = Registry[Any](_PACKAGE, {name: f"{name}.{one.trials}" for name, one in DECLARATIONS.items()})
FINDINGS = Registry[Any](
    _PACKAGE, {name: f"{name}.{one.findings}" for name, one in DECLARATIONS.items() if one.findings}
)
REPORTS = Registry[Any](_PACKAGE, {name: f"{name}.{one.report}" for name, one in DECLARATIONS.items() if one.report})


def command_of(scenario: str) -> str:
    """The command that runs a scenario."""
    return "run" if scenario == DEFAULT_SCENARIO else scenario
