"""Scenarios: the only code that knows how items and time are cut."""

from typing import TYPE_CHECKING

from coldray.core.registry import Registry

if TYPE_CHECKING:
    from coldray.scenarios.scenario import Scenario

DEFAULT_SCENARIO = "cold"
SCENARIOS: Registry["type[Scenario]"] = Registry(
    __name__,
    {
        "cold": "cold:Cold",
        "launch": "launch:Launch",
        "warmup": "warmup:Warmup",
    },
)
